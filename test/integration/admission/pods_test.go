package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// No cache has the Pods of these tests, since they ask nothing of Sluice.

func TestADaemonSetsHostPortIsFoundOnMoreNodesThanAreSearched(t *testing.T) {
	ns, other := suite.Namespace(t), suite.Namespace(t)
	const port = "ports: [{containerPort: 9100, hostPort: 9100}]"
	var last string
	for i := range 20 {
		node := suite.Node(t, map[string]string{"pool": ns.Name})
		t.Cleanup(func() {
			harness.Must(t, suite.Client.Delete(context.Background(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}))
		})
		last = fmt.Sprint("exporter-", i)
		pod := manifest{Kind: "Pod", Name: last, Metadata: "labels: {app: exporter}", PodSpec: "nodeName: " + node, Container: port}
		other.MustApply(pod.String())
	}
	second := manifest{Kind: "DaemonSet", Name: "second", PodSpec: "nodeSelector: {pool: " + ns.Name + "}", Container: port}
	eventually(t, ns, second.String(), "the hostPort 9100 leaves room for 0 of 1 Pod")
	other.RemovePod(last)
	admitted(t, ns.DryRun(second.String()))
}

func TestPodsAreListedOnlyWhereTheyMatter(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	lists := func() int {
		return len(slices.DeleteFunc(suite.Admission.Requests(), func(r string) bool {
			return !strings.HasPrefix(r, "GET /api/v1/namespaces/"+ns.Name+"/pods?")
		}))
	}
	avoiding := func(app string) string {
		return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: " + app + "}}}]}}"
	}
	service := func(name, port string) string {
		return fixture.Object("v1", "Service", name, "spec: {selector: {app: "+name+"}, ports: [{port: 80, targetPort: "+port+"}]}")
	}
	ns.MustApply(manifest{Kind: "Pod", Name: "db", Metadata: "labels: {app: db}", PodSpec: "nodeName: " + harness.DefaultNode}.String())
	for _, step := range []struct {
		what, manifest string
		lists          int
		warnings       []string
	}{
		{"a new workload", manifest{Kind: "Deployment", Name: "web"}.String(), 0, nil},
		{"a rollout that nothing holds up", manifest{Kind: "Deployment", Name: "web", Image: "busybox:2"}.String(), 0, nil},
		{"a Service with numbered ports", service("web", "8080"), 0, nil},
		{"a workload that avoids its own Pods", manifest{Kind: "Deployment", Name: "own", PodSpec: avoiding("own")}.String(), 0, nil},
		{"one that avoids others", manifest{Kind: "Deployment", Name: "shy", PodSpec: avoiding("db")}.String(), 1, []string{"pod/db is in"}},
		{"its new strategy", manifest{
			Kind: "Deployment", Name: "shy", PodSpec: avoiding("db"), Spec: "strategy: {rollingUpdate: {maxSurge: 2}}",
		}.String(), 0, nil},
		{"a Service of a bare Pod", service("db", "sql"), 1, []string{`pod/db has no port named "sql"`}},
	} {
		before := lists()
		if admitted(t, ns.Apply(step.manifest), step.warnings...); lists()-before != step.lists {
			t.Errorf("%s took %d lists of Pods, want %d", step.what, lists()-before, step.lists)
		}
	}
}
