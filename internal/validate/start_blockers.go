package validate

import (
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// StartBlockers returns those findings of reference-missing that keep a Pod from starting: an absent ConfigMap, Secret, key
// or claim. The reconcilers use it to explain a Pod that is stuck.
func StartBlockers(namespace string, pod *workload.Pod, s snapshot.Snapshot) []Finding {
	blockers := func(in *input) []Finding {
		m, l := missing{input: in}, newLayout(in, pod)
		for i := range l.volumes {
			m.volume(&l.volumes[i])
		}
		for c := range l.AllContainers() {
			m.environment(c)
		}
		return m.found
	}
	return run(&input{Workload: &workload.Workload{Ref: ref.To(ref.Pod, namespace, "")}, snap: s}, []rule{blockers})
}
