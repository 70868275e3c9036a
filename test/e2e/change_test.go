//go:build e2e && shared

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-gate/sluice/internal/cli/report"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// checkChange returns the findings of check --live on an input. It runs where only the test cluster's registries can be reached.
func checkChange(t *testing.T, namespace, input string, args ...string) (findings []string) {
	t.Helper()
	ca := cluster.Kubectl("get", "configmap/registry-ca", "--namespace=kube-public", `--output=jsonpath={.data.ca\.crt}`)
	caFile, file := filepath.Join(t.TempDir(), "ca.crt"), filepath.Join(t.TempDir(), "input.yaml")
	harness.Must(t, errors.Join(ca.Err, os.WriteFile(caFile, []byte(ca.Stdout), 0o600), os.WriteFile(file, []byte(input), 0o600)))
	out := cluster.Exec("", harness.Shared(t, "bin", "cluster"), slices.Concat([]string{
		"exec", "env", "HTTPS_PROXY=", "https_proxy=", cluster.Build(t, "cmd/kubectl-sluice"), "check", "--live", "--namespace", namespace,
		"--filename", file, "--output=json", "--registry=registry.test", "--registry-ca", caFile,
	}, args)...)
	var result struct {
		Findings []report.Finding
		Errors   []string
	}
	if err := json.Unmarshal([]byte(out.Stdout), &result); err != nil || len(result.Errors) > 0 {
		t.Fatalf("check says: %s%s", out.Stdout, out.Stderr)
	}
	for _, f := range result.Findings {
		findings = append(findings, "["+f.Rule+"] "+f.Field+": "+f.Message)
	}
	return findings
}

func TestCasesAreNamedBeforeTheMergeWithNoSluice(t *testing.T) {
	harness.Must(t, cluster.Exec("", "make", "undeploy", "FORCE=1").Err)
	t.Cleanup(func() { harness.Must(t, cluster.Exec("", "make", "deploy", "IMG="+os.Getenv("IMG")).Err) })
	t.Run("installs", checkInstalls)
	pushSampleImages(t)
	var storage sync.Mutex
	for _, folder := range []string{"failures", "sample"} {
		files, err := filepath.Glob(harness.Shared(t, "cases", folder, "*.yaml"))
		if err != nil || len(files) == 0 {
			t.Fatalf("found no case: %v", err)
		}
		awaitSampleGone(t)
		t.Run(folder, func(t *testing.T) {
			if folder == "failures" {
				leaveOneNode(t)
			}
			for _, file := range files {
				content, err := os.ReadFile(file)
				harness.Must(t, err)
				t.Run(filepath.Base(file), func(t *testing.T) {
					if t.Parallel(); bytes.Contains(bytes.ToLower(content), []byte("volumeclaim")) {
						storage.Lock()
						t.Cleanup(storage.Unlock)
					}
					checkCase(t, content, folder == "failures", !slices.Contains(beyondTheRules, filepath.Base(file)))
				})
			}
		})
	}
	awaitSampleGone(t)
}

// beyondTheRules are the foreseeable cases that the webhook does not name either: a provisioner that does not run, an image of a
// registry that is out of reach, and a program that locks its own folder.
var beyondTheRules = []string{"claim-2.yaml", "non-root-1.yaml", "rwo-rollout-1.yaml"}

// checkCase wants a word on each case that can be foreseen, and none on its twin.
func checkCase(t *testing.T, content []byte, foreseeable, named bool) {
	ns, s := prepareSampled(t, content, false)
	args, input := []string{"--secrets"}, string(s.Apply)
	if s.Delete != "" {
		ns.MustKubectl("label", s.Delete, "of=release")
		args, input = append(args, "--prune", "--selector=of=release"), fixture.Object("v1", "ConfigMap", "next, labels: {of: release}", "")
	}
	found := strings.Join(checkChange(t, ns.Name, input, args...), "\n")
	t.Log(found)
	switch {
	case !foreseeable && !s.Foreseeable:
		s.Sound = s.Apply
	case named && !regexp.MustCompile(s.Names).MatchString(found):
		t.Errorf("no finding names %q", s.Names)
	}
	if s.GivenForSound != nil {
		ns, _ = prepareSampled(t, content, true)
	}
	if s.Sound != nil {
		if got := checkChange(t, ns.Name, string(s.Sound), "--secrets"); len(got) > 0 {
			t.Errorf("the sound twin got %q", got)
		}
	}
}

// checkInstalls checks each as a first install, into a namespace that does not exist and into an empty one.
func checkInstalls(t *testing.T) {
	files, err := filepath.Glob(harness.Shared(t, "cases", "installs", "*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no install: %v", err)
	}
	given := fixture.Object("storage.k8s.io/v1", "StorageClass", `disks, annotations: {storageclass.kubernetes.io/is-default-class: "true"}`,
		"provisioner: example.com/disks") + fixture.Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "viewer",
		"roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: User, name: viewer}]")
	harness.Must(t, cluster.KubectlWithInput(given, "apply", "--filename=-").Err)
	t.Cleanup(func() { harness.Must(t, cluster.KubectlWithInput(given, "delete", "--filename=-").Err) })
	for _, file := range files {
		content, err := os.ReadFile(file)
		harness.Must(t, err)
		namespace := string(regexp.MustCompile(` -n (\S+)`).FindSubmatch(content)[1])
		wantNothing := func(when string) {
			for _, as := range []string{"--as=", "--as=viewer"} {
				if got := checkChange(t, namespace, string(content), as); len(got) > 0 {
					t.Errorf("%s, %s, %s:\n%s", filepath.Base(file), when, as, strings.Join(got, "\n"))
				}
			}
		}
		wantNothing("with no namespace")
		harness.Must(t, cluster.Kubectl("create", "namespace", namespace).Err)
		t.Cleanup(func() { harness.Must(t, cluster.Kubectl("delete", "namespace", namespace, "--wait=false").Err) })
		harness.EventuallyWithin(t, time.Minute, func() error { return cluster.Kubectl("get", "serviceaccount/default", "-n", namespace).Err })
		wantNothing("in an empty namespace")
	}
}
