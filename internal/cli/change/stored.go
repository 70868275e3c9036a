package change

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// readStored lists the namespaces of the input that exist, and returns their names. It merges each file into its stored object.
func (c *Change) readStored(ctx context.Context) (namespaces []string, err error) {
	if err := c.confirmNotServed(ctx); err != nil {
		return nil, err
	}
	if namespaces, err = c.findNamespaces(ctx); err != nil {
		return nil, err
	}
	byRef := map[ref.Ref]*Object{}
	for _, o := range c.Objects {
		byRef[o.Ref] = o
	}
	c.Stored, c.base, err = inventory.Around(ctx, c.options.Cluster, namespaces, func(r ref.Ref, raw []byte) {
		if o := byRef[r]; o != nil && o.version == kinds.Of(r.Kind).GVK {
			o.storedJSON = bytes.Clone(raw)
		}
	})
	if err != nil {
		return nil, err
	}
	if len(c.Stored.Errors) > 0 {
		return nil, c.Stored.Errors[0] // The rest would be judged against half a namespace.
	}
	c.storedViews = map[ref.Ref]*workload.View{}
	for _, item := range c.Stored.Items {
		c.storedViews[item.Ref] = item.View
	}
	c.base.Writer, c.base.Absent = c.options.Writer, c.NewNamespaces
	return namespaces, c.eachOrFail(ctx, "Comparing", c.compare)
}

// findNamespaces returns those of the input that exist. It refuses the first object of one that will not.
func (c *Change) findNamespaces(ctx context.Context) (existing []string, _ error) {
	// Helm creates the namespace of a release, if it is asked to.
	created, seen := sets.New(c.options.Namespace), sets.New("")
	for _, o := range c.Objects {
		if o.Ref.Kind == ref.Namespace {
			created.Insert(o.Ref.Name)
		}
	}
	s := c.options.API.SnapshotFor(ctx, false)
	for _, o := range c.Objects {
		name := o.Ref.Namespace
		if o.Ref.Kind == ref.Namespace {
			name = o.Ref.Name
		}
		if seen.Has(name) || c.options.Ignored.Has(name) {
			continue
		}
		seen.Insert(name)
		if namespace, _ := s.Get(lookup.Namespace(name)); namespace != nil || s.Err() != nil {
			existing = append(existing, name) // A user who may not read it learns of that from the lists.
		} else if c.NewNamespaces.Insert(name); !created.Has(name) {
			o.Refused.Add("metadata.namespace", "namespace", "the API server refuses this: namespace "+text.Safe(name)+" does not exist",
				"create it, add it to the input, or correct the name")
		}
		if err := s.Outage(); err != nil {
			return nil, err
		}
		s.NextWorkload(0)
	}
	return existing, nil
}

// confirmNotServed returns an error if a kind is unknown only because the server of its group does not answer.
func (c *Change) confirmNotServed(ctx context.Context) error {
	asked := sets.New[string]()
	for _, o := range c.Objects {
		version := o.version.GroupVersion().String()
		if o.served || o.version.Group == "" || asked.Has(version) {
			continue
		}
		asked.Insert(version)
		if err := c.options.API.REST.Get().AbsPath("/apis", version).Do(ctx).Error(); lookup.Unreachable(err) {
			return fmt.Errorf("read the kinds of %s: %w", text.Safe(version), err)
		}
	}
	return nil
}

var errUnread = errors.New("the stored object may not be read")

// get reads an object's stored version, unless a list has settled what that is.
func (c *Change) get(ctx context.Context, o *Object) (err error) {
	switch k := kinds.Of(o.Ref.Kind); {
	case o.storedJSON != nil, !o.served, o.Ref.Name == "", strings.ContainsAny(o.Ref.Name, "/%"), c.NewNamespaces.Has(o.Ref.Namespace),
		c.base.Complete(o.Ref.Kind, o.Ref.Namespace) && o.version == k.GVK && !k.Intermediate:
		return nil
	case k.Confidential && !c.options.Secrets:
		return errUnread
	}
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(o.version)
	switch err := c.options.API.Reader.Get(ctx, client.ObjectKey{Namespace: o.Ref.Namespace, Name: o.Ref.Name}, stored); {
	case apierrors.IsForbidden(err):
		return errUnread
	case err != nil:
		return client.IgnoreNotFound(err)
	}
	o.storedJSON, err = stored.MarshalJSON()
	return err
}
