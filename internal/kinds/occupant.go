package kinds

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// occupants has the latest results of OccupantOf, so that the Pods of one workload share one.
var occupants = lru.New(2048)

// OccupantOf returns what a whole Pod takes of its node.
func OccupantOf(pod *corev1.Pod) *snapshot.Occupant {
	o := snapshot.Occupant{
		Workload: WorkloadOf(pod), Priority: ptr.Deref(pod.Spec.Priority, 0),
		Leaves: pod.DeletionTimestamp != nil || cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) != corev1.RestartPolicyAlways,
	}
	for name, request := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		o.Requests = append(o.Requests, snapshot.Amount{Resource: intern(name), Thousandths: request.MilliValue()})
	}
	slices.SortFunc(o.Requests, func(a, b snapshot.Amount) int { return cmp.Compare(a.Resource, b.Resource) })
	if pod.Spec.SecurityContext != nil && pod.Status.Phase == corev1.PodRunning {
		for _, sysctl := range pod.Spec.SecurityContext.Sysctls {
			o.Sysctls = append(o.Sysctls, intern(sysctl.Name))
		}
	}
	key := fmt.Sprint(o.Workload.Namespace, o)
	if shared, ok := occupants.Get(key); ok {
		return shared.(*snapshot.Occupant)
	}
	occupants.Add(key, &o)
	return &o
}

// WorkloadOf returns what controls a Pod, past its ReplicaSet, or else the Pod itself.
// It needs no look-up, since a ReplicaSet's name is that of its Deployment or Rollout and then the hash in its Pods' labels.
func WorkloadOf(pod *corev1.Pod) ref.Ref {
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil {
		return ref.To(ref.Pod, intern(pod.Namespace), pod.Name)
	}
	owner := ref.Owner(intern(pod.Namespace), controller)
	if owner.Kind != ref.ReplicaSet {
		return owner
	}
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok {
		return ref.To(ref.Deployment, owner.Namespace, name)
	}
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[rolloutHashLabel]); ok {
		return ref.To(ref.Rollout, owner.Namespace, name)
	}
	return owner
}
