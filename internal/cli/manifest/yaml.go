package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/internal/text"
)

var tooDeep = fmt.Sprintf("nested more than %d levels deep, or an alias contains itself", MaxDepth)

// readYAML converts a document to JSON with kubectl's library. It returns no value for another tool's YAML that has no JSON form.
func (p *parser) readYAML(d document) (*value, *fault) {
	if excess := p.excess(d); excess != "" {
		return nil, &fault{d.line, excess}
	}
	// Nearly every manifest is an unindented mapping without aliases, and needs nothing but the library.
	if unicode.IsLetter(rune(d.text[0])) && !d.mayHaveAliases() && !d.mayBeMisread() {
		if data, err := kubeyaml.YAMLToJSON(d.text); err == nil && data[0] == '{' {
			return d.converted(data), nil
		}
	}
	// Any other document is checked first. The library silently drops whatever follows a value that is indented or in flow style,
	// and does not limit the size that aliases expand to.
	root, err := parseYAML(d.text)
	if err != nil {
		return nil, locate(d, err, parseYAML)
	}
	if err := misread(d, root); err != nil {
		return nil, err
	}
	if !mayHaveObjects(root) {
		return nil, nil
	}
	if alias := p.countAliases(root); alias != nil {
		message := fmt.Sprintf("the file's aliases expand to more than %d MiB; use fewer, or split the file", MaxAliasBytes>>20)
		return nil, &fault{d.line + alias.Line - 1, message}
	}
	data, err := kubeyaml.YAMLToJSON(d.text)
	if err != nil {
		return nil, locate(d, err, kubeyaml.YAMLToJSON)
	}
	if len(data) > MaxDepth && !json.Valid(data) { // Aliases can nest a value deeper than its text is nested.
		return nil, &fault{d.line, tooDeep}
	}
	return d.converted(data), nil
}

// converted returns the value for a YAML document's JSON.
func (d document) converted(data []byte) *value {
	return &value{json: data, line: d.line, yamlTree: func() *yaml.Node {
		root, _ := parseYAML(d.text) // If this parser fails where kubectl's did not, every field gets the document's first line.
		return root
	}}
}

// parseYAML returns the syntax tree of a document. If the document is empty or broken, the tree is one empty node.
func parseYAML(text []byte) (*yaml.Node, error) {
	var document, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil {
		// The decoder stops at the end of the first node, whatever follows it.
		err = cmp.Or(decoder.Decode(&more), errors.New("found a second document; start it with --- on a line of its own"))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if len(document.Content) == 0 {
		return &yaml.Node{Line: 1}, err
	}
	return document.Content[0], err
}

// mayHaveObjects is false for the YAML of other tools, which need not have a JSON form.
func mayHaveObjects(n *yaml.Node) bool {
	for i, child := range n.Content {
		switch {
		case n.Kind == yaml.SequenceNode && child.Kind == yaml.MappingNode && mayHaveObjects(child):
			return true
		case n.Kind == yaml.MappingNode && i%2 == 0 && (child.Value == "kind" || child.Value == "apiVersion" || isMerge(child)):
			return true
		}
	}
	return false
}

var anchorSyntax, aliasSyntax = regexp.MustCompile(`&[\w-]`), regexp.MustCompile(`\*[\w-]`)

// mayHaveAliases is true for every document that has an alias, and for a few whose strings only look as if they had.
func (d document) mayHaveAliases() bool {
	return anchorSyntax.Match(d.text) && aliasSyntax.Match(d.text)
}

// countAliases adds to p.aliasBytes the bytes that a document's aliases expand to, and returns the alias that exceeds the limit.
// The library's own limit counts nodes, and so lets a few aliases of a long string fill the memory.
func (p *parser) countAliases(root *yaml.Node) (excess *yaml.Node) {
	const nodeBytes = 8 // A node takes memory even if it has no text.
	anchored := map[*yaml.Node]int{}
	var measure func(*yaml.Node) int
	measure = func(n *yaml.Node) int {
		if n.Kind == yaml.AliasNode && excess == nil {
			if p.aliasBytes += anchored[n.Alias]; p.aliasBytes > MaxAliasBytes {
				excess = n
			}
			return anchored[n.Alias]
		}
		size := nodeBytes + len(n.Value)
		for _, child := range n.Content {
			size += nodeBytes + measure(child)
		}
		if n.Anchor != "" {
			anchored[n] = size
		}
		return size
	}
	measure(root)
	return excess
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// locate finds the line of an error that read gave for a document. The libraries name the start of the enclosing block,
// or no line at all, so this looks for the fewest lines that fail in the same way.
func locate[T any](d document, err error, read func([]byte) (T, error)) *fault {
	const maxSearchedBytes = 256 << 10
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 if there is none
	if len(d.text) <= maxSearchedBytes {
		var ends []int
		end := 0
		for text := range bytes.Lines(d.text) {
			end += len(text)
			ends = append(ends, end)
		}
		line = 1 + sort.Search(len(ends)-1, func(i int) bool {
			_, early := read(d.text[:ends[i]])
			return early != nil && early.Error() == err.Error()
		})
	}
	line = d.line + max(line, 1) - 1
	return &fault{line, describeSyntax("YAML", parts[2]) + likelyCause(d, line)}
}

// describeSyntax rewords those errors of the libraries that speak of Go's types or give no way out. They have no error types to test for.
func describeSyntax(language, problem string) string {
	switch {
	case strings.HasPrefix(problem, "exceeded max depth"), strings.HasSuffix(problem, "value contains itself"):
		return tooDeep
	case strings.HasPrefix(problem, "document contains excessive aliasing"):
		return "too much of the document comes from aliases for kubectl to read it; use fewer"
	case strings.HasPrefix(problem, "invalid map key"):
		return "a key is a mapping or a list, but must be a string"
	case strings.HasPrefix(problem, "unsupported map key"):
		return "a key is null or a very large number, but must be a string; put it in quotes"
	case strings.HasPrefix(problem, "json: unsupported value"):
		return ".inf and .nan have no JSON form; put the value in quotes"
	case strings.HasPrefix(problem, "map merge requires"):
		return "<< merges only mappings"
	}
	return "not valid " + language + ": " + text.Cut(problem, 200)
}
