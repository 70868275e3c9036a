package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
)

// Templates returns the metadata of a typed plain workload's templates, outermost first.
func Templates(object metav1.Object) []*metav1.ObjectMeta {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return []*metav1.ObjectMeta{&o.Spec.Template.ObjectMeta}
	case *appsv1.StatefulSet:
		return []*metav1.ObjectMeta{&o.Spec.Template.ObjectMeta}
	case *appsv1.DaemonSet:
		return []*metav1.ObjectMeta{&o.Spec.Template.ObjectMeta}
	case *batchv1.Job:
		return []*metav1.ObjectMeta{&o.Spec.Template.ObjectMeta}
	case *batchv1.CronJob:
		return []*metav1.ObjectMeta{&o.Spec.JobTemplate.ObjectMeta, &o.Spec.JobTemplate.Spec.Template.ObjectMeta}
	}
	return nil
}

// NeedsOf returns what a typed plain workload declares, leaving out what cannot be parsed.
func NeedsOf(object metav1.Object) Needs {
	levels := []Level{{Annotations: object.GetAnnotations()}}
	for _, template := range Templates(object) {
		levels = append(levels, Level{Annotations: template.Annotations})
	}
	needs, _ := ParseNeeds(object.GetNamespace(), levels...)
	return needs
}

// FromDataset returns the view of a Dataset.
func FromDataset(dataset *v1alpha1.Dataset) *Workload {
	w := New(ref.Dataset, dataset)
	w.Object = dataset
	return w
}
