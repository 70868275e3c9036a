package validate

import (
	"slices"

	"github.com/sluice-gate/sluice/internal/graph"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// CycleIndex has the dependency cycles among many workloads, computed in one pass.
// Without it, each member of a long chain would walk the whole chain. It is not safe for concurrent use.
type CycleIndex struct {
	snap snapshot.Snapshot
	// certain has the cycles of declared dependencies. likely also follows the edge from a Service to its only backend.
	certain, likely *graph.Routes[ref.Ref]
	// after has the dependencies of each workload that the shared graph is valid for. A workload is left out, and gets a separate
	// walk, if that walk would follow other edges, as when something waits for another version of it.
	after map[ref.Ref][]workload.Dependency
	// longRunning has the long-running workloads of each namespace that is listed.
	longRunning byLabel[*snapshot.Object]
	listed      map[string]bool
}

// NewCycleIndex finds the cycles among some workloads. If several have the same Ref, snap must return the last of them.
func NewCycleIndex(workloads []*workload.View, snap snapshot.Snapshot) *CycleIndex {
	s := &CycleIndex{snap: snap, after: map[ref.Ref][]workload.Dependency{}, longRunning: byLabel[*snapshot.Object]{},
		listed: map[string]bool{}}
	var roots []ref.Ref
	waiting := byLabel[*workload.View]{}
	for _, w := range workloads {
		if s.after[w.Ref] = w.After; len(w.After) > 0 {
			roots = append(roots, w.Ref)
			for _, t := range w.Templates {
				waiting.add(w.Ref.Namespace, t.Labels, w)
			}
		}
	}
	walk := waitsFor(snap, s.node)
	for _, r := range roots {
		if len(walk.Next(r)) == 0 { // The shared graph has no edges from r, for example because its manifest says that it has finished.
			delete(s.after, r)
		}
	}
	s.certain = graph.NewRoutes(roots, walk.Next)
	s.likely = graph.NewRoutes(roots, func(r ref.Ref) []ref.Ref {
		service := unreadyService(snap, r)
		if service == nil {
			return walk.Next(r)
		}
		backends := s.backends(snap, service)
		if len(backends) > 1 {
			return nil
		}
		// In its own walk, a workload counts as a backend even if it is not long-running, or waits for the Service. Leave it to that walk.
		for _, w := range waiting.candidates(service) {
			if !slices.Contains(backends, w.Ref) {
				delete(s.after, w.Ref)
			}
		}
		return backends
	})
	return s
}

// node maps a dependency to a graph node. One on another version is a dead end, except in the target's own walk.
func (s *CycleIndex) node(r ref.Ref) ref.Ref {
	target, answer := s.snap.Get(r)
	if answer != snapshot.Found {
		delete(s.after, r.Object())
		return r
	}
	node := r.Object()
	if k := kinds.For(target.Raw); !r.Kind.BuiltIn() && k.Judged() {
		node.Kind = k.ID
	}
	if r.Version != "" && r.Version != target.Version {
		delete(s.after, node)
		return r
	}
	return node
}

// covers reports whether the CycleIndex knows the cycles of a workload. The CycleIndex may be nil.
func (s *CycleIndex) covers(w *workload.View) bool {
	return s != nil && slices.Equal(s.after[w.Ref], w.After)
}

// cycle formats a cycle through one dependency of a workload. It returns "" if there is none.
func (s *CycleIndex) cycle(routes *graph.Routes[ref.Ref], from, to ref.Ref) string {
	return ref.PathOf(routes.Through(from, s.node(to)))
}

// backends returns the long-running workloads that a Service selects, and that do not wait for it. The CycleIndex may be nil.
func (s *CycleIndex) backends(snap snapshot.Snapshot, service *snapshot.Object) []ref.Ref {
	namespace := service.Ref.Namespace
	if s == nil {
		return selected(service, kinds.List(snap, namespace, workload.LongRunning))
	}
	if !s.listed[namespace] {
		s.listed[namespace] = true
		for _, o := range kinds.List(snap, namespace, workload.LongRunning) {
			s.longRunning.add(namespace, o.PodMeta.Labels, o)
		}
	}
	return selected(service, s.longRunning.candidates(service))
}
