package diagnose

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// symptom is the problem that an object's status, Pods and Events show. Its Text is "" if they show none.
type symptom struct {
	Cause
	stage validate.Stage
	// evident is true if Kubernetes has reported an error, and false if something merely has not happened yet.
	evident bool
	// pod is the one that shows the symptom, if any.
	pod *corev1.Pod
	// logOf is the container whose log may have the cause, and previous is true if that is the log of its last run.
	logOf    string
	previous bool
	// wayWithoutLog, if it is not "", is the way out where that log is empty.
	wayWithoutLog string
	// began is when the symptom first showed, and ends when it goes by itself, if it does.
	began, ends time.Time
	// recheck is when an Event may have come that changes it.
	recheck time.Time
	// lacks is the message in which the kubelet names something that is missing, and lackedAt is when it last tried.
	lacks    string
	lackedAt time.Time
	// quota is true if a quota has refused a Pod.
	quota bool
}

func slow(since time.Time) symptom {
	return symptom{Cause: Cause{Outlook: Slow, Since: since}, began: since}
}

// lastingAfterGrace is a symptom that the rest of the apply may still heal.
func lastingAfterGrace(began time.Time) symptom {
	return symptom{Cause: Cause{Outlook: Lasting, Since: began.Add(grace)}, began: began, evident: true}
}

// worse returns the symptom with the worse outlook. Of two alike, it is the one that is much older, or else the one that says more.
func worse(a, b symptom) symptom {
	prefer := func(inA, inB bool) int {
		if inA == inB {
			return 0
		} else if inB {
			return 1
		}
		return -1
	}
	order := cmp.Or(prefer(a.Text != "", b.Text != ""), cmp.Compare(b.Outlook, a.Outlook), prefer(!a.Recovering, !b.Recovering),
		prefer(a.Outlook == Slow && b.Since.Sub(a.Since) > grace, b.Outlook == Slow && a.Since.Sub(b.Since) > grace),
		prefer(a.evident, b.evident), a.began.Compare(b.began))
	if order > 0 {
		return b
	}
	return a
}

// diagnose adds the reason, other than a hold, why an object does not work, and reports whether it found one.
func (e *explainer) diagnose(step *text.Tree, object *snapshot.Object) bool {
	before := len(step.Children)
	switch {
	case object.Result == v1alpha1.Succeeded, object.SuccessOutlives && object.State.Phase == snapshot.Ready:
	case object.ScaledToZero() && object.Ref.Kind != ref.DaemonSet:
	case object.SupportsWorkloads:
		e.diagnoseSupport(step, object)
	default:
		current, outdated := e.workloadSymptoms(object)
		// The trouble of an outdated Pod ends with that Pod, unless a rule says that it stays.
		if outdated.Text != "" && current.Outlook == Expected {
			e.explain(step, object, outdated)
		}
		if current.Text != "" || len(step.Children) == before {
			e.explain(step, object, current)
		}
	}
	return len(step.Children) > before
}

// explain adds the root cause of a symptom: a finding that explains it, or else the symptom itself.
func (e *explainer) explain(step *text.Tree, object *snapshot.Object, s symptom) {
	e.expireAt(s.ends)
	e.expireAt(s.recheck)
	c, f := s.Cause, e.findingFor(object, s)
	if f == nil && s.Text == "" {
		return
	}
	if s.logOf != "" && e.Log != nil {
		c = e.withLog(s)
	}
	line := c.Text
	if f != nil {
		c.Finding, c.Text, c.WayOut = f, "["+f.Rule+"] "+f.Field+": "+f.Cause, f.WayOut
		c.Outlook, c.Since = e.outlookWith(f, object, s)
		e.Forecast = e.Forecast || f.Forecast
	} else if s.stage == validate.Outdated {
		c.Outlook = min(c.Outlook, Slow)
	}
	if object.State.Stale {
		c.Outlook = Expected // The Pods may be those of the template that the change has just replaced.
	}
	step.Add(cmp.Or(line, c.Text))
	c.Text += e.heldAgainst(s)
	e.add(c)
}

// outlookWith returns the outlook of a symptom that a finding explains.
func (e *explainer) outlookWith(f *validate.Finding, object *snapshot.Object, s symptom) (Outlook, time.Time) {
	switch {
	case !f.SlowSince.IsZero():
		return Slow, f.SlowSince
	case s.stage == validate.Outdated && f.Rule != validate.RolloutStuck:
		return Slow, time.Time{} // The rollout heals it, but users are without that Pod now.
	case object.Ref.Kind == ref.Service && object.State.WayOut == "" && len(e.backendsOf(object)) > 0:
		return Expected, time.Time{} // The Pods may listen on a port that they do not declare.
	case s.Outlook == Lasting, s.Crashes > 0, s.lacks != "" && f.Target.Kind == ref.Secret:
		return s.Outlook, s.Since
	case s.Text != "" && (s.evident || f.Severity == validate.Error):
		return Lasting, s.began.Add(grace)
	case s.Text != "":
		return s.Outlook, s.Since
	case object.SupportsWorkloads, object.Ref.Kind == ref.DaemonSet && object.Idle:
		return Lasting, object.Raw.GetCreationTimestamp().Add(grace)
	}
	return Expected, time.Time{} // No Pod has borne the finding out yet.
}

// findingFor returns the finding that best explains a symptom, or nil.
func (e *explainer) findingFor(object *snapshot.Object, s symptom) *validate.Finding {
	if e.Waiting && !object.SupportsWorkloads && !object.ScaledToZero() && !s.evident {
		if e.expireAt(s.began.Add(grace)); s.Outlook == Expected || e.Now.Before(s.began.Add(grace)) {
			return nil
		}
	}
	judged := []ref.Ref{object.Ref}
	if s.pod != nil {
		judged = append(judged, e.workloadOf(s.pod))
	}
	var found []validate.Finding
	for _, r := range slices.Compact(judged) {
		if traits := e.snap.Traits(r.Kind); traits.SupportsWorkloads || traits.Role != workload.NoPods {
			found = append(found, e.Findings(r, s.stage)...)
		}
	}
	if f := likeliest(found, s.stage); f != nil || s.pod == nil || !s.evident {
		return f
	}
	// What a LimitRange or a webhook has added to a CronJob's or a pool's template shows only in the Pod.
	found = slices.Clone(e.Findings(ref.To(ref.Pod, s.pod.Namespace, s.pod.Name), s.stage))
	return likeliest(slices.DeleteFunc(found, func(f validate.Finding) bool { return f.Rule != validate.ContainerBroken }), s.stage)
}

func likeliest(findings []validate.Finding, stage validate.Stage) (best *validate.Finding) {
	for _, f := range findings {
		if rank := f.Rank(stage); rank > 0 && (best == nil || rank < best.Rank(stage)) {
			best = &f
		}
	}
	return best
}

// workloadOf returns the outermost of a Pod's owners that has a template of it, or else the Pod itself.
func (e *explainer) workloadOf(pod *corev1.Pod) ref.Ref {
	r := ref.To(ref.Pod, pod.Namespace, pod.Name)
	for _, owner := range snapshot.Owners(e.snap, pod.Namespace, metav1.GetControllerOfNoCopy(pod)) {
		above := ref.Owner(pod.Namespace, owner)
		if traits := e.snap.Traits(above.Kind); traits.TakesAnnotations() || traits.Role == workload.Managed {
			r = above
		}
	}
	return r
}

// withLog returns a symptom's cause with a quote from the log. A wrong platform shows nowhere else.
func (e *explainer) withLog(s symptom) Cause {
	c := s.Cause
	switch c.Log = e.Log(s.pod, s.logOf, s.previous); {
	case slices.ContainsFunc(c.Log.Lines, saysWrongFormat):
		c.Text, c.WayOut = c.Text+", "+e.wrongPlatform(s.pod), wayToPlatform
	case len(c.Log.Lines) == 0 && c.Log.Problem == "":
		c.WayOut = cmp.Or(s.wayWithoutLog, c.WayOut)
	}
	return c
}

// heldAgainst returns a note for an object that a quota has refused. The note names held Pods, which use up that quota as they wait.
func (e *explainer) heldAgainst(s symptom) string {
	if !s.quota {
		return ""
	}
	var held []string
	for _, waiter := range e.path {
		if n := len(e.held[waiter]); n > 0 {
			held = append(held, text.Count(n, "held Pod")+" of "+waiter.String())
		}
	}
	if len(held) == 0 && len(e.Holds) > 0 {
		held = []string{text.Count(len(e.Holds), "held Pod") + " of " + e.Holds[0].HolderRef().String()}
		if len(e.held[e.Holds[0].HolderRef()]) < len(e.Holds) {
			held[0] += " and others"
		}
	}
	if len(held) == 0 {
		return ""
	}
	return " (the quota also counts " + text.List(held, 3) + ", so raise it, or scale that down for now)"
}
