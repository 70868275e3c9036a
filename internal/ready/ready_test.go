package ready_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
	"github.com/sluice-gate/sluice/test/fixture"
)

func target(kind, spec, status string) string {
	return fixture.Workload{Kind: kind, Name: "x", Metadata: "uid: u1, generation: 2", Spec: spec, Status: status}.String()
}

const (
	current = "observedGeneration: 2, "
	// outdated is the status of a StatefulSet whose only Pod is at the earlier revision.
	outdated = "replicas: 1, currentReplicas: 1, currentRevision: a, updateRevision: b"
)

func endpoints(conditions, ports string) string {
	return fixture.Object("discovery.k8s.io/v1", "EndpointSlice", "x-1, labels: {kubernetes.io/service-name: x}",
		"endpoints: [{conditions: {"+conditions+"}}]\nports: ["+ports+"]")
}

func TestATargetThatWillNotGetReadyByItselfSaysWhyAndWhatToDo(t *testing.T) {
	const (
		late    = `{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}`
		refused = `{type: ReplicaFailure, status: "True", reason: FailedCreate, message: no quota}`
		remains = "has an unavailable Pod of an outdated revision"
	)
	service := fixture.Object("v1", "Service", "x", "spec: {ports: [{name: http, port: 80}]}")
	for _, c := range []struct{ manifests, reason, wayOut string }{
		{target("Deployment", "paused: true", current+"replicas: 0"), "is paused", "kubectl rollout resume deployment/x"},
		{target("Deployment", "paused: true", current+"replicas: 1, availableReplicas: 1"), "is paused", "resume"},
		{target("Deployment", "", current+"conditions: ["+late+"]"), "has stopped making progress (ProgressDeadlineExceeded)", "roll it back"},
		{target("Deployment", "", current+"conditions: ["+late+", "+refused+"]"), "(FailedCreate: no quota)", "mend"},
		{target("StatefulSet", "", current+outdated), remains, "delete that Pod"},
		{target("StatefulSet", "podManagementPolicy: Parallel, updateStrategy: {type: OnDelete}", current+outdated), remains, "delete"},
		{target("StatefulSet", "updateStrategy: {rollingUpdate: {partition: 1}}", current+outdated), remains, "partition"},
		{
			target("DaemonSet", "updateStrategy: {type: OnDelete}", current+"desiredNumberScheduled: 1, currentNumberScheduled: 1"),
			remains, "delete",
		},
		{target("DaemonSet", "", current+"desiredNumberScheduled: 0"), "matches no node", "node selector"},
		{target("Job", "parallelism: 0", ""), "has a parallelism of 0", "spec.parallelism"},
		{target("CronJob", "suspend: true", ""), "is suspended", "spec.suspend"},
		{fixture.Object("v1", "PersistentVolumeClaim", "x", "status: {phase: Lost}"), "has lost its volume", "restore"},
		{service + endpoints("", ""), "none on any of its ports", "targetPort"},
		{service + endpoints("", "{name: web, port: 80}"), "none on any of its ports", "port names"},
	} {
		r, _ := fixture.JSON(t, c.manifests)
		got := ready.Dependency(fixture.Snapshot(t, c.manifests), r, nil)
		if got.Phase != snapshot.Waiting || !strings.Contains(got.Reason, c.reason) || !strings.Contains(got.WayOut, c.wayOut) {
			t.Errorf("got %v, want %q and %q for %s", got, c.reason, c.wayOut, c.manifests)
		}
	}
}

func TestReadinessTable(t *testing.T) {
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
		{
			target("Deployment", "", "observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1"),
			"has a status from before its last change",
		},
		{target("Deployment", "replicas: 0", current+"replicas: 0"), "is scaled to zero"},
		{
			target("StatefulSet", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}",
				current+"replicas: 2, updatedReplicas: 1, availableReplicas: 2"), "",
		},
		{target("StatefulSet", "updateStrategy: {type: OnDelete}", current+"replicas: 1, availableReplicas: 1"), ""},
		{target("StatefulSet", "", current+"replicas: 1, availableReplicas: 1"), "is rolling out"},
		{target("DaemonSet", "", current+"desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2"), ""},
		{
			target("DaemonSet", "", current+"desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1"),
			"has Pods that are not available",
		},
		{target("Pod", "", "phase: Succeeded"), ""},
		{target("Pod", "", `phase: Running, conditions: [{type: Ready, status: "True"}]`), ""},
		{target("Pod", "", "phase: Running"), "is not ready"},
		{target("Pod", "", "phase: Failed"), "has failed"},
		{fixture.ConfigMap("x"), ""},
		{fixture.Object("v1", "Service", "x", "spec: {type: ExternalName}"), ""},
		{fixture.Object("v1", "Service", "x", "") + endpoints("ready: true", ""), ""},
		{fixture.Object("v1", "Service", "x", "") + endpoints("ready: false", ""), "has no ready endpoint"},
		{fixture.Object("v1", "Service", "x", "") + endpoints("ready: true, serving: false", ""), "has no ready endpoint"},
		{fixture.Object("v1", "Service", "x", "") + endpoints("ready: true, serving: true, terminating: true", ""), "has no ready endpoint"},
		{fixture.Object("v1", "Service", "x", "spec: {ports: [{port: 1}]}") + endpoints("", "{port: 2}"), ""},
		{fixture.Object("v1", "Service", "x", "spec: {ports: [{name: a}, {name: b}]}") + endpoints("", "{name: b}"), ""},
		{fixture.Object("v1", "Service", "x", "spec: {clusterIP: None, ports: [{port: 1}]}") + endpoints("", ""), ""},
		{target("Pod", "", "containerStatuses: [{name: c, state: {waiting: {reason: ErrImagePull}}}]"), "cannot pull the image of container c"},
		{target("Deployment", "paused: true", current+"replicas: 1, updatedReplicas: 1, availableReplicas: 1"), ""},
		{target("Deployment", "paused: true, replicas: 2", current+"replicas: 1, updatedReplicas: 1"), "is rolling out"},
		{target("StatefulSet", "podManagementPolicy: Parallel", current+outdated), "is rolling out"},
		{target("StatefulSet", "", current+outdated+", availableReplicas: 1"), "is rolling out"},
		{fixture.Object("v1", "PersistentVolumeClaim", "x", "status: {phase: Bound}"), ""},
		{fixture.Object("v1", "PersistentVolumeClaim", "x", "status: {phase: Pending}"), "is not bound"},
		{custom(`conditions: [{type: Ready, status: "True"}]`), ""},
		{custom(`conditions: [{type: Ready, status: "True", observedGeneration: 1}]`), "has a status from before its last change"},
		{custom(`observedGeneration: 1, conditions: [{type: Ready, status: "True"}]`), "has a status from before its last change"},
		{custom(`conditions: [{type: Ready, status: "False", reason: Busy}]`), "is not ready (Busy)"},
		{custom(`conditions: [7, {type: [Ready]}]`), "has no Ready condition"},
	} {
		r, _ := fixture.JSON(t, c.manifests)
		want := snapshot.State{Phase: snapshot.Waiting, Reason: c.want, Stale: strings.HasSuffix(c.want, "last change")}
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
		isReady, kept := ready.Dependency(s, r, seen).Phase == snapshot.Ready, len(ready.Remember(s, seen, nil, workload.Dependency{Ref: r})) == 1
		if isReady != c.ready || kept != c.kept {
			t.Errorf("%s beside %q: ready %v, kept %v", r, c.around, isReady, kept)
		}
	}
}

func TestTheLastSightingOfATargetThatIsGoneDecides(t *testing.T) {
	r := ref.To(ref.Job, fixture.Namespace, "x")
	first, rerun := v1alpha1.Success{Target: "job/x", UID: "u1"}, v1alpha1.Success{Target: "job/x", UID: "u2"}
	for name, c := range map[string]struct {
		witnessed []ready.Sighting
		want      []v1alpha1.Success
	}{
		"a rerun that failed":    {[]ready.Sighting{{Success: rerun}}, nil},
		"a rerun that succeeded": {[]ready.Sighting{{Success: rerun}, {Success: rerun, Succeeded: true}}, []v1alpha1.Success{rerun}},
		"another's target":       {[]ready.Sighting{{Success: v1alpha1.Success{Target: "job/y"}, Succeeded: true}}, []v1alpha1.Success{first}},
	} {
		stored := []v1alpha1.Success{first}
		got := ready.Remember(fixture.Snapshot(t), stored, c.witnessed, workload.Dependency{Ref: r})
		if !slices.Equal(got, c.want) || stored[0] != first {
			t.Errorf("%s: got %v, want %v; the stored ones are %v", name, got, c.want, stored)
		}
	}
}

func TestARolloutIsReadyWhenItIsHealthyAtItsGeneration(t *testing.T) {
	for status, want := range map[string]string{
		`observedGeneration: "2", phase: Healthy`: "",
		`observedGeneration: "1", phase: Healthy`: "has a status from before its last change",
		`phase: Healthy`: "has a status from before its last change",
		`observedGeneration: "2", phase: Progressing`:                  "is rolling out",
		`observedGeneration: "2", phase: Paused`:                       "is paused",
		`observedGeneration: "2", phase: Degraded, message: "aborted"`: "is degraded (aborted)",
	} {
		rollout := fixture.Object("argoproj.io/v1alpha1", "Rollout", "api, generation: 2", "spec: {}\nstatus: {"+status+"}")
		r, _ := fixture.JSON(t, rollout)
		if got := ready.Dependency(fixture.Snapshot(t, rollout), r, nil); got.Reason != want || want == "" && got.Phase != snapshot.Ready {
			t.Errorf("with %s: got %+v, want %q", status, got, want)
		}
	}
}
