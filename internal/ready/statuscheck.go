package ready

import (
	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

func statusCheck(object *v1alpha1.StatusCheck) snapshot.State {
	return conditions(object, object.Status.CommonStatus, v1alpha1.ConditionReady)
}
