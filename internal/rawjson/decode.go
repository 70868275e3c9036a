// Package rawjson decodes JSON as the API server does, and reads and edits objects that have no Go type.
package rawjson

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/text"
)

var valueNames = map[jsontext.Kind]string{
	'"': "a string", '0': "a number", 't': "a boolean", 'f': "a boolean", '{': "a mapping", '[': "a list",
}

// DescribeMismatch says, in YAML's words rather than Go's, what is wrong with a field's value.
func DescribeMismatch(e *json.SemanticError) string {
	got, want := valueNames[e.JSONKind], ""
	if e.GoType != nil {
		switch e.GoType.Kind() {
		case reflect.String:
			want = "a string"
		case reflect.Bool:
			want = "true or false"
		case reflect.Int, reflect.Int32, reflect.Int64:
			want = "a whole number"
		case reflect.Struct, reflect.Map:
			want = "a mapping"
		case reflect.Slice:
			want = "a list"
		}
	}
	switch {
	case e.Err != nil:
		return "has a bad value: " + text.Cut(e.Err.Error(), 200)
	case got == "" || want == "":
		return "has a value of the wrong type"
	case want == "a string" && e.JSONKind != '{' && e.JSONKind != '[':
		return "is " + got + ", but must be a string; put it in quotes"
	}
	return "is " + got + ", but must be " + want
}

// Explain words an error of Unmarshal for a user, as in "spec.containers is a string, but must be a list".
func Explain(err error) string {
	var mismatch *json.SemanticError
	if !errors.As(err, &mismatch) {
		return text.Cut(err.Error(), 400)
	}
	field := strings.Join(slices.Collect(mismatch.JSONPointer.Tokens()), ".")
	return text.Safe(cmp.Or(field, "it")) + " " + DescribeMismatch(mismatch)
}

// Lenient accepts what the API server accepts, and skips the checks that would cost a review the most time.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Unmarshal decodes JSON in one pass. As in the API server, names are case-sensitive and unknown ones are ignored.
func Unmarshal(raw []byte, into any) error {
	return json.Unmarshal(raw, into, Lenient)
}

// Tolerant is a field that counts as unset if its value has the wrong type. A file may have a placeholder there, such as
// ${REPLICAS}, which is filled in before the API server sees it.
type Tolerant[T any] struct{ Value *T }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Tolerant[T]) UnmarshalJSON(raw []byte) error {
	if Unmarshal(raw, &t.Value) != nil {
		t.Value = nil
	}
	return nil
}

// Or returns the value, or the given default if there is none.
func (t Tolerant[T]) Or(unset T) T { return ptr.Deref(t.Value, unset) }
