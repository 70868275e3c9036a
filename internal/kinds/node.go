package kinds

import (
	"cmp"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

var node = define(ref.Node, definition[*corev1.Node]{
	traits: workload.Traits{ClusterScoped: true, Preexisting: true},
	scheme: corev1.AddToScheme,
	trim: func(n *corev1.Node) {
		n.Labels, n.Finalizers, n.OwnerReferences = interned(n.Labels, intern), nil, nil
		n.Spec = corev1.NodeSpec{Taints: n.Spec.Taints, Unschedulable: n.Spec.Unschedulable}
		var down []corev1.NodeCondition
		if ready.NodeDown(n) {
			down = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}
		}
		n.Status = corev1.NodeStatus{
			Conditions:  down,
			Allocatable: interned(n.Status.Allocatable, func(q resource.Quantity) resource.Quantity { return q }),
			Images:      imageNames(n.Status.Images),
			NodeInfo: corev1.NodeSystemInfo{
				ContainerRuntimeVersion: intern(n.Status.NodeInfo.ContainerRuntimeVersion),
				OperatingSystem:         intern(cmp.Or(n.Status.NodeInfo.OperatingSystem, n.Labels[corev1.LabelOSStable])),
				Architecture:            intern(cmp.Or(n.Status.NodeInfo.Architecture, n.Labels[corev1.LabelArchStable])),
			},
		}
	},
})

// imageNames collects the names of all of a node's images into one entry.
func imageNames(images []corev1.ContainerImage) []corev1.ContainerImage {
	var names []string
	for _, image := range images {
		for _, name := range image.Names {
			names = append(names, intern(name))
		}
	}
	if names == nil {
		return nil
	}
	return []corev1.ContainerImage{{Names: slices.Clone(names)}}
}

// NodePools and DeviceClasses show capacity that no existing node reports. They are listed only when no node fits a Pod.
var (
	nodePool    = readOnDemand(ref.NodePool, "NodePool", workload.Traits{ClusterScoped: true, Preexisting: true})
	deviceClass = readOnDemand(ref.DeviceClass, "DeviceClass", workload.Traits{ClusterScoped: true, Preexisting: true})
)

// These are what a Pod asks for devices with.
var (
	resourceClaim         = readOnDemand(ref.ResourceClaim, "ResourceClaim", workload.Traits{})
	resourceClaimTemplate = readOnDemand(ref.ResourceClaimTemplate, "ResourceClaimTemplate", workload.Traits{})
)

// intern returns a copy of a text that others share. Most labels and resource names are the same on thousands of nodes.
func intern[S ~string](text S) S { return unique.Make(text).Value() }

func interned[M ~map[K]V, K ~string, V any](m M, value func(V) V) M {
	if m == nil {
		return nil
	}
	shared := make(M, len(m))
	for k, v := range m {
		shared[intern(k)] = value(v)
	}
	return shared
}
