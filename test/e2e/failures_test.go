//go:build e2e && shared

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/test/harness"
)

// failure is a file of cases/failures: a mistake that a cluster accepts, and its working twin.
type failure struct {
	Given           []json.RawMessage
	Apply, Sound    json.RawMessage
	Delete, Names   string
	NamespaceLabels map[string]string
}

// deployWith deploys Sluice with some components, and without them again when the test ends.
func deployWith(t *testing.T, components string) {
	t.Helper()
	deploy := func(components string) {
		harness.Must(t, cluster.Exec("", "make", "deploy", "IMG="+os.Getenv("IMG"), "COMPONENTS="+components).Err)
	}
	t.Cleanup(func() { deploy("") })
	deploy(components)
}

// leaveOneNode taints all nodes but the first until the test ends. Some cases count on a cluster of one node.
func leaveOneNode(t *testing.T) {
	t.Helper()
	nodes := cluster.Kubectl("get", "nodes", "--output=jsonpath={.items[*].metadata.name}")
	harness.Must(t, nodes.Err)
	for _, node := range strings.Fields(nodes.Stdout)[1:] {
		harness.Must(t, cluster.Kubectl("taint", "node", node, "reserved:NoSchedule").Err)
		t.Cleanup(func() { harness.Must(t, cluster.Kubectl("taint", "node", node, "reserved-").Err) })
	}
}

func TestFailuresAreForeseenAndExplained(t *testing.T) {
	if os.Getenv("SLUICE_SHARED") == "" {
		t.Skip("SLUICE_SHARED is not set")
	}
	files, err := filepath.Glob(harness.Shared(t, "cases", "failures", "*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no case: %v", err)
	}
	plugin := cluster.Build(t, "cmd/kubectl-sluice")
	deployWith(t, "secrets")
	leaveOneNode(t)
	// A free volume of one case would bind the claim of another, so the cases that have claims take turns.
	var storage sync.Mutex
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			content, err := os.ReadFile(file)
			harness.Must(t, err)
			var f failure
			harness.Must(t, yaml.Unmarshal(content, &f))
			if bytes.Contains(bytes.ToLower(content), []byte("volumeclaim")) {
				storage.Lock()
				t.Cleanup(storage.Unlock)
			}
			f.run(t, plugin)
		})
	}
}

func (f failure) run(t *testing.T, plugin string) {
	ns := cluster.Namespace(t)
	f.prepare(t, ns)
	apply := func(manifest json.RawMessage, flags ...string) harness.Output {
		return ns.KubectlWithInput(string(manifest), append([]string{"apply", "--filename=-"}, flags...)...)
	}
	if f.Sound != nil {
		if out := apply(f.Sound, "--dry-run=server"); out.Err != nil || strings.Contains(out.Stderr, "Warning: [") {
			t.Errorf("the sound twin got: %s", out.Stderr)
		}
	}
	if f.Delete != "" {
		f.expectFinding(t, ns.Kubectl("delete", f.Delete))
		return
	}
	var object metav1.PartialObjectMetadata
	harness.Must(t, json.Unmarshal(f.Apply, &object))
	out := apply(f.Apply)
	// Helm sends a Service before its workload, so a new one that selects nothing, and is no sure slip, is left to why.
	if object.Kind != "Service" || f.Names != "selector" {
		f.expectFinding(t, out)
	}
	if out.Err != nil {
		ns.SetMode("warn")
		harness.Eventually(t, func() error { return apply(f.Apply).Err })
	}
	// The answer must rest on what Pods and Events show too, so the controllers get time to act.
	time.Sleep(3 * time.Second)
	for _, args := range [][]string{{object.Kind + "/" + object.Name}, nil} {
		harness.Eventually(t, func() error {
			why := cluster.Exec("", plugin, append([]string{"why", "--namespace", ns.Name}, args...)...)
			if _, cause, _ := strings.Cut(why.Stdout, "Root cause:"); !strings.Contains(cause, f.Names) {
				return fmt.Errorf("why %v does not name %q:\n%s%s", args, f.Names, why.Stdout, why.Stderr)
			}
			t.Log(why.Stdout)
			return nil
		})
	}
}

// prepare applies what is there first, and waits until its Pods run or fail.
func (f failure) prepare(t *testing.T, ns *harness.Namespace) {
	for key, value := range f.NamespaceLabels {
		ns.MustKubectl("label", "namespace", ns.Name, key+"="+value)
	}
	workloads := 0
	for _, manifest := range f.Given {
		harness.Must(t, ns.KubectlWithInput(string(manifest), "apply", "--filename=-").Err)
		t.Cleanup(func() {
			harness.Must(t, ns.KubectlWithInput(string(manifest), "delete", "--filename=-", "--ignore-not-found", "--wait=false").Err)
		})
		if bytes.Contains(manifest, []byte(`"containers"`)) {
			workloads++
		}
	}
	harness.Eventually(t, func() error {
		var pods corev1.PodList
		var quotas corev1.ResourceQuotaList
		err := errors.Join(ns.Client.List(t.Context(), &pods), ns.Client.List(t.Context(), &quotas))
		settled := 0
		for _, pod := range pods.Items {
			if isSettled(&pod) {
				settled++
			}
		}
		if settled < workloads || slices.ContainsFunc(quotas.Items, func(q corev1.ResourceQuota) bool { return q.Status.Used == nil }) {
			return errors.New("what is given has not settled")
		}
		return err
	})
}

// isSettled reports whether a Pod runs for good, or is in a long back-off. One that crashes is ready for a moment at each start.
func isSettled(pod *corev1.Pod) bool {
	if len(pod.Status.ContainerStatuses) == 0 {
		return false
	}
	status, isReady := pod.Status.ContainerStatuses[0], ready.Pod(pod).Phase == snapshot.Ready
	if running := status.State.Running; running != nil {
		return isReady && time.Since(running.StartedAt.Time) > 4*time.Second
	}
	if waiting := status.State.Waiting; waiting != nil && waiting.Reason == "ImagePullBackOff" {
		return true
	}
	return !isReady && status.RestartCount >= 2
}

func (f failure) expectFinding(t *testing.T, out harness.Output) {
	t.Helper()
	t.Log(out.Stderr)
	findings := regexp.MustCompile(`\[[a-z]+-?[a-z]+\] \S+: .*`).FindAllString(out.Stderr, -1)
	if len(findings) != 1 || !strings.Contains(findings[0], f.Names) || !strings.Contains(findings[0], "; ") {
		t.Errorf("want one finding that names %q and a way out, got: %s", f.Names, out.Stderr)
	}
}
