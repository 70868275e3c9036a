package change

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/rawjson"
)

// kustomizeOrigin says which file an object comes from. The check asks Kustomize for it, where kubectl may not.
const kustomizeOrigin = "config.kubernetes.io/origin"

// marks are the starts of the labels and annotations that a tool or the API server adds to what a file says.
var marks = []string{
	corev1.LastAppliedConfigAnnotation, corev1.LabelMetadataName, "meta.helm.sh/", "app.kubernetes.io/managed-by",
	"app.kubernetes.io/instance", "argocd.argoproj.io/tracking-id", "kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name",
	"applyset.kubernetes.io/", appsv1.DeprecatedTemplateGeneration, kustomizeOrigin,
}

// keepMarks gives a file the marks of the stored object, as the tool that applies it will.
func keepMarks(stored, file map[string]any) {
	for _, part := range []string{"labels", "annotations"} {
		for key, value := range rawjson.At[map[string]any](stored, "metadata", part) {
			if slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(key, mark) }) {
				own := rawjson.Object(file).Child("metadata", part)
				own[key] = cmp.Or(own[key], value)
			}
		}
	}
}

// asApplied removes from a manifest what only the API server sets, which one that was exported from a cluster has.
func asApplied(file map[string]any) map[string]any {
	file = withoutNulls(file)
	delete(file, "status")
	metadata := rawjson.Object(file).Child("metadata")
	for _, key := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields",
		"selfLink",
	} {
		delete(metadata, key)
	}
	delete(rawjson.At[map[string]any](metadata, "annotations"), corev1.LastAppliedConfigAnnotation)
	delete(rawjson.At[map[string]any](metadata, "annotations"), kustomizeOrigin)
	return file
}

// withoutNulls returns a deep copy without the fields that are null, which a chart leaves where it has nothing to say.
// A key of a ConfigMap or Secret that has no value is an empty one.
func withoutNulls(object map[string]any) map[string]any {
	var copyOf func(value any) any
	copyOf = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			copied := make(map[string]any, len(value))
			for key, field := range value {
				if field != nil {
					copied[key] = copyOf(field)
				}
			}
			return copied
		case []any:
			copied := make([]any, len(value))
			for i, item := range value {
				copied[i] = copyOf(item)
			}
			return copied
		}
		return value
	}
	copied := copyOf(object).(map[string]any)
	for _, part := range []string{"data", "stringData"} {
		for key := range rawjson.At[map[string]any](object, part) {
			if keys := rawjson.Object(copied).Child(part); keys[key] == nil {
				keys[key] = ""
			}
		}
	}
	return copied
}
