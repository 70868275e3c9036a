package validate

import (
	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/graph"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/upstream"
)

// dependencyCycle finds each dependency that leads back to the workload.
func dependencyCycle(in *input) (out []Finding) {
	if len(in.After) == 0 || in.acyclic || in.Stored && finished(in.snap, in.Ref) {
		return nil
	}
	// A reference that spells the workload's kind another way, or gives a version, is still the workload.
	node := func(r ref.Ref) ref.Ref {
		if r.Name == in.Ref.Name && r.Namespace == in.Ref.Namespace && r.Kind.Spells(in.Ref.Kind) {
			return in.Ref
		}
		return r
	}
	edges := make([]ref.Ref, len(in.After))
	for i, dep := range in.After {
		edges[i] = node(dep.Ref)
	}
	cycles := graph.Cycles(in.Ref, edges, func(r ref.Ref) (next []ref.Ref) {
		// A target that is going, or at another version, will be replaced by one whose dependencies are unknown.
		target, answer := in.snap.Get(r)
		if answer != snapshot.Found || target.Deleting() || r.Version != "" && r.Version != target.Version || finished(in.snap, r) {
			return nil
		}
		for _, dep := range target.After {
			next = append(next, node(dep.Ref))
		}
		return next
	})
	for i, dep := range in.After {
		path := cycles[edges[i]]
		if path == nil {
			continue
		}
		message := ref.Path(path) + " is a cycle, so none of them can start; remove one of its dependencies (to reverse one, remove the old one first)"
		if len(path) == 2 {
			message = ref.Path(path) + " waits for itself, so it can never start; remove the reference"
		}
		out = append(out, Finding{
			Rule: DependencyCycle, Level: Error, Field: dep.Field, Subject: dep.Ref.Object().From(in.Ref.Namespace),
			Message: message, Basis: path[1 : len(path)-1],
		})
	}
	return out
}

// finished reports whether a Job or Pod has ended, or another operator's object is ready, and so will never wait for anything again.
func finished(s snapshot.Snapshot, r ref.Ref) bool {
	object, answer := s.Get(r)
	return answer == snapshot.Found &&
		(lock.ResultOf(object.Raw) != v1alpha1.Stopped || upstream.Handles(r.Kind) && object.State.Phase == snapshot.Ready)
}
