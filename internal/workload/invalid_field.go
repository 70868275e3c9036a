package workload

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
)

var (
	pathStep = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)
	// badValue finds the string or number in a cause such as `Invalid value: "x": ...`.
	badValue = regexp.MustCompile(`^[^:]+: ("(?:[^"\\]|\\.)*"|-?\d+)(?::|$)`)
)

// alwaysRequired are fields that may never be missing, whatever else their object has.
var alwaysRequired = []string{"containers", "name", "image", "mountPath", "devicePath", "containerPort", "key", "claimName", "topologyKey"}

// InvalidField returns the field of a dry-run object that an Invalid cause from the API server refers to.
// It returns "" if the bad value is not in the object as Sluice sent it.
//
// The API server validates after it mutates. So the fault may lie in an injected container or in a LimitRange's default, and
// the list indexes of the cause may not be those of the draft.
func InvalidField(draft rawjson.Object, cause metav1.StatusCause) string {
	// A Pod's own resources are compared with the sum of its containers', which includes injected ones.
	if strings.HasPrefix(cause.Field, "spec.resources") && draft["kind"] == ref.Pod.Name {
		return ""
	}
	places := placesOf(place{value: map[string]any(draft)}, pathStep.FindAllString(cause.Field, -1))
	value, quoted := quotedValue(cause)
	places = slices.DeleteFunc(places, func(p place) bool {
		switch last := cause.Field[strings.LastIndex(cause.Field, ".")+1:]; {
		case quoted && last == "requests":
			return !requestAboveLimit(p.parent, value)
		case quoted:
			return !contains(p.value, value) && (p.value != nil || !contains(p.parent, value))
		case cause.Type == metav1.CauseTypeFieldValueRequired && slices.Contains(alwaysRequired, last):
			return !isEmpty(p.value)
		}
		// The cause quotes no value, so only its exact path can match. Never trust that path in a Pod: webhooks often inject into Pods.
		return p.field != cause.Field || draft["kind"] == ref.Pod.Name
	})
	switch {
	case cause.Type == metav1.CauseTypeFieldValueDuplicate || strings.HasSuffix(cause.Message, ": must be unique"):
		places = repeats(places)
	case cause.Type == metav1.CauseTypeFieldValueNotFound && hasVolume(draft, value):
		return ""
	}
	if len(places) == 0 {
		return ""
	}
	return places[max(slices.IndexFunc(places, func(p place) bool { return p.field == cause.Field }), 0)].field
}

// place is a field of a draft. Its value is nil if the field is missing.
type place struct {
	field         string
	value, parent any
}

// placesOf follows a path below a place. Wherever the path has a list index, it goes through every item of that list.
func placesOf(from place, steps []string) (places []place) {
	if len(steps) == 0 {
		return []place{from}
	}
	switch value := from.value.(type) {
	case []any:
		for i, item := range value {
			places = append(places, placesOf(place{Index(from.field, i), item, value}, steps[1:])...)
		}
	case map[string]any:
		field := from.field + steps[0]
		if from.field != "" && steps[0][0] != '[' {
			field = from.field + "." + steps[0]
		}
		return placesOf(place{field, value[strings.Trim(steps[0], "[]")], value}, steps[1:])
	}
	return places
}

func quotedValue(cause metav1.StatusCause) (value string, quoted bool) {
	match := badValue.FindStringSubmatch(cause.Message)
	if match == nil {
		return "", false
	}
	if value, err := strconv.Unquote(match[1]); err == nil {
		return value, true
	}
	return match[1], true
}

// contains reports whether a JSON value is the given text, or has it as a key or a value at any depth.
func contains(value any, text string) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return contains(item, text) })
	case map[string]any:
		_, isKey := value[text]
		return isKey || contains(slices.Collect(maps.Values(value)), text)
	}
	return fmt.Sprint(value) == text
}

func isEmpty(value any) bool {
	list, isList := value.([]any)
	return isList && len(list) == 0 || value == nil || value == "" || value == int64(0)
}

// requestAboveLimit reports whether a container's resources have the given request, and a lower limit of their own.
func requestAboveLimit(resources any, request string) bool {
	quantity := func(value any) (resource.Quantity, bool) {
		q, err := resource.ParseQuantity(fmt.Sprint(value))
		return q, err == nil
	}
	refused, _ := quantity(request)
	for name, written := range rawjson.At[map[string]any](resources, "requests") {
		own, _ := quantity(written)
		if limit, set := quantity(rawjson.At[any](resources, "limits", name)); set && own.Equal(refused) && own.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}

// repeats drops the first place of each list, and returns the rest, which are the duplicates.
func repeats(places []place) (later []place) {
	listOf := func(p place) string { return p.field[:strings.LastIndex(p.field, "[")+1] }
	for i := 1; i < len(places); i++ {
		if listOf(places[i]) == listOf(places[i-1]) {
			later = append(later, places[i])
		}
	}
	return later
}

func hasVolume(draft rawjson.Object, name string) bool {
	return slices.ContainsFunc(rawjson.At[[]any](draft, "spec", "volumes"), func(v any) bool { return rawjson.At[string](v, "name") == name })
}
