// Package ref parses and formats references to objects.
package ref

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-gate/sluice/internal/text"
)

// MaxEntries is the most entries that a list may have.
const MaxEntries = 64

// Ref names an object and, optionally, the version label that it must carry.
type Ref struct {
	Kind      Kind
	Namespace string
	Name      string
	Version   string
}

// To returns a reference without a version.
func To(kind Kind, namespace, name string) Ref {
	return Ref{Kind: kind, Namespace: namespace, Name: name}
}

// Owner returns a reference to the owner of an object in the given namespace.
func Owner(namespace string, owner *metav1.OwnerReference) Ref {
	return To(KindOf(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()), namespace, owner.Name)
}

// Object returns the reference without its version, which identifies the object.
func (r Ref) Object() Ref {
	r.Version = ""
	return r
}

// String formats the reference as kind[.group]/name[@version].
func (r Ref) String() string {
	s := r.Kind.String() + "/" + r.Name
	if r.Version != "" {
		s += "@" + r.Version
	}
	return s
}

// Short formats the reference as kind/name, for a reader who knows the kind's group.
func (r Ref) Short() string { return strings.ToLower(r.Kind.Name) + "/" + r.Name }

// From formats the reference for a reader in the given namespace.
func (r Ref) From(namespace string) string {
	if r.Namespace == namespace || r.Namespace == "" {
		return r.String()
	}
	return r.String() + " in namespace " + r.Namespace
}

// Split returns the entries of a list, without empty and repeated ones. It stops at the first entry too many.
func Split(list string) ([]string, error) {
	var entries []string
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if slices.Contains(entries, entry) {
			continue
		}
		if len(entries) == MaxEntries {
			return nil, text.Advise(fmt.Sprintf("the list has more than %d entries", MaxEntries), "shorten it")
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Parse reads kind[.group]/name[@version]. An error names the cause and the way out.
func Parse(namespace, written string) (Ref, error) {
	spelling, rest, ok := strings.Cut(written, "/")
	if !ok || spelling == "" {
		return Ref{}, text.Advise(text.Quote(written)+" has no kind", "write kind/name, as in job/migrate")
	}
	if strings.Contains(rest, "/") {
		return Ref{}, text.Advise(text.Quote(written)+" has more than one slash", "write kind/name, for an object of the same namespace")
	}
	kind, err := ParseKind(spelling)
	if err != nil {
		return Ref{}, text.Introduce(text.Quote(written), err)
	}
	name, version, versioned := strings.Cut(rest, "@")
	if err := checkName(name); err != nil {
		return Ref{}, text.Introduce(text.Quote(written), err)
	}
	if versioned && (version == "" || len(validation.IsValidLabelValue(version)) > 0) {
		return Ref{}, text.Advise(text.Quote(written)+": the version must be a label value", "use 1 to 63 letters, digits, '-', '_' and '.'")
	}
	return Ref{Kind: kind, Namespace: namespace, Name: name, Version: version}, nil
}

// ParseDataset reads name or dataset/name.
func ParseDataset(namespace, written string) (Ref, error) {
	name := written
	if spelling, rest, ok := strings.Cut(written, "/"); ok {
		if byName[strings.ToLower(spelling)] != Dataset {
			return Ref{}, text.Advise(text.Quote(written)+" is not a Dataset", "write name or dataset/name")
		}
		name = rest
	}
	if err := checkName(name); err != nil {
		return Ref{}, text.Introduce(text.Quote(written), err)
	}
	return To(Dataset, namespace, name), nil
}

// ParseKind reads kind[.group].
func ParseKind(spelling string) (Kind, error) {
	spelling = strings.ToLower(spelling)
	if kind, ok := byName[spelling]; ok {
		return kind, nil
	}
	name, group, _ := strings.Cut(spelling, ".")
	// Only the built-in groups have no dot, and none of their other kinds has a Ready condition.
	if !strings.Contains(group, ".") || group == Dataset.Group {
		if nearest := text.Nearest(spelling, slices.Sorted(maps.Keys(byName))); nearest != "" {
			return Kind{}, text.Advise("the kind is unknown", fmt.Sprintf("write %s, or kind.group for a custom kind", nearest))
		}
		return Kind{}, text.Advise("the kind is not one that Sluice can wait for",
			"a custom kind needs its group, as in kind.example.com/name")
	}
	if len(validation.IsDNS1035Label(name)) > 0 || len(validation.IsDNS1123Subdomain(group)) > 0 {
		return Kind{}, text.Advise("the kind is malformed", "write kind.group, as in kind.example.com/name")
	}
	return Kind{Group: group, Name: name}, nil
}

func checkName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return text.Advise("no object can have this name", "use 1 to 253 lower-case letters, digits, '-' and '.'")
	}
	return nil
}

// Path formats a chain of references as "a -> b -> a", leaving out the middle of a long one.
func Path(refs []Ref) string { return PathOf(len(refs), func(i int) Ref { return refs[i] }) }

// PathOf is Path for a chain that is not at hand as a slice. It asks only for the references that it shows.
func PathOf(length int, at func(i int) Ref) string {
	const head, tail = 8, 4
	var steps []string
	for i := 0; i < length; i++ {
		if i == head && length > head+tail+1 {
			steps, i = append(steps, "("+strconv.Itoa(length-head-tail)+" more)"), length-tail
		}
		steps = append(steps, at(i).From(at(0).Namespace))
	}
	return strings.Join(steps, " -> ")
}
