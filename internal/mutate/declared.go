package mutate

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/workload"
)

// declares reports whether the user's manifest sets an annotation on the pod template. The value alone cannot tell that, since it may
// equal the one that Sluice copied there. kubectl's last-applied annotation and managedFields can: neither records a webhook's patch.
func declares(r Request, template workload.Level, key string) bool {
	path := append(strings.Split(template.Field, "."), "annotations", key)
	lastApplied := r.Workload.Levels[0].Annotations[corev1.LastAppliedConfigAnnotation]
	if valueAt([]byte(lastApplied), path) == template.Annotations[key] {
		return true
	}
	var object struct {
		Metadata struct {
			ManagedFields []struct {
				Operation string `json:"operation"`
				FieldsV1  any    `json:"fieldsV1"`
			} `json:"managedFields"`
		} `json:"metadata"`
	}
	if rawjson.Unmarshal(r.Raw, &object) != nil {
		return false
	}
	managed := make([]string, len(path))
	for i, name := range path {
		managed[i] = "f:" + name
	}
	for _, manager := range object.Metadata.ManagedFields {
		// Only a server-side apply counts. A rollback is an Update, and owns the fields that it restores without declaring them.
		if manager.Operation == "Apply" && rawjson.At[any](manager.FieldsV1, managed...) != nil {
			return true
		}
	}
	return false
}

// valueAt returns the value at a path in a JSON document, or nil if there is none.
func valueAt(document []byte, path []string) any {
	var tree any
	if rawjson.Unmarshal(document, &tree) != nil {
		return nil
	}
	return rawjson.At[any](tree, path...)
}
