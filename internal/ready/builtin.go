package ready

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Job returns a Job's result, whether or not the Job is being deleted. Only the two final conditions count:
// SuccessCriteriaMet and FailureTarget come while Pods still run.
func Job(job *batchv1.Job) snapshot.State {
	for _, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && c.Type == batchv1.JobComplete {
			return isReady
		}
		if c.Status == corev1.ConditionTrue && c.Type == batchv1.JobFailed {
			return failed(c.Reason, c.Message)
		}
	}
	if ptr.Deref(job.Spec.Suspend, false) {
		return waiting("is suspended")
	}
	return waiting("has not completed")
}

func cronJob(job *batchv1.CronJob) snapshot.State {
	if job.Status.LastSuccessfulTime == nil {
		return waiting("has not succeeded yet")
	}
	return isReady
}

// rollout is what the three service kinds have in common.
type rollout struct {
	current                                      bool
	desired, toUpdate, updated, total, available int32
}

func (r rollout) state() snapshot.State {
	switch {
	case !r.current:
		return waiting(staleStatus)
	case r.desired == 0:
		return waiting("is scaled to zero")
	case r.updated < r.toUpdate || r.total > r.desired:
		return waiting("is rolling out")
	case r.available == 0:
		return waiting("has no available Pod")
	case r.available < r.desired:
		return waiting("has Pods that are not available")
	}
	return isReady
}

func deployment(d *appsv1.Deployment) snapshot.State {
	desired := ptr.Deref(d.Spec.Replicas, 1)
	r := rollout{d.Status.ObservedGeneration >= d.Generation, desired, desired, d.Status.UpdatedReplicas, d.Status.Replicas, d.Status.AvailableReplicas}
	return r.state()
}

func statefulSet(s *appsv1.StatefulSet) snapshot.State {
	desired := ptr.Deref(s.Spec.Replicas, 1)
	toUpdate := desired
	if strategy := s.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		toUpdate = 0
	} else if strategy.RollingUpdate != nil {
		toUpdate -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	r := rollout{s.Status.ObservedGeneration >= s.Generation, desired, toUpdate, s.Status.UpdatedReplicas, s.Status.Replicas, s.Status.AvailableReplicas}
	return r.state()
}

func daemonSet(d *appsv1.DaemonSet) snapshot.State {
	desired := d.Status.DesiredNumberScheduled
	toUpdate := desired
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		toUpdate = 0
	}
	r := rollout{d.Status.ObservedGeneration >= d.Generation, desired, toUpdate, d.Status.UpdatedNumberScheduled, desired, d.Status.NumberAvailable}
	return r.state()
}

// Pod returns a Pod's state, whether or not the Pod is being deleted.
func Pod(pod *corev1.Pod) snapshot.State {
	if pod.Status.Phase == corev1.PodFailed {
		return failed(pod.Status.Reason, pod.Status.Message)
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		return isReady
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return isReady
		}
	}
	return waiting("is not ready")
}

func service(s *corev1.Service, related Related) snapshot.State {
	if s.Spec.Type == corev1.ServiceTypeExternalName || related.HasReadyEndpoint(s) {
		return isReady
	}
	return waiting("has no ready endpoint")
}

// claim counts one that binds on its first consumer as ready, since the held Pod may be that consumer.
func claim(c *corev1.PersistentVolumeClaim, related Related) snapshot.State {
	if c.Status.Phase == corev1.ClaimBound {
		return isReady
	}
	class := ptr.Deref(c.Spec.StorageClassName, "")
	if c.Status.Phase != corev1.ClaimLost && c.Spec.VolumeName == "" && class != "" && related.BindsOnFirstConsumer(class) {
		return isReady
	}
	return waiting("is not bound")
}

// ScaledToZero reports whether a Deployment, StatefulSet or DaemonSet wants no Pod.
func ScaledToZero(service metav1.Object) bool {
	switch o := service.(type) {
	case *appsv1.Deployment:
		return ptr.Deref(o.Spec.Replicas, 1) == 0
	case *appsv1.StatefulSet:
		return ptr.Deref(o.Spec.Replicas, 1) == 0
	case *appsv1.DaemonSet:
		return o.Status.ObservedGeneration >= o.Generation && o.Status.DesiredNumberScheduled == 0
	}
	return false
}
