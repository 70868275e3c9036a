package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

var pod = define(ref.Pod, definition[*corev1.Pod]{
	traits:    workload.Traits{Role: workload.SinglePod},
	scheme:    corev1.AddToScheme,
	trim:      trimPod,
	keepsHelm: true,
	keeps: func(p *corev1.Pod) bool {
		return IsAnnotated(p) || p.Labels[v1alpha1.LabelOperation] != "" || p.Labels[v1alpha1.LabelPoolSet] != ""
	},
	indexKey: func(p *corev1.Pod) string {
		if IsAnnotated(p) && !ready.Ended(p) {
			return AnnotatedKey
		}
		return ""
	},
	state: alone(ready.Pod),
	describe: func(p *corev1.Pod, object *snapshot.Object) {
		describeNeeds(object)
		if ready.Ended(p) {
			object.Result = resultOf(ready.Pod(p))
		}
	},
	decode: decodePod,
})

func decodePod(k *Kind, namespace string, raw []byte) (*workload.View, error) {
	return decoding(func(w *workload.View, spec *workload.PodSpec) {
		w.Templates = []*workload.Template{{
			PodSpec: *spec, Field: "spec", Role: workload.SinglePod, Labels: w.Labels, Replicas: 1, Maker: workload.Maker{Owner: w.Ref},
			JSON: func() []byte { return raw },
		}}
	})(k, namespace, raw)
}

// AnnotatedKey is the IndexKey of the Pods that wait, or may hold a lock.
const AnnotatedKey = "annotated"

// IsAnnotated reports whether a Pod has Sluice's gate or one of the three annotations. Mirror Pods are passed over.
func IsAnnotated(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return !mirror && (workload.Annotated(pod.Annotations) || workload.GateIndex(pod.Spec.SchedulingGates) >= 0)
}

// stepsOfAStart are the conditions that show how far a pending Pod has come.
var stepsOfAStart = []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized}

func trimPod(p *corev1.Pod) {
	spec := corev1.PodSpec{
		NodeName: p.Spec.NodeName, HostNetwork: p.Spec.HostNetwork, RestartPolicy: p.Spec.RestartPolicy, SchedulingGates: p.Spec.SchedulingGates,
	}
	if workload.GateIndex(spec.SchedulingGates) >= 0 {
		spec.Affinity = p.Spec.Affinity
	}
	spec.Containers = portsOnly(workload.Ports(&p.Spec))
	// A StatusCheck may also name a port of an init container.
	spec.InitContainers = portsOnly(workload.Ports(&corev1.PodSpec{Containers: p.Spec.InitContainers}))
	for _, v := range p.Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			spec.Volumes = append(spec.Volumes, v)
		}
	}
	status := corev1.PodStatus{
		Phase: p.Status.Phase, Reason: p.Status.Reason, Message: p.Status.Message, PodIP: p.Status.PodIP, StartTime: p.Status.StartTime,
		InitContainerStatuses: troubled(p.Status.InitContainerStatuses), ContainerStatuses: troubled(p.Status.ContainerStatuses),
	}
	starting := p.Status.Phase == corev1.PodPending
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.DisruptionTarget || starting && slices.Contains(stepsOfAStart, c.Type) ||
			c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			status.Conditions = append(status.Conditions, c)
		}
	}
	p.Spec, p.Status = spec, status
}

// troubled keeps the state of the containers that are not ready, or have been restarted.
func troubled(all []corev1.ContainerStatus) (kept []corev1.ContainerStatus) {
	for _, c := range all {
		if !c.Ready || c.RestartCount > 0 {
			kept = append(kept, corev1.ContainerStatus{
				Name: c.Name, State: c.State, LastTerminationState: c.LastTerminationState, RestartCount: c.RestartCount,
				Ready: c.Ready, Started: c.Started,
			})
		}
	}
	return kept
}
