package change

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// removal reports whether it is an edit that the next object lacks a stored field, or whether that field may be a default.
type removal func(field string, stored any) bool

// anyRemoval is for a next object that has its defaults.
func anyRemoval(string, any) bool { return true }

// removalOf counts the fields that an earlier file is known to have set.
func removalOf(dropped []string) removal {
	return func(field string, _ any) bool {
		return slices.ContainsFunc(dropped, func(d string) bool { return workload.Overlaps(d, field) })
	}
}

// inUsersMap matches the maps whose keys users choose, and each of those keys.
var inUsersMap = regexp.MustCompile(
	`(^|\.)(labels|annotations|data|binaryData|selector|matchLabels|nodeSelector|requests|limits|hard)(\.[^.\[]+|\[[^]]*\])?$`)

// sureRemoval counts only what is seldom a default: a list, and a key that the user has chosen.
func sureRemoval(field string, stored any) bool {
	switch stored := stored.(type) {
	case []any:
		return true
	case map[string]any:
		for key, value := range stored {
			if !isZero(value) && sureRemoval(child(field, key), value) {
				return true
			}
		}
		return false
	}
	return inUsersMap.MatchString(field)
}

// bookkeeping are the fields that change with every write.
var bookkeeping = []string{"status", "metadata.managedFields", "metadata.resourceVersion", "metadata.generation"}

// edits returns the paths at which the next object differs from the stored one. Removals come last.
func edits(stored, next map[string]any, counts removal) []string {
	d := differ{counts: counts}
	d.compare("", stored, next)
	return append(d.set, d.removed...)
}

type differ struct {
	counts       removal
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
			d.compare(child(field, key), storedMap[key], nextMap[key])
		}
	case wasList && isList && len(storedList) == len(nextList):
		for i := range storedList {
			d.compare(workload.Index(field, i), storedList[i], nextList[i])
		}
	case (stored == nil) != (next == nil) && (stored == "" || next == "") && inUsersMap.MatchString(field):
		d.set = append(d.set, field) // A key counts even with no value.
	case stored == nil && isZero(next), next == nil && isZero(stored): // The API server stores no empty value.
	case next == nil, next == "" && !inUsersMap.MatchString(field) && stored != "":
		if d.counts(field, stored) {
			d.removed = append(d.removed, field)
		}
	case wasList && isList, !sameValue(field, stored, next):
		d.set = append(d.set, field)
	}
}

func isZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), func(field any) bool { return !isZero(field) })
	case []any:
		return len(value) == 0
	}
	return value == nil || reflect.ValueOf(value).IsZero()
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

// child is the path of a key below a field, in the form that findings use.
func child(field, key string) string {
	switch {
	case strings.ContainsAny(key, "./[]") || text.Safe(key) != key:
		return field + "[" + text.Safe(key) + "]"
	case field == "":
		return key
	}
	return field + "." + key
}
