package snapshot

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Selects reports whether the object is a Service that selects Pods with the given labels.
func (o *Object) Selects(podLabels map[string]string) bool {
	service, ok := o.Raw.(*corev1.Service)
	return ok && len(service.Spec.Selector) > 0 && labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(podLabels))
}

// Selected returns the long-running workloads whose Pods a Service selects. It returns none for any other object.
func Selected(s Snapshot, service *Object) (selected []*Object) {
	if service.Ref.Kind != ref.Service {
		return nil
	}
	for _, kind := range []ref.Kind{ref.Deployment, ref.StatefulSet, ref.DaemonSet} {
		for _, object := range s.List(kind, service.Ref.Namespace) {
			if service.Selects(workload.Templates(object.Raw)[0].Labels) {
				selected = append(selected, object)
			}
		}
	}
	return selected
}
