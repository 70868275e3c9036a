package workload

import (
	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
)

// FromOperation returns the view of one Operation.
func FromOperation(object *v1alpha1.Operation) *Workload {
	w := New(ref.Operation, object)
	w.Object = object
	return w
}
