package review

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// children has the API server validate the templates that a request sets or changes, since the CRDs have no schema for them.
// What it refuses is added to the workload's faults. If there is any, the old templates are tried too, since an UPDATE is
// denied only for a new fault. Old may be nil.
func (d *DryRunner) children(ctx context.Context, w, old *workload.View) error {
	var before []workload.Child
	if old != nil {
		before = old.Children
	}
	faults, err := d.faultsOf(ctx, w.Ref.Namespace, childrenNotIn(w.Children, before))
	w.Faults = append(w.Faults, faults...)
	if len(faults) > 0 && old != nil {
		// Without an answer, the old object is taken to have had the same faults.
		if had, err := d.faultsOf(ctx, w.Ref.Namespace, childrenNotIn(before, w.Children)); err == nil {
			faults = had
		}
		old.Faults = append(old.Faults, faults...)
	}
	return err
}

// childrenNotIn returns the children whose object none of the others has.
func childrenNotIn(children, others []workload.Child) []workload.Child {
	return slices.DeleteFunc(slices.Clone(children), func(d workload.Child) bool {
		return slices.ContainsFunc(others, func(other workload.Child) bool { return reflect.DeepEqual(d.Object, other.Object) })
	})
}

func (d *DryRunner) faultsOf(ctx context.Context, namespace string, children []workload.Child) ([]workload.Fault, error) {
	faults := make([][]workload.Fault, len(children))
	tasks := inParallel()
	for i, child := range children {
		tasks.Go(func() error {
			a, err := d.createWith(ctx, metav1.FieldValidationStrict, child.Object, func(object *unstructured.Unstructured) {
				object.SetNamespace(namespace)
				object.SetName("")
				object.SetGenerateName("dry-run-")
			})
			if a.refusal == nil {
				return err
			}
			// The rule pod-refused reports what a quota or a policy says of the Pods.
			if faults[i] = invalidFields(child, *a.refusal); len(faults[i]) == 0 && child.Object["kind"] != ref.Pod.Name {
				return fmt.Errorf("%s could not be dry-run: %s", child.Field, a.refusal.PublicReason())
			}
			return nil
		})
	}
	err := tasks.Wait()
	return slices.Concat(faults...), err
}

var unknownField = regexp.MustCompile(`unknown field "([^"]*)"`)

// invalidFields returns the fields that the API server finds invalid or unknown. It returns nothing for a refusal by a quota or a
// policy, since those can change while the object stays the same.
func invalidFields(child workload.Child, refusal workload.Refusal) (faults workload.Faults) {
	add := func(field, cause, wayOut string) {
		field = strings.TrimSuffix(child.Field+"."+field, ".")
		faults.Add(field, child.Scope+workload.WithoutIndexes(field)+" "+text.Message(cause, wayOut), cause, wayOut)
	}
	switch status := refusal.Status; {
	case status.Reason == metav1.StatusReasonInvalid && status.Details != nil:
		for _, cause := range status.Details.Causes {
			if field := workload.InvalidField(child.Object, cause); field != "" {
				add(field, "the API server refuses this: "+text.Cut(cause.Message, 400), "correct it")
			}
		}
	case status.Reason == metav1.StatusReasonBadRequest && strings.Contains(status.Message, "cannot be handled as"):
		for _, match := range unknownField.FindAllStringSubmatch(status.Message, -1) {
			add(text.Safe(match[1]), "the API server has no such field", "correct its spelling, or remove it")
		}
		if len(faults) == 0 {
			add("", "the API server cannot read this: "+text.Cut(status.Message, 400), "correct it")
		}
	}
	return faults
}
