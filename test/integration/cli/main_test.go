// Package cli_test runs the command line against a real API server.
package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-gate/sluice/internal/cli"
	"github.com/sluice-gate/sluice/internal/cli/report"
	"github.com/sluice-gate/sluice/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

type result struct {
	Code           int
	Stdout, Stderr string
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z`)

// sluiceAt runs a command line in-process. Each time in its output reads T.
func sluiceAt(t *testing.T, kubeconfig, stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	code := cli.Run(t.Context(), slices.Concat([]string{"kubectl-sluice", "--kubeconfig", kubeconfig}, args),
		strings.NewReader(stdin), &stdout, &stderr)
	return result{code, timestamp.ReplaceAllString(stdout.String(), "T"), timestamp.ReplaceAllString(stderr.String(), "T")}
}

func sluice(t *testing.T, ns *harness.Namespace, args ...string) result {
	return sluiceAt(t, suite.Kubeconfig, "", append([]string{"-n", ns.Name}, args...)...)
}

func expect(t *testing.T, got, want result) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func findings(t *testing.T, r result) []report.Finding {
	t.Helper()
	var out struct{ Findings []report.Finding }
	if err := json.Unmarshal([]byte(r.Stdout), &out); err != nil {
		t.Fatalf("%v: %+v", err, r)
	}
	return out.Findings
}

const plainPod = "containers: [{name: c, image: i}]"

// The annotations and pod specs of these manifests are YAML in flow style.

func pod(name, annotations, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s}}, spec: {%s}}\n", name, annotations, spec)
}

func job(name, annotations string) string {
	return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations: {%s}}, spec: {template: {spec: "+
		"{restartPolicy: Never, %s}}}}\n",
		name, annotations, plainPod)
}

func service(kind, name, annotations, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: %s, metadata: {name: %s, annotations: {%s}}, "+
		"spec: {selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s}}}}\n", kind, name,
		annotations, spec)
}

func dataset(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: %s}, spec: {%s}}\n", name, spec)
}

func operation(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: sluice.dev/v1alpha1, kind: Operation, metadata: {name: %s}, "+
		"spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, %s}}}}, %s}}\n", name, plainPod, spec)
}
