package ready

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/workload"
)

// TroubleClass says why a Pod does not start, or keeps failing.
type TroubleClass int

// The classes of trouble.
const (
	NoTrouble TroubleClass = iota
	// Gated is a Pod with a scheduling gate, be it Sluice's or another.
	Gated
	// Unschedulable is a Pod for which the scheduler has found no node.
	Unschedulable
	// ImageUnavailable is a container whose image cannot be pulled, read or verified.
	ImageUnavailable
	// ContainerNotCreated is a container that the kubelet cannot configure, or that the runtime refuses to create.
	ContainerNotCreated
	// CrashLooping is a container that fails again after a restart, or whose process or postStart hook fails to run.
	CrashLooping
	// Starting is a Pod whose containers all wait with no known fault. Every Pod passes through this state, but one with a
	// volume that cannot be mounted stays in it, and only its Events say so.
	Starting
)

// PodTrouble is why a Pod does not start, or keeps failing. The zero value is no trouble.
type PodTrouble struct {
	Class TroubleClass
	// Container names the container that the trouble is about, if any. Gate names the first gate of a Gated Pod.
	Container, Gate string
	// Reason and Message are the kubelet's or the scheduler's own. They change with each retry, so a status should use String.
	Reason, Message string
}

// String returns a phrase to put after the Pod's name. The phrase stays the same while the kubelet retries and backs off.
func (t PodTrouble) String() string {
	switch t.Class {
	case Gated:
		return "has the scheduling gate " + t.Gate
	case Unschedulable:
		return "cannot be scheduled"
	case ImageUnavailable:
		return "cannot pull the image of container " + t.Container
	case ContainerNotCreated:
		return "cannot create container " + t.Container
	case CrashLooping:
		return "crash-loops in container " + t.Container
	case Starting:
		return "has not started its containers"
	default:
		return ""
	}
}

// waitingReasons classifies the reasons that the kubelet gives for a waiting container.
var waitingReasons = map[string]TroubleClass{
	"ErrImagePull":               ImageUnavailable,
	"ImagePullBackOff":           ImageUnavailable,
	"ErrImageNeverPull":          ImageUnavailable,
	"InvalidImageName":           ImageUnavailable,
	"ImageInspectError":          ImageUnavailable,
	"RegistryUnavailable":        ImageUnavailable,
	"SignatureValidationFailed":  ImageUnavailable,
	"CreateContainerConfigError": ContainerNotCreated,
	"CreateContainerError":       ContainerNotCreated,
	"PreCreateHookError":         ContainerNotCreated,
	"PreStartHookError":          ContainerNotCreated,
	"CrashLoopBackOff":           CrashLooping,
	"RunContainerError":          CrashLooping,
	"PostStartHookError":         CrashLooping,
}

// TroubleOf classifies a Pod, whole or trimmed. A Pod that has succeeded or failed has no trouble: see Pod for its result.
func TroubleOf(pod *corev1.Pod) PodTrouble {
	if Ended(pod) {
		return PodTrouble{}
	}
	if gates := pod.Spec.SchedulingGates; len(gates) > 0 {
		return PodTrouble{Class: Gated, Gate: gates[0].Name}
	}
	for _, c := range pod.Status.Conditions {
		switch c.Reason {
		case corev1.PodReasonUnschedulable:
			return PodTrouble{Class: Unschedulable, Reason: c.Reason, Message: c.Message}
		case corev1.PodReasonSchedulingGated:
			return PodTrouble{} // its last gate has just been removed, and the scheduler has yet to look at it
		}
	}
	containers := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	var starting PodTrouble
	allWait := pod.Status.Phase != corev1.PodRunning
	for _, c := range containers {
		waiting, end := c.State.Waiting, c.State.Terminated
		switch {
		case waiting != nil && waitingReasons[waiting.Reason] != NoTrouble:
			return PodTrouble{Class: waitingReasons[waiting.Reason], Container: c.Name, Reason: waiting.Reason, Message: waiting.Message}
		case waiting != nil:
			starting = cmp.Or(starting, PodTrouble{Container: c.Name, Reason: waiting.Reason, Message: waiting.Message})
		// The kubelet may report a crashed container as terminated for much of its back-off.
		case end != nil && c.RestartCount > 0 && !c.Ready && LengthOf(end) <= SteadyRun:
			return PodTrouble{Class: CrashLooping, Container: c.Name, Reason: end.Reason, Message: end.Message}
		// A trimmed Pod lacks most ready containers, such as an init container that has completed, so they never count.
		case !c.Ready:
			allWait = false
		}
	}
	if !allWait {
		return PodTrouble{}
	}
	starting.Class = Starting
	return starting
}

// SteadyRun is the run after which the kubelet forgets a container's earlier crashes.
const SteadyRun = 10 * time.Minute

// LengthOf returns how long a container ran. One that never started has the Unix epoch as its startedAt.
func LengthOf(run *corev1.ContainerStateTerminated) time.Duration {
	if run.StartedAt.Unix() <= 0 {
		return 0
	}
	return run.FinishedAt.Sub(run.StartedAt.Time)
}

// UnschedulableSince returns when the scheduler first found no node for a Pod. Its condition has been False since the Pod was created,
// so for one that was held, only its Events tell.
func UnschedulableSince(pod *corev1.Pod, events []*corev1.Event) time.Time {
	since := pod.CreationTimestamp.Time
	if !workload.Annotated(pod.Annotations) {
		return since
	}
	var first []time.Time
	for _, event := range events {
		if event.Reason == "FailedScheduling" {
			first = append(first, cmp.Or(event.FirstTimestamp.Time, event.EventTime.Time, since))
		}
	}
	if first == nil {
		return since
	}
	return slices.MinFunc(first, time.Time.Compare)
}
