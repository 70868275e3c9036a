// Package manifest reads Kubernetes objects from files as people save them, and knows the line of each field.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/upstream"
	"github.com/sluice-gate/sluice/internal/workload"
)

// The limits on input. A cluster's objects in one List fit in them.
const (
	// MaxFileBytes bounds a file or standard input.
	MaxFileBytes = 128 << 20
	// MaxDocumentBytes bounds one YAML document, whose syntax tree takes many times its size.
	MaxDocumentBytes = 32 << 20
	// MaxAliasBytes bounds what the aliases of one file expand to.
	MaxAliasBytes = 16 << 20
	// MaxDepth bounds nesting. It is also the limit of both parsers.
	MaxDepth = 10000
	// MaxListDepth bounds Lists within Lists.
	MaxListDepth = 8
)

// Object is one Kubernetes object of a file.
type Object struct {
	File string
	Kind schema.GroupKind
	// Namespace and Name are empty where the manifest has none.
	Namespace, Name string
	GenerateName    string
	// JSON is the object as kubectl would send it.
	JSON []byte

	// offset is where JSON starts in the text that lines describes.
	offset int
	lines  lines
}

// Error is a file, or a part of one, that cannot be read.
type Error struct {
	File string
	// Line is 0 if the fault is with the whole file.
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return e.File + ":" + strconv.Itoa(e.Line) + ": " + e.Message
}

// Set is what has been read: the objects in order, and the faults between them.
type Set struct {
	Objects []*Object
	Errors  []*Error
}

// parser reads one file into a Set.
type parser struct {
	*Set
	file string
	// aliasBytes is how much of MaxAliasBytes has been spent.
	aliasBytes int
}

// Parse adds the objects of one file. A broken document costs only itself.
func (s *Set) Parse(file string, data []byte) {
	p := parser{Set: s, file: file}
	for d := range withTrees(documents(decodeText(data))) {
		if p.document(d); p.aliasBytes > MaxAliasBytes {
			return
		}
	}
}

func (p *parser) fail(line int, format string, args ...any) {
	p.Errors = append(p.Errors, &Error{File: p.file, Line: line, Message: fmt.Sprintf(format, args...)})
}

// document reads a stream of JSON values or, failing that, YAML, whose flow style starts the same way.
func (p *parser) document(d yamlDocument) {
	stream := readJSON(d.document)
	if stream == nil || stream.err != nil {
		err := p.yaml(d)
		if err == nil {
			return
		}
		if stream == nil || !stream.certain {
			p.fail(err.line, "%s%s", err.message, templateHint(d.text))
			return
		}
		p.fail(stream.err.line, "%s", stream.err.message)
	}
	for _, value := range stream.values {
		p.value(value, stream.lines, header{}, 0)
	}
}

func templateHint(text []byte) string {
	if bytes.Contains(text, []byte("{{")) {
		return "; if this is a template, render it first, as with helm template"
	}
	return ""
}

// fault is a mistake at a line of the file.
type fault struct {
	line    int
	message string
}

// span is a JSON value and its offset in a larger text.
type span struct {
	json   []byte
	offset int
}

// header is what tells an object from other data. Its fields take any value, as other data may have anything there.
type header struct {
	APIVersion any            `json:"apiVersion"`
	Kind       any            `json:"kind"`
	Metadata   jsontext.Value `json:"metadata"`
}

// value adds the object that v is, or those that it lists. The items of a typed list take their type from implied.
func (p *parser) value(v span, at lines, implied header, depth int) {
	line := at.of(v.offset)
	if depth > MaxListDepth {
		p.fail(line, "lists are nested more than %d deep; flatten them", MaxListDepth)
		return
	}
	if v.json[0] == '[' {
		for _, item := range elements(v) {
			if item.json[0] == '{' {
				p.value(item, at, implied, depth+1)
			}
		}
		return
	}
	var h header
	if v.json[0] != '{' || workload.Unmarshal(v.json, &h) != nil {
		return
	}
	if h.APIVersion == nil && h.Kind == nil {
		h.APIVersion, h.Kind = implied.APIVersion, implied.Kind
	}
	apiVersion, _ := h.APIVersion.(string)
	kind, _ := h.Kind.(string)
	if itemKind, isList := strings.CutSuffix(kind, "List"); isList {
		if items, ok := member(v, "items"); ok && items.json[0] == '[' {
			if implied = (header{}); itemKind != "" {
				implied = header{APIVersion: apiVersion, Kind: itemKind}
			}
			p.value(items, at, implied, depth)
			return
		}
	}
	groupVersion, err := schema.ParseGroupVersion(apiVersion)
	gk := groupVersion.WithKind(kind).GroupKind()
	switch meant, known := meantKind(gk); {
	case kind == "" && apiVersion != "" && h.Metadata != nil:
		p.fail(line, "the object has no kind; add one")
	case known && h.Metadata != nil && (apiVersion == "" || err != nil || meant.GroupKind() != gk):
		p.fail(line, "no cluster has the kind %s with the apiVersion %s; write %s and %s", ref.Quote(kind), ref.Quote(apiVersion), meant.Kind, meant.GroupVersion())
	case kind != "" && apiVersion != "" && err == nil:
		p.object(&Object{File: p.file, Kind: gk, JSON: v.json, offset: v.offset, lines: at}, h.Metadata)
	}
}

// meantKind returns the kind of the fixed table or of an adapter that a manifest means, so that a slip in its spelling
// does not pass for another kind. Every custom kind has a dot in its group.
func meantKind(gk schema.GroupKind) (schema.GroupVersionKind, bool) {
	plain := func(text string) string { return strings.Trim(strings.ToLower(norm.NFKC.String(text)), ". ") }
	name := plain(gk.Kind)
	if group := plain(gk.Group); strings.Contains(group, ".") && group != v1alpha1.Group {
		for _, kind := range upstream.Kinds() {
			if kind.Group == group && strings.EqualFold(kind.Kind, name) {
				return kind, true
			}
		}
		return schema.GroupVersionKind{}, false
	}
	for _, kind := range []ref.Kind{
		ref.Pod, ref.Deployment, ref.StatefulSet, ref.DaemonSet, ref.Job, ref.CronJob, ref.ConfigMap, ref.Secret, ref.Claim, ref.Service,
		ref.Dataset, ref.Operation, ref.PoolSet, ref.StatusCheck,
	} {
		if strings.EqualFold(kind.Name, name) {
			return kind.GroupVersionKind(), true
		}
	}
	return schema.GroupVersionKind{}, false
}

func (p *parser) object(o *Object, metadata []byte) {
	var names struct {
		Name         string `json:"name"`
		GenerateName string `json:"generateName"`
		Namespace    string `json:"namespace"`
	}
	if metadata != nil {
		if err := workload.Unmarshal(metadata, &names); err != nil {
			// A kind without a dotted group or a place in the fixed table is nothing that a rule can look at.
			if ref.KindOf(o.Kind).Known() || strings.Contains(o.Kind.Group, ".") {
				p.Errors = append(p.Errors, o.explain("/metadata", err))
			}
			return
		}
	}
	o.Namespace, o.Name, o.GenerateName = names.Namespace, names.Name, names.GenerateName
	p.Objects = append(p.Objects, o)
}

// Explain turns an error from decoding the object's JSON into one that names the field and its line.
func (o *Object) Explain(err error) *Error { return o.explain("", err) }

func (o *Object) explain(under jsontext.Pointer, err error) *Error {
	fields := o.Fields()
	var mismatch *json.SemanticError
	if !errors.As(err, &mismatch) {
		return &Error{File: o.File, Line: fields.Line(""), Message: err.Error()}
	}
	field := fields.path(under + mismatch.JSONPointer)
	return &Error{File: o.File, Line: fields.Line(field), Message: field + " " + workload.DescribeMismatch(mismatch)}
}
