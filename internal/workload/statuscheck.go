package workload

import (
	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
)

// FromStatusCheck returns the view of one StatusCheck.
func FromStatusCheck(object *v1alpha1.StatusCheck) *Workload {
	w := New(ref.StatusCheck, object)
	w.Object = object
	return w
}
