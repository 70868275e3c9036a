package validate

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Change is what the rules are told of a whole change, beside a snapshot of the cluster as it will be. It is not safe for concurrent use.
type Change struct {
	// Before is the cluster as it is.
	Before snapshot.Snapshot
	// CustomObjects are those of the change whose kinds Sluice does not know. An operator may make Pods for them.
	CustomObjects []ref.Ref
	// NotCompared are the objects whose stored versions have not been read.
	NotCompared sets.Set[ref.Ref]

	// replaced has the stored workloads whose Pods will be replaced or removed.
	replaced map[ref.Ref]replacement
	// planned are Pods that do not exist yet.
	planned []*corev1.Pod
	shares
}

// replacement has a workload's only template before and after a change. Both are nil if its Pods will be gone.
type replacement struct{ old, next *corev1.Pod }

// Edit is what a change does to one object.
type Edit struct {
	// Fields are the paths of those that differ from the stored object's.
	Fields []string
	// Admitted is true if the object is the API server's answer to a dry run.
	Admitted bool
	// Outside is true for a stored object that is not in the input.
	Outside bool
	// Later is set for a hook of Helm. It reports whether the change has an object that Helm applies only after that hook.
	Later func(ref.Ref) bool
}

// Expect records what the change does to a workload's Pods. Old is nil for a new workload, and w for one that is pruned.
func (c *Change) Expect(w, old *workload.View) {
	if c.replaced == nil {
		c.replaced = map[ref.Ref]replacement{}
	}
	switch {
	case w == nil:
		c.replaced[old.Ref] = replacement{}
	case len(w.Templates) != 1 || w.Templates[0].Written() == nil:
	case w.Role == workload.SinglePod:
		pod := *w.Templates[0].Written()
		pod.Name = w.Ref.Name
		c.replaced[w.Ref], c.planned = replacement{}, append(c.planned, &pod)
	case old == nil || len(old.Templates) != 1 || old.Templates[0].Written() == nil:
	case w.Templates[0].Replicas == 0:
		c.replaced[w.Ref] = replacement{}
	case !w.Templates[0].SameAs(old.Templates[0]):
		c.replaced[w.Ref] = replacement{old.Templates[0].Written(), w.Templates[0].Written()}
	}
}

// podsToCome is Snapshot.Pods, but for the Pods that there will be once a change has rolled out.
func (in *input) podsToCome(selection snapshot.PodSelection) (pods []*corev1.Pod, complete bool) {
	pods, complete = in.snap.Pods(selection)
	if in.Change == nil {
		return pods, complete
	}
	for i, pod := range pods {
		if r, replaced := in.Change.replaced[kinds.WorkloadOf(pod)]; replaced {
			pods[i] = r.successorOf(pod)
		}
	}
	return slices.DeleteFunc(append(pods, in.Change.planned...), func(pod *corev1.Pod) bool {
		return pod == nil || !selection.Matches(pod) || pod.UID == "" && kinds.WorkloadOf(pod) == in.Ref
	}), complete
}

// successorOf returns the Pod that will replace one, or nil. It keeps the labels and the containers that others have given this one.
func (r replacement) successorOf(pod *corev1.Pod) *corev1.Pod {
	if r.next == nil {
		return nil
	}
	replace := func(running, written []corev1.Container) []corev1.Container {
		injected := slices.DeleteFunc(slices.Clone(running), func(c corev1.Container) bool { return containerNamed(r.old, c.Name) != nil })
		return slices.Concat(written, injected)
	}
	next := *pod
	next.Labels = map[string]string{}
	for key, value := range pod.Labels {
		if _, written := r.old.Labels[key]; !written {
			next.Labels[key] = value
		}
	}
	maps.Copy(next.Labels, r.next.Labels)
	next.Spec.InitContainers = replace(pod.Spec.InitContainers, r.next.Spec.InitContainers)
	next.Spec.Containers, next.Spec.Volumes = replace(pod.Spec.Containers, r.next.Spec.Containers), r.next.Spec.Volumes
	return &next
}

// beforeChange returns the input for the stored object in the cluster as it is, as if that object were applied again unchanged.
func (in *input) beforeChange() *input {
	c := in.Conditions
	c.Change, c.Edit, c.Cycles, c.Images = &Change{Before: in.Change.Before}, Edit{}, nil, nil
	return &input{View: in.old, old: in.old, Conditions: c, snap: in.Change.Before}
}

// comesWithChange reports whether an object that exists afterwards is new, and so gets its own findings.
func (in *input) comesWithChange(r ref.Ref) bool {
	if in.Change == nil {
		return false
	}
	_, answer := in.Change.Before.Get(r)
	return answer == snapshot.Absent
}

// pruned reports whether an object that is absent afterwards exists now. The reference may be empty.
func (in *input) pruned(absent ref.Ref) bool {
	if absent.Name == "" {
		return false
	}
	_, answer := in.Change.Before.Get(absent)
	return answer == snapshot.Found
}

// basisInChange returns objects that a finding depends on, so that a change to one of them can be named as its cause.
// It is nil elsewhere, since the webhook would read each of them again.
func (in *input) basisInChange(basis ...ref.Ref) []ref.Ref {
	if in.Origin != Proposed {
		return nil
	}
	return basis
}

// ofChange keeps the findings that are a change's own. A fault that the cluster has already is one only if the change edits its
// field, or starts Pods that the fault will stop.
func (in *input) ofChange(found []Finding) []Finding {
	for i := range found {
		in.explainAbsence(&found[i])
	}
	if in.old == nil || len(found) == 0 {
		return found
	}
	standing, starts := run(in.beforeChange()), startsPods(in.View, in.old)
	return slices.DeleteFunc(found, func(f Finding) bool {
		_, stands := slices.BinarySearchFunc(standing, f, compare)
		stops := f.Severity != Warning || Rules.Named(f.Rule).urgent || f.Rule == ContainerBroken
		edited := slices.ContainsFunc(in.Edit.Fields, func(field string) bool { return workload.Overlaps(field, f.Field) })
		return stands && f.Rule != Unchecked && !edited && (!starts || !stops)
	})
}

// explainAbsence rewords a finding about an object or a key that the user may well see in the cluster or in the input.
func (in *input) explainAbsence(f *Finding) {
	switch later := in.Edit.Later; {
	case later != nil && f.Rule == ReferenceMissing && (later(f.Target) || slices.ContainsFunc(f.Basis, later)):
		f.Cause += " when this hook runs, since Helm applies it only afterwards"
		f.WayOut = "make that a hook too, with a lower " + workload.HelmHookWeight + ", or run this hook later"
	case !in.Edit.Outside && in.pruned(f.Target):
		f.Cause, f.WayOut = "once it is pruned, "+f.Cause, "keep it in the input, or remove the reference"
	case f.MissingKey() && f.Basis[0].Kind == ref.Secret && in.Change.NotCompared.Has(f.Basis[0]):
		f.Cause += " (unless something else has added it, which --secrets would show)"
	}
}

// startsPods reports whether applying a workload leads to Pods that it does not have now. Old is nil for a new one.
func startsPods(w, old *workload.View) bool {
	return slices.ContainsFunc(w.AllTemplates(), func(t *workload.Template) bool {
		before := old.Counterpart(t)
		return t.JSON != nil && (!t.SameAs(before) || t.Replicas > before.Replicas || before.StartsLater && !t.StartsLater)
	})
}

// RollsOut reports whether an update replaces Pods that run.
func RollsOut(w, old *workload.View) bool {
	return slices.ContainsFunc(w.AllTemplates(), func(t *workload.Template) bool {
		before := old.Counterpart(t)
		return before != nil && t.JSON != nil && t.Role == workload.LongRunning && t.Replicas > 0 && !t.Paused && !t.SameAs(before)
	})
}
