package validate

import (
	"slices"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/graph"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// dependencyCycle finds each dependency that leads back to the workload. A cycle through a Service is only a warning,
// because another workload may come to serve that Service.
func dependencyCycle(in *input) (out []Finding) {
	if len(in.After) == 0 || in.acyclic || in.Stored && finished(in.snap, in.Ref) {
		return nil
	}
	walk := ready.Walk{Snapshot: in.snap, Node: ready.BackTo(in.Ref), Through: func(target *snapshot.Object) bool {
		return !target.Deleting() && !finished(in.snap, target.Ref)
	}}
	edges := walk.Nodes(in.After)
	certain := graph.Cycles(in.Ref, edges, walk.Next)
	likely := graph.Cycles(in.Ref, edges, func(r ref.Ref) []ref.Ref { return append(walk.Next(r), in.backendsOf(r)...) })
	for i, dep := range in.After {
		f := Finding{Level: Error, Field: dep.Field, Subject: dep.Ref.Object().From(in.Ref.Namespace)}
		switch path := certain[edges[i]]; {
		case len(path) == 2:
			f.Message = ref.Path(path) + " waits for itself, so it can never start; remove the reference"
		case path != nil:
			f.Basis = path[1 : len(path)-1]
			f.Message = ref.Path(path) + " is a cycle, so none of them can start; " +
				"remove one of its dependencies (to reverse one, remove the old one first)"
		case likely[edges[i]] != nil:
			f.Level = Warning
			f.Message = ref.Path(likely[edges[i]]) + " is a cycle, as a Service is ready only when a Pod that it selects is; " +
				"remove one of its dependencies"
		default:
			continue
		}
		out = append(out, f)
	}
	return out
}

// backendsOf returns the one workload that can make a Service ready. Any one of several would do, so a Service that
// selects several waits for none in particular. Those that wait for the Service themselves do not count.
func (in *input) backendsOf(r ref.Ref) (backends []ref.Ref) {
	if r.Kind != ref.Service {
		return nil
	}
	service, answer := in.snap.Get(r)
	if answer != snapshot.Found || service.State.Phase == snapshot.Ready {
		return nil
	}
	if slices.ContainsFunc(in.Templates, func(pod *workload.Template) bool { return service.Selects(pod.Labels) }) && in.TakesAnnotations() {
		backends = append(backends, in.Ref)
	}
	for _, other := range kinds.List(in.snap, r.Namespace, workload.LongRunning) {
		if service.Selects(other.PodMeta.Labels) && other.Ref != in.Ref && !workload.Has(other.After, r) {
			backends = append(backends, other.Ref)
		}
	}
	if len(backends) > 1 {
		return nil
	}
	return backends
}

// finished reports whether a Job or Pod has ended, or another operator's object is ready, and so will never wait for anything again.
func finished(s snapshot.Snapshot, r ref.Ref) bool {
	object, answer := s.Get(r)
	return answer == snapshot.Found &&
		(object.Result != v1alpha1.Stopped || object.Role == workload.Foreign && object.State.Phase == snapshot.Ready)
}
