package manifest

import (
	"bytes"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// decodeText returns a file's text in UTF-8, with the same call as kubectl. It reads UTF-8, and UTF-16 that has a byte order mark.
// A byte that is not UTF-8 becomes U+FFFD, so a comment in a legacy encoding does no harm.
func decodeText(data []byte) ([]byte, error) {
	text, err := readAll(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	// Lines may end in any way. Files that were joined with cat have a byte order mark each.
	for _, lineBreak := range []string{"\r\n", "\r", "\n" + byteOrderMark} {
		if bytes.Contains(text, []byte(lineBreak)) {
			text = bytes.ReplaceAll(text, []byte(lineBreak), []byte("\n"))
		}
	}
	return text, err
}

// document is the text between two document markers.
type document struct {
	text []byte
	// line is the line of the file on which the text starts.
	line int
	// template is the path in the comment that Helm writes before each document, or "".
	template string
}

const helmSource = "# Source: "

// documents splits a text at "---" and "...", and leaves out the documents that have only comments and directives.
// The reader of apimachinery cannot do this job, because it counts no lines and stops at the first marker that it dislikes.
func documents(text []byte) iter.Seq[document] {
	return func(yield func(document) bool) {
		d, start, empty := document{line: 1}, 0, true
		offset, number := 0, 0
		// Helm prints a heading after a release's hooks, and its notes after its objects. Notes can have anything, even markers.
		fromHelm, inNotes, hasKind := false, false, false
		for line := range bytes.Lines(text) {
			number++
			rest, source := line, bytes.HasPrefix(line, []byte(helmSource))
			heading := (fromHelm || hasKind) && isHelmHeading(line)
			if marker := isMarker(line); marker || heading {
				if d.text = text[start:offset]; !empty && !yield(d) {
					return
				}
				d, start, empty, hasKind, rest = document{line: number}, offset+len("---"), true, false, line[len("---"):]
				inNotes = heading || inNotes && fromHelm
			}
			offset += len(line)
			hasKind = hasKind || bytes.HasPrefix(line, []byte("kind:"))
			if !empty {
				continue
			}
			if source {
				d.template, fromHelm, inNotes = string(bytes.TrimSpace(line[len(helmSource):min(len(line), maxNameBytes)])), true, false
			}
			if rest = bytes.TrimLeft(rest, blanks); inNotes || len(rest) == 0 || rest[0] == '#' || line[0] == '%' {
				start, d.line = offset, number+1
			} else {
				empty = false
			}
		}
		if d.text = text[start:]; !empty {
			yield(d)
		}
	}
}

func isHelmHeading(line []byte) bool {
	line = bytes.TrimRight(line, blanks)
	return string(line) == "NOTES:" || string(line) == "MANIFEST:"
}

func isMarker(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false
	}
	return len(line) == 3 || bytes.IndexByte([]byte(blanks+"#"), line[3]) >= 0
}
