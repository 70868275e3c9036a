package validate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Breakage is a finding that a change gives to an object which is not in its input.
type Breakage struct {
	Finding
	Broken *workload.View
	Denies bool
}

// Culprit is the object of a change that causes some breakages.
type Culprit struct {
	Ref ref.Ref
	// Fields are those that the change edits.
	Fields []string
	Pruned bool
}

// tellingFields has, for a rule, words that are in the path of an edit which can cause one of its findings. The likeliest comes first.
var tellingFields = map[string][]string{
	RouteBroken: {"ports", "listeners"}, AutoscalerBroken: {"resources", "containers"}, PodRefused: {"hard", "pod-security"},
}

// Blame turns breakages into findings of the object that causes them. A reference to what it removes is a finding of still-used,
// as in the webhook, and names all the workloads that have that reference.
func (c Culprit) Blame(breakages []Breakage, p Policy) (v Verdict) {
	var merged []Breakage
	broken := map[string][]string{}
	for _, b := range breakages {
		name := text.Safe(b.Broken.Ref.From(c.Ref.Namespace))
		b.Field = c.fieldOf(b.Finding)
		if b.Rule == ReferenceMissing && kinds.Of(c.Ref.Kind).NeededByPods {
			if !p.Reports(StillUsed, b.Broken) {
				continue
			}
			b.Rule, b.Denies = StillUsed, p.Mode.Enforces() && (p.Rules[StillUsed] == RuleDeny || b.Denies && p.Rules[StillUsed] != RuleWarn)
		} else {
			b.Subject += " of " + name
		}
		if key := b.Rule + b.Subject; !slices.Contains(broken[key], name) {
			if broken[key] = append(broken[key], name); len(broken[key]) == 1 {
				merged = append(merged, b)
			}
		}
	}
	for _, b := range merged {
		names := broken[b.Rule+b.Subject]
		slices.Sort(names)
		act, undo, those := "this", "undo this", "that"
		if c.Pruned {
			act, undo = "pruning this", "keep it in the input"
		}
		if len(names) > 1 {
			those = "those"
		}
		b.Subject = "breaks " + strings.Join(names, " ") + " " + b.Subject
		b.Cause = fmt.Sprintf("%s breaks %s, since afterwards %s", act, text.List(names, 8), b.Cause)
		if b.WayOut = fmt.Sprintf("%s, or change %s too", undo, those); b.Denies {
			v.Denied = append(v.Denied, b.Finding)
		} else {
			v.Warned = append(v.Warned, b.Finding)
		}
	}
	return v
}

// fieldOf returns the edit that is likeliest to have caused a finding.
func (c Culprit) fieldOf(f Finding) string {
	words := tellingFields[f.Rule]
	switch {
	case f.Rule == ServiceUnmatched && f.Field == "spec.selector":
		words = []string{"template.metadata.labels", "labels"}
	case f.Rule == ServiceUnmatched:
		words = []string{"ports"}
	case c.Ref.Kind == ref.ConfigMap || c.Ref.Kind == ref.Secret:
		key := f.Subject[strings.LastIndex(f.Subject, " ")+1:]
		words = []string{"." + key, "[" + key + "]"}
	}
	for _, word := range words {
		if i := slices.IndexFunc(c.Fields, func(field string) bool { return strings.Contains(field, word) }); i >= 0 {
			return c.Fields[i]
		}
	}
	if i := slices.IndexFunc(c.Fields, func(field string) bool { return !workload.Within(field, "metadata") }); i >= 0 {
		return c.Fields[i]
	}
	return "metadata.name"
}
