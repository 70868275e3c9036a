package lookup

import (
	"context"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/sluice-gate/sluice/internal/rawjson"
)

// DryRunCreate sends an object of a built-in kind as JSON, so that a field which this build does not know arrives too.
// It asks for the answer in protobuf, which costs both sides the least.
func (a API) DryRunCreate(ctx context.Context, object *unstructured.Unstructured, fieldValidation string) (result rest.Result, _ error) {
	gvk := object.GroupVersionKind()
	mapping, err := a.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return result, err
	}
	body, err := json.Marshal(object.Object, rawjson.Lenient)
	if err != nil {
		return result, err
	}
	result = a.REST.Post().AbsPath(pathOf(gvk.GroupVersion())...).Namespace(object.GetNamespace()).Resource(mapping.Resource.Resource).
		Param("dryRun", metav1.DryRunAll).Param("fieldValidation", fieldValidation).
		SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeProtobuf).Body(body).Do(ctx)
	return result, result.Error()
}

// pathOf returns the segments of the path at which the API server serves a version of a group.
func pathOf(version schema.GroupVersion) []string {
	if version.Group == "" {
		return []string{"/api", version.Version}
	}
	return []string{"/apis", version.Group, version.Version}
}
