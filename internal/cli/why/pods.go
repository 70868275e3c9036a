package why

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// podTrouble names the first Pod of an object that cannot start for a cause other than a hold.
func podTrouble(s snapshot.Snapshot, object *snapshot.Object) (what, wayOut string) {
	r := object.Ref
	if !workload.IsPlain(r.Kind) && r.Kind != ref.Service && r.Kind != ref.Operation && r.Kind != ref.PoolSet {
		return "", ""
	}
	for _, each := range s.List(ref.Pod, r.Namespace) {
		pod, ok := each.Raw.(*corev1.Pod)
		if !ok || lock.Finished(pod) {
			continue
		}
		if trouble := troubleOf(pod); trouble != "" && belongs(s, pod, object) {
			return each.Ref.String() + " " + trouble, "Sluice does not hold this Pod; see kubectl describe " + each.Ref.String()
		}
	}
	return "", ""
}

func belongs(s snapshot.Snapshot, pod *corev1.Pod, to *snapshot.Object) bool {
	if service, ok := to.Raw.(*corev1.Service); ok {
		return len(service.Spec.Selector) > 0 && labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels))
	}
	return pod.UID == to.UID() || slices.ContainsFunc(snapshot.Owners(s, pod.Namespace, metav1.GetControllerOfNoCopy(pod)),
		func(owner *metav1.OwnerReference) bool { return owner.UID == to.UID() })
}

func troubleOf(pod *corev1.Pod) string {
	if gates := pod.Spec.SchedulingGates; len(gates) > 0 {
		return "has the scheduling gate " + gates[0].Name
	}
	for _, c := range pod.Status.Conditions {
		if c.Reason == corev1.PodReasonUnschedulable {
			return "cannot be scheduled: " + ref.Cut(c.Message, 300)
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := c.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			trouble := fmt.Sprintf("has its container %s in %s", c.Name, waiting.Reason)
			if waiting.Message != "" {
				trouble += ": " + ref.Cut(waiting.Message, 300)
			}
			return trouble
		}
	}
	return ""
}
