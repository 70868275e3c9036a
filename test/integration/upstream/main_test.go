// Package upstream tests config/components/upstream on a real API server, with CRDs that have no schema.
package upstream

import (
	"fmt"
	"os"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds/upstream"
	"github.com/sluice-gate/sluice/test/harness"
)

// Sluice starts with none of the CRDs. Each test installs those that it needs.
var suite = harness.Suite{Components: []string{"upstream"}}

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// kind returns the adapted kind whose "Kind.group" starts with prefix.
func kind(prefix string) schema.GroupVersionKind {
	for _, gvk := range upstream.Kinds() {
		if strings.HasPrefix(gvk.Kind+"."+gvk.Group, prefix) {
			return gvk
		}
	}
	panic("no kind starts with " + prefix)
}

func object(prefix, metadata, rest string) string {
	gvk := kind(prefix)
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", gvk.GroupVersion(), gvk.Kind, metadata, rest)
}

func empty(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(gvk)
	return u
}

func resourceOf(gvk schema.GroupVersionKind) string {
	plural, _ := meta.UnsafeGuessKindToResource(gvk)
	return plural.Resource
}

// install makes CRDs without a status subresource, so that a manifest can set the status. Each also serves a later version, which
// the API server prefers and no adapter knows.
func install(t *testing.T, prefixes ...string) {
	t.Helper()
	anything := &apiextensionsv1.CustomResourceValidation{
		OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
	}
	for _, prefix := range prefixes {
		gvk := kind(prefix)
		harness.Must(t, client.IgnoreAlreadyExists(suite.Client.Create(t.Context(), &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: resourceOf(gvk) + "." + gvk.Group},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: gvk.Group, Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: gvk.Kind, Plural: resourceOf(gvk)},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{
					{Name: gvk.Version, Served: true, Storage: true, Schema: anything}, {Name: "v9", Served: true, Schema: anything},
				},
			},
		})))
		harness.Eventually(t, func() error {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
			return suite.Client.List(t.Context(), list)
		})
	}
}

func denied(t *testing.T, result harness.Result, want string) {
	t.Helper()
	if result.Err == nil || !strings.Contains(result.Err.Error(), want) {
		t.Errorf("got %v with warnings %q, want a denial with %q", result.Err, result.Warnings, want)
	}
}

// warned wants an admission with one warning for each of the given starts.
func warned(t *testing.T, result harness.Result, want ...string) {
	t.Helper()
	ok := result.Err == nil && len(result.Warnings) == len(want)
	for i := range want {
		ok = ok && strings.HasPrefix(result.Warnings[i], want[i])
	}
	if !ok {
		t.Errorf("got %v with warnings %q, want an admission with %q", result.Err, result.Warnings, want)
	}
}
