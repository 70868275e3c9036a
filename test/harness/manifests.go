package harness

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// A Result is the API server's answer to one or more writes.
type Result struct {
	Warnings []string
	Err      error
	// Objects are what the API server returned for the documents that it admitted.
	Objects []*unstructured.Unstructured
}

type resultKey struct{}

// warningRecorder adds each warning to the Result that the request's context carries.
type warningRecorder struct{}

func (warningRecorder) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if result, ok := ctx.Value(resultKey{}).(*Result); ok {
		result.Warnings = append(result.Warnings, Unnamed(text))
	}
}

func (ns *Namespace) record(write func(context.Context) error) Result {
	var result Result
	result.Err = write(context.WithValue(ns.t.Context(), resultKey{}, &result))
	if refusal, ok := errors.AsType[*apierrors.StatusError](result.Err); ok {
		refusal.ErrStatus.Message = Unnamed(refusal.ErrStatus.Message)
	}
	return result
}

var objectInFinding = regexp.MustCompile(`(\[[a-z-]+\] \S+: )in [a-z]+/\S+, `)

// Unnamed takes the object's name out of the webhook's findings, which then read as they do in check and in Events. A Result has
// them in that form; kubectl shows the name.
func Unnamed(findings string) string { return objectInFinding.ReplaceAllString(findings, "$1") }

const strict = client.FieldValidation(metav1.FieldValidationStrict)

// Create creates each document of a YAML text, and stops at the first that is refused.
func (ns *Namespace) Create(manifests string) Result {
	return ns.each(manifests, func(ctx context.Context, obj *unstructured.Unstructured) error {
		return ns.Client.Create(ctx, obj, strict)
	})
}

// Apply is Create with a server-side apply.
func (ns *Namespace) Apply(manifests string) Result { return ns.apply(manifests) }

// DryRun is Apply with nothing stored.
func (ns *Namespace) DryRun(manifests string) Result { return ns.apply(manifests, client.DryRunAll) }

// MustApply is an Apply that must be admitted, with or without warnings.
func (ns *Namespace) MustApply(manifests string) Result {
	ns.t.Helper()
	result := ns.Apply(manifests)
	Must(ns.t, result.Err)
	return result
}

func (ns *Namespace) apply(manifests string, options ...client.PatchOption) Result {
	options = append(options, strict, client.FieldOwner("test"), client.ForceOwnership)
	return ns.each(manifests, func(ctx context.Context, obj *unstructured.Unstructured) error {
		body, err := obj.MarshalJSON()
		if err != nil {
			return err
		}
		return ns.Client.Patch(ctx, obj, client.RawPatch(types.ApplyPatchType, body), options...)
	})
}

// Replace overwrites the objects of a YAML text, as kubectl replace does.
func (ns *Namespace) Replace(manifests string) Result {
	return ns.each(manifests, func(ctx context.Context, obj *unstructured.Unstructured) error {
		stored := obj.DeepCopy()
		return ns.edit(obj.GetName(), stored,
			func() { obj.SetResourceVersion(stored.GetResourceVersion()) },
			func() error { return ns.Client.Update(ctx, obj, strict) })
	})
}

// TryPatch sends a merge patch, written in YAML, for the named object, and reads the outcome into obj.
func (ns *Namespace) TryPatch(name string, obj client.Object, patch string) Result {
	return ns.record(func(ctx context.Context) error {
		body, err := yaml.YAMLToJSON([]byte(patch))
		if err != nil {
			return err
		}
		obj.SetName(name)
		return ns.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, body), strict)
	})
}

// Patch is a TryPatch that must be admitted.
func (ns *Namespace) Patch(name string, obj client.Object, patch string) {
	ns.t.Helper()
	Must(ns.t, ns.TryPatch(name, obj, patch).Err)
}

func (ns *Namespace) each(manifests string, write func(context.Context, *unstructured.Unstructured) error) Result {
	var admitted []*unstructured.Unstructured
	result := ns.record(func(ctx context.Context) error {
		for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
			obj := &unstructured.Unstructured{}
			switch err := decoder.Decode(obj); {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			case obj.Object == nil: // an empty document
				continue
			}
			if err := write(ctx, obj); err != nil {
				return err
			}
			admitted = append(admitted, obj)
		}
	})
	result.Objects = admitted
	return result
}
