package validate

import (
	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/graph"
	"github.com/sluice-gate/sluice/internal/kinds/operation"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// specsOf returns the reviewed object if it has the Go type T, and the stored one on an UPDATE. Each is nil otherwise.
func specsOf[T any](in *input) (now, old *T) {
	if now, _ = in.Object.(*T); in.old != nil {
		old, _ = in.old.Object.(*T)
	}
	return now, old
}

// invalidOperation finds the bad fields of an Operation.
func invalidOperation(in *input) []Finding {
	if op, ok := in.Object.(*v1alpha1.Operation); ok {
		return findingsOf(operation.Faults(&op.Spec), Invalid)
	}
	return nil
}

func (in *input) triggers() []workload.Dependency {
	if op, ok := in.Object.(*v1alpha1.Operation); ok {
		return operation.Triggers(op)
	}
	return nil
}

// triggerMissing returns the check for an Operation's triggers of one kind that do not exist.
func triggerMissing(kind ref.Kind) check {
	return func(in *input) (out []Finding) {
		for _, t := range in.triggers() {
			if t.Ref.Kind != kind || t.Ref == in.Ref {
				continue
			}
			if _, answer := in.snap.Get(t.Ref); answer == snapshot.Absent {
				out = append(out, Finding{
					Severity: Recoverable, Field: t.Field, Subject: "trigger " + t.Ref.String(), Target: t.Ref,
					Cause: t.Ref.String() + " does not exist, so it cannot trigger a run", WayOut: "create it, or remove the trigger",
				})
			}
		}
		return out
	}
}

// triggerCycle finds each trigger that the Operation's own success would eventually fire.
// The graph has edges from an Operation to its triggers, and from a Dataset to the Operations that write it.
func triggerCycle(in *input) (out []Finding) {
	triggers := in.triggers()
	targets := func(triggers []workload.Dependency) (refs []ref.Ref) {
		for _, t := range triggers {
			refs = append(refs, t.Ref)
		}
		return refs
	}
	cycles := graph.Cycles(in.Ref, targets(triggers), func(r ref.Ref) []ref.Ref {
		switch r.Kind {
		case ref.Dataset:
			return in.operationsWriting(r.Name)
		case ref.Operation:
			if op, _ := snapshot.Typed[*v1alpha1.Operation](in.snap, r); op != nil && op.DeletionTimestamp == nil {
				return targets(operation.Triggers(op))
			}
		}
		return nil
	})
	for _, t := range triggers {
		if path := cycles[t.Ref]; path != nil {
			out = append(out, Finding{
				Severity: Error, Field: t.Field, Subject: "trigger " + t.Ref.String(), Basis: path[1 : len(path)-1],
				Cause: in.path(path) + " is a loop of triggers, so each run would start another", WayOut: "remove one of its triggers or writes",
			})
		}
	}
	return out
}

// operationsWriting returns the Operations that write a Dataset. For the Operation under review, it uses the new spec.
func (in *input) operationsWriting(dataset string) (writers []ref.Ref) {
	if in.Access(dataset) == v1alpha1.Write {
		writers = append(writers, in.Ref)
	}
	for _, other := range in.snap.List(ref.Operation, in.Ref.Namespace) {
		if other.Ref != in.Ref && other.Access(dataset) == v1alpha1.Write {
			writers = append(writers, other.Ref)
		}
	}
	return writers
}
