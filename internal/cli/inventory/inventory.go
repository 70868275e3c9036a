// Package inventory gathers the objects of some files or of a cluster, so that they can be judged or drawn together.
package inventory

import (
	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Inventory is a set of objects among which each other's references are looked up.
type Inventory struct {
	// Items are the objects of the kinds that Sluice judges, in the order in which they were read.
	Items []Item
	// Errors has one entry for each file, document or kind that could not be read. Everything else is still in the Inventory.
	Errors []error
	// PassedOver counts the files in folders that have no Kubernetes object.
	PassedOver int
	// Forbidden are the custom kinds that the user may not list.
	Forbidden []ref.Kind
	// HasDatasets is true if the cluster is known to serve Datasets.
	HasDatasets bool
	// Origin is Stored for the objects of a cluster, and Manifest for those of files.
	Origin validate.Origin

	static      lookup.Static
	newSnapshot func() *lookup.Snapshot
	snapshot    *lookup.Snapshot
}

// Item is an object that Sluice judges.
type Item struct {
	*workload.View
	// Kind is the object's kind field, such as StatefulSet. Name is its name, or its generateName if it has none.
	Kind, Name string
	// Ended is true for an object of a cluster that can have no standing finding, such as a Job that has finished.
	Ended bool
	// Running is true for a Pod of a cluster that runs. It has Ended too, though its containers may be started again.
	Running bool
	// Source is the object's manifest. It is nil for an object from a cluster.
	Source *manifest.Object
}

// Snapshot returns the Inventory's Snapshot, in which no look-up has failed yet.
func (inv *Inventory) Snapshot() *lookup.Snapshot {
	if inv.snapshot == nil {
		inv.snapshot = inv.newSnapshot()
	}
	inv.snapshot.NextWorkload(lookup.AllAnswers)
	return inv.snapshot
}
