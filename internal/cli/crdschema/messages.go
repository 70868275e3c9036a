package crdschema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// checked is an object that has been validated, with its kind and schema.
type checked struct {
	kind   string
	schema *structural.Structural
	object map[string]any
}

// place is one field of a checked object. Its value is nil if the object lacks it, and its schema is empty if the CRD does.
type place struct {
	field  string
	value  any
	schema structural.Structural
}

func (c checked) at(path string) place {
	p := place{path, c.object, *c.schema}
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		list, _ := p.value.([]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			p.value, p.schema = list[i], ptr.Deref(p.schema.Items, structural.Structural{})
		} else {
			object, _ := p.value.(map[string]any)
			p.value, p.schema = object[step], p.schema.Properties[step]
		}
	}
	return p
}

func (p place) limits() structural.ValueValidation {
	return ptr.Deref(p.schema.ValueValidation, structural.ValueValidation{})
}

func (p place) choices() (choices []string) {
	for _, choice := range p.limits().Enum {
		choices = append(choices, fmt.Sprint(choice.Object))
	}
	return choices
}

// faults turns unknown fields, schema errors and failed CEL rules into faults, at most one for each field.
func (c checked) faults(unknown []string, errs, brokenRules field.ErrorList) (faults workload.Faults) {
	reported := map[string]bool{}
	add := func(path, cause, wayOut string, kind field.ErrorType) {
		if !reported[path] {
			reported[path] = true
			faults.Add(text.Safe(path), c.subject(path, text.Message(cause, wayOut), kind), cause, wayOut)
		}
	}
	for _, path := range unknown {
		wayOut, meant := c.renameOrRemove(path)
		add(path, c.kind+" has no such field", wayOut, field.ErrorTypeForbidden)
		reported[meant] = true // A required field that is misspelt is one mistake.
	}
	for _, err := range errs {
		path := err.Field
		if keys := c.at(parentOf(path)).schema.XListMapKeys; err.Type == field.ErrorTypeDuplicate && len(keys) > 0 {
			path += "." + keys[0]
		}
		if p := c.at(path); err.Type != field.ErrorTypeDuplicate || p.value != nil {
			cause, wayOut := p.describe(err)
			add(path, cause, wayOut, err.Type)
		}
	}
	for _, err := range brokenRules {
		add(err.Field, strings.TrimPrefix(err.Detail, "[invalid] "), "", err.Type) // The message of a CRD's rule includes its way out.
	}
	return faults
}

// parentOf returns the path of the mapping or list that a field is in.
func parentOf(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }

// renameOrRemove returns the way out for an unknown field, and the path of the field that was probably meant.
func (c checked) renameOrRemove(path string) (wayOut, meant string) {
	parent := parentOf(path)
	name := strings.TrimPrefix(path[len(parent):], ".")
	if nearest := text.Nearest(name, slices.Sorted(maps.Keys(c.at(parent).schema.Properties))); nearest != "" {
		return "rename it to " + nearest, strings.TrimSuffix(path, name) + nearest
	}
	return "remove it, or correct its indentation", ""
}

// describe gives the cause and the way out of an error. It takes the limits from the schema, and not from the error's text.
func (p place) describe(err *field.Error) (cause, wayOut string) {
	limits := p.limits()
	number, isNumber := p.value.(int64)
	list, isList := p.value.([]any)
	switch {
	case err.Type == field.ErrorTypeRequired:
		return "this field is required", "add it"
	case err.Type == field.ErrorTypeDuplicate:
		return text.Quote(fmt.Sprint(p.value)) + " is in the list twice", "rename or remove one"
	case err.Type == field.ErrorTypeNotSupported:
		return text.Quote(fmt.Sprint(p.value)) + " is not an allowed value", "write " + anyOf(p.choices())
	case err.Type == field.ErrorTypeTooLong && limits.MaxLength != nil:
		return fmt.Sprintf("the value has more than %d characters", *limits.MaxLength), "shorten it"
	case err.Type == field.ErrorTypeTooMany && limits.MaxItems != nil:
		return fmt.Sprintf("the list has more than %d entries", *limits.MaxItems), "shorten it"
	case isNumber && limits.Minimum != nil && limits.Maximum != nil:
		return fmt.Sprintf("%d is out of range", number), fmt.Sprintf("use %.0f to %.0f", *limits.Minimum, *limits.Maximum)
	case isNumber && limits.Minimum != nil:
		return fmt.Sprintf("%d is too small", number), fmt.Sprintf("use %.0f or more, or leave it out", *limits.Minimum)
	case isList && len(list) == 0:
		return "there is no " + strings.TrimSuffix(p.field[len(parentOf(p.field))+1:], "s"), "add one"
	case p.value == "":
		return "the value is empty", "write one, or leave the field out"
	}
	return "the API server refuses this (" + text.Cut(cmp.Or(err.Detail, err.Type.String()), 200) + ")", "correct it"
}

func anyOf(choices []string) string {
	if last := len(choices) - 1; last > 0 {
		return strings.Join(choices[:last], ", ") + " or " + choices[last]
	}
	return strings.Join(choices, "")
}
