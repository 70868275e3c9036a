package validate

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// The objects of a change share the quotas and the nodes. They are judged in the order of their Footprints, and each then reserves its
// part, which those after it find taken.

// shares is what the objects of a change have reserved so far.
type shares struct {
	// quotas has a copy of each, whose usage includes it. A hook may meet an earlier version of a quota than the rest does.
	quotas map[*corev1.ResourceQuota]*corev1.ResourceQuota
	// moved has the workloads whose present Pods no longer count on their nodes, and placed has the Pods that count instead.
	moved  sets.Set[ref.Ref]
	placed map[string][]*snapshot.Occupant
	// takers has the objects that have taken more than they had: of each quota, and under allNodes of the nodes.
	takers map[ref.Ref][]ref.Ref
}

var allNodes = ref.Ref{Kind: ref.Node}

// Footprint says how a change alters what an object's long-running Pods take.
type Footprint struct {
	// Grows is true if they take more of some resource, and Shrinks if they take less of one.
	Grows, Shrinks bool
	// picksNodes and largest describe the Pod that is hardest to place.
	picksNodes bool
	largest    scheduling.Usage
}

// FootprintOf compares the written templates. Old is nil for a new object, and w for one that is pruned.
func FootprintOf(w, old *workload.View) (f Footprint) {
	more := scheduling.Usage{}
	for _, t := range lasting(w) {
		each := scheduling.PodUsage(t.Written())
		if more.Add(each, t.Replicas); compareUsage(each, f.largest) > 0 {
			f.largest = each
		}
		spec := &t.Written().Spec
		f.picksNodes = f.picksNodes || t.PerNode || len(spec.NodeSelector) > 0 || spec.Affinity != nil && spec.Affinity.NodeAffinity != nil
	}
	for _, t := range lasting(old) {
		more.Add(scheduling.PodUsage(t.Written()), -t.Replicas)
	}
	for amount := range maps.Values(more) {
		f.Grows, f.Shrinks = f.Grows || amount > 0, f.Shrinks || amount < 0
	}
	return f
}

// Compare puts first what frees room, and last what takes more. Among the latter, the Pods that are hardest to place come first, so
// that no finding comes of a clumsy packing.
func (f Footprint) Compare(other Footprint) int {
	rank := func(f Footprint) int {
		return slices.Index([]bool{f.Shrinks && !f.Grows, !f.Grows, f.Shrinks, f.picksNodes, true}, true)
	}
	return cmp.Or(cmp.Compare(rank(f), rank(other)), compareUsage(other.largest, f.largest))
}

func compareUsage(a, b scheduling.Usage) int {
	return cmp.Or(cmp.Compare(a[corev1.ResourceCPU], b[corev1.ResourceCPU]), cmp.Compare(a[corev1.ResourceMemory], b[corev1.ResourceMemory]))
}

// lasting returns the templates whose Pods keep their room. Those of a Job give it back. W may be nil.
func lasting(w *workload.View) (templates []*workload.Template) {
	if w == nil {
		return nil
	}
	for _, t := range w.AllTemplates() {
		if pod := t.Written(); pod != nil && (t.Role == workload.LongRunning ||
			t.Role == workload.SinglePod && cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) == corev1.RestartPolicyAlways) {
			templates = append(templates, t)
		}
	}
	return templates
}

// Reserve records what an object frees and takes. One that its verdict says does not fit takes nothing, so that one fault is one
// finding. Old is nil for a new object, and w for one that is pruned.
func (c *Change) Reserve(w, old *workload.View, v Verdict, s snapshot.Snapshot) {
	in := &input{View: cmp.Or(w, old), old: old, Conditions: Conditions{Origin: Proposed, Change: c}, snap: s}
	has := func(rule string) bool {
		return slices.ContainsFunc(v.All(), func(f Finding) bool { return f.Rule == rule })
	}
	if has(PodRefused) {
		return
	}
	if c.takers == nil {
		c.takers, c.moved, c.placed = map[ref.Ref][]ref.Ref{}, sets.New[ref.Ref](), map[string][]*snapshot.Occupant{}
	}
	if claim, ok := in.Object.(*corev1.PersistentVolumeClaim); ok && old == nil {
		for _, quota := range in.claimQuotas() {
			in.charge(quota, scheduling.ClaimUsage(claim))
		}
	}
	f := FootprintOf(w, old)
	if f.Grows || f.Shrinks {
		in.reserveQuotas(lasting(w))
	}
	if (f.Grows || f.Shrinks || slices.ContainsFunc(lasting(w), in.picksOtherNodes)) && !has(Unschedulable) {
		in.reserveNodes(lasting(w), f.Grows)
	}
}

// picksOtherNodes reports whether an update changes which nodes a template's Pods may use.
func (in *input) picksOtherNodes(t *workload.Template) bool {
	old := in.old.Counterpart(t)
	if old == nil || old.Written() == nil || t.SameAs(old) {
		return false
	}
	is, was := &t.Written().Spec, &old.Written().Spec
	return !maps.Equal(is.NodeSelector, was.NodeSelector) || !equality.Semantic.DeepEqual(is.Affinity, was.Affinity)
}

// sharedWith names the objects of a change that have reserved a part of a quota or of allNodes. It is "" if there is none.
func (in *input) sharedWith(shared ref.Ref, introduction string) string {
	if in.Change == nil || len(in.Change.takers[shared]) == 0 {
		return ""
	}
	var names []string
	for _, taker := range in.Change.takers[shared] {
		names = append(names, text.Safe(taker.From(in.Ref.Namespace)))
	}
	return introduction + "what this change adds for " + text.List(names, 4)
}
