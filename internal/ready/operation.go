package ready

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Operation is ready when its latest run succeeded, and no other is due or running.
// The Ready condition is not enough: an idle Cron Operation is also Ready before its first run and after a failed one.
func Operation(op *v1alpha1.Operation) snapshot.State {
	status := &op.Status
	switch {
	case status.ObservedGeneration < op.Generation:
		return stale
	case status.Underway():
		return runInProgress(status)
	case status.Active():
		return snapshot.Waits("has a run that has not started")
	case RunDue(op):
		if op.Spec.Suspend {
			return snapshot.Waits("is suspended, with a run due")
		}
		return snapshot.Waits("has a run due")
	case status.Phase == v1alpha1.OperationComplete:
		return conditions(op, status.CommonStatus, v1alpha1.ConditionReady)
	case status.Phase != v1alpha1.OperationFailed:
		return snapshot.Waits("has not run yet")
	}
	var reason, message string
	if c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionFailed); c != nil {
		reason, message = c.Reason, c.Message
	}
	if op.Spec.Repeats() {
		return snapshot.Waits("failed in its latest run%s", detail(reason, message))
	}
	return failed(reason, message)
}

// RunDue reports whether an Operation has a run to start. Setting the annotation sluice.dev/run does not change the generation, so
// the status can look current without reflecting it.
func RunDue(op *v1alpha1.Operation) bool {
	return op.RunRequested() || op.Status.Triggered != "" || meta.IsStatusConditionTrue(op.Status.Conditions, v1alpha1.ConditionReconciling)
}

// runInProgress describes a run that has had a Job. That Job may itself wait, or be unable to start.
func runInProgress(status *v1alpha1.OperationStatus) snapshot.State {
	switch c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); {
	case c == nil || c.Reason == v1alpha1.ReasonRunning:
		return snapshot.Waits("is running")
	// The message is left out: it describes the lock's queue, in which the dependant itself may wait.
	case c.Reason == v1alpha1.ReasonWaitingForLock:
		return snapshot.Waits("has a run that waits for a lock")
	default:
		return snapshot.Waits("has a run that waits%s", detail(c.Reason, c.Message))
	}
}
