package lookup

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/upstream"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Trim drops, in place, all that Sluice does not read of an object. Trimming twice equals trimming once.
// A trimmed object must never be written back whole. What Sluice's own kinds have made keeps its spec and annotations.
func Trim(object metav1.Object) {
	object.SetManagedFields(nil)
	if u, ok := object.(*unstructured.Unstructured); ok {
		trimCustom(u)
		return
	}
	if madeBySluice(object) {
		return
	}
	object.SetAnnotations(withHelmAnnotations(ownAnnotations(object.GetAnnotations()), object))
	switch o := object.(type) {
	case *corev1.ConfigMap:
		trimConfigMap(o)
	case *corev1.Secret:
		for key := range o.Data {
			o.Data[key] = nil
		}
	case *corev1.Pod:
		trimPod(o)
	case *corev1.Service:
		o.Spec = corev1.ServiceSpec{Type: o.Spec.Type, ClusterIP: o.Spec.ClusterIP, Selector: o.Spec.Selector, Ports: o.Spec.Ports}
		o.Status = corev1.ServiceStatus{}
	case *discoveryv1.EndpointSlice:
		trimEndpointSlice(o)
	case *appsv1.Deployment:
		o.Spec = appsv1.DeploymentSpec{Replicas: o.Spec.Replicas, Paused: o.Spec.Paused, Template: trimTemplate(o.Spec.Template)}
		conditions := o.Status.Conditions
		o.Status.Conditions = nil
		for _, c := range conditions {
			if ready.IsObstacle(c) {
				o.Status.Conditions = append(o.Status.Conditions, c)
			}
		}
	case *appsv1.StatefulSet:
		o.Spec = appsv1.StatefulSetSpec{
			Replicas: o.Spec.Replicas, Ordinals: o.Spec.Ordinals, UpdateStrategy: o.Spec.UpdateStrategy,
			PodManagementPolicy: o.Spec.PodManagementPolicy, Template: trimTemplate(o.Spec.Template),
		}
	case *appsv1.DaemonSet:
		o.Spec = appsv1.DaemonSetSpec{UpdateStrategy: o.Spec.UpdateStrategy, Template: trimTemplate(o.Spec.Template)}
	case *batchv1.Job:
		o.Spec = trimJobSpec(o.Spec)
	case *batchv1.CronJob:
		template := o.Spec.JobTemplate
		o.Spec = batchv1.CronJobSpec{Suspend: o.Spec.Suspend, JobTemplate: batchv1.JobTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Annotations: ownAnnotations(template.Annotations)}, Spec: trimJobSpec(template.Spec),
		}}
	}
}

func madeBySluice(object metav1.Object) bool {
	switch object.(type) {
	case *batchv1.Job, *appsv1.StatefulSet, *corev1.Service:
		owner := metav1.GetControllerOfNoCopy(object)
		return owner != nil && strings.HasPrefix(owner.APIVersion, v1alpha1.Prefix)
	}
	return false
}

func ownAnnotations(all map[string]string) (own map[string]string) {
	for key, value := range all {
		if strings.HasPrefix(key, v1alpha1.Prefix) || key == corev1.MirrorPodAnnotationKey {
			if own == nil {
				own = map[string]string{}
			}
			own[key] = value
		}
	}
	return own
}

func trimTemplate(t corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: t.Labels, Annotations: ownAnnotations(t.Annotations)}}
}

func trimJobSpec(spec batchv1.JobSpec) batchv1.JobSpec {
	return batchv1.JobSpec{Suspend: spec.Suspend, Parallelism: spec.Parallelism, Template: trimTemplate(spec.Template)}
}

func trimPod(p *corev1.Pod) {
	spec := corev1.PodSpec{
		NodeName: p.Spec.NodeName, HostNetwork: p.Spec.HostNetwork, RestartPolicy: p.Spec.RestartPolicy, SchedulingGates: p.Spec.SchedulingGates,
	}
	if workload.GateIndex(spec.SchedulingGates) >= 0 {
		spec.Affinity = p.Spec.Affinity
	}
	// A Service's targetPort may name a port of any container, so one container stands for all.
	var named []corev1.ContainerPort
	for _, c := range slices.Concat(p.Spec.Containers, p.Spec.InitContainers) {
		named = append(named, slices.DeleteFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.Name == "" })...)
	}
	if len(named) > 0 {
		spec.Containers = []corev1.Container{{Ports: named}}
	}
	status := corev1.PodStatus{
		Phase: p.Status.Phase, Reason: p.Status.Reason, Message: p.Status.Message, PodIP: p.Status.PodIP,
		InitContainerStatuses: troubled(p.Status.InitContainerStatuses), ContainerStatuses: troubled(p.Status.ContainerStatuses),
	}
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			status.Conditions = append(status.Conditions, c)
		}
	}
	p.Spec, p.Status = spec, status
}

// troubled keeps the state of the containers that are not ready.
func troubled(all []corev1.ContainerStatus) (kept []corev1.ContainerStatus) {
	for _, c := range all {
		if !c.Ready {
			kept = append(kept, corev1.ContainerStatus{Name: c.Name, State: c.State, RestartCount: c.RestartCount})
		}
	}
	return kept
}

// trimEndpointSlice keeps the ports and one endpoint that serves, without its addresses.
func trimEndpointSlice(s *discoveryv1.EndpointSlice) {
	anyReady := slices.ContainsFunc(s.Endpoints, ready.Serves)
	s.Endpoints, s.OwnerReferences = nil, nil
	s.Labels = map[string]string{discoveryv1.LabelServiceName: s.Labels[discoveryv1.LabelServiceName]}
	if anyReady {
		s.Endpoints = []discoveryv1.Endpoint{{}}
	}
}

func trimCustom(u *unstructured.Unstructured) {
	unstructured.RemoveNestedField(u.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if !upstream.Handles(ref.KindOf(u.GroupVersionKind().GroupKind())) {
		delete(u.Object, "spec")
	}
}
