package review

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// PodAdmission is what a change does to the objects by which the API server admits Pods. A dry run meets them as they are now, so
// it is made only where the change leaves its answer true.
type PodAdmission struct {
	// altered has the namespaces whose labels or LimitRanges change, and room those in which a full quota may get room.
	altered, room sets.Set[string]
	// brought has the objects that the cluster is not known to have.
	brought sets.Set[ref.Ref]
}

// PodAdmissionOf reads the steps of a change.
func PodAdmissionOf(steps []*Step) PodAdmission {
	a := PodAdmission{sets.New[string](), sets.New[string](), sets.New[ref.Ref]()}
	isLabel := func(field string) bool { return workload.Within(field, "metadata.labels") }
	for _, step := range steps {
		if step.Action == Created || step.Action == NotCompared {
			a.brought.Insert(step.Ref)
		}
		switch {
		case !step.changes():
		case step.Ref.Kind == ref.Namespace && slices.ContainsFunc(step.Edit.Fields, isLabel):
			a.altered.Insert(step.Ref.Name)
		case step.Ref.Kind == ref.LimitRange:
			a.altered.Insert(step.Ref.Namespace)
		case step.Ref.Kind == ref.ResourceQuota, validate.FootprintOf(step.New, step.Old).Shrinks:
			a.room.Insert(step.Ref.Namespace)
		}
	}
	return a
}

// Alters reports whether the API server's answer to a Pod, as it is written, depends on the change.
func (a PodAdmission) Alters(namespace string, pod *workload.PodSpec) bool {
	leftOut, alters := a.leaveOut(namespace, pod)
	return alters || leftOut != nil
}

// leaveOut returns the fields of a pod spec that name an account or a PriorityClass which the change brings.
// Alters is true if even a draft without them would get an answer that proves nothing.
func (a PodAdmission) leaveOut(namespace string, pod *workload.PodSpec) (fields []string, alters bool) {
	if a.brought.Has(ref.To(ref.ServiceAccount, namespace, cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount))) {
		fields = append(fields, "serviceAccountName", "serviceAccount")
	}
	if a.brought.Has(ref.To(ref.PriorityClass, "", pod.PriorityClassName)) {
		fields = append(fields, "priorityClassName")
	}
	return fields, a.altered.Has(namespace) || a.brought.Has(ref.To(ref.RuntimeClass, "", pod.RuntimeClassName))
}
