package diagnose

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Alarm says, from one object's status alone, when a diagnosis could find a failure. It lets a caller with a watch make no request
// until then. The zero Alarm is that of an object that shows no trouble.
type Alarm struct {
	// Sign stays the same while the trouble does.
	Sign string
	At   time.Time
	// Recovering is true if At is when the trouble will count as over.
	Recovering bool
}

// PodAlarm returns the Alarm of a Pod.
func PodAlarm(pod *corev1.Pod, now time.Time, patience time.Duration) Alarm {
	// The end of a Pod is for its controller to judge, unless the kubelet has ended it.
	ownEnd := ready.Ended(pod) && metav1.GetControllerOfNoCopy(pod) != nil &&
		(pod.Status.Reason == "" || !kinds.ControllerCreated(ref.Pod, pod))
	if isSound(pod) || pod.DeletionTimestamp != nil || disrupted(pod) || ownEnd {
		return Alarm{}
	}
	s := podFacts{Pod: pod, now: now}.symptom()
	due, ever := s.Due(patience)
	switch {
	case !ever:
		return Alarm{}
	case s.Recovering && (s.Outlook == Lasting || s.ends.Before(due)):
		due = s.ends
	case s.Outlook == Slow && s.stage != validate.Running && s.began.Add(grace).Before(due):
		due = s.began.Add(grace) // An Event or a rule may show that it will not heal.
	}
	return Alarm{Sign: fmt.Sprint(s.stage, s.Outlook, s.Summary), At: due, Recovering: s.Recovering && due.Equal(s.ends)}
}

// ObjectAlarm returns the Alarm of a cached object other than a Pod, as if it had just come into its state.
func ObjectAlarm(raw metav1.Object, now time.Time, patience time.Duration) Alarm {
	switch k := kinds.For(raw); {
	case raw.GetDeletionTimestamp() != nil:
		return Alarm{}
	case awaitsAddress(raw):
		return Alarm{Sign: "address", At: now.Add(patience)}
	case k.ID == ref.Claim && raw.(*corev1.PersistentVolumeClaim).Status.Phase == corev1.ClaimPending:
		return Alarm{Sign: fmt.Sprint("volume ", awaitsVolume(raw)), At: now.Add(patience)}
	case len(obstaclesOf(raw)) > 0:
		return Alarm{Sign: "scaling", At: now.Add(grace)}
	case !k.HoldsLocks():
		return Alarm{}
	}
	switch object := kinds.DescribeWorkload(raw); {
	case object.State.Phase == snapshot.Failed:
		if job, _ := raw.(*batchv1.Job); job != nil && now.Sub(ready.JobEnd(job).LastTransitionTime.Time) < failureEventLife {
			return Alarm{Sign: "failed", At: now}
		}
	case object.State.Phase == snapshot.Ready, object.State.Stale, object.Idle:
	case failedAttempts(raw) >= CrashesInALoop:
		return Alarm{Sign: "attempts", At: now}
	case lacksPods(raw):
		return Alarm{Sign: fmt.Sprint("pods ", raw.GetGeneration()), At: now.Add(grace)}
	case object.Role == workload.LongRunning:
		return Alarm{Sign: fmt.Sprint("unready ", raw.GetGeneration()), At: now.Add(patience)}
	default:
		return Alarm{Sign: "running"} // Its Pods have their own alarms, but its end may clear a finding.
	}
	return Alarm{}
}

func failedAttempts(object metav1.Object) int32 {
	if job, _ := object.(*batchv1.Job); job != nil && job.Status.Succeeded == 0 {
		return job.Status.Failed
	}
	return 0
}

// lacksPods reports whether a controller should create a Pod now. If that lasts, the API server is probably refusing it.
func lacksPods(object metav1.Object) bool {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return len(o.Status.Conditions) > 0 // A trimmed Deployment has only those that are obstacles.
	case *appsv1.StatefulSet:
		return o.Status.Replicas == o.Status.AvailableReplicas
	case *appsv1.DaemonSet:
		return o.Status.CurrentNumberScheduled < o.Status.DesiredNumberScheduled
	case *appsv1.ReplicaSet:
		return o.Status.Replicas == o.Status.AvailableReplicas
	case *corev1.ReplicationController:
		return o.Status.Replicas == o.Status.AvailableReplicas
	case *batchv1.Job:
		return o.Status.Active == 0 && o.Status.Failed == 0
	}
	return false
}
