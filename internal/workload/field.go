package workload

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-gate/sluice/internal/text"
)

var listIndex = regexp.MustCompile(`\[\d+\]`)

// WithoutIndexes returns a field path without its list indexes, which change when an UPDATE reorders a list.
func WithoutIndexes(field string) string { return listIndex.ReplaceAllString(field, "") }

// Key is the path of a key below a field, in the form that findings use.
func Key(field, key string) string {
	switch {
	case strings.ContainsAny(key, "./[]") || text.Safe(key) != key:
		return field + "[" + text.Safe(key) + "]"
	case field == "":
		return key
	}
	return field + "." + key
}

// FieldOf is the path of what a JSON pointer names below a field.
func FieldOf(field string, pointer jsontext.Pointer) string {
	for token := range pointer.Tokens() {
		if i, err := strconv.Atoi(token); err == nil {
			field = Index(field, i)
		} else {
			field = Key(field, token)
		}
	}
	return field
}

// Overlaps reports whether two field paths are the same, or one is within the other.
func Overlaps(a, b string) bool { return Within(a, b) || Within(b, a) }

// Within reports whether a field path is the outer one, or below it.
func Within(field, outer string) bool {
	rest, ok := strings.CutPrefix(field, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// FirstList returns a field path up to its first list index.
func FirstList(field string) string { return listIndex.Split(field, 2)[0] }
