package mutate

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/affinity"
	"github.com/sluice-gate/sluice/internal/workload"
)

// antiAffinity gives a new Deployment or StatefulSet a preferred anti-affinity term, which spreads its Pods over nodes.
// An UPDATE never gains the term, and gets it back if the manifest lacks it: either change would start a rollout.
func antiAffinity(r Request) Patch {
	w := r.Workload
	if !w.Spread || w.Selector == nil || !w.WantsSpread() {
		return nil
	}
	pod, term := w.Templates[0], affinity.SpreadTerm(w.Selector)
	has, own := spreadRules(pod, term)
	wanted := r.Spread && w.Controller == nil && !own
	if r.Old != nil {
		had, hadOwn := spreadRules(r.Old.Templates[0], term)
		wanted = had && (!own || hadOwn)
	}
	if has || !wanted {
		return nil
	}
	path := pointer(pod.Field) + "/affinity"
	anti := &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{term}}
	switch {
	case pod.Affinity == nil:
		return Patch{add(path, corev1.Affinity{PodAntiAffinity: anti})}
	case pod.Affinity.PodAntiAffinity == nil:
		return Patch{add(path+"/podAntiAffinity", anti)}
	}
	return appendTo(path+"/podAntiAffinity/"+preferredKey, pod.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution, term)
}

// spreadRules reports whether a pod spec has the default term, and whether it has any other pod affinity, pod anti-affinity or
// topology spread constraint.
func spreadRules(pod *workload.Template, term corev1.WeightedPodAffinityTerm) (hasTerm, own bool) {
	rules := len(pod.TopologySpreadConstraints)
	if pod.Affinity == nil {
		return false, rules > 0
	}
	if a := pod.Affinity.PodAffinity; a != nil {
		rules += len(a.RequiredDuringSchedulingIgnoredDuringExecution) + len(a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := pod.Affinity.PodAntiAffinity; a != nil {
		rules += len(a.RequiredDuringSchedulingIgnoredDuringExecution) + len(a.PreferredDuringSchedulingIgnoredDuringExecution)
		if hasTerm = affinity.Contains(a.PreferredDuringSchedulingIgnoredDuringExecution, term); hasTerm {
			rules--
		}
	}
	return hasTerm, rules > 0
}
