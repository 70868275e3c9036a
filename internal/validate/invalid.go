package validate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-gate/sluice/internal/kinds/statuscheck"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

var (
	userAnnotations = []string{
		v1alpha1.AnnotationAfter, v1alpha1.AnnotationReads, v1alpha1.AnnotationWrites, v1alpha1.AnnotationIgnore,
		v1alpha1.AnnotationSpread, v1alpha1.AnnotationRun, v1alpha1.AnnotationSkipTeardown, v1alpha1.AnnotationWhenLocked,
	}
	// ownAnnotations are accepted too, since users copy objects that Sluice has written to.
	ownAnnotations = []string{
		v1alpha1.AnnotationCopied, v1alpha1.AnnotationWaitingFor, v1alpha1.AnnotationTicket, v1alpha1.AnnotationPlaced,
		v1alpha1.AnnotationTeardownOf, v1alpha1.AnnotationConfigHash, v1alpha1.AnnotationSpecHash, v1alpha1.AnnotationRunRequest,
		v1alpha1.AnnotationAcceptedWrite, v1alpha1.AnnotationLastRun,
	}
)

// findingsOf converts the faults that belong to a rule into findings.
func findingsOf(faults workload.Faults, rule string) (out []Finding) {
	for _, f := range faults {
		if cmp.Or(f.Rule, Invalid) != rule {
			continue
		}
		severity := Error
		if f.Warning {
			severity = Warning
		}
		out = append(out, Finding{
			Severity: severity, Field: f.Field, Subject: cmp.Or(f.Subject, f.Field+" "+f.Message()), Cause: f.Cause, WayOut: f.WayOut,
		})
	}
	return out
}

func invalidAt(field, subject, cause, wayOut string) Finding {
	return Finding{Rule: Invalid, Severity: Error, Field: field, Subject: subject, Cause: cause, WayOut: wayOut}
}

// invalid finds annotations that Sluice cannot act on.
func invalid(in *input) (out []Finding) {
	if in.SupportsWorkloads {
		return nil // Kustomize's commonAnnotations put a workload's annotations on its Service too.
	}
	for i, metadata := range in.Metadata {
		for key, value := range metadata.Annotations {
			if !strings.HasPrefix(key, v1alpha1.Prefix) {
				continue
			}
			ownMetadata := i == 0 && in.Ref.Kind.Group == v1alpha1.Group
			out = append(out, in.annotationProblems(metadata, key, value, ownMetadata)...)
		}
	}
	return slices.Concat(out, boundToNode(in), editedPastGate(in))
}

// annotationProblems returns a finding for each faulty part of one annotation.
func (in *input) annotationProblems(metadata workload.Metadata, key, value string, onSluiceKind bool) []Finding {
	field, subject := metadata.AnnotationField(key), metadata.Scope+key+" "
	whole := func(cause, wayOut string) []Finding { return []Finding{invalidAt(field, subject, cause, wayOut)} }
	switch {
	case key == v1alpha1.AnnotationIgnore:
		return unknownRules(field, subject, value, in.rules.Names())
	case key == v1alpha1.AnnotationSpread || key == v1alpha1.AnnotationSkipTeardown:
		if value != "true" && value != "false" {
			return whole(text.Quote(value)+" is not an allowed value", `write "true" or "false"`)
		}
	case key == v1alpha1.AnnotationWhenLocked:
		if policy := v1alpha1.Policy(value); policy != v1alpha1.PolicyQueue && policy != v1alpha1.PolicyDeny {
			return whole(text.Quote(value)+" is not an allowed value", "write Queue or Deny")
		}
	case onSluiceKind && slices.Contains(workload.HoldAnnotations, key):
		return whole("this annotation has no effect on Sluice's own kinds", "remove it, and use the spec's field if it has one")
	case !slices.Contains(userAnnotations, key) && !slices.Contains(ownAnnotations, key):
		return whole("Sluice has no such annotation", renameOrRemove(key))
	}
	return nil
}

func renameOrRemove(key string) string {
	names := make([]string, len(userAnnotations))
	for i, known := range userAnnotations {
		names[i] = strings.TrimPrefix(known, v1alpha1.Prefix)
	}
	if nearest := text.Nearest(strings.TrimPrefix(key, v1alpha1.Prefix), names); nearest != "" {
		return "rename it to " + v1alpha1.Prefix + nearest
	}
	return "remove it"
}

func unknownRules(field, subject, list string, known []string) (out []Finding) {
	names, err := ref.Split(list)
	if err != nil {
		cause, wayOut := text.Advice(err)
		return []Finding{invalidAt(field, subject, cause, wayOut)}
	}
	for _, name := range names {
		if slices.Contains(known, name) {
			continue
		}
		wayOut := "remove it"
		if nearest := text.Nearest(name, known); nearest != "" {
			wayOut = "write " + nearest
		}
		out = append(out, invalidAt(field, subject+name, "Sluice has no rule "+text.Quote(name), wayOut))
	}
	return out
}

// boundToNode finds a Pod that would bypass the scheduler, and with it the gate. The scheduler sets nodeName on stored Pods.
func boundToNode(in *input) (out []Finding) {
	if in.Role == workload.SinglePod && in.exists() {
		return nil
	}
	for _, pod := range in.Templates {
		if pod.NodeName != "" && pod.Needs.Any() {
			out = append(out, invalidAt(pod.Field+".nodeName", cmp.Or(pod.Scope, pod.Field)+".nodeName",
				"a Pod with a nodeName skips the scheduler, so Sluice cannot hold it", "use a nodeSelector instead"))
		}
	}
	return out
}

// editedPastGate finds an edit of after, reads or writes on a released Pod. Those annotations record which locks the Pod holds.
func editedPastGate(in *input) (out []Finding) {
	if in.Role != workload.SinglePod || in.old == nil || workload.GateIndex(in.old.Templates[0].SchedulingGates) >= 0 {
		return nil
	}
	for _, key := range workload.HoldAnnotations {
		if metadata := in.Metadata[0]; metadata.Annotations[key] != in.old.Metadata[0].Annotations[key] {
			out = append(out, invalidAt(metadata.AnnotationField(key), key+" edited",
				"Sluice has already released this Pod, so this can no longer change", "create a new Pod instead"))
		}
	}
	return out
}

// nearMisses finds what was meant as one of Sluice's annotations, but is a label or has another prefix, and so does nothing.
func nearMisses(in *input) (out []Finding) {
	if in.SupportsWorkloads {
		return nil
	}
	for _, metadata := range in.Metadata {
		for key := range metadata.Annotations {
			if meant := meantAnnotation(key); meant != "" && !strings.HasPrefix(key, v1alpha1.Prefix) {
				out = append(out, Finding{
					Field: metadata.AnnotationField(key), Subject: metadata.Scope + "annotation " + key,
					Cause: "this has no effect, as Sluice's annotations start with " + v1alpha1.Prefix, WayOut: "rename it to " + meant,
				})
			}
		}
		for key := range metadata.Labels {
			// Report a label only if the annotation is missing. Next to the annotation, the label is probably there for a selector.
			meant := meantAnnotation(key)
			if _, annotated := in.Annotation(meant); meant != "" && annotated == nil {
				out = append(out, Finding{
					Field: metadata.Field + ".labels[" + text.Safe(key) + "]", Subject: metadata.Scope + "label " + key,
					Cause: "this has no effect as a label", WayOut: "write " + meant + " under annotations",
				})
			}
		}
	}
	return out
}

// meantAnnotation returns the Sluice annotation that a key was probably meant to be, or "". Both prefix and name must be similar.
func meantAnnotation(key string) string {
	const product, longest = "sluice", 40
	// Reject most keys cheaply, since this runs on every label and annotation of every review.
	if len(key) <= len(product) || len(key) > longest || key[0] != 's' && key[0] != 'S' {
		return ""
	}
	key = strings.ToLower(key)
	prefix, name, hasPrefix := strings.Cut(key, "/")
	if !hasPrefix { // as in sluice.dev.after or sluice-after
		prefix, name = product, strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(key, v1alpha1.Group), product), ".-_:")
		if name == key {
			return ""
		}
	}
	// A longer domain, such as sluice.example.com, is somebody else's.
	domain := strings.Split(prefix, ".")
	if (domain[0] != product || len(domain) > 2) && !text.Misspells(prefix, v1alpha1.Group) {
		return ""
	}
	i := slices.IndexFunc(userAnnotations, func(known string) bool {
		known = strings.TrimPrefix(known, v1alpha1.Prefix)
		return name == known || text.Misspells(name, known)
	})
	if i < 0 {
		return ""
	}
	return userAnnotations[i]
}

// invalidCheckURL finds a url, in a StatusCheck or in an Operation's checks, that the reconciler would refuse to probe.
func invalidCheckURL(in *input) (out []Finding) {
	if in.CheckHosts == nil {
		return nil
	}
	judge := func(field string, spec *v1alpha1.StatusCheckSpec) {
		if cause, wayOut := statuscheck.RefuseHost(spec.HTTP.URL, *in.CheckHosts); cause != "" {
			out = append(out, invalidAt(field+".http.url", text.Message(cause, wayOut), cause, wayOut))
		}
	}
	switch o := in.Object.(type) {
	case *v1alpha1.StatusCheck:
		judge("spec", &o.Spec)
	case *v1alpha1.Operation:
		for i := range o.Spec.Checks {
			judge(workload.Index("spec.checks", i)+".spec", &o.Spec.Checks[i].Spec)
		}
	}
	return out
}
