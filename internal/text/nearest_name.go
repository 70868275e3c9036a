package text

import (
	"iter"
	"math/bits"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// The ways in which one name can be like another, from the closest to none.
const (
	otherHash = iota
	prefixed
	misspelt
	suffixed
	unlike
)

// NearestName returns the existing name that was probably meant by an absent one, or "". A name matches if it differs only by a
// typo, or by a prefix, suffix or hash such as Kustomize adds. The result does not depend on the order of existing.
func NearestName(absent string, existing iter.Seq[string]) (nearest string) {
	if len(absent) > maxQuoted {
		return ""
	}
	base, best := WithoutHash(strings.ToLower(absent)), unlike
	letters := lettersOf(base)
	for name := range existing {
		// Two edits remove at most two letters. This rules out most names at little cost.
		if name == absent || bits.OnesCount64(letters&^lettersOf(name)) > 2 {
			continue
		}
		how := likeness(base, WithoutHash(name))
		if how < best || how == best && (len(name) < len(nearest) || len(name) == len(nearest) && name < nearest) {
			nearest, best = name, how
		}
	}
	return nearest
}

func likeness(absent, existing string) int {
	after, contains := "", false
	if i := strings.LastIndex(existing, absent); i >= 0 && len(absent) > 1 {
		after = existing[i+len(absent):]
		contains = (i == 0 || existing[i-1] == '-') && (after == "" || after[0] == '-')
	}
	switch {
	case absent == existing:
		return otherHash
	case contains && after == "":
		return prefixed
	case contains:
		return suffixed
	case Misspells(absent, existing):
		return misspelt
	}
	return unlike
}

// Misspells reports whether written looks like a typo of right. It compares only the dash-separated words that differ.
// Names that differ in a number or a very short word, such as web-1 and web-2 or job-a and job-b, are not typos.
func Misspells(written, right string) bool {
	if difference := len(written) - len(right); difference < -2 || difference > 2 || written == right {
		return false
	}
	start, end := 0, 0
	for i := 0; i < min(len(written), len(right)) && written[i] == right[i]; i++ {
		if written[i] == '-' {
			start = i + 1
		}
	}
	written, right = written[start:], right[start:]
	for i := 1; i <= min(len(written), len(right)) && written[len(written)-i] == right[len(right)-i]; i++ {
		if written[len(written)-i] == '-' {
			end = i
		}
	}
	written, right = written[:len(written)-end], right[:len(right)-end]
	length := max(len(written), len(right))
	if length < 4 || strings.TrimFunc(written, unicode.IsDigit) == strings.TrimFunc(right, unicode.IsDigit) {
		return false
	}
	changed := bits.OnesCount64(lettersOf(written) ^ lettersOf(right))
	if changed > 4 {
		return false
	}
	// Swapping two letters counts as two edits. Any other two edits would turn a short word into a different word.
	edits := levenshtein.ComputeDistance(written, right)
	return edits == 1 || edits == 2 && (length >= 8 || changed == 0)
}

// lettersOf has one bit for each character that a name uses.
func lettersOf(name string) (set uint64) {
	for i := range len(name) {
		if c := name[i]; c >= 'a' {
			set |= 1 << ((c - 'a') % 32)
		} else {
			set |= 1 << (32 + c%32)
		}
	}
	return set
}

// WithoutHash removes the suffix that Kustomize gives a generated ConfigMap or Secret.
func WithoutHash(name string) string {
	const length, alphabet = 10, "2456789bcdfghkmt"
	if dash := len(name) - length - 1; dash > 0 && name[dash] == '-' && strings.Trim(name[dash+1:], alphabet) == "" {
		return name[:dash]
	}
	return name
}
