package rawjson

import (
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Object is a JSON object. A user's template is edited as one, so that a field newer than this build reaches the Pods.
type Object map[string]any

// Of converts a pointer to an API type, which cannot fail.
func Of(typed any) map[string]any {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	utilruntime.Must(err)
	return object
}

// Child returns the object at a path, and creates what is missing of it.
func (o Object) Child(path ...string) Object {
	for _, key := range path {
		next, ok := o[key].(map[string]any)
		if !ok {
			next = map[string]any{}
			o[key] = next
		}
		o = next
	}
	return o
}

// Items returns the objects of a list.
func (o Object) Items(key string) (items []Object) {
	for _, item := range At[[]any](o, key) {
		if object, ok := item.(map[string]any); ok {
			items = append(items, object)
		}
	}
	return items
}

// Append adds an object at the end of a list.
func (o Object) Append(key string, item map[string]any) { o[key] = append(At[[]any](o, key), item) }

// Prepend adds an object at the start of a list.
func (o Object) Prepend(key string, item map[string]any) {
	o[key] = append([]any{item}, At[[]any](o, key)...)
}

// At returns the value at a path, or the zero value if there is none of that type.
func At[T any](value any, path ...string) T {
	for _, key := range path {
		fields, ok := value.(map[string]any)
		if !ok {
			fields, _ = value.(Object)
		}
		value = fields[key]
	}
	typed, _ := value.(T)
	return typed
}
