package ready

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Dependency returns the state of a reference: its target's, held against its version and against what the
// workload has seen succeed. A remembered success counts only once that target is gone or going.
func Dependency(s snapshot.Snapshot, r ref.Ref, seen []v1alpha1.Success) snapshot.State {
	target, answer := s.Get(r)
	success := remembered(seen, r)
	switch {
	case answer == snapshot.Unknown:
		return waiting("%s", cmp.Or(s.Why(r), "could not be looked up"))
	case answer == snapshot.Absent && success != nil:
		return isReady
	case answer == snapshot.Absent:
		return waiting("%s", cmp.Or(s.Why(r), "does not exist"))
	case target.Deleting() && success != nil && success.UID == target.UID():
		return isReady
	case r.Version != "" && target.Version == "":
		return waiting("has no %s label", v1alpha1.LabelVersion)
	case r.Version != "" && target.Version != r.Version:
		return waiting("is at version %s", target.Version)
	}
	return target.State
}

func remembered(seen []v1alpha1.Success, r ref.Ref) *v1alpha1.Success {
	for i, success := range seen {
		if success.Target == r.Object().String() && (r.Version == "" || r.Version == success.Version) {
			return &seen[i]
		}
	}
	return nil
}

// Outlives reports whether the success of a target of this kind still counts after a TTL has removed the target.
func Outlives(kind ref.Kind) bool {
	return kind == ref.Job || kind == ref.Operation || kind == ref.StatusCheck
}

// Succeeded returns the record of a target whose success outlives it, if it has one.
func Succeeded(target *snapshot.Object) (v1alpha1.Success, bool) {
	ok := target.State.Phase == snapshot.Ready && Outlives(target.Ref.Kind)
	return v1alpha1.Success{Target: target.Ref.String(), UID: target.UID(), Version: target.Version}, ok
}

// Record returns seen with one more success, which replaces an earlier one of the same target.
func Record(seen []v1alpha1.Success, success v1alpha1.Success) []v1alpha1.Success {
	if slices.Contains(seen, success) {
		return seen
	}
	seen = append(forget(seen, success.Target), success)
	return seen[max(0, len(seen)-v1alpha1.MaxSuccesses):]
}

// Remember brings seen up to date with a reference's target. A target that exists and has not succeeded
// wipes out an earlier success, which would otherwise count again when a TTL removes the failed rerun.
func Remember(s snapshot.Snapshot, r ref.Ref, seen []v1alpha1.Success) []v1alpha1.Success {
	target, answer := s.Get(r)
	if answer != snapshot.Found || target.Deleting() {
		return seen
	}
	success, ok := Succeeded(target)
	if !ok {
		return forget(seen, success.Target)
	}
	return Record(seen, success)
}

func forget(seen []v1alpha1.Success, target string) []v1alpha1.Success {
	is := func(s v1alpha1.Success) bool { return s.Target == target }
	if !slices.ContainsFunc(seen, is) {
		return slices.Clip(seen)
	}
	return slices.DeleteFunc(slices.Clone(seen), is)
}

// ClearanceRef names the Clearance of the workload with the given UID.
func ClearanceRef(namespace string, uid types.UID) ref.Ref {
	return ref.To(ref.Clearance, namespace, string(uid))
}
