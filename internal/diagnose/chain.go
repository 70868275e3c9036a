package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// follow adds, below step, what r waits for. If r waits for nothing, it is a root cause, with the given way out.
func (e *explainer) follow(step *text.Tree, r ref.Ref, wayOut string) {
	r = snapshot.Identify(e.snap, r)
	if start := slices.Index(e.path, r); start >= 0 {
		step.Text += " (see above)"
		wayOut = "remove one of these dependencies"
		if slices.ContainsFunc(e.path[start:], func(member ref.Ref) bool { return len(e.held[member]) > 0 }) {
			wayOut += " or locks, or start one of them with kubectl sluice unhold"
		}
		outlook := Lasting
		if slices.ContainsFunc(e.path[start:], func(member ref.Ref) bool { return member.Kind == ref.Service }) {
			outlook = Slow // Another of the Service's Pods may get ready, and end the cycle.
		}
		e.cause(outlook, ref.Path(append(slices.Clone(e.path[start:]), r))+" is a cycle", wayOut)
		return
	}
	if e.seen[r] {
		step.Text += " (see above)"
		return
	}
	e.path = append(e.path, r)
	if holds := e.held[r]; len(holds) > 0 {
		// The revision that serves comes first, since users are without it now.
		if object, _ := e.snap.Get(r); object != nil && object.Role == workload.LongRunning {
			if _, outdated := e.workloadSymptoms(object); outdated.Text != "" {
				e.explain(step, object, outdated)
			}
		}
		e.holdsOf(step, holds)
	} else {
		e.withoutHolds(step, r)
	}
	e.path = e.path[:len(e.path)-1]
	if e.seen[r] = len(step.Children) > 0; !e.seen[r] {
		e.add(e.ownState(r, step.Text, wayOut))
	}
}

// ownState returns the cause of an object that shows nothing but its own state.
func (e *explainer) ownState(r ref.Ref, what, wayOut string) Cause {
	c := Cause{Text: what, WayOut: wayOut, Outlook: Slow}
	object, _ := e.snap.Get(r)
	if object == nil || object.State.Stale {
		return c
	}
	deployment, _ := object.Raw.(*appsv1.Deployment)
	stalled := stalledCondition(object.Raw)
	switch {
	case object.State.Phase == snapshot.Failed && object.Role == workload.Batch:
		c.Outlook, c.WayOut = Lasting, e.wayPastFailedJob(object)
	case object.State.Phase == snapshot.Failed, deployment != nil && deployment.Spec.Paused && object.State.WayOut != "":
		c.Outlook = Lasting
	case lastTriggerFailed(object.Raw):
		c.Outlook = Lasting
	case stalled != nil:
		if c.Outlook, c.Since = Lasting, stalled.LastTransitionTime.Add(grace); r.Kind == ref.PoolSet {
			c.Text += detail(stalled.Message)
		}
	case object.Idle, object.Role == workload.Batch, object.Role == workload.Managed:
		c.Outlook = Expected
	}
	return c
}

// lastTriggerFailed reports whether an object is an Operation that runs on events, and whose last run has failed. An apply may have
// triggered that run, unlike one on a schedule.
func lastTriggerFailed(object metav1.Object) bool {
	op, _ := object.(*v1alpha1.Operation)
	return op != nil && op.Spec.RunPolicy == v1alpha1.RunOnEvent && op.Status.Phase == v1alpha1.OperationFailed && !op.Status.Active() &&
		!ready.RunDue(op)
}

// stalledCondition returns the condition by which an Operation or a PoolSet says that it gets no further without the user, or nil.
func stalledCondition(object metav1.Object) *metav1.Condition {
	var conditions []metav1.Condition
	switch o := object.(type) {
	case *v1alpha1.Operation:
		conditions = o.Status.Conditions
	case *v1alpha1.PoolSet:
		conditions = o.Status.Conditions
	}
	if !meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled) {
		return nil
	}
	return meta.FindStatusCondition(conditions, v1alpha1.ConditionStalled)
}

// holdsOf adds each distinct wait of some Pods.
func (e *explainer) holdsOf(step *text.Tree, holds []lock.Hold) {
	told := map[string]bool{}
	for _, h := range holds {
		if len(h.Waits) == 0 && !told[""] {
			told[""] = true
			e.add(Cause{Text: step.Add(overdue(h)).Text, WayOut: sluiceMustAct(h), Outlook: Slow, Summary: "its turn has come"})
		}
		for _, w := range h.Waits {
			if !told[w.String()] {
				told[w.String()] = true
				e.wait(step.Add(w.String()), h, w)
			}
		}
	}
}

// overdue describes a hold that should have ended. It quotes what Sluice last waited for, since Sluice may see less than the user.
func overdue(h lock.Hold) string {
	what := h.Names[0].String() + " has nothing left to wait for, but Sluice has not released it"
	if last := h.Annotations[v1alpha1.AnnotationWaitingFor]; last != "" {
		what += " (it last saw: " + last + ")"
	}
	return what
}

func sluiceMustAct(h lock.Hold) string {
	return "if this lasts, look for a ReleaseRefused Event, and see that Sluice runs " +
		"(kubectl get pods -A -l app.kubernetes.io/name=sluice); " +
		"in an emergency, run kubectl sluice unhold " + h.HolderRef().String()
}

func (e *explainer) wait(step *text.Tree, h lock.Hold, w lock.Wait) {
	dataset, _ := snapshot.Typed[*v1alpha1.Dataset](e.snap, w.Target)
	switch {
	case w.Imminent:
		e.cause(Slow, step.Text, sluiceMustAct(h))
	case dataset != nil && h.Access(dataset.Name) != "":
		before := len(e.Causes)
		e.lockWait(step, w, dataset)
		// However a holder fails, its end frees the lock.
		for i := before; i < len(e.Causes) && !h.Stuck(); i++ {
			e.Causes[i].Outlook = min(e.Causes[i].Outlook, Slow)
		}
	case w.Target == h.Names[0] && !workload.Has(h.After, w.Target):
		e.cause(Lasting, step.Text, "correct the annotation on "+h.Names[len(h.Names)-1].String())
	default:
		e.target(step, w.Target)
	}
}

// target adds, below step, why a dependency is not ready.
func (e *explainer) target(step *text.Tree, r ref.Ref) {
	name := r.Object().String()
	switch object, answer := e.snap.Get(r); {
	case answer == snapshot.Unknown:
		e.cause(Slow, step.Text, "ask again as a user who may read it")
	case answer == snapshot.Absent && e.snap.Why(r) != "":
		e.cause(Slow, step.Text, "correct or remove the reference, or install the kind's CRD if it has none")
	case answer == snapshot.Absent:
		e.cause(Slow, step.Text, "create "+name+", or remove the reference to it"+e.absenceHints(r))
	case r.Version != "" && object.Version != r.Version:
		e.cause(Slow, step.Text, fmt.Sprintf("apply %s with the label %s=%s, or change the reference", name, v1alpha1.LabelVersion, r.Version))
	case object.Deleting():
		e.cause(Slow, step.Text, "create "+name+" again when it has gone, or remove the reference to it")
	case object.State.Phase == snapshot.Failed:
		wayOut := "mend " + name + " and create it again, or remove the reference to it"
		if r.Kind == ref.Operation {
			wayOut = "mend it, and " + wayToRunAgain(r)
		}
		before := len(e.Causes)
		if e.diagnose(step, object); len(step.Children) == 0 {
			e.cause(Lasting, step.Text, wayOut)
			break
		}
		for i := before; i < len(e.Causes); i++ {
			e.Causes[i].Outlook, e.Causes[i].WayOut = Lasting, e.Causes[i].WayOut+"; then "+wayToRunAgain(r)
		}
	case object.ScaledToZero() && r.Kind != ref.DaemonSet:
		e.cause(Slow, step.Text, "scale "+name+" up, or remove the reference to it")
	default:
		e.follow(step, r, cmp.Or(object.State.WayOut, wayToStart(e.snap, r), "wait for it; kubectl describe "+name+" shows how far it is"))
	}
}

func wayToRunAgain(r ref.Ref) string {
	if r.Kind == ref.Operation {
		return "run kubectl sluice run " + r.Name
	}
	return "create " + r.Object().String() + " again"
}

// absenceHints returns hints for a missing target: that it may be a Helm hook, and the most similar name that exists.
func (e *explainer) absenceHints(target ref.Ref) (hints string) {
	var waiter ref.Ref
	if len(e.path) > 0 {
		waiter = e.path[len(e.path)-1]
		if object, answer := e.snap.Get(waiter); answer == snapshot.Found {
			hints = validate.HookHint(object.Raw.GetAnnotations(), target)
		}
	}
	return hints + validate.NearestHint(e.snap, target, waiter)
}

// wayToStart returns advice on starting a suspended Job or an idle Operation, and "" for any other object.
func wayToStart(s snapshot.Snapshot, r ref.Ref) string {
	job, _ := snapshot.Typed[*batchv1.Job](s, r)
	op, _ := snapshot.Typed[*v1alpha1.Operation](s, r)
	idle := op != nil && !op.Status.Active()
	switch {
	case job != nil && ptr.Deref(job.Spec.Suspend, false), idle && op.Spec.Suspend:
		return "set spec.suspend of " + r.Object().String() + " to false"
	case idle && op.Spec.Repeats():
		return "wait for its next run, or start one with kubectl sluice run " + r.Name
	}
	return ""
}

// withoutHolds adds what an object waits for when Sluice holds no Pod of its own.
func (e *explainer) withoutHolds(step *text.Tree, r ref.Ref) {
	object, answer := e.snap.Get(r)
	if answer != snapshot.Found {
		return
	}
	op, _ := object.Raw.(*v1alpha1.Operation)
	// An Operation waits for its dependencies only before a run's Job.
	if op == nil || !op.Status.Underway() {
		for _, on := range e.waitsWithoutPods(object) {
			reason := ready.Dependency(e.snap, on, nil).Reason
			if reason == "" {
				reason = "has " + text.Count(len(e.held[on]), "held Pod")
			}
			e.target(step.Add(on.From(e.namespace)+" "+reason), on)
		}
	}
	if len(step.Children) > 0 {
		return
	}
	if !e.diagnose(step, object) && op != nil && (op.Status.Active() || !op.Spec.Suspend) {
		step.Text += ownWord(op)
	}
}

// waitsWithoutPods is lock.WaitsWithoutPods with versions restored. For another operator's object, it adds the unmet dependencies.
func (e *explainer) waitsWithoutPods(object *snapshot.Object) []ref.Ref {
	on := lock.WaitsWithoutPods(e.snap, object.Ref, e.Holds)
	for _, dep := range object.After {
		if i := slices.Index(on, dep.Ref.Object()); i >= 0 {
			on[i] = dep.Ref
		}
	}
	if object.Role != workload.Foreign || object.State.Phase != snapshot.Waiting {
		return on
	}
	for _, unmet := range ready.AllUnmet(e.snap, slices.Concat(object.After, object.Uses), nil) {
		on = append(on, unmet.Ref)
	}
	return on
}

// ownWord returns an Operation's Stalled or Reconciling message, which explains a wait such as a check or a backoff.
func ownWord(op *v1alpha1.Operation) string {
	for _, kind := range []string{v1alpha1.ConditionStalled, v1alpha1.ConditionReconciling} {
		if c := meta.FindStatusCondition(op.Status.Conditions, kind); c != nil && c.Status == metav1.ConditionTrue && c.Message != "" {
			return ": " + c.Message
		}
	}
	return ""
}
