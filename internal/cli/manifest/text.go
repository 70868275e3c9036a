package manifest

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// decodeText returns a file's text in UTF-8, with the same call as kubectl. It reads UTF-8, and UTF-16 that has a byte order mark.
// A byte that is not UTF-8 becomes U+FFFD, so a comment in a legacy encoding does no harm.
func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}

// document is the text between two document markers.
type document struct {
	text []byte
	// line is the line of the file on which the text starts.
	line int
}

// documents splits a file at "---" and "...", and leaves out the documents that have only comments and directives.
// The reader of apimachinery cannot do this job, because it counts no lines and stops at the first marker that it dislikes.
func documents(text []byte) (all []document) {
	// Lines may end in any way. Files that were joined with cat have a byte order mark each.
	for _, lineBreak := range []string{"\r\n", "\r", "\n" + byteOrderMark} {
		if bytes.Contains(text, []byte(lineBreak)) {
			text = bytes.ReplaceAll(text, []byte(lineBreak), []byte("\n"))
		}
	}
	start, first, empty := 0, 1, true
	offset, number := 0, 0
	for line := range bytes.Lines(text) {
		number++
		rest := line
		if isMarker(line) {
			if !empty {
				all = append(all, document{text[start:offset], first})
			}
			start, first, empty, rest = offset+len("---"), number, true, line[len("---"):]
		}
		offset += len(line)
		if !empty {
			continue
		}
		if rest = bytes.TrimLeft(rest, blanks); len(rest) == 0 || rest[0] == '#' || line[0] == '%' {
			start, first = offset, number+1
		} else {
			empty = false
		}
	}
	if !empty {
		all = append(all, document{text[start:], first})
	}
	return all
}

func isMarker(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false
	}
	return len(line) == 3 || bytes.IndexByte([]byte(blanks+"#"), line[3]) >= 0
}

// likelyCause returns the end of the message about a document that could not be parsed. It is empty if the text suggests no cause.
func likelyCause(text []byte) string {
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return "; the text has zero bytes, as in UTF-32 or in UTF-16 without a byte order mark; save the file as UTF-8"
	case bytes.Contains(text, []byte("{{")):
		return "; if this is a template, render it first, as with helm template"
	}
	return ""
}
