package ready

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Dependency returns the state of a reference: that of its target, which must also have the version that the reference
// asks for. Seen is what the workload has seen succeed. Such a success counts only once its target is gone or terminating.
func Dependency(s snapshot.Snapshot, r ref.Ref, seen []v1alpha1.Success) snapshot.State {
	target, answer := s.Get(r)
	success := remembered(seen, r)
	switch {
	case answer == snapshot.Unknown:
		return snapshot.Waits("%s", cmp.Or(s.Why(r), "could not be looked up"))
	case answer == snapshot.Absent && success != nil:
		return snapshot.IsReady
	case answer == snapshot.Absent:
		return snapshot.Waits("%s", cmp.Or(s.Why(r), "does not exist"))
	case target.Deleting() && success != nil && success.UID == target.UID():
		return snapshot.IsReady
	case r.Version != "" && target.Version == "":
		return snapshot.Waits("has no %s label", v1alpha1.LabelVersion)
	case r.Version != "" && target.Version != r.Version:
		return snapshot.Waits("is at version %s", target.Version)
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

// Sighting is one state that a target has been seen in.
type Sighting struct {
	v1alpha1.Success
	// Succeeded is false for a target that is running or has failed.
	Succeeded bool
}

// Sight returns what a target's state means for the successes that are remembered. It means nothing if the kind's success
// does not outlive it, or if the target is terminating, which hides how it ended.
func Sight(target *snapshot.Object) (Sighting, bool) {
	success := v1alpha1.Success{Target: target.Ref.String(), UID: target.UID(), Version: target.Version}
	return Sighting{success, target.State.Phase == snapshot.Ready}, target.SuccessOutlives && !target.Deleting()
}

// Remember brings the successes that a workload remembers up to date for some of its targets: first with what a watch has
// witnessed of them, oldest first, and then with their present state. It does not change the slice that it is given.
//
// A target that has not succeeded wipes out an earlier success, which would otherwise count again once a TTL has removed
// the failed rerun.
func Remember(s snapshot.Snapshot, seen []v1alpha1.Success, witnessed []Sighting, targets ...workload.Dependency) []v1alpha1.Success {
	for _, dep := range targets {
		if !s.Traits(dep.Ref.Kind).SuccessOutlives {
			continue
		}
		name := dep.Ref.Object().String()
		for _, sighting := range witnessed {
			if sighting.Target == name {
				seen = record(seen, sighting)
			}
		}
		if target, answer := s.Get(dep.Ref); answer == snapshot.Found {
			if sighting, ok := Sight(target); ok {
				seen = record(seen, sighting)
			}
		}
	}
	return seen
}

func record(seen []v1alpha1.Success, sighting Sighting) []v1alpha1.Success {
	if sighting.Succeeded && slices.Contains(seen, sighting.Success) {
		return seen
	}
	seen = slices.DeleteFunc(slices.Clone(seen), func(s v1alpha1.Success) bool { return s.Target == sighting.Target })
	if sighting.Succeeded {
		seen = append(seen, sighting.Success)
	}
	return seen[max(0, len(seen)-v1alpha1.MaxSuccesses):]
}

// ClearanceRef names the Clearance of the workload with the given UID.
func ClearanceRef(namespace string, uid types.UID) ref.Ref {
	return ref.To(ref.Clearance, namespace, string(uid))
}
