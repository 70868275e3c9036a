package ready

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// JobCondition returns a Job's condition if it is True, and nil otherwise.
func JobCondition(job *batchv1.Job, kind batchv1.JobConditionType) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// JobEnd returns a Job's final condition, or nil. SuccessCriteriaMet and FailureTarget do not count: they come while Pods still run.
func JobEnd(job *batchv1.Job) *batchv1.JobCondition {
	return cmp.Or(JobCondition(job, batchv1.JobComplete), JobCondition(job, batchv1.JobFailed))
}

// Job returns a Job's result, whether or not the Job is being deleted.
func Job(job *batchv1.Job) snapshot.State {
	if end := JobEnd(job); end != nil && end.Type == batchv1.JobFailed {
		return failed(end.Reason, end.Message)
	} else if end != nil {
		return snapshot.IsReady
	}
	if ptr.Deref(job.Spec.Suspend, false) {
		return snapshot.Waits("is suspended")
	}
	if ptr.Deref(job.Spec.Parallelism, 1) == 0 {
		return stuck("has a parallelism of 0", "raise spec.parallelism of job/"+job.Name)
	}
	return snapshot.Waits("has not completed")
}

// JobSet returns the result of a JobSet.
func JobSet(set *unstructured.Unstructured) snapshot.State {
	for _, c := range rawjson.Object(rawjson.At[map[string]any](set.Object, "status")).Items("conditions") {
		switch isTrue := c["status"] == string(metav1.ConditionTrue); {
		case isTrue && c["type"] == "Completed":
			return snapshot.IsReady
		case isTrue && c["type"] == "Failed":
			return failed(rawjson.At[string](c, "reason"), rawjson.At[string](c, "message"))
		}
	}
	return snapshot.Waits("has not completed")
}

// Rollout is the state of a Rollout of Argo Rollouts. It has no Ready condition, and writes its observedGeneration as a string.
func Rollout(u *unstructured.Unstructured) snapshot.State {
	status := func(field string) string { return rawjson.At[string](u.Object, "status", field) }
	// With a workloadRef, the template is a Deployment's, which has a generation of its own.
	ofTemplate := u.GetAnnotations()["rollout.argoproj.io/workload-generation"]
	switch replicas, set, _ := unstructured.NestedInt64(u.Object, "spec", "replicas"); {
	case status("observedGeneration") != strconv.FormatInt(u.GetGeneration(), 10),
		ofTemplate != "" && status("workloadObservedGeneration") != ofTemplate:
		return stale
	case set && replicas == 0:
		return snapshot.Waits("is scaled to zero")
	case status("phase") == "Healthy":
		return snapshot.IsReady
	case status("phase") == "Paused":
		return snapshot.Waits("is paused")
	case status("phase") == "Degraded":
		return stuck("is degraded"+detail("", status("message")), "correct it, or roll it back")
	}
	return snapshot.Waits("is rolling out")
}

// CronJob is ready once one of its Jobs has succeeded.
func CronJob(job *batchv1.CronJob) snapshot.State {
	switch {
	case job.Status.LastSuccessfulTime != nil:
		return snapshot.IsReady
	case ptr.Deref(job.Spec.Suspend, false) && len(job.Status.Active) == 0:
		return stuck("is suspended, and has not succeeded yet", "set spec.suspend of cronjob/"+job.Name+" to false")
	}
	return snapshot.Waits("has not succeeded yet")
}

// rollout is what the statuses of a Deployment, a StatefulSet and a DaemonSet have in common.
type rollout struct {
	// observed is true if the status is that of the current generation.
	observed bool
	// toUpdate is how many Pods the update strategy brings to the latest revision by itself.
	desired, toUpdate, updated, total, available int32
	// obstacle, if set, is why an unfinished rollout will not finish by itself.
	obstacle snapshot.State
}

func (r rollout) state() snapshot.State {
	rolling := r.updated < r.toUpdate || r.total > r.desired
	switch {
	case !r.observed:
		return stale
	case r.desired == 0:
		return snapshot.Waits("is scaled to zero")
	case !rolling && r.available >= r.desired:
		return snapshot.IsReady
	case r.obstacle != snapshot.State{}:
		return r.obstacle
	case rolling:
		return snapshot.Waits("is rolling out")
	case r.available == 0:
		return snapshot.Waits("has no available Pod")
	}
	return snapshot.Waits("has Pods that are not available")
}

// Deployment is ready when its rollout is complete, and all its Pods are available.
func Deployment(d *appsv1.Deployment) snapshot.State {
	desired := ptr.Deref(d.Spec.Replicas, 1)
	return rollout{
		observed: d.Status.ObservedGeneration >= d.Generation, desired: desired, toUpdate: desired,
		updated: d.Status.UpdatedReplicas, total: d.Status.Replicas, available: d.Status.AvailableReplicas, obstacle: deploymentObstacle(d),
	}.state()
}

// Replicas is the state of a ReplicaSet or a ReplicationController: it is ready when all its Pods are available.
func Replicas(observed bool, desired *int32, available int32) snapshot.State {
	return rollout{observed: observed, desired: ptr.Deref(desired, 1), available: available}.state()
}

// IsObstacle reports whether a Deployment's condition says that its rollout does not advance.
func IsObstacle(c appsv1.DeploymentCondition) bool {
	return c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue ||
		c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse
}

func deploymentObstacle(d *appsv1.Deployment) (obstacle snapshot.State) {
	name := "deployment/" + d.Name
	// A refused Pod comes first, since it is also why the deadline passes.
	for _, c := range d.Status.Conditions {
		if IsObstacle(c) && c.Type == appsv1.DeploymentReplicaFailure {
			return stuck("has a Pod that the API server refuses"+detail(c.Reason, c.Message), "mend what the message names")
		} else if IsObstacle(c) {
			obstacle = stuck("has stopped making progress"+detail(c.Reason, ""), "see kubectl describe "+name+"; correct it, or roll it back")
		}
	}
	// A paused Deployment still scales, but makes no ReplicaSet for a new template, not even for its first.
	if d.Spec.Paused && (d.Status.Replicas == 0 || d.Status.UpdatedReplicas < d.Status.Replicas) {
		return stuck("is paused before the end of its rollout", "run kubectl rollout resume "+name)
	}
	return obstacle
}

// outdatedPodRemains is the state of a workload whose controller will not replace a broken Pod, even after the template is fixed.
var outdatedPodRemains = stuck("has an unavailable Pod of an outdated revision, which it does not replace by itself",
	"delete that Pod; if a partition keeps it at its revision, lower the partition first")

// StatefulSet is ready as a Deployment is. Pods that its strategy leaves alone need not be updated.
func StatefulSet(s *appsv1.StatefulSet) snapshot.State {
	desired := ptr.Deref(s.Spec.Replicas, 1)
	r := rollout{
		observed: s.Status.ObservedGeneration >= s.Generation, desired: desired, toUpdate: desired,
		updated: s.Status.UpdatedReplicas, total: s.Status.Replicas, available: s.Status.AvailableReplicas,
	}
	if strategy := s.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		r.toUpdate = 0
	} else if strategy.RollingUpdate != nil {
		r.toUpdate -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	// Under OrderedReady the controller replaces no Pod while one is unavailable. CurrentReplicas leaves out terminating Pods.
	updating := s.Spec.PodManagementPolicy == appsv1.ParallelPodManagement && r.updated < r.toUpdate ||
		s.Spec.UpdateStrategy.Type == appsv1.RecreateStatefulSetStrategyType
	if !updating && s.Status.CurrentRevision != s.Status.UpdateRevision && r.available < s.Status.CurrentReplicas {
		r.obstacle = outdatedPodRemains
	}
	return r.state()
}

// DaemonSet is ready as a Deployment is. Under OnDelete, its Pods need not be updated.
func DaemonSet(d *appsv1.DaemonSet) snapshot.State {
	desired := d.Status.DesiredNumberScheduled
	r := rollout{
		observed: d.Status.ObservedGeneration >= d.Generation, desired: desired, toUpdate: desired,
		updated: d.Status.UpdatedNumberScheduled, total: desired, available: d.Status.NumberAvailable,
	}
	if r.observed && desired == 0 {
		return stuck("matches no node", "add such a node, or correct the node selector, affinity or tolerations of daemonset/"+d.Name)
	}
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		r.toUpdate = 0
		if r.available < d.Status.CurrentNumberScheduled-r.updated {
			r.obstacle = outdatedPodRemains
		}
	}
	return r.state()
}

// Ended reports whether a Pod has succeeded or failed.
func Ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Pod returns a Pod's state, whether or not the Pod is being deleted.
func Pod(pod *corev1.Pod) snapshot.State {
	if pod.Status.Phase == corev1.PodFailed {
		return failed(pod.Status.Reason, pod.Status.Message)
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		return snapshot.IsReady
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return snapshot.IsReady
		}
	}
	if trouble := TroubleOf(pod); trouble.Class != NoTrouble && trouble.Class != Gated && trouble.Class != Starting {
		return snapshot.Waits("%s", trouble)
	}
	return snapshot.Waits("is not ready")
}

// Claim is ready once it is bound. A WaitForFirstConsumer claim is ready before that, since the held Pod may be the consumer.
func Claim(c *corev1.PersistentVolumeClaim, related Related) snapshot.State {
	if c.Status.Phase == corev1.ClaimBound {
		return snapshot.IsReady
	}
	if c.Status.Phase == corev1.ClaimLost {
		return stuck("has lost its volume", "restore the PersistentVolume, or delete the claim and create it again")
	}
	class := ptr.Deref(c.Spec.StorageClassName, "")
	if c.Spec.VolumeName == "" && class != "" && related.BindsOnFirstConsumer(class) {
		return snapshot.IsReady
	}
	return snapshot.Waits("is not bound")
}

// NodeDown reports whether a node's kubelet is not ready, or has stopped reporting.
func NodeDown(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}

// StopsScaling reports whether an autoscaler's condition says that it fails. One whose target is scaled to zero is only idle.
func StopsScaling(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
	return c.Status == corev1.ConditionFalse && c.Reason != "ScalingDisabled" &&
		(c.Type == autoscalingv2.AbleToScale || c.Type == autoscalingv2.ScalingActive)
}
