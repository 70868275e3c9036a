package lock

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Turn is what a Dataset's lock should look like next. Only a conflict-checked write of Holders makes it so.
//
// It is safe to lift a gate on any copy of a Dataset, however old: a Pod leaves Holders only when it can never run.
type Turn struct {
	Holders []v1alpha1.Holder
	// Ended are the holds that end, or stop being exclusive, as they were.
	Ended []v1alpha1.Holder
	// Waits says why each queued Pod must wait, and Waiting is the number of their holders.
	Waits   map[types.UID]Wait
	Waiting int
}

// Next decides who holds a Dataset, given the observed Pods of its namespace.
func Next(s snapshot.Snapshot, dataset *v1alpha1.Dataset, pods []*Pod, now metav1.Time) Turn {
	t := &table{snap: s, dataset: dataset, now: now, byUID: map[types.UID]*hold{}, holdOf: map[types.UID]*hold{}}
	t.turn.Waits = map[types.UID]Wait{}
	t.keep(pods)
	t.adopt(pods)
	t.release()
	t.serve(pods)
	for _, h := range t.holds {
		t.turn.Holders = append(t.turn.Holders, h.Holder)
	}
	return t.turn
}

// table is the lock while a Turn is worked out.
type table struct {
	snap    snapshot.Snapshot
	dataset *v1alpha1.Dataset
	now     metav1.Time
	turn    Turn

	holds []*hold
	// byUID finds a hold by its holder, and holdOf by one of its Pods, which may have been orphaned since.
	byUID, holdOf map[types.UID]*hold
}

type hold struct {
	v1alpha1.Holder
	// writing is true if one of its Pods writes, and terminating is one that is on its way out.
	writing     bool
	terminating *Pod
}

func (t *table) open(holder v1alpha1.Holder) *hold {
	h := &hold{Holder: holder}
	h.Pods = nil
	t.holds, t.byUID[h.UID] = append(t.holds, h), h
	return h
}

func (t *table) record(h *hold, p *Pod) {
	if t.holdOf[p.UID] == nil {
		h.Pods, t.holdOf[p.UID] = append(h.Pods, p.UID), h
	}
	h.writing = h.writing || p.Access(t.dataset.Name) == v1alpha1.Write
	if p.DeletionTimestamp != nil {
		h.terminating = p
	}
}

// holdFor returns the hold that a Pod belongs to, or nil.
func (t *table) holdFor(p *Pod) *hold {
	if h := t.holdOf[p.UID]; h != nil {
		return h
	}
	return t.byUID[p.Holder.UID]
}

// hasRoom reports whether the status can take the Pod.
func (t *table) hasRoom(p *Pod) bool {
	return t.holdOf[p.UID] != nil ||
		len(t.holdOf) < v1alpha1.MaxHolderPods && (t.holdFor(p) != nil || len(t.holds) < v1alpha1.MaxHolders)
}

// grant records a Pod, with the access that it needs.
func (t *table) grant(p *Pod) {
	access := p.Access(t.dataset.Name)
	h := t.holdFor(p)
	if h == nil {
		h = t.open(v1alpha1.Holder{Kind: p.Holder.Kind, Name: p.Holder.Name, UID: p.Holder.UID, Access: access, Since: t.now})
	}
	if !covers(h.Access, access) {
		h.Access, h.Since = access, t.now
	}
	t.record(h, p)
}

// keep takes over the recorded Pods that may still run.
func (t *table) keep(pods []*Pod) {
	live := make(map[types.UID]*Pod, len(pods))
	for _, p := range pods {
		live[p.UID] = p
	}
	for _, holder := range t.dataset.Status.Holders {
		h := t.open(t.adoptingHolder(holder, live))
		for _, uid := range holder.Pods {
			if p := live[uid]; p != nil && (!p.Gated || p.Access(t.dataset.Name) != "") {
				t.record(h, p)
			}
		}
	}
}

// adoptingHolder passes the hold of a deleted workload to the one that has adopted its Pods, as a StatefulSet does that is deleted
// with --cascade=orphan and made again. It would otherwise wait for its own Pods.
func (t *table) adoptingHolder(holder v1alpha1.Holder, live map[types.UID]*Pod) v1alpha1.Holder {
	for _, uid := range holder.Pods {
		p := live[uid]
		if p == nil || p.Holder.UID == holder.UID || p.Holder.UID == p.UID || t.byUID[p.Holder.UID] != nil {
			continue
		}
		holdsAlready := slices.ContainsFunc(t.dataset.Status.Holders, func(h v1alpha1.Holder) bool { return h.UID == p.Holder.UID })
		if !holdsAlready && (holder.UID == p.UID || IntentOf(t.snap, t.dataset, holder).Gone) {
			holder.Kind, holder.Name, holder.UID = p.Holder.Kind, p.Holder.Name, p.Holder.UID
			break
		}
	}
	return holder
}

// adopt records the Pods that run without a grant. They are a fact, even where they conflict.
func (t *table) adopt(pods []*Pod) {
	for _, p := range pods {
		if !p.Gated && p.Access(t.dataset.Name) != "" && t.hasRoom(p) {
			t.grant(p)
		}
	}
}

// release ends the holds that nobody needs, and shares those whose holder now only reads.
func (t *table) release() {
	t.holds = slices.DeleteFunc(t.holds, func(h *hold) bool {
		if len(h.Pods) > 0 && (h.writing || h.Access == v1alpha1.Read) {
			return false
		}
		wants := IntentOf(t.snap, t.dataset, h.Holder).Wants
		if wants == "" && len(h.Pods) == 0 {
			t.turn.Ended = append(t.turn.Ended, h.Holder)
			delete(t.byUID, h.UID)
			return true
		}
		if h.Access == v1alpha1.Write && wants != v1alpha1.Write {
			t.turn.Ended = append(t.turn.Ended, h.Holder)
			h.Access, h.Since = v1alpha1.Read, t.now
		}
		return false
	})
}
