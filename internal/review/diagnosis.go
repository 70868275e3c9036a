package review

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/diagnose"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Inquiry diagnoses objects for a user, from one Snapshot.
type Inquiry struct {
	Reviewer *Reviewer
	Snapshot *lookup.Snapshot
	// Views has the objects that the caller has read already. It may be nil.
	Views map[ref.Ref]*workload.View
	// Log is that of diagnose.Evidence.
	Log func(pod *corev1.Pod, container string, previous bool) *diagnose.Log
	// Memo, if it is not nil, keeps findings from one Inquiry to the next, and has the rules asked only where an outlook depends on it.
	Memo Memo

	// namespaces has the holds of each namespace.
	namespaces map[string]diagnose.Evidence
	findings   map[ref.Ref][]validate.Finding
}

// Memo has the findings of each object, for one version of it and one stage at which its Pods are stuck.
type Memo map[ref.Ref]remembered

type remembered struct {
	version  string
	stage    validate.Stage
	findings []validate.Finding
}

// Explain says what an object that exists waits for, or why it does not work.
func (q *Inquiry) Explain(ctx context.Context, r ref.Ref) diagnose.Answer {
	if q.namespaces == nil {
		q.namespaces, q.findings = map[string]diagnose.Evidence{}, map[ref.Ref][]validate.Finding{}
	}
	evidence, ok := q.namespaces[r.Namespace]
	if s := q.Snapshot; !ok {
		evidence.Annotated = lock.Observe(s, s.AnnotatedPods(r.Namespace), nil)
		evidence.Holds = lock.Explain(s, evidence.Annotated)
		q.namespaces[r.Namespace] = evidence
	}
	evidence.Now, evidence.Log, evidence.Waiting, evidence.View = q.Reviewer.Clock.Now(), q.Log, q.Memo != nil, q.view
	evidence.TemplateIndex = q.Reviewer.TemplateIndex
	evidence.Findings = func(r ref.Ref, stage validate.Stage) []validate.Finding { return q.findingsOf(ctx, r, stage) }
	return diagnose.Explain(q.Snapshot, evidence, r)
}

func (q *Inquiry) view(r ref.Ref) *workload.View {
	if _, ok := q.Views[r]; !ok {
		if q.Views == nil {
			q.Views = map[ref.Ref]*workload.View{}
		}
		q.Views[r] = q.Snapshot.View(r)
	}
	return q.Views[r]
}

func (q *Inquiry) findingsOf(ctx context.Context, r ref.Ref, stage validate.Stage) []validate.Finding {
	object, answer := q.Snapshot.Get(r)
	if answer != snapshot.Found {
		return nil
	}
	version := object.Raw.GetResourceVersion()
	if earlier, ok := q.Memo[r]; ok && earlier.version == version && earlier.stage == stage {
		return earlier.findings
	}
	found, ok := q.findings[r]
	if w := q.view(r); !ok && w != nil {
		found = q.Reviewer.Review(ctx, Request{New: w, Origin: validate.Stored, Reader: validate.OwnRights}, q.Snapshot).Warned
		q.findings[r] = found
	}
	if q.Memo != nil && !q.Snapshot.Disturbed() {
		q.Memo[r] = remembered{version, stage, found}
	}
	return found
}

// Failure is what the leader finds when it looks at one object.
type Failure struct {
	// Verdict has what the rules say now.
	Verdict validate.Verdict
	// Cause is the root cause as a finding: one of the Verdict's, or else one of the rule failing. It is nil if nothing fails.
	Cause *validate.Finding
	// Due is false if the cause may still heal, so that it may keep a standing finding, but must not start one.
	Due bool
	// Again is when time alone changes the result. It is zero for never.
	Again time.Time
}

// Patience says when something that is slow counts as a failure.
type Patience struct {
	Length time.Duration
	// From is the earliest moment from which it runs, for slowness whose start no status records.
	From time.Time
}

// Failure diagnoses a stored object for an Event. It reads no log.
func (r *Reviewer) Failure(ctx context.Context, w *workload.View, patience Patience, s *lookup.Snapshot) (f Failure) {
	object, answer := s.Get(w.Ref)
	policy, _ := r.Policy(s, w.Ref.Namespace, validate.Stored)
	if answer != snapshot.Found || object.Deleting() || w.Mirror() || terminating(s, w.Ref.Namespace) {
		return f
	}
	if Stands(object.Raw) {
		f.Verdict = r.Review(ctx, Request{New: w, Origin: validate.Stored}, s).Verdict
	}
	now, views := r.Clock.Now(), &Inquiry{Snapshot: s, Views: map[ref.Ref]*workload.View{w.Ref: w}}
	ownFindings := func(of ref.Ref, _ validate.Stage) []validate.Finding {
		if of != w.Ref {
			return nil
		}
		return f.Verdict.All()
	}
	diagnosis := diagnose.OwnFailure(s, diagnose.Evidence{Now: now, View: views.view, Findings: ownFindings}, object)
	f.Again = diagnosis.Expires
	for _, c := range diagnosis.Causes {
		if c.Outlook == diagnose.Slow && !c.Since.IsZero() && c.Since.Before(patience.From) {
			c.Since = patience.From
		}
		due, ever := c.Due(patience.Length)
		if ever && due.After(now) && (f.Again.IsZero() || due.Before(f.Again)) {
			f.Again = due
		}
		if !ever || f.Due || c.Finding == nil && (c.Summary == "" || !policy.Reports(validate.Failing, w)) {
			continue
		}
		// A cause that is only slow and not yet due is no reason to keep what an earlier cause has started.
		if c.Outlook == diagnose.Slow && due.After(now) {
			continue
		}
		if f.Cause, f.Due = c.Finding, !due.After(now) && !c.Recovering; c.Finding == nil {
			f.Cause = failing(w.Ref, c)
		}
	}
	return f
}

// failing returns the finding for a cause that no rule explains. An object has at most one, whose message follows the cause.
func failing(r ref.Ref, c diagnose.Cause) *validate.Finding {
	return &validate.Finding{
		Rule: validate.Failing, Field: "status", Subject: "cause", NeverDenies: true, Cause: c.Summary,
		WayOut: "for the details and the way out, run kubectl sluice why -n " + r.Namespace + " " + r.String(),
	}
}
