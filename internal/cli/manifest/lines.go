package manifest

import (
	"cmp"
	"iter"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/internal/workload"
)

// value is a valid JSON value, with what it takes to find the lines of its fields in the file.
type value struct {
	json []byte
	// line is the line of the file that the value's syntax tree counts as line 1.
	line int
	// yamlTree parses the YAML that the value was converted from. It is nil if the file has the value as JSON.
	yamlTree func() *yaml.Node
}

// items yields the elements of an array: v itself, or the member of v with the given name.
func (v value) items(member string, trees *treeCache) (items iter.Seq[value], found bool) {
	array := v
	if member != "" {
		quoted, isName, wanted := strconv.Quote(member), true, false
		for child := range v.children() {
			if wanted {
				array = child
			}
			wanted, isName = isName && string(child.json) == quoted, !isName
		}
	}
	if array.json[0] != '[' {
		return nil, false
	}
	if v.yamlTree == nil {
		return array.children(), true
	}
	return func(yield func(value) bool) {
		count := 0
		for item := range array.children() {
			path := workload.Index(member, count)
			item.yamlTree = func() *yaml.Node {
				_, node := descend(trees.treeOf(&v), path)
				return node
			}
			if count++; !yield(item) {
				return
			}
		}
	}, true
}

// treeCache keeps the syntax tree of the List that was asked for last, so that a List is parsed once however many of its items have
// findings. It keeps no more, because a tree takes up to a hundred times the size of its text.
type treeCache struct {
	last atomic.Pointer[cachedTree]
}

type cachedTree struct {
	list *value
	root *yaml.Node
}

func (c *treeCache) treeOf(list *value) *yaml.Node {
	if last := c.last.Load(); last != nil && last.list == list {
		return last.root
	}
	c.drop()
	root := list.yamlTree()
	c.last.Store(&cachedTree{list, root})
	return root
}

func (c *treeCache) drop() { c.last.Store(nil) }

// firstLine returns the line on which the value starts.
func (v value) firstLine() int {
	if v.yamlTree == nil {
		return v.line
	}
	return v.fields().Line("")
}

// Fields finds the lines of one object's fields.
type Fields struct {
	root *yaml.Node
	// line is the line of the file that root counts as line 1.
	line int
}

// Fields parses the object's text again, so call it only for an object that has something to report.
func (o *Object) Fields() *Fields { return o.source.fields() }

func (v value) fields() *Fields {
	if v.yamlTree != nil {
		return &Fields{v.yamlTree(), v.line}
	}
	return &Fields{jsonTree(newDecoder(v.json), &lineCounter{text: v.json, line: 1}), v.line}
}

// jsonTree returns the syntax tree of the decoder's next value. The YAML parser refuses some JSON, such as an escaped emoji.
func jsonTree(decoder *jsontext.Decoder, lines *lineCounter) *yaml.Node {
	token, _ := decoder.ReadToken() // The value is valid.
	n := &yaml.Node{Line: lines.at(int(decoder.InputOffset()))}
	switch token.Kind() {
	case '{':
		n.Kind = yaml.MappingNode
	case '[':
		n.Kind = yaml.SequenceNode
	default:
		n.Kind, n.Style, n.Value = yaml.ScalarNode, yaml.DoubleQuotedStyle, token.String()
		return n
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		n.Content = append(n.Content, jsonTree(decoder, lines))
	}
	_, _ = decoder.ReadToken()
	return n
}

// Line returns the line of a field such as spec.containers[0].name or metadata.annotations[a.b/c].
// For a field that the object does not have, it is the line of the nearest parent.
func (f *Fields) Line(field string) int {
	start, _ := descend(f.root, field)
	return f.line + start.Line - 1
}

// descend follows a path as far as it exists. It returns the node at which that field starts, and the field's value.
func descend(root *yaml.Node, path string) (start, at *yaml.Node) {
	for start, at = root, root; path != ""; {
		var name string
		name, path = step(path)
		key, next := child(at, name)
		if next == nil {
			break
		}
		start, at = key, next
	}
	return start, at
}

// child returns a mapping's key and value by name, or a sequence's element (twice) by index, or nil.
// As in kubectl, the last of two equal keys wins, even if it comes from a merge.
func child(n *yaml.Node, name string) (key, val *yaml.Node) {
	n = cmp.Or(n.Alias, n)
	if n.Kind == yaml.SequenceNode {
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(n.Content) {
			return n.Content[i], n.Content[i]
		}
		return nil, nil
	}
	for i := len(n.Content) - 2; i >= 0; i -= 2 {
		key, val := n.Content[i], n.Content[i+1]
		if !isMerge(key) {
			if hasName(cmp.Or(key.Alias, key), name) {
				return key, val
			}
			continue
		}
		merged := []*yaml.Node{val}
		if val.Kind == yaml.SequenceNode {
			merged = val.Content
		}
		for _, mapping := range merged {
			if key, val := child(mapping, name); val != nil {
				return key, val
			}
		}
	}
	return nil, nil
}

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" && key.Value == "<<" }

// hasName reports whether a YAML key has the given name after conversion to JSON. Unquoted, "on" becomes "true" and "0x10" becomes "16".
func hasName(key *yaml.Node, name string) bool {
	if key.Value == name || key.Style != 0 || !jsontext.Value(name).IsValid() {
		return key.Value == name
	}
	converted, _ := kubeyaml.YAMLToJSON([]byte(key.Value)) // A key that cannot be converted has another name.
	return string(converted) == name
}

// step splits a path after its first name, key or index.
func step(path string) (name, rest string) {
	inner, bracketed := strings.CutPrefix(path, "[")
	if !bracketed {
		path = strings.TrimPrefix(path, ".")
		if end := strings.IndexAny(path, ".["); end >= 0 {
			return path[:end], path[end:]
		}
		return path, ""
	}
	if quoted, err := strconv.QuotedPrefix(inner); err == nil {
		name, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		return name, strings.TrimPrefix(inner[len(quoted):], "]")
	}
	name, rest, _ = strings.Cut(inner, "]")
	return name, rest
}

// path writes a JSON pointer in the form that findings use for fields.
func (f *Fields) path(pointer jsontext.Pointer) (path string) {
	at := f.root
	for name := range pointer.Tokens() {
		if i, err := strconv.Atoi(name); err == nil && at != nil && cmp.Or(at.Alias, at).Kind == yaml.SequenceNode {
			path = workload.Index(path, i)
		} else {
			path = workload.Key(path, name)
		}
		if at != nil {
			_, at = child(at, name)
		}
	}
	return path
}
