package change

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/workload"
)

// dryRun asks the API server about each object that differs from the stored one, or may.
func (c *Change) dryRun(ctx context.Context) error {
	// These are taken first, since the dry runs alter the actions.
	changing, steps := sets.New[ref.Ref](), make([]*review.Step, len(c.Objects))
	for i, o := range c.Objects {
		if steps[i] = &o.Step; o.Action != review.Unchanged {
			changing.Insert(o.Ref, ref.To(o.Ref.Kind, o.Ref.Namespace, ""))
		}
	}
	admission := review.PodAdmissionOf(steps)
	return c.eachOrFail(ctx, "Dry-running", func(ctx context.Context, o *Object) error {
		d, defined := c.crds[o.version.GroupKind()]
		switch {
		case o.settled, !o.served && len(o.Refused) > 0:
		case o.file["sops"] != nil: // The API server never sees it as it is written.
		case o.refuseWrongType():
		case c.NewNamespaces.Has(o.Ref.Namespace):
			o.Gap = review.NoNamespace
		case !o.served, defined && changing.Has(d.crd.Ref), o.Ref.Kind == ref.Pod && admission.Alters(o.Ref.Namespace, namesOf(o.file)):
			o.Gap = review.NeedsChange
		default:
			applied, err := c.DryRuns.Apply(ctx, o.stored, o.next)
			roomMayCome := o.mayExist || changing.Has(ref.To(ref.ResourceQuota, o.Ref.Namespace, ""))
			if applied.OverQuota && roomMayCome {
				applied = review.Applied{Gap: review.NeedsChange}
			}
			o.take(applied)
			return err
		}
		return nil
	})
}

// namesOf returns as much of a Pod's spec as names the objects with which it is admitted.
func namesOf(pod map[string]any) *workload.PodSpec {
	named := func(field string) string { return rawjson.At[string](pod, "spec", field) }
	return &workload.PodSpec{
		ServiceAccountName: named("serviceAccountName"), DeprecatedServiceAccount: named("serviceAccount"),
		PriorityClassName: named("priorityClassName"), RuntimeClassName: named("runtimeClassName"),
	}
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
			o.noteEdits(edits(o.stored, o.next, evidence{}))
		} else if o.Action == review.NotCompared {
			o.Action = review.Created
		}
	case o.Action == review.Unchanged: // Nothing will be sent, so a refusal is not of this change.
	default:
		// Where an immutable field is known, that says more than the API server does.
		known := o.Refused
		for _, fault := range applied.Faults {
			if !slices.ContainsFunc(known, func(k workload.Fault) bool {
				return workload.Overlaps(k.Field, fault.Field) || strings.HasPrefix(fault.Field, k.Field) // as clusterIPs repeats clusterIP
			}) {
				o.Refused = append(o.Refused, fault)
			}
		}
		o.Gap, o.Failure = applied.Gap, applied.Failure
	}
}

// refuseWrongType finds a value that does not fit its field in one of Kubernetes' own kinds. The API server would not say where it is.
func (o *Object) refuseWrongType() (found bool) {
	typed, err := scheme.Scheme.New(o.version)
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(o.file, typed) == nil {
		return false
	}
	mismatch, found := errors.AsType[*json.SemanticError](rawjson.Unmarshal(o.Source.JSON, typed))
	if found {
		field := workload.FieldOf("", mismatch.JSONPointer)
		o.Refused.Add(field, "type of "+workload.WithoutIndexes(field), "this "+rawjson.DescribeMismatch(mismatch),
			"the API server refuses the object until it is corrected")
	}
	return found
}
