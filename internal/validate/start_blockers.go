package validate

import (
	"slices"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// StartBlockers returns those findings of reference-missing that keep a Pod from starting: an absent ConfigMap, Secret, key
// or claim. The reconcilers use it to explain a Pod that is stuck.
func StartBlockers(namespace string, pod *workload.Template, s snapshot.Snapshot) []Finding {
	return distinct(startBlockers(namespace, pod, s))
}

func startBlockers(namespace string, pod *workload.Template, s snapshot.Snapshot) (out []Finding) {
	in := &input{Workload: &workload.Workload{Ref: ref.To(ref.Pod, namespace, "")}, snap: s}
	for r := range pod.References(namespace) {
		if r.Use == workload.InVolume || r.Use == workload.InEnv {
			out = append(out, unresolved(in, r)...)
		}
	}
	return slices.DeleteFunc(out, func(f Finding) bool { return f.Level != Absent })
}
