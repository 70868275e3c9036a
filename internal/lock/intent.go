package lock

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Intent is what a holder wants of a Dataset apart from the Pods that it has now.
type Intent struct {
	// Wants is the access that its later Pods will need, or "" if there will be none.
	Wants v1alpha1.Access
	// Result is Succeeded or Failed for a holder that has finished, and Stopped otherwise.
	Result v1alpha1.Result
	// Gone is true if the holder no longer exists.
	Gone bool
}

// IntentOf looks a holder up. One that cannot be looked up keeps what it has.
func IntentOf(s snapshot.Snapshot, dataset *v1alpha1.Dataset, h v1alpha1.Holder) Intent {
	object, answer := s.Get(HolderRef(dataset.Namespace, h))
	switch {
	case answer == snapshot.Unknown:
		return Intent{Wants: h.Access, Result: v1alpha1.Stopped}
	case answer == snapshot.Absent || object.UID() != h.UID:
		return Intent{Result: v1alpha1.Stopped, Gone: true}
	}
	intent := Intent{Result: ResultOf(object.Raw)}
	if intent.Result != v1alpha1.Stopped {
		return intent
	}
	switch o := object.Raw.(type) {
	case *corev1.Pod:
		if !Finished(o) {
			intent.Wants = object.Access(dataset.Name)
		}
	case *batchv1.Job:
		if !object.Deleting() && !ptr.Deref(o.Spec.Suspend, false) {
			intent.Wants = h.Access
		}
	default:
		if templates := workload.Templates(o); len(templates) > 0 && !object.Deleting() && !ready.ScaledToZero(o) {
			needs, _ := workload.ParseNeeds(dataset.Namespace, workload.Level{Annotations: templates[0].Annotations})
			intent.Wants = needs.Access(dataset.Name)
		}
	}
	return intent
}

// ResultOf returns how a Job or a Pod has finished, and Stopped for anything else.
func ResultOf(holder metav1.Object) v1alpha1.Result {
	var state snapshot.State
	switch o := holder.(type) {
	case *batchv1.Job:
		state = ready.Job(o)
	case *corev1.Pod:
		if o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed {
			state = ready.Pod(o)
		}
	}
	switch state.Phase {
	case snapshot.Ready:
		return v1alpha1.Succeeded
	case snapshot.Failed:
		return v1alpha1.Failed
	default:
		return v1alpha1.Stopped
	}
}
