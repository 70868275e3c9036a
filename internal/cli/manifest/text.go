package manifest

import (
	"bytes"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\uFEFF"

// decodeText returns a file's text in UTF-8, with "\n" between lines. As in kubectl, a byte that is not UTF-8
// becomes U+FFFD, so a comment in a legacy encoding does no harm.
func decodeText(data []byte) []byte {
	if wide := wideEncoding(data); wide != nil {
		if decoded, err := wide.NewDecoder().Bytes(data); err == nil {
			data = decoded
		}
	}
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	// Files that have been joined with cat have a byte order mark each.
	for _, change := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\n" + byteOrderMark, "\n"}} {
		if bytes.Contains(data, []byte(change[0])) {
			data = bytes.ReplaceAll(data, []byte(change[0]), []byte(change[1]))
		}
	}
	return bytes.TrimLeft(data, byteOrderMark)
}

// wideEncoding tells UTF-16 and UTF-32 by the byte order mark, or by the zeros around a first character that is ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 2 {
		return nil
	}
	little := data[1] == 0 || data[0] == 0xFF && data[1] == 0xFE
	switch {
	case data[0] == 0 && data[1] == 0:
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case little && bytes.HasPrefix(data[2:], []byte{0, 0}):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case little:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0 || data[0] == 0xFE && data[1] == 0xFF:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// document is the text between two markers.
type document struct {
	text []byte
	// line is the line of the file on which the text starts.
	line int
}

// documents splits a file at "---" and "...", which neither YAML nor JSON allows at the start of any other line.
// It leaves out documents that have only comments and directives.
func documents(text []byte) iter.Seq[document] {
	return func(yield func(document) bool) {
		start, first, empty := 0, 1, true
		offset, number := 0, 0
		for line := range bytes.Lines(text) {
			number++
			rest := line
			if isMarker(line) {
				if !empty && !yield(document{text[start:offset], first}) {
					return
				}
				start, first, empty, rest = offset+len("---"), number, true, line[len("---"):]
			}
			offset += len(line)
			if !empty {
				continue
			}
			if rest = bytes.TrimLeft(rest, " \t\n"); len(rest) == 0 || rest[0] == '#' || line[0] == '%' {
				start, first = offset, number+1
			} else {
				empty = false
			}
		}
		if !empty {
			yield(document{text[start:], first})
		}
	}
}

func isMarker(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false
	}
	return len(line) == 3 || bytes.IndexByte([]byte(" \t\n#"), line[3]) >= 0
}
