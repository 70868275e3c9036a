package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/sluice-gate/sluice/internal/ref"
)

// yamlDocument is a document whose syntax tree is made when it is first asked for.
type yamlDocument struct {
	document
	tree func() (*yaml.Node, error)
}

// withTrees shares the parsing, which is most of the time of a check, with a second core. That one works through
// each batch from its end, until it meets the caller.
func withTrees(all iter.Seq[document]) iter.Seq[yamlDocument] {
	// These bound the trees that are in memory at once.
	const batchSize, mostBytes = 64, 64 << 10
	return func(yield func(yamlDocument) bool) {
		var batch []yamlDocument
		flush := func() bool {
			var ahead sync.WaitGroup
			defer ahead.Wait()
			ahead.Go(func() {
				for _, d := range slices.Backward(batch) {
					if len(d.text) <= mostBytes && !startsLikeJSON(d.text) {
						_, _ = d.tree() // the caller gets the error too
					}
				}
			})
			for _, d := range batch {
				if !yield(d) {
					return false
				}
			}
			return true
		}
		for d := range all {
			batch = append(batch, yamlDocument{d, sync.OnceValues(func() (*yaml.Node, error) { return parseYAML(d.text) })})
			if len(batch) == batchSize || len(d.text) > mostBytes {
				if !flush() {
					return
				}
				batch = nil
			}
		}
		flush()
	}
}

// yaml adds the objects of a YAML document.
func (p *parser) yaml(d yamlDocument) *fault {
	if len(d.text) > MaxDocumentBytes {
		return &fault{d.line, fmt.Sprintf("the YAML document is larger than %d MiB; split it with ---, or use JSON", MaxDocumentBytes>>20)}
	}
	root, err := d.tree()
	if err != nil {
		return locate(d.document, err)
	}
	if root == nil || !mayHaveObjects(root) {
		return nil
	}
	c := converter{json: make([]byte, 0, len(d.text)), lineOffset: d.line - 1, aliasBytes: &p.aliasBytes}
	if err := c.value(root, 0, nil); err != nil {
		return err
	}
	p.value(span{json: c.json}, c.lines, header{}, 0)
	return nil
}

func parseYAML(text []byte) (*yaml.Node, error) {
	var document, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil {
		// The decoder stops at the end of the first node, whatever follows it.
		if err = decoder.Decode(&more); err == nil {
			err = errors.New("found a second document; start it with --- on a line of its own")
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, err
	case len(document.Content) == 0:
		return nil, nil //nolint:nilnil // An empty document.
	}
	return document.Content[0], nil
}

// mayHaveObjects keeps other tools' YAML, which need not have a JSON form, from being converted.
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

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// locate finds the line of a syntax error. The parser names the start of the enclosing block, or no line at all,
// so this looks for the fewest lines that fail in the same way.
func locate(d document, err error) *fault {
	const mostSearched = 256 << 10
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 if there is none
	if len(d.text) <= mostSearched {
		var ends []int
		end := 0
		for text := range bytes.Lines(d.text) {
			end += len(text)
			ends = append(ends, end)
		}
		line = 1 + sort.Search(len(ends)-1, func(i int) bool {
			_, early := parseYAML(d.text[:ends[i]])
			return early != nil && early.Error() == err.Error()
		})
	}
	return &fault{d.line + max(line, 1) - 1, describeSyntax("YAML", ref.Cut(parts[2], 200))}
}
