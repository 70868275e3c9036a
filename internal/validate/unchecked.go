package validate

import (
	"fmt"

	"github.com/sluice-gate/sluice/internal/text"
)

// unchecked says, once, that some look-ups failed. It runs after every rule that makes them.
func unchecked(in *input) []Finding {
	failures := in.snap.Failures()
	if len(failures) == 0 {
		return nil
	}
	message := text.Cut(failures[0], 400)
	if len(failures) > 1 {
		message += fmt.Sprintf(" (and %d more)", len(failures)-1)
	}
	return []Finding{{Field: "metadata.name", Cause: message, WayOut: "what depends on it was not checked, so try again"}}
}

// unreadTemplates finds a value of the wrong type that keeps the rules from reading a pod template. Admission skips this check.
func unreadTemplates(in *input) (out []Finding) {
	if in.Origin == Admission {
		return nil
	}
	for _, t := range in.Templates {
		if field, problem := t.Mismatch(); field != "" {
			out = append(out, Finding{
				Field: field, Subject: t.Scope + "template", Cause: "this " + problem, WayOut: "the Pod is checked only in part until it is corrected",
			})
		}
	}
	return out
}
