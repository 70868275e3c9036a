package text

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

// Safe returns a name or path as it is if it is safe to print, and quoted otherwise.
func Safe(text string) string {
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

// Digest is a short, stable name for a text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}

// AddOrCorrect is the way out for a name that is absent. It suggests a similar one that is present, if there is one.
func AddOrCorrect(name string, present []string) string {
	const mostCompared = 100
	if nearest := Nearest(name, present[:min(len(present), mostCompared)]); nearest != "" {
		return "add it, or write " + Safe(nearest)
	}
	return "add it, or correct the name"
}
