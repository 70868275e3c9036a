package mutate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

const (
	requiredKey  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredKey = "preferredDuringSchedulingIgnoredDuringExecution"

	// maxTerms bounds the product of a Pod's terms and its Datasets'.
	maxTerms = 256
)

// Placement is what a Pod needs in order to run where its Datasets are.
type Placement struct {
	Patch Patch
	// Placed are the Datasets whose affinity the Pod has after the patch, and Unplaced those that it cannot be given.
	Placed, Unplaced []string
}

// Annotation returns the record of the placed Datasets, beside those that were placed earlier.
func (p Placement) Annotation(earlier []string) map[string]string {
	annotations := map[string]string{}
	if len(p.Placed) > 0 {
		annotations[v1alpha1.AnnotationPlaced] = strings.Join(slices.Concat(earlier, p.Placed), ",")
	}
	return annotations
}

// Place ANDs the Datasets' node affinities with a Pod's own. On a stored Pod, Kubernetes lets required terms
// only narrow, so their number cannot grow.
func Place(own *corev1.Affinity, datasets []*v1alpha1.Dataset, stored bool) (p Placement) {
	node := ptr.Deref(ptr.Deref(own, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	ownTerms := requiredTerms(&node)
	limit := max(maxTerms, len(ownTerms))
	if stored && len(ownTerms) > 0 {
		limit = len(ownTerms)
	}
	terms, preferred := ownTerms, slices.Clip(node.PreferredDuringSchedulingIgnoredDuringExecution)
	for _, dataset := range slices.SortedFunc(slices.Values(datasets), func(a, b *v1alpha1.Dataset) int { return cmp.Compare(a.Name, b.Name) }) {
		affinity := dataset.Spec.NodeAffinity
		if affinity == nil {
			continue
		}
		product, ok := and(terms, requiredTerms(affinity), limit)
		if !ok {
			p.Unplaced = append(p.Unplaced, dataset.Name)
			continue
		}
		terms, p.Placed = product, append(p.Placed, dataset.Name)
		preferred = union(preferred, affinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	p.Patch = nodeAffinityPatch(own, terms, preferred)
	return p
}

func requiredTerms(affinity *corev1.NodeAffinity) []corev1.NodeSelectorTerm {
	return ptr.Deref(affinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{}).NodeSelectorTerms
}

// and multiplies two lists of alternatives out. Each of a's terms keeps its place and only gains requirements.
// One that already implies a term of b is left as it is, which makes this idempotent.
func and(a, b []corev1.NodeSelectorTerm, limit int) ([]corev1.NodeSelectorTerm, bool) {
	if len(a) == 0 || len(b) == 0 {
		return slices.Concat(a, b), len(a)+len(b) <= limit
	}
	product := slices.Clone(a)
	for i, term := range a {
		// An empty term matches no node, and must not start to.
		if size(term) == 0 || slices.ContainsFunc(b, func(other corev1.NodeSelectorTerm) bool { return size(both(term, other)) == size(term) }) {
			continue
		}
		if len(product)+len(b)-1 > limit {
			return nil, false
		}
		product[i] = both(term, b[0])
		for _, other := range b[1:] {
			product = append(product, both(term, other))
		}
	}
	return product, true
}

func both(a, b corev1.NodeSelectorTerm) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: union(a.MatchExpressions, b.MatchExpressions), MatchFields: union(a.MatchFields, b.MatchFields)}
}

func size(term corev1.NodeSelectorTerm) int {
	return len(term.MatchExpressions) + len(term.MatchFields)
}

// union returns a, followed by the items of b that it lacks.
func union[T any](a, b []T) []T {
	a = slices.Clip(a)
	for _, item := range b {
		if !contains(a, item) {
			a = append(a, item)
		}
	}
	return a
}

// nodeAffinityPatch only ever adds: terms and preferred start with the Pod's own.
func nodeAffinityPatch(own *corev1.Affinity, terms []corev1.NodeSelectorTerm, preferred []corev1.PreferredSchedulingTerm) (patch Patch) {
	if len(terms)+len(preferred) == 0 {
		return nil
	}
	if own == nil || own.NodeAffinity == nil {
		node := &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}
		if len(terms) > 0 {
			node.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: terms}
		}
		if own == nil {
			return Patch{add("/spec/affinity", corev1.Affinity{NodeAffinity: node})}
		}
		return Patch{add("/spec/affinity/nodeAffinity", node)}
	}
	const base = "/spec/affinity/nodeAffinity"
	ownTerms, ownPreferred := requiredTerms(own.NodeAffinity), own.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	for i, term := range ownTerms {
		at := base + "/" + requiredKey + "/nodeSelectorTerms/" + strconv.Itoa(i)
		patch = append(patch, appendTo(at, []string{"matchExpressions"}, present(term.MatchExpressions), terms[i].MatchExpressions[len(term.MatchExpressions):]...)...)
		patch = append(patch, appendTo(at, []string{"matchFields"}, present(term.MatchFields), terms[i].MatchFields[len(term.MatchFields):]...)...)
	}
	patch = append(patch, appendTo(base, []string{requiredKey, "nodeSelectorTerms"}, 2*present(ownTerms), terms[len(ownTerms):]...)...)
	return append(patch, appendTo(base, []string{preferredKey}, present(ownPreferred), preferred[len(ownPreferred):]...)...)
}
