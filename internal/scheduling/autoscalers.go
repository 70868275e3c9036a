package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ScaleDownDisabled is the annotation that keeps the Cluster Autoscaler from removing a node.
const ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// nodePoolLabel names the NodePool for which Karpenter has added a node.
const nodePoolLabel = "karpenter.sh/nodepool"

// OfKarpenter reports whether Karpenter, or EKS Auto Mode which is built on it, has added a node.
func OfKarpenter(node *corev1.Node) bool {
	return node.Labels[nodePoolLabel] != "" || node.Labels["eks.amazonaws.com/compute-type"] == "auto"
}

// Autoscaled reports whether a node has the mark of the Cluster Autoscaler or of Fargate, neither of which shows what it can add.
func Autoscaled(node *corev1.Node) bool {
	return node.Labels["eks.amazonaws.com/compute-type"] == "fargate" || node.Annotations[ScaleDownDisabled] != "" ||
		slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Key == "ToBeDeletedByClusterAutoscaler" || taint.Key == "DeletionCandidateOfClusterAutoscaler"
		})
}
