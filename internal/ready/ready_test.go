package ready_test

import (
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/test/fixture"
)

func target(kind, spec, status string) string {
	return fixture.Workload{Kind: kind, Name: "x", Metadata: "uid: u1, generation: 2", Spec: spec, Status: status}.String()
}

func TestReadinessTable(t *testing.T) {
	const current = "observedGeneration: 2, "
	endpoints := func(ready string) string {
		return strings.Replace(fixture.Object("discovery.k8s.io/v1", "EndpointSlice", "x-1", "endpoints: [{conditions: {ready: "+ready+"}}]"),
			"name: x-1", "name: x-1, labels: {kubernetes.io/service-name: x}", 1)
	}
	custom := func(status string) string {
		return strings.Replace(fixture.Object("example.com/v1", "Widget", "x", "status: {"+status+"}"), "name: x", "name: x, generation: 2", 1)
	}
	for _, c := range []struct{ manifests, want string }{
		{target("Job", "", `conditions: [{type: Complete, status: "True"}]`), ""},
		{target("Job", "", `succeeded: 1, conditions: [{type: SuccessCriteriaMet, status: "True"}]`), "has not completed"},
		{target("Job", "", `failed: 7, conditions: [{type: FailureTarget, status: "True"}]`), "has not completed"},
		{target("Job", "", `conditions: [{type: Failed, status: "True", reason: R, message: m}]`), "has failed (R: m)"},
		{target("Job", "suspend: true", ""), "is suspended"},
		{target("CronJob", "", ""), "has not succeeded yet"},
		{target("CronJob", "", "lastSuccessfulTime: 2026-01-01T00:00:00Z"), ""},
		{target("Deployment", "", current+"replicas: 1, updatedReplicas: 1, availableReplicas: 1"), ""},
		{target("Deployment", "", current+"replicas: 2, updatedReplicas: 1, availableReplicas: 1"), "is rolling out"},
		{target("Deployment", "", current+"replicas: 1, updatedReplicas: 1"), "has no available Pod"},
		{target("Deployment", "", "observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1"), "has a status from before its last change"},
		{target("Deployment", "replicas: 0", current+"replicas: 0"), "is scaled to zero"},
		{target("StatefulSet", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}", current+"replicas: 2, updatedReplicas: 1, availableReplicas: 2"), ""},
		{target("StatefulSet", "updateStrategy: {type: OnDelete}", current+"replicas: 1, availableReplicas: 1"), ""},
		{target("StatefulSet", "", current+"replicas: 1, availableReplicas: 1"), "is rolling out"},
		{target("DaemonSet", "", current+"desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2"), ""},
		{target("DaemonSet", "", current+"desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1"), "has Pods that are not available"},
		{target("Pod", "", "phase: Succeeded"), ""},
		{target("Pod", "", `phase: Running, conditions: [{type: Ready, status: "True"}]`), ""},
		{target("Pod", "", "phase: Running"), "is not ready"},
		{target("Pod", "", "phase: Failed"), "has failed"},
		{fixture.ConfigMap("x"), ""},
		{fixture.Object("v1", "Service", "x", "spec: {type: ExternalName}"), ""},
		{fixture.Object("v1", "Service", "x", "") + endpoints("true"), ""},
		{fixture.Object("v1", "Service", "x", "") + endpoints("false"), "has no ready endpoint"},
		{fixture.Object("v1", "PersistentVolumeClaim", "x", "status: {phase: Bound}"), ""},
		{fixture.Object("v1", "PersistentVolumeClaim", "x", "status: {phase: Pending}"), "is not bound"},
		{custom(`conditions: [{type: Ready, status: "True"}]`), ""},
		{custom(`conditions: [{type: Ready, status: "True", observedGeneration: 1}]`), "has a status from before its last change"},
		{custom(`observedGeneration: 1, conditions: [{type: Ready, status: "True"}]`), "has a status from before its last change"},
		{custom(`conditions: [{type: Ready, status: "False", reason: Busy}]`), "is not ready (Busy)"},
		{custom(`conditions: [7, {type: [Ready]}]`), "has no Ready condition"},
	} {
		r, _ := fixture.JSON(t, c.manifests)
		want := snapshot.State{Phase: snapshot.Waiting, Reason: c.want}
		if c.want == "" {
			want.Phase = snapshot.Ready
		} else if strings.HasPrefix(c.want, "has failed") {
			want.Phase = snapshot.Failed
		}
		if got := ready.Dependency(fixture.Snapshot(t, c.manifests), r, nil); got != want {
			t.Errorf("got %v, want %v for %s", got, want, c.manifests)
		}
	}
}

func TestARememberedSuccessCountsOnlyOnceItsTargetIsGone(t *testing.T) {
	seen := []v1alpha1.Success{{Target: "job/x", UID: "u1", Version: "1"}}
	running := target("Job", "", "")
	going := strings.Replace(running, "uid: u1", "uid: u1, deletionTimestamp: 2026-01-01T00:00:00Z", 1)
	for _, c := range []struct {
		around, version string
		ready, kept     bool
	}{
		{"", "", true, true},
		{"", "1", true, true},
		{"", "2", false, true},
		{going, "", true, true},
		{strings.Replace(going, "u1", "u2", 1), "", false, true},
		{running, "", false, false},
	} {
		s, r := fixture.Snapshot(t, c.around), ref.Ref{Kind: ref.Job, Namespace: fixture.Namespace, Name: "x", Version: c.version}
		isReady, kept := ready.Dependency(s, r, seen).Phase == snapshot.Ready, len(ready.Remember(s, r, seen)) == 1
		if isReady != c.ready || kept != c.kept {
			t.Errorf("%s beside %q: ready %v, kept %v", r, c.around, isReady, kept)
		}
	}
}
