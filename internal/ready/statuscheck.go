package ready

import (
	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// StatusCheck is ready once it has passed, and while a Continuous one succeeds.
func StatusCheck(check *v1alpha1.StatusCheck) snapshot.State {
	reason, message := check.Status.Verdict()
	switch {
	case check.Status.Phase == v1alpha1.CheckFailed:
		return failed(reason, message)
	case check.Status.Phase == "":
		return snapshot.Waits("has not been probed yet")
	case conditions(check, check.Status.CommonStatus, v1alpha1.ConditionReady).Phase == snapshot.Ready:
		return snapshot.IsReady
	case check.Spec.Mode == v1alpha1.CheckContinuous:
		return snapshot.Waits("is not succeeding%s", detail("", message))
	}
	return snapshot.Waits("has not passed yet%s", detail("", message))
}
