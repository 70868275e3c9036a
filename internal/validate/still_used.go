package validate

import (
	"fmt"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Removal is the deletion of a ConfigMap, Secret, ServiceAccount or namespace, or an update that removes some of its keys.
type Removal struct {
	Ref ref.Ref
	// Keys are those that an update removes. They are nil for a deletion.
	Keys []string
}

// User is a workload that may need what is removed.
type User struct {
	*workload.View
	// Object has its state.
	Object *snapshot.Object
}

// JudgeRemoval applies the rule still-used, given all the workloads of the namespace. It never denies a deletion.
func JudgeRemoval(r Removal, workloads []User, p Policy, s snapshot.Snapshot, reader Reader) (v Verdict) {
	if alwaysThere(r.Ref) {
		return v
	}
	if r.Ref.Kind == ref.Namespace {
		v.Warned = teardownsSkipped(r.Ref.Name, s, reader)
	}
	if p.Runs(Unchecked) {
		v.Warned = append(v.Warned, Rules.Named(Unchecked).apply(&input{View: &workload.View{}, snap: s})...)
	}
	byUID := map[types.UID]User{}
	for _, w := range workloads {
		byUID[w.UID] = w
	}
	users, keys, lookUps := sets.New[ref.Ref](), sets.New[string](), mostLookUps
	for _, w := range workloads {
		top, active := activeOwner(w, byUID)
		needed := r.neededBy(w)
		if active && len(needed) > 0 && !waivedRules(top.View)[StillUsed] && !r.replacedIn(top) && !r.lacksMore(w, s, &lookUps) {
			users.Insert(top.Ref)
			keys.Insert(needed...)
		}
	}
	if users.Len() == 0 {
		return v
	}
	f := Finding{Rule: StillUsed, Field: "metadata.name"}
	what, wayOut := r.Ref.String(), "create it again"
	if r.Keys != nil {
		f.Field, wayOut = "data", "put it back"
		what = "the key " + text.List(sets.List(keys), 5) + " of " + what
	}
	f.Cause = fmt.Sprintf("%s is still needed by %s, whose next Pod will not start without it", what,
		listOrCount(users.UnsortedList(), "workload", reader))
	f.WayOut = wayOut + ", or change the reference too"
	if r.Keys != nil && p.Mode.Enforces() && p.Rules[StillUsed] == RuleDeny {
		v.Denied = []Finding{f}
	} else {
		v.Warned = append([]Finding{f}, v.Warned...)
	}
	return v
}

// teardownsSkipped finds the Operations of a namespace whose teardown is still to run. No Job can be created in a namespace that is
// being deleted.
func teardownsSkipped(namespace string, s snapshot.Snapshot, reader Reader) []Finding {
	var skipped []ref.Ref
	for _, object := range s.List(ref.Operation, namespace) {
		op, _ := object.Raw.(*v1alpha1.Operation)
		tornDown := op.Status.Teardown != nil && op.Status.Teardown.JobSucceeded
		if op.Spec.TeardownTemplate != nil && op.Status.Started && !tornDown && op.Annotations[v1alpha1.AnnotationSkipTeardown] != "true" {
			skipped = append(skipped, object.Ref)
		}
	}
	if skipped == nil {
		return nil
	}
	return []Finding{{Rule: StillUsed, Field: "metadata.name",
		Cause: fmt.Sprintf("the teardown of %s will be skipped, since no Job can start in namespace %s once it is being deleted",
			listOrCount(skipped, "Operation", reader), namespace),
		WayOut: "clean up by hand what it would have removed, and next time delete the Operations first"}}
}

// listOrCount names some objects if the reader may learn all their names, and otherwise counts them.
func listOrCount(objects []ref.Ref, noun string, reader Reader) string {
	var names []string
	for _, r := range objects {
		if !reader(ref.To(r.Kind, r.Namespace, "")) {
			return text.Count(len(objects), noun)
		}
		names = append(names, r.String())
	}
	slices.Sort(names)
	return text.List(names, 8)
}

// activeOwner returns w's topmost owner, such as the Deployment of a ReplicaSet. active is false if w will start no more Pods.
func activeOwner(w User, byUID map[types.UID]User) (top User, active bool) {
	if w.Object.Result != v1alpha1.Stopped || w.Intermediate && w.Controller != nil && w.Object.Idle {
		return w, false
	}
	for range len(byUID) { // Owners may form a cycle.
		if w.Deleting {
			return w, false
		}
		if w.Controller == nil {
			break
		}
		owner, found := byUID[w.Controller.UID]
		if !found {
			// If the owner is of a kind that was listed, it has just been deleted, and the garbage collector is on its way.
			return w, !kinds.Of(ref.Owner("", w.Controller).Kind).Judged()
		}
		w = owner
	}
	return w, true
}

// neededBy returns the removed keys that a workload needs. If the whole object is deleted, it returns "" for each reference to it.
func (r Removal) neededBy(w User) (keys []string) {
	note := func(target ref.Ref, key string) {
		if target == r.Ref && r.Keys == nil {
			keys = append(keys, "")
		} else if target == r.Ref && slices.Contains(r.Keys, key) {
			keys = append(keys, key)
		}
	}
	for _, source := range w.Sources {
		note(source.Ref, source.Key)
	}
	op, _ := w.View.Object.(*v1alpha1.Operation)
	for _, t := range w.Templates {
		if op != nil && !t.Teardown && !op.Spec.Repeats() && w.Object.State.Phase != snapshot.Waiting {
			continue
		}
		for reference := range t.References(w.Ref.Namespace) {
			if !reference.Optional {
				note(reference.Ref, reference.Key)
			}
		}
		for key, target := range subPathKeys(t, w.Ref.Namespace) {
			if r.Keys != nil {
				note(target, key)
			}
		}
	}
	return keys
}

// otherNeeds yields what a workload's Pods cannot start without, beside the object that is removed.
func (r Removal) otherNeeds(w User) iter.Seq[ref.Ref] {
	return func(yield func(ref.Ref) bool) {
		for _, t := range w.Templates {
			for needed := range t.References(w.Ref.Namespace) {
				removable := kinds.Of(needed.Ref.Kind).NeededByPods && needed.Use != workload.ForImagePull
				if removable && !needed.Optional && needed.Ref != r.Ref && !alwaysThere(needed.Ref) && !yield(needed.Ref) {
					return
				}
			}
		}
	}
}

// mostLookUps bounds those of lacksMore in one review.
const mostLookUps = 120

// lacksMore reports whether an object is deleted from under a workload that could not start a Pod anyway. The deletion of a whole
// manifest then gets one warning for each workload, and not one for each of its ConfigMaps.
func (r Removal) lacksMore(w User, s snapshot.Snapshot, lookUps *int) bool {
	if r.Keys != nil {
		return false
	}
	for needed := range r.otherNeeds(w) {
		if *lookUps--; *lookUps < 0 {
			break
		}
		if _, answer := s.Get(needed); answer == snapshot.Absent {
			return true
		}
	}
	return false
}

// replacedIn reports whether a workload has moved on to another hash of a generated name, so that its rollout ends the need.
func (r Removal) replacedIn(top User) bool {
	base := text.WithoutHash(r.Ref.Name)
	if r.Keys != nil || base == r.Ref.Name || len(r.neededBy(top)) > 0 {
		return false
	}
	for needed := range r.otherNeeds(top) {
		if needed.Kind == r.Ref.Kind && text.WithoutHash(needed.Name) == base {
			return true
		}
	}
	return false
}

// subPathKeys yields each key that a container mounts as a single file, with the object that may have it.
func subPathKeys(t *workload.Template, namespace string) iter.Seq2[string, ref.Ref] {
	return func(yield func(string, ref.Ref) bool) {
		for c := range t.AllContainers() {
			for _, mount := range c.VolumeMounts {
				i := slices.IndexFunc(t.Volumes, func(v workload.Volume) bool { return v.Name == mount.Name })
				if mount.SubPath == "" || i < 0 {
					continue
				}
				for _, source := range t.Volumes[i].FileSources(namespace) {
					if len(source.Items) == 0 && !yield(mount.SubPath, source.Ref) {
						return
					}
				}
			}
		}
	}
}
