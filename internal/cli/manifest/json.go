package manifest

import (
	"bytes"
	"errors"
	"fmt"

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

// readJSON returns the values that the decoder has left to read in d, as far as the first syntax error.
func readJSON(decoder *jsontext.Decoder, d document) (values []value, _ *fault) {
	lines := lineCounter{text: d.text, line: d.line}
	for {
		raw, err := decoder.ReadValue()
		if syntax := (*jsontext.SyntacticError)(nil); errors.As(err, &syntax) {
			return values, &fault{lines.at(min(int(syntax.ByteOffset), len(d.text)-1)), describeSyntax("JSON", fmt.Sprint(syntax.Err))}
		} else if err != nil {
			return values, nil // A buffer's only other error is io.EOF.
		}
		end := int(decoder.InputOffset())
		values = append(values, value{json: d.text[end-len(raw) : end : end], line: lines.at(end - len(raw))})
	}
}

// children returns the elements of an array, or the names and values of an object in turn.
func (v value) children() []value {
	decoder := newDecoder(v.json)
	_, _ = decoder.ReadToken() // The value is valid, so this reads its opening bracket, and readJSON stops at the closing one.
	children, _ := readJSON(decoder, document{v.json, v.line})
	return children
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
