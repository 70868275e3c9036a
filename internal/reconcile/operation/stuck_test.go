package operation

import (
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

func waitingContainer(reason string) string {
	return "phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: " + reason + "}}}]"
}

func (s *story) expect(want string) {
	if s.settle(); s.String() != want {
		s.t.Fatal("got ", s.String(), ", want ", want)
	}
}

func TestCorrectionReplacesAJobWhoseContainerCannotStart(t *testing.T) {
	for _, reason := range []string{"ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed", "CreateContainerError"} {
		t.Run(reason, func(t *testing.T) {
			s := newStory(t, "")
			s.settle()
			s.addPod(waitingContainer(reason))
			s.expect("Running PodCannotStart [Reconciling] 1")
			s.newImage()
			s.podsEnd()
			s.expect("Running Running [Reconciling] 2")
		})
	}
}

func TestNoCycleLeadsThroughATargetAtAnotherVersion(t *testing.T) {
	operation := func(name, after string) string {
		return fixture.Object("sluice.dev/v1alpha1", "Operation", name, "spec: {after: ["+after+"]}")
	}
	for _, c := range []struct{ bAfter, cAfter, want string }{
		{"op/c@2", "op/a", "Pending WaitingForDependency [Reconciling] 0"},
		{"op/c@1", "op/a", "Pending DependencyCycle [Stalled] 0"},
		{"op/c", "op/a@3", "Pending DependencyCycle [Stalled] 0"},
	} {
		s := newStory(t, "after: [op/b]")
		s.around = fixture.Snapshot(t, operation("b", c.bAfter), operation(`c, labels: {app.kubernetes.io/version: "1"}`, c.cAfter))
		s.cached = s.around
		s.expect(c.want)
	}
}
