package review

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Gap is a reason why a dry run of a change has not been made, or proves nothing.
type Gap int

// The gaps.
const (
	NoGap Gap = iota
	// NoRight means that the user may not make it.
	NoRight
	// NoNamespace means that its namespace does not exist yet.
	NoNamespace
	// NeedsChange means that its answer depends on another object of the change.
	NeedsChange
)

// Applied is the API server's word on one object of a change.
type Applied struct {
	// Object is what it would store, or nil.
	Object map[string]any
	// Faults say why it would refuse the object. OverQuota is true if a ResourceQuota is the cause.
	Faults    workload.Faults
	OverQuota bool
	Gap       Gap
	// Failure is set if the dry run has got no answer.
	Failure error
}

// Apply dry-runs the step from a stored object to the next one. Stored is nil for a create. The error is for a cluster that is lost.
func (d *DryRunner) Apply(ctx context.Context, stored, next map[string]any) (a Applied, _ error) {
	object, verb := &unstructured.Unstructured{Object: next}, "create"
	request := func() error {
		return d.client.Create(ctx, object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
	}
	if stored != nil {
		verb, request = "patch", func() error {
			patch, err := mergePatch(stored, next)
			if err != nil {
				return err
			}
			return d.client.Patch(ctx, object, patch, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
		}
	}
	refusal, err := d.send(verb, object, request)
	switch {
	case err == nil:
		a.Object = object.Object
	// The API server looks for the name last. Sluice's own webhook sees one object, where the caller sees them all.
	case apierrors.IsAlreadyExists(err), strings.HasSuffix(refusal.Policy(), "."+v1alpha1.Group):
	case unauthorized(refusal), refusal.NamesRequester:
		a.Gap = NoRight
	case apierrors.IsNotFound(err):
		a.Gap = NeedsChange // A binding needs its role, for example.
	case refusal.FailedWebhook() != "", refusal.QuotaUncounted():
		a.Failure = fmt.Errorf("the API server refuses this for now, since %s", refusal.PublicReason())
	case isVerdict(refusal), apierrors.IsRequestEntityTooLargeError(err):
		a.Faults, a.OverQuota = refusedFields(refusal), refusal.ExceededQuota() != ""
	case ctx.Err() != nil, lookup.Unreachable(err):
		return a, err
	default:
		a.Failure = fmt.Errorf("its dry run got no answer: %s", text.Cut(withoutObject(err.Error()), 400))
	}
	return a, nil
}

func mergePatch(stored, next map[string]any) (client.Patch, error) {
	from, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	to, err := json.Marshal(next)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.CreateMergePatch(from, to)
	return client.RawPatch(types.MergePatchType, patch), err
}

// refusedFields returns at least one fault.
func refusedFields(r workload.Refusal) (faults workload.Faults) {
	const refuses, whole = "the API server refuses this: ", "metadata.name"
	if r.Policy() != "" || r.Code == http.StatusForbidden {
		faults.Add(whole, "refused by "+cmp.Or(r.Policy(), r.ExceededQuota(), "Kubernetes"), refuses+text.Cut(r.Reason(), 900),
			"change it to comply, or have that quota or policy changed")
		return faults
	}
	for _, match := range unknownField.FindAllStringSubmatch(withoutObject(r.Message), -1) {
		faults.Add(text.Safe(match[1]), "unknown "+workload.WithoutIndexes(match[1]), "the API server has no such field",
			"correct its spelling, or remove it")
	}
	if len(faults) > 0 {
		return faults
	}
	for _, cause := range cmp.Or(r.Details, &metav1.StatusDetails{}).Causes {
		if cause.Field != "" && cause.Field != "patch" && cause.Field != "<nil>" {
			faults.Add(text.Safe(cause.Field), workload.WithoutIndexes(cause.Field)+" "+string(cause.Type),
				refuses+text.Cut(withoutObject(cause.Message), 400), "correct it")
		}
	}
	if len(faults) == 0 {
		faults.Add(whole, "refused", refuses+text.Cut(withoutObject(r.Reason()), 400), "correct it")
	}
	return faults
}

// withoutObject cuts off the start of a message in which the API server quotes a whole object. That is long, and may be a Secret.
func withoutObject(message string) string {
	for _, end := range []string{`}": `, `]": `, `}: `} {
		if i := strings.LastIndex(message, end); i >= 0 {
			return message[i+len(end):]
		}
	}
	return message
}
