package cli

import (
	"cmp"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-gate/sluice/internal/diagnose"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
)

// explanations are what why has found.
type explanations struct {
	answers []explanation
	// looked counts the objects that were looked at, and scope says where they are. It is "" for one named object.
	looked            int
	scope             string
	severalNamespaces bool
	notChecked        string
	// failures are the look-ups that have failed, and errors the kinds that could not be listed.
	failures []string
	errors   []error
}

type explanation struct {
	ref.Ref
	diagnose.Answer
}

func compareNamespaces(a, b ref.Ref) int { return cmp.Compare(a.Namespace, b.Namespace) }

// distinct returns the first few different texts, in order.
func distinct(texts []string) []string {
	const most = 5
	texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	return texts[:min(len(texts), most)]
}

func (a *app) printExplanations(found explanations) error {
	quoted := map[*diagnose.Log]bool{}
	for i, e := range found.answers {
		if i > 0 {
			a.say("")
		}
		if found.severalNamespaces && (i == 0 || e.Namespace != found.answers[i-1].Namespace) {
			a.say("== namespace %s", e.Namespace)
			a.say("")
		}
		if _, err := io.WriteString(a.out, e.Chain.String()); err != nil {
			return err
		}
		for _, cause := range e.Causes {
			a.say("")
			a.say("Root cause: %s", cause.Text)
			if cause.Log != nil && !quoted[cause.Log] {
				quoted[cause.Log] = true
				a.printLog(cause.Log)
			}
			a.say("Way out:    %s", cause.WayOut)
		}
	}
	switch objects := text.Count(found.looked, "object"); {
	case len(found.answers) > 0, len(found.errors) > 0:
	case len(found.failures) > 0:
		a.say("Nothing was found among the %s of %s, but some look-ups have failed.", objects, found.scope)
	case found.looked == 0:
		a.say("There is no workload, Service, route, autoscaler or claim in %s.", found.scope)
	default:
		a.say("Nothing is unhealthy among the %s of %s.", objects, found.scope)
	}
	if found.notChecked != "" {
		a.say("")
		a.say("Not checked: %s.", found.notChecked)
	}
	return nil
}

// printLog marks each line as a quote, so that neither a reader nor a CI system takes it for Sluice's own.
func (a *app) printLog(log *diagnose.Log) {
	if len(log.Lines) == 0 {
		a.say("Log:        %s", cmp.Or(log.Problem, "empty"))
	}
	for i, line := range log.Lines {
		label := ""
		if i == 0 {
			label = "Log:"
		}
		a.say("%-12s> %s", label, line)
	}
}

// The output of why -o json.
type (
	explanationsJSON struct {
		Objects    []objectJSON `json:"objects"`
		Checked    int          `json:"checked"`
		NotChecked string       `json:"notChecked,omitempty"`
		Errors     []string     `json:"errors,omitempty"`
	}
	objectJSON struct {
		Namespace string      `json:"namespace"`
		Object    string      `json:"object"`
		Unhealthy bool        `json:"unhealthy"`
		Chain     *text.Tree  `json:"chain"`
		Causes    []causeJSON `json:"causes"`
	}
	causeJSON struct {
		Rule    string           `json:"rule,omitempty"`
		Cause   string           `json:"cause"`
		WayOut  string           `json:"wayOut"`
		Outlook diagnose.Outlook `json:"outlook"`
		Log     *diagnose.Log    `json:"log,omitempty"`
	}
)

func (a *app) printExplanationsAsJSON(found explanations) error {
	out := explanationsJSON{Checked: found.looked, NotChecked: found.notChecked, Errors: found.failures}
	for _, err := range found.errors {
		out.Errors = append(out.Errors, err.Error())
	}
	for _, e := range found.answers {
		object := objectJSON{Namespace: e.Namespace, Object: e.String(), Unhealthy: e.Unhealthy, Chain: e.Chain}
		for _, c := range e.Causes {
			cause := causeJSON{Cause: c.Text, WayOut: c.WayOut, Outlook: c.Outlook, Log: c.Log}
			if c.Finding != nil {
				cause.Rule = c.Finding.Rule
			}
			object.Causes = append(object.Causes, cause)
		}
		out.Objects = append(out.Objects, object)
	}
	if err := json.MarshalWrite(a.out, out, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := io.WriteString(a.out, "\n")
	return err
}
