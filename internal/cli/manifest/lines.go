package manifest

import (
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// lines has a mark wherever the next part of a JSON text comes from another line of the file. It is far smaller than
// a syntax tree, which matters as most objects have no finding.
type lines []mark

type mark struct{ offset, line int32 }

func (l lines) add(offset, line int) lines {
	if len(l) > 0 && l[len(l)-1].line == int32(line) {
		return l
	}
	return append(l, mark{int32(offset), int32(line)})
}

func (l lines) of(offset int) int {
	after := sort.Search(len(l), func(i int) bool { return int(l[i].offset) > offset })
	return int(l[max(after-1, 0)].line)
}

// Fields finds the fields of one object.
type Fields struct {
	lines lines
	root  node
}

// node is a value whose children are read when they are first asked for.
type node struct {
	span
	// start is the offset of the value's name, or of the value itself if it has none.
	start    int
	children map[string]*node
}

// Fields returns an index of the object's fields.
func (o *Object) Fields() *Fields {
	return &Fields{lines: o.lines, root: node{span: span{o.JSON, o.offset}, start: o.offset}}
}

// child returns a member by name or an element by number, or nil.
func (n *node) child(name string) *node {
	if n.children == nil && (n.json[0] == '{' || n.json[0] == '[') {
		all := elements(n.span)
		n.children = make(map[string]*node, len(all))
		if n.json[0] == '[' {
			for i, element := range all {
				n.children[strconv.Itoa(i)] = &node{span: element, start: element.offset}
			}
		} else {
			for pair := range slices.Chunk(all, 2) {
				key, _ := jsontext.AppendUnquote(nil, pair[0].json) // it has been parsed before
				n.children[string(key)] = &node{span: pair[len(pair)-1], start: pair[0].offset}
			}
		}
	}
	return n.children[name]
}

// Line returns the line of a field such as spec.containers[0].name or metadata.annotations[a.b/c].
// For a field that the object does not have, it is the line of the nearest parent.
func (f *Fields) Line(field string) int {
	at := &f.root
	for field != "" {
		var name string
		name, field = step(field)
		child := at.child(name)
		if child == nil {
			break
		}
		at = child
	}
	return f.lines.of(at.start)
}

// step cuts the first name, key or number off a path.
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

// path spells a JSON pointer as findings spell fields.
func (f *Fields) path(pointer jsontext.Pointer) (path string) {
	at := &f.root
	for name := range pointer.Tokens() {
		i, err := strconv.Atoi(name)
		switch {
		case err == nil && at != nil && at.json[0] == '[':
			path = workload.Index(path, i)
		case strings.ContainsAny(name, "./[]") || ref.Plain(name) != name:
			path += "[" + ref.Plain(name) + "]"
		default:
			path += "." + name
		}
		if at != nil {
			at = at.child(name)
		}
	}
	return strings.TrimPrefix(path, ".")
}
