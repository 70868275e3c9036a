package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// SpreadsItself reports whether a constraint is one that the scheduler enforces, and that counts the Pod itself.
func SpreadsItself(pod *corev1.Pod, c corev1.TopologySpreadConstraint) bool {
	selector, err := metav1.LabelSelectorAsSelector(c.LabelSelector)
	return c.WhenUnsatisfiable == corev1.DoNotSchedule && pod.Spec.NodeName == "" && err == nil && !selector.Empty() &&
		selector.Matches(labels.Set(pod.Labels))
}

// Domains returns the values of a topology key among those of the nodes that have room for one Pod.
func (p *Placer) Domains(nodes []*corev1.Node, key string, n Neighbours) sets.Set[string] {
	domains := sets.New[string]()
	for i, node := range nodes {
		if domains.Has(node.Labels[key]) {
			continue
		}
		if room, _ := p.Room(nodes[i:i+1], 1, n); room > 0 {
			domains.Insert(node.Labels[key])
		}
	}
	return domains
}

// EmptyDomain finds a domain that the scheduler counts for a constraint, although it is none of the usable ones. That domain keeps
// the least count at zero, so no other gets more than maxSkew Pods. It returns why one node of that domain cannot run the Pod.
// Occupied reports whether a node may have one of the Pods already, as a node that was cordoned later does.
func (p *Placer) EmptyDomain(
	c corev1.TopologySpreadConstraint, nodes []*corev1.Node, usable sets.Set[string], occupied func(*corev1.Node) bool,
) (why Misfit, found bool) {
	misfits, inUse := map[string]Misfit{}, sets.New[string]()
	for _, node := range nodes {
		domain := node.Labels[c.TopologyKey]
		if usable.Has(domain) || !p.counts(c, node) {
			continue
		}
		if occupied(node) {
			inUse.Insert(domain)
		}
		if earlier, ok := misfits[domain]; !ok || node.Name < earlier.Node.Name {
			misfits[domain] = p.test(node)
		}
	}
	if empty := sets.List(sets.KeySet(misfits).Difference(inUse)); len(empty) > 0 {
		return misfits[empty[0]], true
	}
	return why, false
}

// counts reports whether the scheduler counts a node's domain. By default it heeds the Pod's affinity, but not the node's taints.
func (p *Placer) counts(c corev1.TopologySpreadConstraint, node *corev1.Node) bool {
	if slices.ContainsFunc(p.pod.Spec.TopologySpreadConstraints, func(other corev1.TopologySpreadConstraint) bool {
		_, has := node.Labels[other.TopologyKey]
		return !has && other.WhenUnsatisfiable == corev1.DoNotSchedule
	}) {
		return false
	}
	if ptr.Deref(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor {
		if matches, _ := p.affinity.Match(node); !matches || !p.selector.Matches(labels.Set(node.Labels)) {
			return false
		}
	}
	return ptr.Deref(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyIgnore ||
		!node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return p.repelledBy(&taint) })
}
