package audit

import (
	"cmp"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
)

// object identifies what a finding is about.
type object struct {
	kind            ref.Kind
	apiVersion      string
	namespace, name string
	uid             types.UID
}

func (o object) reference() corev1.ObjectReference {
	kind := cmp.Or(kinds.Of(o.kind).GVK.Kind, o.kind.Name) // The name of a kind with no Go type is in lower case.
	return corev1.ObjectReference{APIVersion: o.apiVersion, Kind: kind, Namespace: o.namespace, Name: o.name, UID: o.uid}
}

func (o object) ref() ref.Ref { return ref.To(o.kind, o.namespace, o.name) }

// in reports whether the object is in a namespace, of which "" stands for all.
func (o object) in(namespace string) bool { return namespace == "" || o.namespace == namespace }

// result is how grave a finding is, in the words of a PolicyReport.
type result string

const (
	// resultFail is for a finding that would deny the object if it were created now.
	resultFail result = "fail"
	resultWarn result = "warn"
)

// finding is all that is kept of a workload between audits.
type finding struct {
	object
	rule    string
	result  result
	message string
}

// findings has each finding under the name of its Event.
type findings map[string]finding

const (
	// mostPerObject keeps one object from flooding its namespace with Events.
	mostPerObject = 20
	// mostUnchecked is how many objects of one audit get an Event that says that they could not be judged.
	mostUnchecked = 100
	// longestMessage is the most that the API server takes in an Event.
	longestMessage = 1024
)

// add files the findings of a verdict, those that deny first.
func (all findings) add(o object, v validate.Verdict) {
	found := v.All()
	for i, f := range found[:min(len(found), mostPerObject)] {
		added := finding{object: o, rule: f.Rule, result: resultWarn, message: text.Cut(text.Line(f.String()), longestMessage)}
		if i < len(v.Denied) {
			added.result = resultFail
		}
		all[eventName(o, f)] = added
	}
}

// eventName does not depend on the message, so a finding that is reworded keeps its Event.
func eventName(o object, f validate.Finding) string {
	return fmt.Sprintf("sluice-%s-%s%s", f.Rule, text.Digest(string(o.uid)), text.Digest(f.Subject))
}

// outcome is what one audit has found.
type outcome struct {
	// namespace is the one that was audited, or "" for all.
	namespace string
	found     findings
	// failedKinds could not be listed to their end, and failedObjects could not be judged whole.
	failedKinds   sets.Set[ref.Kind]
	failedObjects sets.Set[types.UID]
	// firstFailure is why one of them failed.
	firstFailure error
}

func (o *outcome) fail(err error) { o.firstFailure = cmp.Or(o.firstFailure, err) }

// standing returns the findings that stand after the audit. A finding ends only if its object has been judged, or is known to be gone.
// LookedAt are the objects that have been looked at meanwhile.
func (o outcome) standing(before findings, lookedAt sets.Set[ref.Ref]) findings {
	now := maps.Clone(o.found)
	for name, f := range before {
		unjudged := !f.in(o.namespace) || o.failedKinds.Has(f.kind) || o.failedObjects.Has(f.uid) && f.rule != validate.Unchecked ||
			f.rule == validate.Failing || lookedAt.Has(f.ref())
		if _, again := now[name]; !again && unjudged {
			now[name] = f
		}
	}
	return now
}
