package snapshot

import (
	"cmp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// PodSelection selects Pods by their labels. Namespace and Node narrow it, unless they are "".
type PodSelection struct {
	Labels          labels.Selector
	Namespace, Node string
	// Failed selects the Pods that have failed, in place of those that have not ended.
	Failed bool
}

// Matches reports whether a Pod is selected.
func (s PodSelection) Matches(pod *corev1.Pod) bool {
	return (s.Namespace == "" || s.Namespace == pod.Namespace) && (s.Node == "" || s.Node == pod.Spec.NodeName) &&
		pod.Status.Phase != corev1.PodSucceeded && s.Failed == (pod.Status.Phase == corev1.PodFailed) && s.Labels.Matches(labels.Set(pod.Labels))
}

// madeByAJob selects the Pods of all Jobs.
var madeByAJob, _ = labels.NewRequirement(batchv1.JobNameLabel, selection.Exists, nil)

// OwnPods returns the Pods of one of a stored workload's templates that have not ended, ordered by name.
// Complete is false if there may be more.
func OwnPods(s Snapshot, w *workload.View, t *workload.Template) (own []*corev1.Pod, complete bool) {
	return ownPods(s, w, t, false)
}

// FailedPods is OwnPods for the Pods that have failed.
func FailedPods(s Snapshot, w *workload.View, t *workload.Template) (own []*corev1.Pod, complete bool) {
	return ownPods(s, w, t, true)
}

func ownPods(s Snapshot, w *workload.View, t *workload.Template, failed bool) (own []*corev1.Pod, complete bool) {
	// Select by labels that every revision has, since the Pods of an earlier template may differ in all the others.
	shared := t.Part
	switch {
	case shared != nil:
	case w.Selector != nil:
		shared = w.Selector.MatchLabels
	case w.FixedTemplate || w.Role == workload.SinglePod:
		shared = t.Labels
	}
	selector := labels.SelectorFromValidatedSet(shared)
	if shared == nil && t.Role == workload.Batch {
		selector = selector.Add(*madeByAJob)
	}
	pods, complete := s.Pods(PodSelection{Namespace: w.Ref.Namespace, Labels: selector, Failed: failed})
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !Owns(s, w, pod) }), complete
}

// Owns reports whether a Pod is a stored workload itself, or one that it controls.
func Owns(s Snapshot, w *workload.View, pod *corev1.Pod) bool {
	// Most Pods are ruled out by their labels, without a look-up of their owners.
	if pod.Namespace != w.Ref.Namespace ||
		w.Selector != nil && !labels.ValidatedSetSelector(w.Selector.MatchLabels).Matches(labels.Set(pod.Labels)) {
		return false
	}
	return pod.UID == w.UID || Controls(s, w.UID, pod.Namespace, metav1.GetControllerOfNoCopy(pod))
}

// OutdatedPod reports whether one of a workload's own Pods is known to be of an earlier template.
func OutdatedPod(s Snapshot, t *workload.Template, pod *corev1.Pod) bool {
	switch r := t.Revision; {
	case r == nil || r.Key == "":
		return false
	case r.OnReplicaSet:
		set, _ := s.Get(ref.Owner(pod.Namespace, metav1.GetControllerOfNoCopy(pod)))
		// Under Recreate, the old ReplicaSet is scaled to zero before the workload has a new revision.
		return set == nil || set.Idle || OutdatedReplicaSet(t, set)
	default:
		return pod.Labels[r.Key] != r.Value
	}
}

// OutdatedReplicaSet reports whether an object is a ReplicaSet of an earlier template.
func OutdatedReplicaSet(t *workload.Template, maker *Object) bool {
	r := t.Revision
	return r != nil && r.OnReplicaSet && maker.Intermediate && (r.Value == "" || maker.Raw.GetAnnotations()[r.Key] != r.Value)
}

// MayBeMadeFor rules most objects out without a look-up of their owners. The name of whatever Kubernetes makes for a workload starts
// with that workload's name, or as much of it as fits.
func MayBeMadeFor(name string, owner ref.Ref) bool {
	const keptOfName = 40
	return strings.HasPrefix(name, owner.Name[:min(len(owner.Name), keptOfName)])
}

// TakesTurns reports whether an object is a Job that gets its work done with fewer Pods than it asks for, as under a quota.
func TakesTurns(object *Object, running []*corev1.Pod) bool {
	job, _ := object.Raw.(*batchv1.Job)
	if job == nil {
		return false
	}
	uncounted := cmp.Or(job.Status.UncountedTerminatedPods, &batchv1.UncountedTerminatedPods{})
	return len(running)+len(uncounted.Succeeded) > 0 || job.Status.Active+job.Status.Succeeded > 0
}
