package gate

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestTheGateJudgesAndAsksForNoneOfSluicesKinds(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	broken := fixture.Workload{Kind: "Deployment", Name: "web", Container: "resources: {limits: {memory: 512}}"}
	if err := ns.Apply(broken.String()).Err; err == nil || !strings.Contains(err.Error(), "[container-broken]") {
		t.Errorf("got %v, want a denial", err)
	}
	const claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	sound := fixture.Workload{
		Kind: "Deployment", Name: "web",
		Container: "volumeMounts: [{name: d, mountPath: /d}]", PodSpec: "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]",
	}
	ns.MustApply(fixture.Object("v1", "PersistentVolumeClaim", "data", claim))
	for _, warning := range ns.MustApply(sound.String()).Warnings {
		if strings.Contains(warning, "[unchecked]") {
			t.Errorf("a claim's Datasets were asked for: %s", warning)
		}
	}
	for _, request := range suite.Admission.Requests() {
		if strings.Contains(request, "/sluice.dev/") {
			t.Errorf("Sluice has sent %s", request)
		}
	}
}

func TestAHoldGetsOneWarningAndNoGate(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	for _, kind := range []string{"Pod", "Deployment", "CronJob"} {
		got := ns.MustApply(fixture.Of(kind, "w", "after: job/absent; writes: absent")).Warnings
		if len(got) != 1 || !strings.Contains(got[0], "[hold-risk] metadata.annotations[sluice.dev/after]: nothing will hold these Pods") {
			t.Errorf("%s: got %q", kind, got)
		}
	}
	harness.Must(t, ns.Released("w")())
}

func TestTheGateDeniesNothingForAnAnnotation(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Workload{Kind: "Pod", Name: "pinned", Annotations: "writes: d", PodSpec: "nodeName: " + harness.DefaultNode}.String())
	if got := ns.MustApply(fixture.Of("Job", "typo", "afer: job/a")).Warnings; len(got) != 1 || !strings.HasPrefix(got[0], "[invalid]") {
		t.Errorf("got %q", got)
	}
}

func TestTheGateChangesNoWorkload(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "web", "after: job/a"))
	if template := harness.Get[appsv1.Deployment](ns, "web").Spec.Template; template.Spec.Affinity != nil || len(template.Annotations) > 0 {
		t.Errorf("got the affinity %v and the annotations %v", template.Spec.Affinity, template.Annotations)
	}
}
