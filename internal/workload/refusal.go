package workload

import (
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/rawjson"
)

var listIndex = regexp.MustCompile(`\[\d+\]`)

// WithoutIndexes returns a field path without its list indexes, which change when an UPDATE reorders a list.
func WithoutIndexes(field string) string { return listIndex.ReplaceAllString(field, "") }

// InvalidInItself reports whether a cause of a draft's refusal lies in the draft as it was sent. The API server validates
// after it mutates, so a cause may also lie in an injected container, or in the default limit of a LimitRange.
func InvalidInItself(draft rawjson.Object, cause metav1.StatusCause) bool {
	if container, _, ok := strings.Cut(cause.Field, ".resources.requests"); ok {
		resources := rawjson.At[map[string]any](valueAt(draft, container), "resources")
		for name := range rawjson.At[map[string]any](resources, "requests") {
			if rawjson.At[any](resources, "limits", name) == nil {
				return false
			}
		}
	}
	// The last name of the path may be that of a field which is missing.
	return valueAt(draft, cause.Field[:max(strings.LastIndexAny(cause.Field, ".["), 0)]) != nil
}

// valueAt returns the value at a field path, or nil.
func valueAt(object rawjson.Object, field string) (value any) {
	value = object
	for step := range strings.FieldsFuncSeq(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		if list, isList := value.([]any); !isList {
			value = rawjson.At[any](value, step)
		} else if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			value = list[i]
		} else {
			return nil
		}
	}
	return value
}
