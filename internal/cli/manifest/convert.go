package manifest

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/sluice-gate/sluice/internal/ref"
)

var tooDeep = fmt.Sprintf("nested more than %d levels deep, or an alias contains itself", MaxDepth)

// converter writes the JSON that kubectl makes of a YAML document, and notes the line that each part came from.
// kubectl reads YAML 1.1, and lets the last of two equal keys win, even if it comes from a merge.
type converter struct {
	json       []byte
	lines      lines
	lineOffset int
	aliasBytes *int
}

func (c *converter) fault(n *yaml.Node, format string, args ...any) *fault {
	return &fault{n.Line + c.lineOffset, fmt.Sprintf(format, args...)}
}

// enter follows an alias, and holds a node against the limits. via is the outermost alias that has led to the node.
func (c *converter) enter(n *yaml.Node, depth int, via *yaml.Node) (_, _ *yaml.Node, _ *fault) {
	// A node costs work even if it has no text.
	const nodeBytes = 8
	if n.Kind == yaml.AliasNode {
		if via == nil {
			via = n
		}
		n = n.Alias
	}
	if depth > MaxDepth {
		return nil, nil, c.fault(n, "%s", tooDeep)
	}
	if via != nil {
		if *c.aliasBytes += nodeBytes*(1+len(n.Content)) + len(n.Value); *c.aliasBytes > MaxAliasBytes {
			return nil, nil, c.fault(via, "the file's aliases expand to more than %d MiB; use fewer, or split the file", MaxAliasBytes>>20)
		}
	}
	return n, via, nil
}

func (c *converter) value(n *yaml.Node, depth int, via *yaml.Node) *fault {
	c.lines = c.lines.add(len(c.json), n.Line+c.lineOffset)
	n, via, err := c.enter(n, depth, via)
	if err != nil {
		return err
	}
	switch n.Kind {
	case yaml.MappingNode:
		return c.mapping(n, depth, via)
	case yaml.SequenceNode:
		c.json = append(c.json, '[')
		for i, item := range n.Content {
			if i > 0 {
				c.json = append(c.json, ',')
			}
			if err := c.value(item, depth+1, via); err != nil {
				return err
			}
		}
		c.json = append(c.json, ']')
		return nil
	}
	text, isString, err := c.scalar(n)
	if isString {
		c.quote(text)
	} else {
		c.json = append(c.json, text...)
	}
	return err
}

func (c *converter) quote(text string) {
	c.json, _ = jsontext.AppendQuote(c.json, text) // it replaces what is not UTF-8, and says so
}

// entry is a key of a mapping, with its value.
type entry struct {
	name       string
	line       int
	value, via *yaml.Node
}

func (c *converter) mapping(n *yaml.Node, depth int, via *yaml.Node) *fault {
	var few [8]entry
	entries, err := c.entries(few[:0], n, depth, via)
	if err != nil {
		return err
	}
	last := make(map[string]int, len(few))
	for i, e := range entries {
		last[e.name] = i
	}
	c.json = append(c.json, '{')
	start := len(c.json)
	for i, e := range entries {
		if len(last) < len(entries) && last[e.name] != i {
			continue
		}
		if len(c.json) > start {
			c.json = append(c.json, ',')
		}
		c.lines = c.lines.add(len(c.json), e.line+c.lineOffset)
		c.quote(e.name)
		c.json = append(c.json, ':')
		if err := c.value(e.value, depth+1, e.via); err != nil {
			return err
		}
	}
	c.json = append(c.json, '}')
	return nil
}

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" && key.Value == "<<" }

// entries appends a mapping's entries, with those that it merges in.
func (c *converter) entries(all []entry, n *yaml.Node, depth int, via *yaml.Node) ([]entry, *fault) {
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, _, err := c.enter(n.Content[i], depth, via)
		if err != nil {
			return nil, err
		}
		value := n.Content[i+1]
		if !isMerge(n.Content[i]) {
			if key.Kind != yaml.ScalarNode {
				return nil, c.fault(key, "a key is a mapping or a list, but must be a string")
			}
			name, _, err := c.scalar(key)
			if err != nil {
				return nil, err
			}
			all = append(all, entry{name, n.Content[i].Line, value, via})
			continue
		}
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		for _, source := range slices.Backward(sources) {
			source, via, err := c.enter(source, depth+1, via)
			if err != nil {
				return nil, err
			}
			if source.Kind != yaml.MappingNode {
				return nil, c.fault(key, "<< merges only mappings")
			}
			if all, err = c.entries(all, source, depth+1, via); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// scalar returns a string's text, or the JSON of any other value.
func (c *converter) scalar(n *yaml.Node) (text string, isString bool, _ *fault) {
	if n.Style == 0 || n.Tag == "!!bool" {
		switch n.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
			return "true", false, nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
			return "false", false, nil
		}
	}
	switch n.Tag {
	case "!!null":
		return "null", false, nil
	case "!!int", "!!float", "!!bool", "!!binary":
		var value any
		err := n.Decode(&value)
		if text, ok := value.(string); ok {
			return text, true, nil
		}
		spelt, unspellable := json.Marshal(value)
		if err != nil || unspellable != nil {
			return "", false, c.fault(n, "%s has no JSON form; put it in quotes", ref.Quote(n.Value))
		}
		return string(spelt), false, nil
	}
	return n.Value, true, nil
}
