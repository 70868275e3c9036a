// Package text formats users' text for messages and terminals.
package text

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Line escapes whatever could end a line, move the cursor or reorder the characters around it.
func Line(text string) string {
	var b strings.Builder
	for i, r := range text {
		if _, size := utf8.DecodeRuneInString(text[i:]); strconv.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.Quote(text[i:i+size]), `"`))
		}
	}
	return b.String()
}

// Count formats a number of things, as in "1 error" and "2 errors".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// List joins words as a sentence does, as in "a, b and c". Past the given number, it counts the rest.
func List(words []string, most int) string {
	if len(words) > most {
		words = append(words[:most:most], strconv.Itoa(len(words)-most)+" more")
	}
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}
