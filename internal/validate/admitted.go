package validate

import (
	"slices"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// afterMutation applies a check to each template's Pods as webhooks and LimitRanges have changed them, with any injected containers.
func afterMutation(check func(*input, *layout) []Finding) check {
	return func(in *input) (out []Finding) {
		admitted := in.asAdmitted()
		for i, t := range in.Templates {
			found := check(admitted, admitted.layouts()[i])
			switch {
			case len(found) == 0:
			case t.Admitted() != nil:
				found = in.attribute(t, found, check(in, in.layouts()[i]))
			case in.Origin == Stored && t.Written() != nil && (t.Replicas == 0 || t.StartsLater):
				// A workload that is scaled to zero, or a CronJob between its runs, has no Pod to show what webhooks do.
				for j := range found {
					found[j].Forecast = true
				}
			}
			out = append(out, found...)
		}
		return out
	}
}

// attribute tells the user's faults from those of the cluster's mutations, among the findings of a template's admitted Pod.
// A finding that the written template also has keeps the user's field path. Any other is not the user's fault, and never denies.
func (in *input) attribute(t *workload.Template, admitted, written []Finding) (out []Finding) {
	bySubject := map[string]Finding{}
	for _, f := range slices.Backward(written) {
		bySubject[f.Subject] = f
	}
	for _, f := range admitted {
		switch own, ok := bySubject[f.Subject]; {
		case ok && own.Severity == f.Severity:
			out = append(out, own)
		case f.Target.Kind == ref.Secret && in.Origin == Admission:
			// Drop the finding: a webhook may create a Secret for each real Pod, but does not do so in a dry run.
		default:
			out = append(out, added(t, f))
		}
	}
	return out
}

// unlessMutated marks findings of a kind that webhooks often repair. They do not deny if the template's dry run got no answer.
func unlessMutated(t *workload.Template, found []Finding) {
	for i := range found {
		found[i].NeverDenies = found[i].NeverDenies || t.Unanswered()
	}
}

// asAdmitted returns the input with each template replaced by its admitted Pod, or the input itself if there is no such Pod.
func (in *input) asAdmitted() *input {
	if !slices.ContainsFunc(in.Templates, func(t *workload.Template) bool { return t.Admitted() != nil }) {
		return in
	}
	if in.admitted == nil {
		admitted, w := *in, *in.View
		w.Templates = nil
		for _, t := range in.Templates {
			w.Templates = append(w.Templates, t.AsAdmitted())
		}
		admitted.View, admitted.built, admitted.entries = &w, nil, 0
		in.admitted = &admitted
	}
	return in.admitted
}

// added rewords a finding that only the admitted Pod has. Its field is not in the user's object, so it goes to the pod spec.
func added(t *workload.Template, f Finding) Finding {
	wayOut := "have that corrected, or set your own value"
	if f.Target.Name != "" {
		wayOut = "create it, or have the webhook corrected"
	}
	f.Cause, f.WayOut = "once a webhook or a LimitRange has changed the Pods, "+f.Cause, wayOut
	f.Field, f.Severity, f.NeverDenies, f.Missing = t.Field, Warning, true, ""
	return f
}
