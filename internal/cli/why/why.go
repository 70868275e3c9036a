// Package why follows what keeps an object from working down to the root causes.
package why

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Answer is a chain of waits, and the causes at its ends.
type Answer struct {
	Chain  *text.Tree
	Causes []Cause
	// Unhealthy is false for an object that works, is meant to be idle, or is a Job that is simply running.
	Unhealthy bool
	// Forecast is true if a cause rests on a pod template alone, which the cluster's webhooks may change.
	Forecast bool
}

// Evidence is what is known of a namespace beside the objects of a Snapshot.
type Evidence struct {
	Holds []lock.Hold
	// Events are those of the type Warning.
	Events []corev1.Event
	// Findings returns what the rules say of an object.
	Findings func(ref.Ref) []validate.Finding
}

// Cause is a root cause: the end of a chain of waits.
type Cause struct{ Text, WayOut string }

// Explain says what an object that exists waits for, or why it does not work.
func Explain(s snapshot.Snapshot, evidence Evidence, r ref.Ref) Answer {
	e := &explainer{
		snap: s, Evidence: evidence, namespace: r.Namespace, held: map[ref.Ref][]lock.Hold{}, seen: map[ref.Ref]bool{},
	}
	for _, h := range e.Holds {
		for _, name := range h.Names {
			e.held[name] = append(e.held[name], h)
		}
	}
	r = inventory.Identify(s, r)
	root := &text.Tree{Text: r.String() + " "}
	object, _ := s.Get(r)
	state := ready.Dependency(s, r, nil)
	if object != nil && object.Route != nil && !object.Deleting() {
		state = snapshot.IsReady // Few controllers give a route the Ready condition that sluice.dev/after waits for.
	}
	switch dataset, _ := snapshot.Typed[*v1alpha1.Dataset](s, r); {
	case dataset != nil:
		e.queue(root, dataset)
	case len(e.held[r]) > 0:
		if r.Kind == ref.Pod {
			root.Text += "is held"
		} else {
			root.Text += "has " + text.Count(len(e.held[r]), "held Pod")
		}
		e.follow(root, r, "")
	case state.Phase == snapshot.Ready && e.diagnose(root, object):
		root.Text += "is ready, but not sound"
	case state.Phase == snapshot.Ready:
		root.Text += "is ready, and waits for nothing"
	default:
		root.Text += state.Reason
		e.follow(root, r, cmp.Or(state.WayOut, wayToStart(s, r), "see kubectl describe "+r.String()))
	}
	unhealthy := len(e.causes) > 0 && (len(root.Children) > 0 || shouldBeReady(object))
	return Answer{Chain: root, Causes: e.causes, Unhealthy: unhealthy, Forecast: e.forecast}
}

// shouldBeReady is false for an object that is expected to be unready for a long time, such as a running Job or an idle workload.
func shouldBeReady(object *snapshot.Object) bool {
	finite := object.Role == workload.Batch || object.Role == workload.Recurring || object.SuccessOutlives
	return object.State.Phase == snapshot.Failed || !object.Idle && !finite
}

type explainer struct {
	Evidence
	snap      snapshot.Snapshot
	namespace string
	// held has the holds of each Pod and of each of its owners.
	held map[ref.Ref][]lock.Hold
	// path leads from the root to the object at hand. seen has the objects whose waits have been printed.
	path     []ref.Ref
	seen     map[ref.Ref]bool
	causes   []Cause
	forecast bool
}

func (e *explainer) cause(what, wayOut string) {
	if c := (Cause{what, wayOut}); !slices.Contains(e.causes, c) {
		e.causes = append(e.causes, c)
	}
}

// follow adds, below step, what r waits for. If r waits for nothing, it is a root cause, with the given way out.
func (e *explainer) follow(step *text.Tree, r ref.Ref, wayOut string) {
	r = inventory.Identify(e.snap, r)
	if start := slices.Index(e.path, r); start >= 0 {
		step.Text += " (see above)"
		wayOut = "remove one of these dependencies"
		if slices.ContainsFunc(e.path[start:], func(member ref.Ref) bool { return len(e.held[member]) > 0 }) {
			wayOut += " or locks, or start one of them with kubectl sluice unhold"
		}
		e.cause(ref.Path(append(slices.Clone(e.path[start:]), r))+" is a cycle", wayOut)
		return
	}
	if e.seen[r] {
		step.Text += " (see above)"
		return
	}
	e.path = append(e.path, r)
	if holds := e.held[r]; len(holds) > 0 {
		e.holdsOf(step, holds)
	} else {
		e.withoutHolds(step, r)
	}
	e.path = e.path[:len(e.path)-1]
	if e.seen[r] = len(step.Children) > 0; !e.seen[r] {
		e.cause(step.Text, wayOut)
	}
}

// holdsOf adds each distinct wait of some Pods.
func (e *explainer) holdsOf(step *text.Tree, holds []lock.Hold) {
	told := map[string]bool{}
	for _, h := range holds {
		if len(h.Waits) == 0 && !told[""] {
			told[""] = true
			e.cause(step.Add(overdue(h)).Text, sluiceMustAct(h))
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
		e.cause(step.Text, sluiceMustAct(h))
	case dataset != nil && h.Access(dataset.Name) != "":
		e.lockWait(step, w, dataset)
	case w.Target == h.Names[0] && !workload.Has(h.After, w.Target):
		e.cause(step.Text, "correct the annotation on "+h.Names[len(h.Names)-1].String())
	default:
		e.target(step, w.Target)
	}
}

// target adds, below step, why a dependency is not ready.
func (e *explainer) target(step *text.Tree, r ref.Ref) {
	name := r.Object().String()
	switch object, answer := e.snap.Get(r); {
	case answer == snapshot.Unknown:
		e.cause(step.Text, "ask again as a user who may read it")
	case answer == snapshot.Absent && e.snap.Why(r) != "":
		e.cause(step.Text, "correct or remove the reference, or install the kind's CRD if it has none")
	case answer == snapshot.Absent:
		e.cause(step.Text, "create "+name+", or remove the reference to it"+e.absenceHints(r))
	case r.Version != "" && object.Version != r.Version:
		e.cause(step.Text, fmt.Sprintf("apply %s with the label %s=%s, or change the reference", name, v1alpha1.LabelVersion, r.Version))
	case object.Deleting():
		e.cause(step.Text, "create "+name+" again when it has gone, or remove the reference to it")
	case object.State.Phase == snapshot.Failed && r.Kind == ref.Operation:
		e.cause(step.Text, "mend it, and run kubectl sluice run "+r.Name)
	case object.State.Phase == snapshot.Failed:
		e.cause(step.Text, "mend "+name+" and create it again, or remove the reference to it")
	case object.ScaledToZero() && r.Kind != ref.DaemonSet:
		e.cause(step.Text, "scale "+name+" up, or remove the reference to it")
	default:
		e.follow(step, r, cmp.Or(object.State.WayOut, wayToStart(e.snap, r), "wait for it; kubectl describe "+name+" shows how far it is"))
	}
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
