package scheduling

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-gate/sluice/internal/rawjson"
)

// nodeTemplate is what a NodePool says of the nodes that Karpenter adds for it. Their sizes come from the cloud, and their
// startupTaints need no toleration.
type nodeTemplate struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
		Taints       []corev1.Taint                   `json:"taints"`
	} `json:"spec"`
}

// TestPool reports whether a NodePool's nodes can have the labels that the Pod asks for, and whether the Pod tolerates their taints.
func (p *Placer) TestPool(pool *unstructured.Unstructured) (matches, tolerated bool) {
	var template nodeTemplate
	if runtime.DefaultUnstructuredConverter.FromUnstructured(rawjson.At[map[string]any](pool.Object, "spec", "template"), &template) != nil {
		return true, true
	}
	offered := slices.Concat(template.Spec.Requirements, requirementsOf(template.Metadata.Labels),
		requirementsOf(map[string]string{nodePoolLabel: pool.GetName()}))
	terms := []corev1.NodeSelectorTerm{{}}
	if affinity := p.pod.Spec.Affinity; affinity != nil && len(RequiredTerms(affinity.NodeAffinity)) > 0 {
		terms = RequiredTerms(affinity.NodeAffinity)
	}
	matches = slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(append(requirementsOf(p.pod.Spec.NodeSelector), term.MatchExpressions...),
			func(wanted corev1.NodeSelectorRequirement) bool { return !canMeet(offered, wanted) })
	})
	return matches, !slices.ContainsFunc(template.Spec.Taints, func(taint corev1.Taint) bool { return p.repelledBy(&taint) })
}

func requirementsOf(labels map[string]string) (all []corev1.NodeSelectorRequirement) {
	for key, value := range labels {
		all = append(all, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	return all
}

// canMeet is false only if no node within a pool's requirements can meet one of the Pod's.
func canMeet(offered []corev1.NodeSelectorRequirement, wanted corev1.NodeSelectorRequirement) bool {
	onKey := slices.DeleteFunc(slices.Clone(offered), func(r corev1.NodeSelectorRequirement) bool { return r.Key != wanted.Key })
	if len(onKey) == 0 {
		return wellKnown(wanted.Key) || wanted.Operator == corev1.NodeSelectorOpNotIn || wanted.Operator == corev1.NodeSelectorOpDoesNotExist
	}
	all := slices.Concat(onKey, []corev1.NodeSelectorRequirement{wanted})
	i := slices.IndexFunc(all, func(r corev1.NodeSelectorRequirement) bool { return r.Operator == corev1.NodeSelectorOpIn })
	return i < 0 || slices.ContainsFunc(all[i].Values, func(value string) bool {
		return !slices.ContainsFunc(all, func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpDoesNotExist || r.Operator == corev1.NodeSelectorOpIn && !slices.Contains(r.Values, value) ||
				r.Operator == corev1.NodeSelectorOpNotIn && slices.Contains(r.Values, value)
		})
	})
}

// wellKnown reports whether a node may get a label that its pool does not define. Kubernetes, the clouds and the agents of devices
// set labels in their own domains.
func wellKnown(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	if !prefixed || domain == "node-role.kubernetes.io" {
		return false
	}
	owners := []string{"kubernetes.io", "k8s.io", "k8s.aws", "amazonaws.com", "azure.com", "google.com", "gke.io", "nvidia.com"}
	return strings.HasPrefix(domain, "karpenter.") || strings.HasPrefix(domain, "topology.") ||
		slices.ContainsFunc(owners, func(owner string) bool { return strings.HasSuffix("."+domain, "."+owner) })
}
