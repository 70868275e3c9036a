package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// FailedCreate is the reason of the Event with which a controller reports that the API server has refused its Pod or Job.
const FailedCreate = "FailedCreate"

// podTrouble names what keeps an object's Pods from starting, or from existing, other than a hold.
func podTrouble(s snapshot.Snapshot, object *snapshot.Object, refusals []corev1.Event) (what, wayOut string) {
	r := object.Ref
	if !object.TakesAnnotations() && object.Role != workload.Managed && r.Kind != ref.Service {
		return "", ""
	}
	var pods []*corev1.Pod
	for _, each := range s.List(ref.Pod, r.Namespace) {
		pod, ok := each.Raw.(*corev1.Pod)
		if !ok {
			continue
		}
		if trouble := troubleOf(pod); trouble != "" && !lock.Finished(pod) && belongs(s, pod, object) {
			return each.Ref.String() + " " + trouble, "Sluice does not hold this Pod; see kubectl describe " + each.Ref.String()
		}
		pods = append(pods, pod)
	}
	if object.State.Phase != snapshot.Waiting {
		return "", ""
	}
	running := func(pod *corev1.Pod) bool { return !lock.Finished(pod) && belongs(s, pod, object) }
	if service, ok := object.Raw.(*corev1.Service); ok && len(service.Spec.Selector) > 0 && !slices.ContainsFunc(pods, running) {
		return "no Pod has the labels " + labels.Set(service.Spec.Selector).String(),
			"start the workload that " + r.String() + " is for, or correct its selector"
	}
	// An Event outlives its cause, which a later Pod shows to be gone.
	last := lastRefusal(s, object, refusals)
	later := func(pod *corev1.Pod) bool {
		return last.LastTimestamp.Before(&pod.CreationTimestamp) && belongs(s, pod, object)
	}
	if last != nil && !slices.ContainsFunc(pods, later) {
		return fmt.Sprintf("%s/%s was refused at %s: %s", strings.ToLower(last.InvolvedObject.Kind), last.InvolvedObject.Name,
				last.LastTimestamp.UTC().Format(time.RFC3339), text.Cut(last.Message, 500)),
			"mend what the message names; the controller tries again by itself"
	}
	return "", ""
}

// lastRefusal returns the latest of the Events that are about an object or about what it has made, or nil.
func lastRefusal(s snapshot.Snapshot, object *snapshot.Object, refusals []corev1.Event) (last *corev1.Event) {
	for i := range refusals {
		event, about := &refusals[i], refusals[i].InvolvedObject
		if (last == nil || last.LastTimestamp.Before(&event.LastTimestamp)) &&
			leadsTo(s, &metav1.OwnerReference{APIVersion: about.APIVersion, Kind: about.Kind, Name: about.Name, UID: about.UID}, object) {
			last = event
		}
	}
	return last
}

func belongs(s snapshot.Snapshot, pod *corev1.Pod, to *snapshot.Object) bool {
	if service, ok := to.Raw.(*corev1.Service); ok {
		return len(service.Spec.Selector) > 0 && labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels))
	}
	return pod.UID == to.UID() || leadsTo(s, metav1.GetControllerOfNoCopy(pod), to)
}

// leadsTo reports whether an object is the given controller, or one of those above it.
func leadsTo(s snapshot.Snapshot, controller *metav1.OwnerReference, to *snapshot.Object) bool {
	return slices.ContainsFunc(snapshot.Owners(s, to.Ref.Namespace, controller),
		func(owner *metav1.OwnerReference) bool { return owner.UID == to.UID() })
}

func troubleOf(pod *corev1.Pod) string {
	if gates := pod.Spec.SchedulingGates; len(gates) > 0 {
		return "has the scheduling gate " + gates[0].Name
	}
	for _, c := range pod.Status.Conditions {
		if c.Reason == corev1.PodReasonUnschedulable {
			return "cannot be scheduled: " + text.Cut(c.Message, 300)
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := c.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			trouble := fmt.Sprintf("has its container %s in %s", c.Name, waiting.Reason)
			if waiting.Message != "" {
				trouble += ": " + text.Cut(waiting.Message, 300)
			}
			return trouble
		}
	}
	return ""
}
