package manifest

import (
	"bytes"

	"github.com/sluice-gate/sluice/internal/text"
)

// mentions reports whether a text has a word. Zero bytes are left out of the search, so that a manifest in UTF-32, or in UTF-16
// without a byte order mark, is reported and never passed over.
func mentions(content []byte, word string) bool {
	return bytes.Contains(content, []byte(word)) ||
		bytes.IndexByte(content, 0) >= 0 && bytes.Contains(bytes.ReplaceAll(content, []byte{0}, nil), []byte(word))
}

// looksLikeManifest tells YAML that was meant for Kubernetes from that of other tools, even if it cannot be parsed.
func looksLikeManifest(content []byte) bool {
	atTop := func(key string) bool {
		return bytes.HasPrefix(content, []byte(key)) || bytes.Contains(content, []byte("\n"+key))
	}
	return atTop("apiVersion:") || atTop("kind:") || mentions(content, "kind") && mentions(content, "apiVersion")
}

// firstWords returns the start of a text. It returns "" if the text has only blanks, comments and document markers.
func firstWords(content []byte) string {
	const most = 80
	for d := range documents(content) {
		line, _, _ := bytes.Cut(bytes.TrimLeft(d.text, blanks), []byte("\n"))
		return text.Cut(string(line[:min(len(line), 2*most)]), most)
	}
	return ""
}
