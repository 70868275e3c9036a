// Package manifest reads Kubernetes objects from YAML and JSON files as kubectl does, and finds the line of any field.
package manifest

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
)

// The limits on input. They leave room for a List of all the objects of a cluster.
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

	source value
}

// Error says why a file, or a part of one, cannot be read.
type Error struct {
	File string
	// Line is 0 if the error is about the whole file.
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return e.File + ":" + strconv.Itoa(e.Line) + ": " + e.Message
}

// Set has the objects that have been read and the errors that were found, both in the order of the input.
type Set struct {
	Objects []*Object
	Errors  []*Error
}

// parser reads some documents of one file into a Set of its own.
type parser struct {
	Set
	file string
	// aliasBytes is how much of MaxAliasBytes the file has used. The parsers whose documents have aliases share it.
	aliasBytes *int
}

// Parse adds the objects of one file. A broken document is an Error, and the other documents are still read.
func (s *Set) Parse(file string, data []byte) {
	text, err := decodeText(data)
	if err != nil {
		s.Errors = append(s.Errors, &Error{File: file, Message: err.Error()})
		return
	}
	// Converting YAML takes most of a check's time, so batches of documents are read in parallel.
	const batchSize = 64
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var parsers []*parser
	aliasBytes := 0
	for batch := range slices.Chunk(documents(text), batchSize) {
		p := &parser{file: file, aliasBytes: new(int)}
		parsers = append(parsers, p)
		if !slices.ContainsFunc(batch, document.mayHaveAliases) {
			group.Go(func() error { p.documents(batch); return nil })
			continue
		}
		// Batches with aliases are read one after another, so that it is always the same document that exceeds the limit.
		p.aliasBytes = &aliasBytes
		if p.documents(batch); aliasBytes > MaxAliasBytes {
			break
		}
	}
	_ = group.Wait() // The parsers keep their errors.
	for _, p := range parsers {
		s.Objects, s.Errors = append(s.Objects, p.Objects...), append(s.Errors, p.Errors...)
	}
}

func (p *parser) fail(line int, format string, args ...any) {
	p.Errors = append(p.Errors, &Error{File: p.file, Line: line, Message: fmt.Sprintf(format, args...)})
}

func (p *parser) documents(batch []document) {
	for _, d := range batch {
		values, err := p.read(d)
		if err != nil {
			p.fail(err.line, "%s", err.message)
		}
		for _, v := range values {
			p.value(v, header{}, 0)
		}
		if *p.aliasBytes > MaxAliasBytes {
			return
		}
	}
}

// read returns the values of a stream of JSON or, failing that, of YAML. Broken JSON still gives the values before its error.
func (p *parser) read(d document) ([]value, *fault) {
	var stream []value
	var jsonErr *fault
	if startsLikeJSON(d.text) {
		if stream, jsonErr = readJSON(newDecoder(d.text), d); jsonErr == nil {
			return stream, nil
		}
	}
	values, err := p.readYAML(d)
	switch {
	case err == nil:
		return values, nil
	case meantAsJSON(d.text):
		return stream, jsonErr
	}
	return nil, &fault{err.line, err.message + likelyCause(d.text)}
}

// fault is an Error whose file has not been filled in yet.
type fault struct {
	line    int
	message string
}

// header has the fields that tell a Kubernetes object from other data. They accept any value, as other data may have anything there.
type header struct {
	APIVersion any            `json:"apiVersion"`
	Kind       any            `json:"kind"`
	Metadata   jsontext.Value `json:"metadata"`
}

// value adds v if it is an object, or its items if it is a List or an array. The items of a typed list, such as a JobList,
// need no apiVersion and kind of their own; implied has the ones that they get.
func (p *parser) value(v value, implied header, depth int) {
	fail := func(format string, args ...any) { p.fail(v.fields().Line(""), format, args...) }
	if depth > MaxListDepth {
		fail("lists are nested more than %d deep; flatten them", MaxListDepth)
		return
	}
	if items, isArray := v.items(""); isArray {
		p.list(items, implied, depth)
		return
	}
	var h header
	if v.json[0] != '{' || rawjson.Unmarshal(v.json, &h) != nil {
		return
	}
	if h.APIVersion == nil && h.Kind == nil {
		h.APIVersion, h.Kind = implied.APIVersion, implied.Kind
	}
	apiVersion, _ := h.APIVersion.(string)
	kind, _ := h.Kind.(string)
	if itemKind, isList := strings.CutSuffix(kind, "List"); isList {
		if items, ok := v.items("items"); ok {
			if implied = (header{}); itemKind != "" {
				implied = header{APIVersion: apiVersion, Kind: itemKind}
			}
			p.list(items, implied, depth)
			return
		}
	}
	groupVersion, err := schema.ParseGroupVersion(apiVersion)
	gk := groupVersion.WithKind(kind).GroupKind()
	switch meant, known := meantKind(gk); {
	case kind == "" && apiVersion != "" && h.Metadata != nil:
		fail("the object has no kind; add one")
	case known && h.Metadata != nil && (apiVersion == "" || err != nil || meant.GroupKind() != gk):
		fail("no cluster has the kind %s with the apiVersion %s; write %s and %s",
			text.Quote(kind), text.Quote(apiVersion), meant.Kind, meant.GroupVersion())
	case kind != "" && apiVersion != "" && err == nil:
		p.object(&Object{File: p.file, Kind: gk, JSON: v.json, source: v}, h.Metadata)
	}
}

func (p *parser) list(items []value, implied header, depth int) {
	for _, item := range items {
		if item.json[0] == '{' {
			p.value(item, implied, depth+1)
		}
	}
}

// meantKind returns the kind known to Sluice that a manifest's kind stands for, even if it has the wrong case or API group.
// Otherwise a typo would pass for an unknown kind, and go unchecked. A group without a dot cannot be that of a CRD.
func meantKind(gk schema.GroupKind) (schema.GroupVersionKind, bool) {
	plain := func(text string) string { return strings.Trim(strings.ToLower(norm.NFKC.String(text)), ". ") }
	name := plain(gk.Kind)
	group := plain(gk.Group)
	custom := strings.Contains(group, ".") && group != v1alpha1.Group
	for _, k := range kinds.All {
		read := k.Judged() || k.Referenced || k.Confidential
		if read && strings.EqualFold(k.GVK.Kind, name) && (custom && k.GVK.Group == group || !custom && k.Cached()) {
			return k.GVK, true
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
		if err := rawjson.Unmarshal(metadata, &names); err != nil {
			// No rule reads a built-in kind that Sluice does not know, so a mistake in one is not reported.
			if kinds.Of(ref.KindOf(o.Kind)).Cached() || strings.Contains(o.Kind.Group, ".") {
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
	return &Error{File: o.File, Line: fields.Line(field), Message: field + " " + rawjson.DescribeMismatch(mismatch)}
}
