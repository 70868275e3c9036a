package change

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/workload"
)

// evidence says which differences are edits, where the next object has not been through the API server.
// Its zero value counts them all, and is for one that has.
type evidence struct {
	// removal reports whether it is an edit that the next object lacks a stored field. That field may be a default.
	removal func(field string, stored any) bool
	// replacement reports whether it is one that a value differs. A webhook may have set the stored one, and will again.
	replacement func(field string) bool
}

// among returns a test for the fields that overlap one of some others, in whichever item of a list.
func among(fields []string) func(field string) bool {
	return func(field string) bool {
		field = workload.WithoutIndexes(field)
		return slices.ContainsFunc(fields, func(other string) bool { return workload.Overlaps(workload.WithoutIndexes(other), field) })
	}
}

// inUsersMap matches the maps whose keys users choose, and each of those keys.
var inUsersMap = regexp.MustCompile(
	`(^|\.)(labels|annotations|data|binaryData|selector|matchLabels|nodeSelector|requests|limits|hard)(\.[^.\[]+|\[[^]]*\])?$`)

// sureRemoval counts only what is seldom a default: a list, a key that the user has chosen, and in a pod template a
// boolean or a part of a securityContext.
func sureRemoval(field string, stored any) bool {
	switch stored := stored.(type) {
	case []any:
		return true
	case map[string]any:
		for key, value := range stored {
			if !isEmpty(value) && sureRemoval(workload.Key(field, key), value) {
				return true
			}
		}
		return false
	}
	_, isBool := stored.(bool)
	inTemplate := strings.Contains(field, "template.spec.")
	return inUsersMap.MatchString(field) || inTemplate && (isBool || strings.Contains(field, "securityContext."))
}

// bookkeeping are the fields that change with every write.
var bookkeeping = []string{"status", "metadata.managedFields", "metadata.resourceVersion", "metadata.generation"}

// edits returns the paths at which the next object differs from the stored one. Removals come last.
func edits(stored, next map[string]any, e evidence) []string { return editsAt("", stored, next, e) }

// editsAt is edits for the values of one field.
func editsAt(field string, stored, next any, e evidence) []string {
	d := differ{evidence: e}
	d.compare(field, stored, next)
	return slices.Concat(d.set, d.removed)
}

type differ struct {
	evidence
	set, removed []string
}

func (d *differ) compare(field string, stored, next any) {
	storedMap, wasMap := stored.(map[string]any)
	nextMap, isMap := next.(map[string]any)
	storedList, wasList := stored.([]any)
	nextList, isList := next.([]any)
	switch {
	case slices.Contains(bookkeeping, field):
	case wasMap && isMap:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(storedMap)), maps.Keys(nextMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			d.compare(workload.Key(field, key), storedMap[key], nextMap[key])
		}
	case wasList && isList && len(storedList) == len(nextList):
		for i := range storedList {
			d.compare(workload.Index(field, i), storedList[i], nextList[i])
		}
	case (stored == nil) != (next == nil) && (stored == "" || next == "") && inUsersMap.MatchString(field):
		d.set = append(d.set, field) // A key counts even with no value.
	case stored == nil && isEmpty(next), next == nil && isEmpty(stored):
	case next == nil, next == "" && !inUsersMap.MatchString(field) && stored != "":
		if d.removal == nil || d.removal(field, stored) {
			d.removed = append(d.removed, field)
		}
	case stored == nil, wasList && isList, !sameValue(field, stored, next) && (d.replacement == nil || d.replacement(field)):
		d.set = append(d.set, field)
	}
}

// isEmpty reports whether a value says nothing. False and 0 do say something.
func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), func(field any) bool { return !isEmpty(field) })
	case []any:
		return len(value) == 0
	}
	return value == nil || value == ""
}

// withoutUnstored returns a copy of an object without each false and 0 that the API server would not store, as hostNetwork: false.
// The Go type of its kind tells which those are.
func withoutUnstored(object map[string]any) map[string]any {
	copied := withoutNulls(object)
	typed, err := scheme.Scheme.New((&unstructured.Unstructured{Object: object}).GroupVersionKind())
	if err == nil && runtime.DefaultUnstructuredConverter.FromUnstructured(object, typed) == nil {
		dropZerosNotIn(copied, rawjson.Of(typed))
	}
	return copied
}

func dropZerosNotIn(value, kept any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if other := rawjson.At[any](kept, key); other == nil && (field == false || field == int64(0)) {
				delete(value, key)
			} else {
				dropZerosNotIn(field, other)
			}
		}
	case []any:
		others, _ := kept.([]any)
		for i := range min(len(value), len(others)) {
			dropZerosNotIn(value[i], others[i])
		}
	}
}

var ofQuantities = regexp.MustCompile(`\b(resources|hard|limits|capacity|overhead|sizeLimit|divisor|averageValue)\b`)

// sameValue takes 0.5 and "500m" for the same quantity.
func sameValue(field string, stored, next any) bool {
	if reflect.DeepEqual(stored, next) {
		return true
	}
	was, storedErr := resource.ParseQuantity(fmt.Sprint(stored))
	is, nextErr := resource.ParseQuantity(fmt.Sprint(next))
	return storedErr == nil && nextErr == nil && ofQuantities.MatchString(field) && was.Cmp(is) == 0
}
