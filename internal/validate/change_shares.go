package validate

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/kinds"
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
	// quotas are copies, whose usage includes it.
	quotas map[ref.Ref]*corev1.ResourceQuota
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

// reserveQuotas charges the Pods of some templates, in place of those that the workload has.
func (in *input) reserveQuotas(templates []*workload.Template) {
	quotas := in.allQuotas()
	if len(quotas) == 0 {
		return
	}
	more, had := map[*corev1.ResourceQuota]scheduling.Usage{}, 0
	for _, quota := range quotas {
		more[quota] = scheduling.Usage{}
	}
	for _, t := range lasting(in.old) {
		pods, _ := snapshot.OwnPods(in.snap, in.old, t)
		for _, pod := range pods {
			for _, quota := range scheduling.Counting(quotas, pod, true) {
				more[quota].Add(scheduling.PodUsage(pod), -1)
			}
		}
		had += len(pods)
	}
	for _, t := range templates {
		times := int32(1)
		if t.PerNode {
			times = int32(max(had, 1))
		}
		for _, quota := range in.quotas(t) {
			more[quota].Add(in.demand(t), times)
		}
	}
	for quota, usage := range more {
		in.charge(quota, usage)
	}
}

func (in *input) charge(quota *corev1.ResourceQuota, usage scheduling.Usage) {
	scheduling.Charge(quota, usage)
	for name := range quota.Spec.Hard {
		if r := ref.To(ref.ResourceQuota, quota.Namespace, quota.Name); usage[name] > 0 {
			in.Change.takers[r] = append(in.Change.takers[r], in.Ref)
			return
		}
	}
}

// charged returns the copy of a quota that has the reservations. Where the change adds a limit, the Pods that exist are counted first,
// as the quota's controller will.
func (in *input) charged(quota *corev1.ResourceQuota) *corev1.ResourceQuota {
	c, r := in.Change, ref.To(ref.ResourceQuota, quota.Namespace, quota.Name)
	if c.quotas == nil {
		c.quotas = map[ref.Ref]*corev1.ResourceQuota{}
	}
	if c.quotas[r] != nil {
		return c.quotas[r]
	}
	c.quotas[r] = quota.DeepCopy()
	if len(quota.Status.Used) < len(quota.Spec.Hard) {
		used := scheduling.Usage{}
		pods, _ := in.snap.Pods(snapshot.PodSelection{Namespace: r.Namespace, Labels: labels.Everything()})
		for _, pod := range pods {
			used.Add(scheduling.PodUsage(pod), int32(len(scheduling.Counting([]*corev1.ResourceQuota{quota}, pod, true))))
		}
		maps.DeleteFunc(used, func(name corev1.ResourceName, _ float64) bool {
			_, counted := quota.Status.Used[name]
			return counted
		})
		scheduling.Charge(c.quotas[r], used)
	}
	return c.quotas[r]
}

// reserveNodes packs the Pods of some templates onto the first nodes that have room, in place of those that the workload has.
func (in *input) reserveNodes(templates []*workload.Template, grows bool) {
	c := in.Change
	c.moved.Insert(in.Ref)
	for _, t := range templates {
		placer, _ := in.placer(t)
		pod, exclusions := *t.Pod(), scheduling.Exclusions(t.Pod())
		if !schedulerKnown(&pod) || len(placer.Requests) == 0 && len(exclusions) == 0 {
			continue
		}
		pod.Namespace, pod.Name, pod.UID = in.Ref.Namespace, in.Ref.Name, ""
		pod.OwnerReferences = []metav1.OwnerReference{workload.Maker{Owner: in.Ref}.OwnerReference()}
		occupant, apart := kinds.OccupantOf(&pod), slices.ContainsFunc(exclusions, func(e scheduling.Exclusion) bool { return e.Repels(&pod) })
		fitting := in.nodesOwnFirst(t, placer)
		for left := int64(t.Replicas); len(fitting) > 0 && (left > 0 || t.PerNode); fitting = fitting[1:] {
			here, node := left, fitting[0].Name
			if t.PerNode || apart {
				here = 1
			}
			if !t.PerNode && len(placer.Requests) > 0 {
				here, _ = placer.Room(fitting[:1], here, in.neighbours(t))
			}
			c.placed[node], left = append(c.placed[node], slices.Repeat([]*snapshot.Occupant{occupant}, int(here))...), left-here
			if onNode := pod; here > 0 && len(exclusions) > 0 && in.old == nil {
				onNode.Spec.NodeName = node
				c.planned = append(c.planned, &onNode)
			}
		}
		if grows && len(placer.Requests) > 0 && !slices.Contains(c.takers[allNodes], in.Ref) {
			c.takers[allNodes] = append(c.takers[allNodes], in.Ref)
		}
	}
}

// nodesOwnFirst returns the nodes that suit a template's Pods, starting with those on which the workload runs now.
func (in *input) nodesOwnFirst(t *workload.Template, placer *scheduling.Placer) (first []*corev1.Node) {
	nodes, _ := in.snap.All(ref.Node, "")
	fitting, _ := placer.Fitting(nodes, len(nodes))
	if len(fitting) < 2 {
		return fitting
	}
	own, _ := in.ownPods(t)
	used := sets.New[string]()
	for _, pod := range own {
		used.Insert(pod.Spec.NodeName)
	}
	var others []*corev1.Node
	for _, node := range fitting {
		if used.Has(node.Name) {
			first = append(first, node)
		} else {
			others = append(others, node)
		}
	}
	return append(first, others...)
}

// occupants is Snapshot.Occupants, with what a change has reserved.
func (in *input) occupants(node string) []*snapshot.Occupant {
	present := in.snap.Occupants(node)
	if in.Change == nil || len(in.Change.moved) == 0 {
		return present
	}
	staying := slices.DeleteFunc(slices.Clone(present), func(o *snapshot.Occupant) bool { return in.Change.moved.Has(o.Workload) })
	return append(staying, in.Change.placed[node]...)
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
