package change

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/workload"
)

// dryRun asks the API server about each object that differs from the stored one, or may.
func (c *Change) dryRun(ctx context.Context) error {
	// These are taken first, since the dry runs alter the actions.
	changing, created := sets.New[ref.Ref](), sets.New[ref.Ref]()
	for _, o := range c.Objects {
		if o.Action != review.Unchanged {
			changing.Insert(o.Ref, ref.To(o.Ref.Kind, o.Ref.Namespace, ""))
		}
		if o.Action == review.Created || o.Action == review.Written {
			created.Insert(o.Ref)
		}
	}
	return c.eachOrFail(ctx, "Dry-running", func(ctx context.Context, o *Object) error {
		d, defined := c.crds[o.version.GroupKind()]
		switch {
		case o.Action == review.Unchanged && o.exact, !o.served && len(o.Refused) > 0:
		case o.file["sops"] != nil: // The API server never sees it as it is written.
		case c.NewNamespaces.Has(o.Ref.Namespace):
			o.Gap = review.NoNamespace
		case !o.served, defined && changing.Has(d.crd.Ref), o.Ref.Kind == ref.Pod && podNeeds(o, created, changing):
			o.Gap = review.NeedsChange
		default:
			applied, err := c.DryRuns.Apply(ctx, o.stored, o.next)
			roomMayCome := o.mayExist || c.options.Prune != nil || changing.Has(ref.To(ref.ResourceQuota, o.Ref.Namespace, ""))
			if applied.OverQuota && roomMayCome {
				applied = review.Applied{Gap: review.NeedsChange}
			}
			o.take(applied)
			return err
		}
		return nil
	})
}

// podNeeds reports whether the API server's answer to a Pod depends on what the change does first.
func podNeeds(pod *Object, created, changing sets.Set[ref.Ref]) bool {
	named := func(field string) string { return rawjson.At[string](pod.file, "spec", field) }
	namespace := pod.Ref.Namespace
	return changing.HasAny(ref.To(ref.Namespace, "", namespace), ref.To(ref.LimitRange, namespace, "")) || created.HasAny(
		ref.To(ref.ServiceAccount, namespace, cmp.Or(named("serviceAccountName"), named("serviceAccount"))),
		ref.To(ref.PriorityClass, "", named("priorityClassName")), ref.To(ref.RuntimeClass, "", named("runtimeClassName")))
}

// take records the API server's answer.
func (o *Object) take(applied review.Applied) {
	switch {
	case applied.Object != nil:
		name := rawjson.At[string](o.next, "metadata", "name")
		o.next, o.Edit.Admitted, o.Refused = applied.Object, true, nil
		rawjson.Object(o.next).Child("metadata")["name"] = name // One that it has generated is of no use.
		delete(rawjson.Object(o.next).Child("metadata"), "managedFields")
		if o.stored != nil {
			o.noteEdits(anyRemoval)
		} else if o.Action == review.Written {
			o.Action = review.Created
		}
	case o.Action == review.Unchanged: // Nothing will be sent, so a refusal is not of this change.
	default:
		// Where an immutable field is known, that says more than the API server does.
		known := o.Refused
		for _, fault := range applied.Faults {
			if !slices.ContainsFunc(known, func(k workload.Fault) bool { return workload.Overlaps(k.Field, fault.Field) }) {
				o.Refused = append(o.Refused, fault)
			}
		}
		o.Gap, o.Failure = applied.Gap, applied.Failure
	}
}
