package harness

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/sluice-gate/sluice/test/sandbox"
)

// A Suite has no controller manager. These methods do one step of a controller's work, under that controller's account.

// JobPod makes a Pod of the named Job.
func (ns *Namespace) JobPod(name string) *corev1.Pod {
	ns.t.Helper()
	job := Get[batchv1.Job](ns, name)
	pod := podFrom(job, job.Spec.Template, nil)
	ns.createAs("job-controller", job, pod)
	return pod
}

// DeploymentPod makes a Pod of the named Deployment's current template, under its ReplicaSet.
func (ns *Namespace) DeploymentPod(name string) *corev1.Pod {
	ns.t.Helper()
	return ns.ReplicaSetPod(ns.ReplicaSet(name).Name)
}

// ObserveDeployment brings the observed generation and the revision up to date, and reports no Pod available.
func (ns *Namespace) ObserveDeployment(name string) {
	ns.t.Helper()
	const key = "deployment.kubernetes.io/revision"
	revision := ns.ReplicaSet(name).Annotations[key]
	var deployment appsv1.Deployment
	ns.UpdateStatus(name, &deployment, func() {
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, key, revision)
		n := *deployment.Spec.Replicas
		deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: n, UpdatedReplicas: n}
	})
}

// ObservedDeploymentPod is ObserveDeployment, and then DeploymentPod.
func (ns *Namespace) ObservedDeploymentPod(name string) *corev1.Pod {
	ns.t.Helper()
	ns.ObserveDeployment(name)
	return ns.DeploymentPod(name)
}

// ReplicaSetPod makes a Pod of the named ReplicaSet, which may be of an old revision.
func (ns *Namespace) ReplicaSetPod(name string) *corev1.Pod {
	ns.t.Helper()
	set := Get[appsv1.ReplicaSet](ns, name)
	pod := podFrom(set, set.Spec.Template, nil)
	ns.createAs("replicaset-controller", set, pod)
	return pod
}

// ReplicaSet returns the ReplicaSet for the named Deployment's current template, and makes it if the template is new.
func (ns *Namespace) ReplicaSet(deployment string) *appsv1.ReplicaSet {
	ns.t.Helper()
	owner := Get[appsv1.Deployment](ns, deployment)
	hash := ns.hash(owner.Spec.Template)
	name := owner.Name + "-" + hash

	var sets appsv1.ReplicaSetList
	Must(ns.t, ns.Client.List(ns.t.Context(), &sets))
	owned := slices.DeleteFunc(sets.Items, func(set appsv1.ReplicaSet) bool { return !metav1.IsControlledBy(&set, owner) })
	if i := slices.IndexFunc(owned, func(set appsv1.ReplicaSet) bool { return set.Name == name }); i >= 0 {
		return &owned[i]
	}

	template := owner.Spec.Template
	metav1.SetMetaDataLabel(&template.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name, Labels: template.Labels, Annotations: owner.Annotations},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: owner.Spec.Replicas,
			Selector: metav1.AddLabelToSelector(owner.Spec.Selector, appsv1.DefaultDeploymentUniqueLabelKey, hash),
			Template: template,
		},
	}
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, "deployment.kubernetes.io/revision", strconv.Itoa(len(owned)+1))
	ns.createAs("deployment-controller", owner, set)
	return set
}

// StatefulSetPod observes the named StatefulSet, and makes the Pod with that ordinal from its current template.
func (ns *Namespace) StatefulSetPod(name string, ordinal int) *corev1.Pod {
	ns.t.Helper()
	set := ns.ObserveStatefulSet(name)
	podName := fmt.Sprintf("%s-%d", name, ordinal)
	pod := podFrom(set, set.Spec.Template, map[string]string{
		appsv1.StatefulSetRevisionLabel: set.Status.UpdateRevision,
		appsv1.StatefulSetPodNameLabel:  podName,
		appsv1.PodIndexLabel:            strconv.Itoa(ordinal),
	})
	pod.Name, pod.Spec.Hostname, pod.Spec.Subdomain = podName, podName, set.Spec.ServiceName
	for _, claim := range set.Spec.VolumeClaimTemplates {
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + podName},
		}})
	}
	ns.createAs("statefulset-controller", set, pod)
	return pod
}

// DaemonSetPod makes a Pod of the named DaemonSet's current template.
func (ns *Namespace) DaemonSetPod(name string) *corev1.Pod {
	ns.t.Helper()
	set := Get[appsv1.DaemonSet](ns, name)
	pod := podFrom(set, set.Spec.Template, map[string]string{appsv1.ControllerRevisionHashLabelKey: ns.hash(set.Spec.Template)})
	ns.createAs("daemon-set-controller", set, pod)
	return pod
}

// ObserveStatefulSet brings the observed generation and the update revision up to date, and leaves the counts alone.
func (ns *Namespace) ObserveStatefulSet(name string) *appsv1.StatefulSet {
	ns.t.Helper()
	var set appsv1.StatefulSet
	ns.UpdateStatus(name, &set, func() {
		set.Status.ObservedGeneration = set.Generation
		set.Status.UpdateRevision = name + "-" + ns.hash(set.Spec.Template)
		if set.Status.CurrentRevision == "" {
			set.Status.CurrentRevision = set.Status.UpdateRevision
		}
	})
	return &set
}

// RollOutStatefulSet reports every replica of a StatefulSet current and available. It makes no Pod.
func (ns *Namespace) RollOutStatefulSet(name string) {
	ns.t.Helper()
	var set appsv1.StatefulSet
	ns.UpdateStatus(name, &set, func() {
		n, revision := *set.Spec.Replicas, name+"-"+ns.hash(set.Spec.Template)
		set.Status = appsv1.StatefulSetStatus{
			ObservedGeneration: set.Generation, CurrentRevision: revision, UpdateRevision: revision,
			Replicas: n, CurrentReplicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
		}
	})
}

// RollOutDeployment reports every replica of a Deployment current and available. It makes no Pod.
func (ns *Namespace) RollOutDeployment(name string) {
	ns.t.Helper()
	var deployment appsv1.Deployment
	ns.UpdateStatus(name, &deployment, func() {
		n := *deployment.Spec.Replicas
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation,
			Replicas:           n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
			Conditions: []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable"},
				{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
			},
		}
	})
}

// CompleteJob reports a Job complete. It leaves the Job's Pods alone.
func (ns *Namespace) CompleteJob(name string) {
	ns.t.Helper()
	var job batchv1.Job
	ns.UpdateStatus(name, &job, func() {
		job.Status.Succeeded = ptr.Deref(job.Spec.Completions, 1)
		endJob(&job, batchv1.JobReasonCompletionsReached,
			"Reached expected number of succeeded pods", batchv1.JobSuccessCriteriaMet, batchv1.JobComplete)
		job.Status.CompletionTime = new(metav1.Now())
	})
}

// FailJob reports that a Job has run out of retries. It leaves the Job's Pods alone.
func (ns *Namespace) FailJob(name string) {
	ns.t.Helper()
	var job batchv1.Job
	ns.UpdateStatus(name, &job, func() {
		job.Status.Failed++
		endJob(&job, batchv1.JobReasonBackoffLimitExceeded,
			"Job has reached the specified backoff limit", batchv1.JobFailureTarget, batchv1.JobFailed)
	})
}

// endJob sets what the API server demands of a finished Job: a start, nothing active, and the interim condition too.
func endJob(job *batchv1.Job, reason, message string, conditions ...batchv1.JobConditionType) {
	now := metav1.Now()
	if job.Status.StartTime == nil {
		job.Status.StartTime = &now
	}
	job.Status.Active, job.Status.Ready, job.Status.Terminating = 0, nil, nil
	for _, kind := range conditions {
		job.Status.Conditions = slices.DeleteFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind })
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{
			Type: kind, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastProbeTime: now, LastTransitionTime: now,
		})
	}
}

func podFrom(owner client.Object, template corev1.PodTemplateSpec, moreLabels map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:    owner.GetNamespace(),
			GenerateName: owner.GetName() + "-",
			Labels:       labels.Merge(template.Labels, moreLabels),
			Annotations:  maps.Clone(template.Annotations),
			Finalizers:   template.Finalizers,
		},
		Spec: template.Spec,
	}
}

func (ns *Namespace) createAs(controller string, owner, obj client.Object) {
	ns.t.Helper()
	Must(ns.t, controllerutil.SetControllerReference(owner, obj, sandbox.Scheme))
	Must(ns.t, ns.As("system:serviceaccount:kube-system:"+controller).Client.Create(ns.t.Context(), obj))
}

func (ns *Namespace) hash(template corev1.PodTemplateSpec) string {
	text, err := json.Marshal(template)
	Must(ns.t, err)
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(text))
}
