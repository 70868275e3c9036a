// Package inventory gathers the objects of some files or of a cluster, so that they can be judged or drawn together.
package inventory

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Inventory is a set of objects that see each other.
type Inventory struct {
	// Items are the objects of the kinds that Sluice judges, in the order in which they were read.
	Items []Item
	// Errors are what could not be read. The rest has been.
	Errors []error
	// Live is true for the objects of a cluster.
	Live bool

	static      lookup.Static
	newSnapshot func() *lookup.Snapshot
	snapshot    *lookup.Snapshot
}

// Item is an object that Sluice judges.
type Item struct {
	*workload.Workload
	// Kind is spelt as in the object. Name is its generateName if it has no name.
	Kind, Name string
	// Source is nil for an object of a cluster.
	Source *manifest.Object
}

// Snapshot returns a Snapshot with no failures. It keeps the answers of earlier ones until a look-up fails:
// a Snapshot reports a failure only when it first meets it, and each object that depends on it must hear of it.
func (inv *Inventory) Snapshot() *lookup.Snapshot {
	if inv.snapshot == nil || len(inv.snapshot.Failures()) > 0 {
		inv.snapshot = inv.newSnapshot()
	}
	return inv.snapshot
}

// Identify returns the one reference to an object, whichever version and spelling of its kind r has.
func Identify(s snapshot.Snapshot, r ref.Ref) ref.Ref {
	if !r.Kind.Known() {
		if u, _ := snapshot.Typed[*unstructured.Unstructured](s, r); u != nil {
			r.Kind = ref.KindOf(u.GroupVersionKind().GroupKind())
		}
	}
	return r.Object()
}
