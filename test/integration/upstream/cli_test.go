package upstream

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-gate/sluice/internal/cli"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func sluice(t *testing.T, ns *harness.Namespace, stdin string, args ...string) string {
	t.Helper()
	var out, errOut strings.Builder
	args = slices.Concat([]string{"kubectl-sluice", "--kubeconfig", suite.Kubeconfig, "--cache-dir", t.TempDir(), "-n", ns.Name}, args)
	if code := cli.Run(t.Context(), args, strings.NewReader(stdin), &out, &errOut); code > 1 {
		t.Fatalf("%v ends with %d: %s", args, code, &errOut)
	}
	return out.String()
}

func findings(t *testing.T, report string) (lines []string) {
	t.Helper()
	var parsed struct {
		Findings []struct{ Rule, Field, Message string }
	}
	harness.Must(t, json.Unmarshal([]byte(report), &parsed))
	for _, f := range parsed.Findings {
		lines = append(lines, fmt.Sprintf("[%s] %s: %s", f.Rule, f.Field, f.Message))
	}
	return slices.Sorted(slices.Values(lines))
}

func TestCheckAgreesWithTheWebhook(t *testing.T) {
	t.Parallel()
	install(t, "Dataset", "DataMigrate")
	ns := suite.Namespace(t, "warn")
	manifests := fixture.Object("v1", "Secret", "a", "") + fixture.Object("v1", "Secret", "b", "") +
		object("Dataset", "raw", "status: {operationRef: {DataBackup: save}}") +
		object("DataMigrate", "move", "spec: {to: {dataset: {name: raw}}, from: {dataset: {name: none}}}")
	for prefix, fault := range faults {
		install(t, prefix)
		manifests += object(prefix, "x", "spec: {"+fault[0]+"}")
	}
	want := slices.Sorted(slices.Values(ns.MustApply(manifests).Warnings))
	if len(want) != len(faults)+2 {
		t.Fatalf("the webhook has found %q", want)
	}
	for _, source := range []string{"--filename=-", "--live"} {
		if diff := cmp.Diff(want, findings(t, sluice(t, ns, manifests, "check", source, "-o", "json"))); diff != "" {
			t.Errorf("check %s (-webhook +check):\n%s", source, diff)
		}
	}
}

func TestWhyAndGraphFollowAnotherOperatorsReferences(t *testing.T) {
	t.Parallel()
	install(t, "Dataset", "DataBackup")
	ns := suite.Namespace(t)
	manifests := object("DataBackup", "first", "spec: {dataset: raw}, status: {phase: Pending}") +
		object("DataBackup", "second", "spec: {runAfter: {kind: DataBackup, name: first}}") + `---
apiVersion: v1
kind: Pod
metadata: {name: train, annotations: {sluice.dev/after: databackups.data.fluid.io/second}}
spec: {containers: [{name: c, image: i}]}
`
	ns.MustApply(manifests)
	chain := []string{"pod/train", "data.fluid.io/second", "databackup.data.fluid.io/first", "dataset.data.fluid.io/raw"}
	for command, steps := range map[string][]string{"why pod/train": chain[:3], "graph": chain, "graph -f -": chain} {
		out := sluice(t, ns, manifests, strings.Fields(command)...)
		rest := out
		for _, step := range steps {
			var ok bool
			if _, rest, ok = strings.Cut(rest, step); !ok {
				t.Errorf("%s does not lead on to %s:\n%s", command, step, out)
				break
			}
		}
	}
}
