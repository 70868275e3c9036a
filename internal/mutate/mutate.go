// Package mutate works out the defaults of a workload as a minimal JSON patch.
package mutate

import (
	"maps"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"

	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Patch is a JSON patch. It names only the fields that it changes, so fields that this build does not know survive.
type Patch = []jsonpatch.Operation

// Request is a workload to set defaults on.
type Request struct {
	Workload *workload.Workload
	// Old is the stored object on an UPDATE, and nil otherwise.
	Old *workload.Workload
	// Raw and OldRaw are the JSON of Workload and Old.
	Raw, OldRaw []byte
	// FieldManager is the name that the client gave for an UPDATE, if any.
	FieldManager string
	// Spread is true if the namespace's mode asks for the default anti-affinity.
	Spread bool
}

// Defaults returns the patch that sets all defaults. It is empty for an object that has them.
func Defaults(r Request, s snapshot.Snapshot) Patch {
	if r.Workload.Deleting || r.Workload.Mirror() {
		return nil
	}
	return slices.Concat(finalizer(r), copyAnnotations(r), antiAffinity(r), hold(r, s))
}

func add(path string, value any) jsonpatch.Operation {
	return jsonpatch.NewOperation("add", path, value)
}

// addNested adds a value at base/keys..., where only the first existing of those keys are there yet.
func addNested(base string, keys []string, existing int, value any) jsonpatch.Operation {
	for _, key := range slices.Backward(keys[existing+1:]) {
		value = map[string]any{key: value}
	}
	return add(base+"/"+strings.Join(keys[:existing+1], "/"), value)
}

// appendTo adds items to the list at base/keys..., where only the first existing of those keys are there yet.
func appendTo[T any](base string, keys []string, existing int, items ...T) (patch Patch) {
	if len(items) > 0 && existing < len(keys) {
		return Patch{addNested(base, keys, existing, items)}
	}
	for _, item := range items {
		patch = append(patch, add(base+"/"+strings.Join(keys, "/")+"/-", item))
	}
	return patch
}

// present is 1 for a list that has items. An empty one may be absent from the JSON, so it is added whole.
func present[T any](list []T) int {
	return min(len(list), 1)
}

var (
	toPointer = strings.NewReplacer(".", "/", "[", "/", "]", "")
	escapeKey = strings.NewReplacer("~", "~0", "/", "~1")
)

// pointer turns a field path such as spec.template.spec into a JSON pointer.
func pointer(field string) string {
	return "/" + toPointer.Replace(field)
}

// annotate sets and removes annotations of one level, leaving out the edits that would change nothing.
func annotate(level workload.Level, set map[string]string, remove ...string) (patch Patch) {
	base := pointer(level.Field)
	if len(level.Annotations) == 0 && len(set) > 0 {
		if level.Absent {
			return Patch{add(base, map[string]any{"annotations": set})}
		}
		return Patch{add(base+"/annotations", set)}
	}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if old, ok := level.Annotations[key]; !ok || old != set[key] {
			patch = append(patch, add(base+"/annotations/"+escapeKey.Replace(key), set[key]))
		}
	}
	for _, key := range remove {
		_, has := level.Annotations[key]
		if _, kept := set[key]; has && !kept {
			patch = append(patch, jsonpatch.NewOperation("remove", base+"/annotations/"+escapeKey.Replace(key), nil))
		}
	}
	return patch
}
