package poolset

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/pool"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// census counts a pool's Pods. It reads them and not the StatefulSet's counts, which lag and know nothing of failures.
type census struct {
	ready, creating, failed int32
	// current are the ready Pods that the StatefulSet will neither replace nor remove.
	current int32
	// failure is that of a failed Pod, and delay that of one which is held or cannot be scheduled.
	failure, delay *cause
}

func count(set *appsv1.StatefulSet, pods []corev1.Pod) (c census) {
	if set == nil {
		return c
	}
	for i := range pods {
		pod := &pods[i]
		if pod.DeletionTimestamp != nil || !metav1.IsControlledBy(pod, set) {
			continue
		}
		stays := set.Status.ObservedGeneration >= set.Generation && pool.Ordinal(pod.Name) < int(*set.Spec.Replicas) &&
			pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.UpdateRevision
		switch failure := failureOf(pod); {
		case pod.Status.Phase != corev1.PodSucceeded && ready.Pod(pod).Phase == snapshot.Ready:
			if c.ready++; stays {
				c.current++
			}
		case failure != "":
			// A Pod that is about to be replaced stalls nothing: its correction may have been applied a moment ago.
			stalled := stays && pod.Status.Phase != corev1.PodFailed
			if c.failed++; c.failure == nil || stalled && !c.failure.stalled {
				c.failure = &cause{reason: "PodFailed", message: "pod/" + pod.Name + " " + failure, stalled: stalled}
			}
		default:
			c.creating++
			c.delay = cmp.Or(c.delay, delayOf(pod))
		}
	}
	return c
}

// failureOf says why a Pod counts as failed, or returns "".
func failureOf(pod *corev1.Pod) string {
	switch trouble := ready.TroubleOf(pod); {
	case pod.Status.Phase == corev1.PodFailed:
		return ready.Pod(pod).Reason
	case trouble.Class == ready.ImageUnavailable, trouble.Class == ready.CrashLooping:
		return trouble.String()
	case trouble.Class == ready.ContainerNotCreated:
		return trouble.String() + " (" + ref.Plain(trouble.Message) + ")"
	}
	return ""
}

func delayOf(pod *corev1.Pod) *cause {
	if why := pod.Annotations[v1alpha1.AnnotationWaitingFor]; why != "" {
		return waits("PodsNotReady", "pod/%s is held (%s)", pod.Name, ref.Plain(why))
	}
	if trouble := ready.TroubleOf(pod); trouble.Class == ready.Unschedulable {
		return waits("PodsNotReady", "pod/%s %s", pod.Name, trouble)
	}
	return nil
}

func (c census) provisioned() int32 { return c.ready + c.creating + c.failed }

// cause is why the Pods do not make the pool ready, or nil.
func (c census) cause(p pool.Pool) *cause {
	switch desired := p.Desired(); {
	case c.failure != nil || c.delay != nil:
		return cmp.Or(c.failure, c.delay)
	case c.provisioned() < desired:
		return waits("PodsNotReady", "%s has made %d of %d Pods, and %d are ready", p.StatefulSet(), c.provisioned(), desired, c.ready)
	case c.ready < desired:
		return waits("PodsNotReady", "%d of %d Pods are ready", c.ready, desired)
	case c.provisioned() > desired:
		return waits("Updating", "it is scaling down from %d Pods to %d", c.provisioned(), desired)
	case c.current < desired:
		return waits("Updating", "%d of %d Pods are at the current revision", c.current, desired)
	}
	return nil
}
