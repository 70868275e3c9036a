// Package change works out what applying some files would do to a cluster. It writes nothing.
package change

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Options say which cluster the files are for.
type Options struct {
	// Cluster's Namespace is that of the objects which name none.
	inventory.Cluster
	// Writer is sent nothing but dry runs.
	Writer  client.Writer
	Ignored kinds.Ignored
	// Prune selects the stored objects that go if the input lacks them. It is nil if none does.
	Prune labels.Selector
	// Stage is told how many objects of a stage are done.
	Stage func(name string, done, all int)
}

// Change is what some files would do.
type Change struct {
	review.Change
	// Objects are those of the input, in its order, then the pruned ones, and then those around them.
	Objects []*Object
	// Stored has what was listed in the namespaces of the input.
	Stored  *inventory.Inventory
	DryRuns *review.DryRunner
	// Errors has one entry for each file or document that could not be read. PassedOver is as in an Inventory.
	Errors     []error
	PassedOver int
	// NotRun counts the hooks that this install or upgrade does not run.
	NotRun int
	// Unselected are the objects of the input that Prune does not select.
	Unselected []ref.Ref
	// NewNamespaces are those of the input that do not exist yet.
	NewNamespaces sets.Set[string]
	// MayBeMade are the absent Secrets that a Pod of the change has been taken to create.
	MayBeMade sets.Set[string]

	options Options
	base    *lookup.Base
	// storedViews has those of Stored.Items.
	storedViews map[ref.Ref]*workload.View
	// upgrade is true if the cluster has a part of the input already.
	upgrade bool
	// unlisted are the kinds that could not be searched for objects to prune.
	unlisted sets.Set[ref.Kind]
	// crds has the kinds that the CRDs of the input define.
	crds map[schema.GroupKind]definition
}

// Object is one object of a change, or a stored one around it.
type Object struct {
	review.Step
	// Kind is the object's kind field. Name is its name, or its generateName if it has none.
	Kind, Name string
	// Source is nil for an object that is not in the input.
	Source *manifest.Object
	// Refused says why the API server would not take the object.
	Refused workload.Faults
	// Failure is set if its dry run has got no answer, and Gap if it has had none.
	Failure error
	Gap     review.Gap

	version schema.GroupVersionKind
	// served is false if the cluster does not have the kind yet, or not in that version.
	served bool
	// ignored is true in a namespace that Sluice ignores.
	ignored bool
	turn    turn
	// file is the manifest. Next is the object as it will be, and stored is nil unless it is an update of that one.
	file, stored, next map[string]any
	// settled is true if the object is known to be unchanged, with no dry run.
	settled bool
	// mayExist is true for an object that is sent as a create, though its name may be taken.
	mayExist bool
	// malformed is true if a value of the wrong type keeps other objects from looking this one up.
	malformed bool
	// storedJSON and nextJSON are what the rules read.
	storedJSON, nextJSON []byte
}

// Read compares the objects of some files with the stored ones, and dry-runs those that differ if the user may.
// The error is for a cluster that cannot be read.
func Read(ctx context.Context, files *manifest.Set, o Options) (*Change, error) {
	c := &Change{
		options: o, PassedOver: files.PassedOver, DryRuns: review.NewUsersDryRunner(ctx, o.Writer, o.API),
		NewNamespaces: sets.New[string](), unlisted: sets.New[ref.Kind](), MayBeMade: sets.New[string](),
	}
	c.Progress = o.Stage
	for _, err := range files.Errors {
		c.Errors = append(c.Errors, err)
	}
	c.resolve(files.Objects)
	named := sets.New[ref.Ref]()
	for _, object := range c.Objects {
		named.Insert(object.Ref)
	}
	namespaces, err := c.readStored(ctx)
	if err != nil {
		return nil, err
	}
	c.dropHooksNotRun()
	if err := c.dryRun(ctx); err != nil {
		return nil, err
	}
	keepKeysInUse(c.Objects, c.Stored.Items)
	c.decode()
	// An object that could not be read would seem to be gone.
	if o.Prune != nil && len(c.Errors) == 0 {
		if err := c.findPruned(ctx, namespaces, named); err != nil {
			return nil, err
		}
	}
	c.addOutside()
	c.layOver(ctx)
	return c, nil
}

// addOutside adds the stored objects that the change leaves alone.
func (c *Change) addOutside() {
	inChange := sets.New[ref.Ref]()
	for _, o := range c.Objects {
		inChange.Insert(o.Ref)
	}
	for _, item := range c.Stored.Items {
		if !inChange.Has(item.Ref) && (!item.Ended || item.Running) {
			step := review.Step{Ref: item.Ref, Action: review.Outside, New: copyOf(item.View), Old: item.View}
			c.Objects = append(c.Objects, &Object{Step: step, Kind: item.Kind, Name: item.Name})
		}
	}
}

// copyOf returns a view that may find another lender, or another target to scale, than the given one does.
func copyOf(w *workload.View) *workload.View {
	copied := *w
	if w.Borrowed != nil {
		copied.Borrowed = new(*w.Borrowed)
	}
	return &copied
}

// Unanswered returns the kinds that the change or its rules needed, and that the user may not read.
func (c *Change) Unanswered() sets.Set[ref.Kind] {
	all := c.unlisted.Union(sets.New(c.Stored.Forbidden...)).Union(c.After.PassedOver())
	for _, o := range c.Objects {
		if o.Action == review.NotCompared && slices.Contains(kinds.All, kinds.Of(o.Ref.Kind)) {
			all.Insert(o.Ref.Kind)
		}
		if o.Sees != nil {
			all.Insert(o.Sees.PassedOver().UnsortedList()...)
		}
	}
	return all
}
