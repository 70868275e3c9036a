package ready_test

import (
	"fmt"
	"testing"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/test/fixture"
)

func TestOperationAsATarget(t *testing.T) {
	const (
		isReady = `conditions: [{type: Ready, status: "True"}]`
		ended   = "run: {number: 1}, completionTime: 2026-01-01T00:00:00Z, "
		done    = ended + "phase: Complete, " + isReady
		due     = ended + `phase: Complete, conditions: [{type: Reconciling, status: "True"}]`
		broken  = ended + `phase: Failed, conditions: [{type: Failed, status: "True", reason: R, message: m}]`
	)
	running := func(reason string) string {
		return `phase: Running, run: {number: 1}, conditions: [{type: Ready, status: "False", reason: ` + reason + ", message: m}]"
	}
	for _, c := range []struct {
		metadata, spec, status string
		phase                  snapshot.Phase
		reason                 string
	}{
		{"", "", done, snapshot.Ready, ""},
		{"generation: 2", "", done, snapshot.Waiting, "has a status from before its last change"},
		{"generation: 2", "", broken, snapshot.Waiting, "has a status from before its last change"},
		{"", "", "phase: Pending, run: {number: 1}", snapshot.Waiting, "has a run that has not started"},
		{"", "", "phase: Running, run: {number: 1}", snapshot.Waiting, "is running"},
		{"", "", running("Running"), snapshot.Waiting, "is running"},
		{"", "", running("WaitingForLock"), snapshot.Waiting, "has a run that waits for a lock"},
		{"", "", `phase: Pending, run: {number: 1}, startTime: "2026-01-01T00:00:00Z", conditions: [{type: Ready, reason: WaitingForLock}]`,
			snapshot.Waiting, "has a run that waits for a lock"},
		{"annotations: {sluice.dev/run-request: b}", "", done + ", lastHandledRun: b", snapshot.Waiting, "has a run due"},
		{"", "", running("PodCannotStart"), snapshot.Waiting, "has a run that waits (PodCannotStart: m)"},
		{"annotations: {sluice.dev/run: b}", "", done + ", lastHandledRun: a", snapshot.Waiting, "has a run due"},
		{"annotations: {sluice.dev/run: b}", "", done + ", lastHandledRun: b", snapshot.Ready, ""},
		{"annotations: {sluice.dev/run: b}", "", broken, snapshot.Waiting, "has a run due"},
		{"", "", due, snapshot.Waiting, "has a run due"},
		{"", "runPolicy: OnEvent, suspend: true", done + ", triggered: configmap/a", snapshot.Waiting, "is suspended, with a run due"},
		{"", "runPolicy: Cron", "phase: Pending, " + isReady, snapshot.Waiting, "has not run yet"},
		{"", "runPolicy: Cron", broken, snapshot.Waiting, "failed in its latest run (R: m)"},
		{"", "", broken, snapshot.Failed, "has failed (R: m)"},
	} {
		manifest := fmt.Sprintf(
			"{apiVersion: sluice.dev/v1alpha1, kind: Operation, metadata: {name: x, %s}, spec: {%s}, status: {observedGeneration: 1, %s}}",
			c.metadata, c.spec, c.status)
		got := ready.Dependency(fixture.Snapshot(t, manifest), ref.To(ref.Operation, fixture.Namespace, "x"), nil)
		if want := (snapshot.State{Phase: c.phase, Reason: c.reason, Stale: c.metadata == "generation: 2"}); got != want {
			t.Errorf("%s\ngot %+v, want %+v", manifest, got, want)
		}
	}
}
