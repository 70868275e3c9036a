package ref

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxQuoted bounds how much of a user's text a message repeats.
const maxQuoted = 256

// Quote makes a user's text safe to print on one line: quoted, escaped and cut short.
func Quote(text string) string {
	return strconv.Quote(Cut(text, maxQuoted))
}

// Plain returns a name or path as it is if it is safe to print, and quoted otherwise.
func Plain(text string) string {
	if quoted := Quote(text); text == "" || quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}

// Cut shortens text to at most limit bytes, ending in "..." and never inside a character.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len("...")
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "..."
}

// Nearest returns the first of the candidates that is closest to a misspelt word, or "" if none is close.
func Nearest(word string, candidates []string) string {
	if len(word) > maxQuoted {
		return ""
	}
	word = strings.ToLower(word)
	best, limit := "", min(len(word)/3+1, 4)
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// Path spells a chain of references as "a -> b -> a", leaving out the middle of a long one.
func Path(refs []Ref) string {
	const head, tail = 8, 4
	var steps []string
	for i, r := range refs {
		switch {
		case len(refs) <= head+tail+1 || i < head || i >= len(refs)-tail:
			steps = append(steps, r.From(refs[0].Namespace))
		case i == head:
			steps = append(steps, "("+strconv.Itoa(len(refs)-head-tail)+" more)")
		}
	}
	return strings.Join(steps, " -> ")
}

// Digest is a short, stable name for a text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}
