package lock

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Clearance is what one workload no longer waits for.
type Clearance struct {
	Owner metav1.OwnerReference
	// Stored is nil if there is none yet.
	Stored *v1alpha1.Clearance
	// Spec is what should be stored.
	Spec v1alpha1.ClearanceSpec

	// running has the revisions that have a Pod past its gate.
	running map[string]bool
}

func newClearance(s snapshot.Snapshot, p *Pod) *Clearance {
	c := &Clearance{Owner: p.owner, running: map[string]bool{}}
	if c.Stored, _ = snapshot.Typed[*v1alpha1.Clearance](s, ready.ClearanceRef(p.Namespace, p.owner.UID)); c.Stored != nil {
		c.Spec = c.Stored.Spec
	}
	return c
}

// Changed reports whether there is anything to save.
func (c *Clearance) Changed() bool {
	var stored v1alpha1.ClearanceSpec
	if c.Stored != nil {
		stored = c.Stored.Spec
	}
	return !equality.Semantic.DeepEqual(c.Spec, stored)
}

func (c *Clearance) clears(revision string) bool {
	return c.running[revision] || slices.Contains(c.Spec.Revisions, revision)
}

// release records a revision. The oldest one that no longer runs makes way; if all run, the new one waits for a place.
func (c *Clearance) release(revision string) {
	revisions := c.Spec.Revisions
	if slices.Contains(revisions, revision) {
		return
	}
	if len(revisions) >= v1alpha1.MaxRevisions {
		oldest := slices.IndexFunc(revisions, func(r string) bool { return !c.running[r] })
		if oldest < 0 {
			return
		}
		revisions = slices.Concat(revisions[:oldest], revisions[oldest+1:])
	}
	c.Spec.Revisions = append(slices.Clip(revisions), revision)
}

// look notes which of a Pod's targets have succeeded.
func (c *Clearance) look(s snapshot.Snapshot, p *Pod, witnessed []v1alpha1.Success) {
	for _, dep := range p.After {
		for _, success := range witnessed {
			if success.Target == dep.Ref.Object().String() {
				c.Spec.Succeeded = ready.Record(c.Spec.Succeeded, success)
			}
		}
		c.Spec.Succeeded = ready.Remember(s, dep.Ref, c.Spec.Succeeded)
	}
}
