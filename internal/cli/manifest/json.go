package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonStream is a document that starts like JSON, as far as it could be read.
type jsonStream struct {
	values []span
	lines  lines
	err    *fault
	// certain is true if the document was meant as JSON, rather than as YAML in flow style.
	certain bool
}

func newDecoder(text []byte) *jsontext.Decoder {
	// The decoder reads a bytes.Buffer in place.
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

const blanks = " \t\n"

func startsLikeJSON(text []byte) bool {
	text = bytes.TrimLeft(text, blanks)
	return bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("["))
}

// readJSON returns nil for a document that does not start like JSON.
func readJSON(d document) *jsonStream {
	if !startsLikeJSON(d.text) {
		return nil
	}
	s := &jsonStream{certain: bytes.HasPrefix(bytes.TrimLeft(d.text, "[{"+blanks), []byte(`"`))}
	offset := 0
	for line := range bytes.Lines(d.text) {
		s.lines = s.lines.add(offset, d.line+len(s.lines))
		offset += len(line)
	}
	for decoder := newDecoder(d.text); ; {
		value, err := next(decoder, span{json: d.text})
		if err == nil {
			s.values = append(s.values, value)
			continue
		}
		if syntax := (*jsontext.SyntacticError)(nil); errors.As(err, &syntax) {
			s.err = &fault{s.lines.of(int(syntax.ByteOffset)), describeSyntax("JSON", fmt.Sprint(syntax.Err))}
		} else if !errors.Is(err, io.EOF) {
			s.err = &fault{d.line, describeSyntax("JSON", err.Error())}
		}
		return s
	}
}

func describeSyntax(language, problem string) string {
	if strings.Contains(problem, "exceeded max depth") {
		return tooDeep
	}
	return "not valid " + language + ": " + problem
}

// next reads one value of a decoder over within.
func next(decoder *jsontext.Decoder, within span) (span, error) {
	value, err := decoder.ReadValue()
	if err != nil {
		return span{}, err
	}
	end := int(decoder.InputOffset())
	start := end - len(value)
	return span{json: within.json[start:end:end], offset: within.offset + start}, nil
}

// elements returns the values of a valid array, or the names and values of a valid object in turn.
func elements(v span) (all []span) {
	decoder := newDecoder(v.json)
	if _, err := decoder.ReadToken(); err != nil {
		return nil
	}
	for kind := decoder.PeekKind(); kind != ']' && kind != '}'; kind = decoder.PeekKind() {
		element, err := next(decoder, v)
		if err != nil {
			break
		}
		all = append(all, element)
	}
	return all
}

func member(object span, name string) (value span, found bool) {
	all := elements(object)
	for i := 0; i+1 < len(all); i += 2 {
		if string(all[i].json) == `"`+name+`"` {
			value, found = all[i+1], true
		}
	}
	return value, found
}
