package mutate

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/workload"
)

const (
	requiredKey  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredKey = "preferredDuringSchedulingIgnoredDuringExecution"
)

// nodeAffinity turns a Pod's own affinity into that of a Placement. It only ever adds.
func nodeAffinity(own *corev1.Affinity, placed *corev1.NodeAffinity) (patch Patch) {
	switch {
	case placed == nil:
		return nil
	case own == nil:
		return Patch{add("/spec/affinity", corev1.Affinity{NodeAffinity: placed})}
	case own.NodeAffinity == nil:
		return Patch{add("/spec/affinity/nodeAffinity", placed)}
	}
	terms, preferred := workload.RequiredTerms(placed), placed.PreferredDuringSchedulingIgnoredDuringExecution
	const base = "/spec/affinity/nodeAffinity"
	ownTerms, ownPreferred := workload.RequiredTerms(own.NodeAffinity), own.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	for i, term := range ownTerms {
		at := base + "/" + requiredKey + "/nodeSelectorTerms/" + strconv.Itoa(i)
		patch = append(patch, appendTo(at, []string{"matchExpressions"}, present(term.MatchExpressions), terms[i].MatchExpressions[len(term.MatchExpressions):]...)...)
		patch = append(patch, appendTo(at, []string{"matchFields"}, present(term.MatchFields), terms[i].MatchFields[len(term.MatchFields):]...)...)
	}
	patch = append(patch, appendTo(base, []string{requiredKey, "nodeSelectorTerms"}, 2*present(ownTerms), terms[len(ownTerms):]...)...)
	return append(patch, appendTo(base, []string{preferredKey}, present(ownPreferred), preferred[len(ownPreferred):]...)...)
}
