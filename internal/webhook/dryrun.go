package webhook

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

const dryRunsAtOnce = 8

// dryRunDrafts has the API server validate the templates that a request sets or changes, since the CRDs have no schema for them.
// What it refuses is added to the workload's faults. If there is any, the old templates are tried too, since an UPDATE is
// denied only for a new fault.
func (h *handler) dryRunDrafts(ctx context.Context, r review, snap *lookup.Snapshot) {
	if len(r.now.Drafts) == 0 {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	var before []workload.Draft
	if r.old != nil {
		before = r.old.Drafts
	}
	faults, err := h.dryRunAll(ctx, r.Namespace, draftsNotIn(r.now.Drafts, before))
	if err != nil {
		snap.Fail(err)
	}
	r.now.Faults = append(r.now.Faults, faults...)
	if len(faults) > 0 && r.old != nil {
		// If this dry run fails, the faults count as new.
		faults, _ = h.dryRunAll(ctx, r.Namespace, draftsNotIn(before, r.now.Drafts))
		r.old.Faults = append(r.old.Faults, faults...)
	}
}

// draftsNotIn returns the drafts whose object none of the others has.
func draftsNotIn(drafts, others []workload.Draft) []workload.Draft {
	return slices.DeleteFunc(slices.Clone(drafts), func(d workload.Draft) bool {
		return slices.ContainsFunc(others, func(other workload.Draft) bool { return reflect.DeepEqual(d.Object, other.Object) })
	})
}

func (h *handler) dryRunAll(ctx context.Context, namespace string, drafts []workload.Draft) ([]workload.Fault, error) {
	faults := make([][]workload.Fault, len(drafts))
	var group errgroup.Group
	group.SetLimit(dryRunsAtOnce)
	for i, draft := range drafts {
		group.Go(func() error {
			object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(draft.Object)}
			object.SetNamespace(namespace)
			object.SetName("")
			object.SetGenerateName("dry-run-")
			err := h.client.Create(ctx, object, client.DryRunAll, client.FieldValidation("Strict"))
			// The rule pod-refused reports what a quota or a policy says of the Pods.
			if faults[i] = refusals(draft, err); err != nil && len(faults[i]) == 0 && (object.GetKind() != ref.Pod.Name || !h.isRefusal(err)) {
				return fmt.Errorf("%s could not be dry-run: %w", draft.Field, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(faults...), err
}

var unknownField = regexp.MustCompile(`unknown field "([^"]*)"`)

// refusals returns the fields that the API server finds invalid or unknown. It returns nothing for a refusal by a quota or a
// policy, since those can change while the object stays the same.
func refusals(draft workload.Draft, err error) (faults []workload.Fault) {
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) {
		return nil
	}
	add := func(field, message string) {
		field = strings.TrimSuffix(draft.Field+"."+field, ".")
		subject := draft.Scope + workload.WithoutIndexes(field) + " " + message
		faults = append(faults, workload.Fault{Field: field, Subject: subject, Message: message})
	}
	status := refusal.ErrStatus
	switch {
	case apierrors.IsInvalid(err) && status.Details != nil:
		for _, cause := range status.Details.Causes {
			if cause.Field != "" && workload.InvalidInItself(draft.Object, cause) {
				add(cause.Field, "the API server refuses this: "+text.Cut(cause.Message, 400)+"; correct it")
			}
		}
	case apierrors.IsBadRequest(err) && strings.Contains(status.Message, "cannot be handled as"):
		for _, match := range unknownField.FindAllStringSubmatch(status.Message, -1) {
			add(text.Safe(match[1]), "the API server has no such field; correct its spelling, or remove it")
		}
		if len(faults) == 0 {
			add("", "the API server cannot read this: "+text.Cut(status.Message, 400)+"; correct it")
		}
	}
	return faults
}
