package kinds

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

var node = define(ref.Node, definition[*corev1.Node]{
	traits: workload.Traits{ClusterScoped: true, Ambient: true},
	scheme: corev1.AddToScheme,
	trim: func(n *corev1.Node) {
		n.Spec = corev1.NodeSpec{Taints: n.Spec.Taints, Unschedulable: n.Spec.Unschedulable}
		n.Status = corev1.NodeStatus{
			Allocatable: n.Status.Allocatable, NodeInfo: corev1.NodeSystemInfo{ContainerRuntimeVersion: n.Status.NodeInfo.ContainerRuntimeVersion},
		}
	},
})
