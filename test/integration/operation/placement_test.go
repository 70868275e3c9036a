package operation_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/test/harness"
)

// lead runs the Operation "leader" to success on a node.
func (r *rig) lead(node string) {
	r.t.Helper()
	r.MustApply(operation("leader"))
	pod := r.JobPod(r.job("leader", "1", 1).Name)
	r.BindPod(pod.Name, node)
	r.SucceedPod(pod.Name)
	r.complete("leader", 1)
}

func TestFollowerCarriesTheLeadersHost(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.lead(harness.DefaultNode)
	if got := r.op("leader").Status.NodeAffinity.String(); !strings.Contains(got, "[node]") || !strings.Contains(got, "[zone-a]") ||
		!strings.Contains(got, "[region-1]") {
		t.Errorf("the leader's nodeAffinity is %s, want its host, zone and region", got)
	}
	expand := strings.NewReplacer(
		"REQUIRED", "requiredDuringSchedulingIgnoredDuringExecution", "PREFERRED", "preferredDuringSchedulingIgnoredDuringExecution",
		"HOST", "{key: kubernetes.io/hostname, operator: In, values: [node]}", "SSD", "{key: ssd, operator: Exists}", "GPU",
		"{key: gpu, operator: Exists}",
	).Replace
	const hostOnly, likesSSD = "REQUIRED: {nodeSelectorTerms: [{matchExpressions: [HOST]}]}",
		"{weight: 1, preference: {matchExpressions: [SSD]}}"
	for name, c := range map[string]struct{ policy, own, want string }{
		"none":      {"Require", "", hostOnly},
		"preferred": {"Require", "PREFERRED: [" + likesSSD + "]", hostOnly + ", PREFERRED: [" + likesSSD + "]"},
		"two-terms": {
			"Require", "REQUIRED: {nodeSelectorTerms: [{matchExpressions: [SSD]}, {matchExpressions: [GPU]}]}",
			"REQUIRED: {nodeSelectorTerms: [{matchExpressions: [SSD, HOST]}, {matchExpressions: [GPU, HOST]}]}",
		},
		"prefer": {
			"Prefer", "PREFERRED: [" + likesSSD + "]", "PREFERRED: [" + likesSSD + ", {weight: 100, preference: {matchExpressions: [HOST]}}]",
		},
	} {
		own := template
		if c.own != "" {
			own = strings.Replace(template, "restartPolicy", "affinity: {nodeAffinity: {"+expand(c.own)+"}}, restartPolicy", 1)
		}
		r.MustApply(operation(name, "placement: {from: operation/leader, policy: "+c.policy+"}", "jobTemplate: "+own))
		var want corev1.NodeAffinity
		harness.Must(t, yaml.UnmarshalStrict([]byte("{"+expand(c.want)+"}"), &want))
		if diff := cmp.Diff(&want, r.JobPod(r.job(name, "1", 1).Name).Spec.Affinity.NodeAffinity); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWithoutTheKeyPreferGoesOnAndRequireWaits(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	node := suite.Node(t, nil)
	r.lead(node)
	r.MustApply(operation("prefer", "placement: {from: op/leader, topologyKeys: [rack]}") +
		operation("require", "placement: {from: op/leader, topologyKeys: [rack], policy: Require}"))
	if affinity := r.job("prefer", "1", 1).Spec.Template.Spec.Affinity; affinity != nil {
		t.Errorf("Prefer got the affinity %v, want none", affinity)
	}
	r.await("require", pending, "WaitingForPlacement", "lacks one of the labels [rack]")
	r.Patch(node, &corev1.Node{}, "metadata: {labels: {rack: r7}}")
	r.clock.Step(15 * time.Second)
	if got := r.job("require", "1", 1).Spec.Template.Spec.Affinity.String(); !strings.Contains(got, "[r7]") {
		t.Errorf("Require got the affinity %s, want the rack", got)
	}
}

func TestLockIsReleasedWithoutTheNode(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"deleted", "unreadable"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, failing(func(request *http.Request) bool {
				return fault == "unreadable" && strings.Contains(request.URL.Path, "/nodes/")
			}))
			node := suite.Node(t, nil)
			r.MustApply(dataset("data") + operation("first", "writes: [data]") + operation("next", "writes: [data]"))
			job := r.job("first", "1", 1).Name
			pod := r.JobPod(job)
			harness.Eventually(t, r.Released(pod.Name))
			r.BindPod(pod.Name, node)
			queued := r.JobPod(r.job("next", "1", 1).Name)
			harness.Eventually(t, r.Held(queued.Name, job))

			if fault == "deleted" {
				r.Delete(node, &corev1.Node{})
			}
			r.SucceedPod(pod.Name)
			if status := r.complete("first", 1).Status; status.NodeAffinity != nil || status.NodeName != node {
				t.Errorf("got node %q and affinity %v, want %s and none", status.NodeName, status.NodeAffinity, node)
			}
			harness.Eventually(t, r.Released(queued.Name))
		})
	}
}
