package change

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/pool"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/text"
)

// requestsAtOnce bounds the load on the API server.
const requestsAtOnce = 8

// inParallel calls do for each object, and shows the progress.
func (c *Change) inParallel(stage string, do func(i int, o *Object)) {
	tasks := pool.New().WithMaxGoroutines(requestsAtOnce)
	for i, o := range c.Objects {
		c.options.Stage(stage, i, len(c.Objects))
		tasks.Go(func() { do(i, o) })
	}
	tasks.Wait()
}

// eachOrFail is inParallel for requests. It stops at the first error.
func (c *Change) eachOrFail(ctx context.Context, stage string, do func(context.Context, *Object) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c.inParallel(stage, func(_ int, o *Object) {
		if ctx.Err() != nil || o.ignored {
			return
		}
		if err := do(ctx, o); err != nil {
			stop(fmt.Errorf("%s: %w", text.Safe(o.Ref.From("")), err))
		}
	})
	return context.Cause(ctx)
}

// readStored lists the namespaces of the input that exist, and returns their names. It merges each file into its stored object.
func (c *Change) readStored(ctx context.Context) (namespaces []string, err error) {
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

// compare finds out, with no dry run, what applying an object does.
func (c *Change) compare(ctx context.Context, o *Object) error {
	switch err := c.get(ctx, o); {
	case errors.Is(err, errUnread):
		o.Action, o.mayExist = review.Written, true
		o.Edit.Fields = slices.DeleteFunc([]string{"data", "stringData"}, func(field string) bool { return o.file[field] == nil })
		return nil
	case err != nil || o.storedJSON == nil:
		return err
	case alwaysRecreated(o.file):
		o.mayExist = true
		return nil
	}
	var stored map[string]any
	var managed struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	if err := cmp.Or(kjson.Unmarshal(o.storedJSON, &stored), rawjson.Unmarshal(o.storedJSON, &managed)); err != nil {
		return err
	}
	stored["apiVersion"], stored["kind"] = o.file["apiVersion"], o.file["kind"] // The items of a list have none.
	delete(rawjson.Object(stored).Child("metadata"), "managedFields")
	file := withoutNulls(o.file)
	if o.Ref.Kind == ref.Secret {
		foldStringData(file)
	}
	m, err := merge(stored, file, managed.Metadata.ManagedFields)
	if err != nil {
		return err
	}
	immutable := immutableEdits(o.Ref.Kind, stored, m.object)
	if len(immutable) > 0 && recreatedIfRefused(o.file) {
		o.mayExist = true
		return nil
	}
	o.stored, o.next, o.exact, o.Refused = stored, m.object, m.exact, append(o.Refused, immutable...)
	if m.exact {
		o.noteEdits(removalOf(m.dropped))
	} else {
		o.noteEdits(sureRemoval)
	}
	if o.Action == review.Unchanged && m.exact {
		o.next = stored
	}
	return nil
}

func (o *Object) noteEdits(counts removal) {
	o.Edit.Fields, o.Action = edits(o.stored, o.next, counts), review.Updated
	if len(o.Edit.Fields) == 0 {
		o.Action = review.Unchanged
	}
	for i, field := range o.Edit.Fields {
		if key, ok := strings.CutPrefix(field, "data"); ok && o.file["stringData"] != nil && o.file["data"] == nil {
			o.Edit.Fields[i] = "stringData" + key
		}
	}
}
