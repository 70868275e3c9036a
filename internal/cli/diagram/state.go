package diagram

import (
	"cmp"
	"slices"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
)

// state returns the State and Phase of an object's Node.
func (b *builder) state(r ref.Ref) (string, Phase) {
	if !b.live && b.items[r] != nil {
		return "", ""
	}
	object, answer := b.snap.Get(r)
	switch holds := b.holds[r]; {
	case !b.live && answer == snapshot.Absent:
		return "is not in the files", Absent
	case !b.live:
		return "", ""
	case answer == snapshot.Absent:
		return cmp.Or(b.snap.Why(r), "does not exist"), Absent
	case answer == snapshot.Unknown:
		return "could not be looked up", Absent
	case slices.ContainsFunc(holds, func(h lock.Hold) bool { return h.Cycle != nil }):
		return "is held in a cycle", Failed
	case len(holds) > 0 && r.Kind == ref.Pod:
		return "is held", Waiting
	case len(holds) > 0:
		return "has " + text.Count(len(holds), "held Pod"), Waiting
	}
	if dataset, ok := object.Raw.(*v1alpha1.Dataset); ok && !object.Deleting() {
		return lockState(dataset)
	}
	switch object.State.Phase {
	case snapshot.Ready:
		return "is ready", Ready
	case snapshot.Failed:
		return object.State.Reason, Failed
	default:
		return object.State.Reason, Waiting
	}
}

func lockState(dataset *v1alpha1.Dataset) (string, Phase) {
	holders := dataset.Status.Holders
	switch {
	case dataset.Spec.ManualLock != nil:
		return lock.DescribeManualLock(dataset), Waiting
	case slices.ContainsFunc(holders, func(h v1alpha1.Holder) bool { return h.Access == v1alpha1.Write }):
		return "is locked by a writer", Waiting
	case len(holders) > 0:
		return "is shared by " + text.Count(len(holders), "reader"), Waiting
	}
	return "is available", Ready
}
