package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

const blanks = " \t\n"

func newDecoder(text []byte) *jsontext.Decoder {
	// The decoder reads a bytes.Buffer in place.
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// startsLikeJSON is also true for YAML in flow style.
func startsLikeJSON(text []byte) bool {
	text = bytes.TrimLeft(text, blanks)
	return bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("["))
}

// meantAsJSON tells JSON from YAML in flow style, whose first key seldom has quotes.
func meantAsJSON(text []byte) bool {
	return startsLikeJSON(text) && bytes.HasPrefix(bytes.TrimLeft(text, "[{"+blanks), []byte(`"`))
}

// checkJSON returns the first syntax error of a stream of JSON, and whether that is a comment.
func checkJSON(d document) (_ *fault, comment bool) {
	for decoder := newDecoder(d.text); ; {
		_, err := decoder.ReadValue()
		if err == nil {
			continue
		}
		var syntax *jsontext.SyntacticError
		if !errors.As(err, &syntax) {
			return nil, false // A buffer's only other error is io.EOF.
		}
		offset := min(int(syntax.ByteOffset), len(d.text)-1)
		line := (&lineCounter{text: d.text, line: d.line}).at(offset)
		if startsWithComment(d.text[offset:]) {
			return &fault{line, "not valid JSON" + commentInJSON}, true
		}
		return &fault{line, describeSyntax("JSON", fmt.Sprint(syntax.Err)) + likelyCause(d, line)}, false
	}
}

// readJSON yields the values that the decoder has left to read in d, as far as the first syntax error.
func readJSON(decoder *jsontext.Decoder, d document) iter.Seq[value] {
	return func(yield func(value) bool) {
		lines := lineCounter{text: d.text, line: d.line}
		for {
			raw, err := decoder.ReadValue()
			end := int(decoder.InputOffset())
			if err != nil || !yield(value{json: d.text[end-len(raw) : end : end], line: lines.at(end - len(raw))}) {
				return
			}
		}
	}
}

// children yields the elements of an array, or the names and values of an object in turn.
func (v value) children() iter.Seq[value] {
	decoder := newDecoder(v.json)
	_, _ = decoder.ReadToken() // The value is valid, so this reads its opening bracket, and readJSON stops at the closing one.
	return readJSON(decoder, document{text: v.json, line: v.line})
}

// lineCounter turns offsets in a text into lines. It must be asked for them in ascending order.
type lineCounter struct {
	text         []byte
	offset, line int
}

func (c *lineCounter) at(offset int) int {
	if offset > c.offset {
		c.line += bytes.Count(c.text[c.offset:offset], []byte("\n"))
		c.offset = offset
	}
	return c.line
}
