package validate

import (
	"slices"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/graph"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// dependencyCycle finds each dependency that leads back to the workload. A cycle through a Service is only a warning,
// because another workload may come to serve that Service.
func dependencyCycle(in *input) (out []Finding) {
	indexed := in.Cycles.covers(in.View)
	if len(in.After) == 0 || indexed && !in.Cycles.likely.OnCycle(in.Ref) || in.exists() && finished(in.snap, in.Ref) {
		return nil
	}
	walk := waitsFor(in.snap, ready.BackTo(in.Ref))
	edges := walk.Nodes(in.After)
	certain := in.cycles(edges, indexed, walk.Next)
	likely := in.cycles(edges, indexed, func(r ref.Ref) []ref.Ref { return append(walk.Next(r), in.backendsOf(r)...) })
	for i, dep := range in.After {
		f := Finding{Severity: Error, Field: dep.Field, Subject: dep.Ref.Object().From(in.Ref.Namespace)}
		path, likelyPath := certain[edges[i]], likely[edges[i]]
		cycle, likelyCycle := in.path(path), in.path(likelyPath)
		if indexed && path == nil {
			cycle = in.Cycles.cycle(in.Cycles.certain, in.Ref, dep.Ref)
			if cycle == "" && likelyPath == nil {
				likelyCycle = in.Cycles.cycle(in.Cycles.likely, in.Ref, dep.Ref)
			}
		}
		switch {
		case len(path) == 2:
			f.Cause, f.WayOut = cycle+" waits for itself, so it can never start", "remove the reference"
		case cycle != "":
			if path != nil {
				f.Basis = path[1 : len(path)-1]
			}
			f.Cause = cycle + " is a cycle, so none of them can start"
			f.WayOut = "remove one of its dependencies (to reverse one, remove the old one first)"
		case likelyCycle != "":
			f.Severity = Warning
			f.Cause = likelyCycle + " is a cycle, since a Service is not ready until one of its Pods is"
			f.WayOut = "remove one of its dependencies"
		default:
			continue
		}
		out = append(out, f)
	}
	return out
}

// waitsFor returns the walk that passes through every target which may still wait for something.
func waitsFor(s snapshot.Snapshot, node func(ref.Ref) ref.Ref) ready.Walk {
	return ready.Walk{Snapshot: s, Node: node, Through: func(target *snapshot.Object) bool {
		return !target.Deleting() && !finished(s, target.Ref)
	}}
}

// cycles returns the shortest cycle through each edge. If indexed, it searches only nearby objects, as in.Cycles has the long cycles.
func (in *input) cycles(edges []ref.Ref, indexed bool, next func(ref.Ref) []ref.Ref) map[ref.Ref][]ref.Ref {
	steps := len(edges) + 16
	return graph.Cycles(in.Ref, edges, func(r ref.Ref) []ref.Ref {
		if steps--; indexed && steps < 0 {
			return nil
		}
		return next(r)
	})
}

// backendsOf returns the workload that a Service needs to become ready, if there is exactly one.
// With several, any of them would do, so it returns none. Other workloads that themselves wait for the Service are not counted.
func (in *input) backendsOf(r ref.Ref) (backends []ref.Ref) {
	service := unreadyService(in.snap, r)
	if service == nil {
		return nil
	}
	if slices.ContainsFunc(in.Templates, func(pod *workload.Template) bool { return service.Selects(pod.Labels) }) && in.TakesAnnotations() {
		backends = append(backends, in.Ref)
	}
	for _, other := range in.Cycles.backends(in.snap, service) {
		if other != in.Ref {
			backends = append(backends, other)
		}
	}
	if len(backends) > 1 {
		return nil
	}
	return backends
}

// unreadyService returns the object of a reference if it is a Service that is not ready, and nil otherwise.
func unreadyService(s snapshot.Snapshot, r ref.Ref) *snapshot.Object {
	if r.Kind != ref.Service {
		return nil
	}
	if service, answer := s.Get(r); answer == snapshot.Found && service.State.Phase != snapshot.Ready {
		return service
	}
	return nil
}

// selected returns those of some long-running workloads that a Service selects, and that do not wait for it.
func selected(service *snapshot.Object, among []*snapshot.Object) (backends []ref.Ref) {
	for _, other := range among {
		if service.Selects(other.PodMeta.Labels) && !workload.Has(other.After, service.Ref) {
			backends = append(backends, other.Ref)
		}
	}
	return backends
}

// finished reports whether a Job or Pod has ended, or another operator's object is ready, and so will never wait for anything again.
func finished(s snapshot.Snapshot, r ref.Ref) bool {
	object, answer := s.Get(r)
	return answer == snapshot.Found &&
		(object.Result != v1alpha1.Stopped || object.Role == workload.Foreign && object.State.Phase == snapshot.Ready)
}
