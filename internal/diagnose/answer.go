// Package diagnose follows what keeps an object from working down to the root causes, and says whether waiting may heal each.
package diagnose

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Evidence is what is known beside the objects of a Snapshot.
type Evidence struct {
	Now time.Time
	// Annotated are the Pods of the object's namespace that wait or may hold a lock, and Holds says what those with a gate wait for.
	Annotated []*lock.Pod
	Holds     []lock.Hold
	// View returns an object with its pod templates, or nil.
	View func(ref.Ref) *workload.View
	// Findings returns what the rules say of an object whose Pods are stuck at a stage.
	Findings func(ref.Ref, validate.Stage) []validate.Finding
	// TemplateIndex may be nil.
	TemplateIndex *validate.TemplateIndex
	// Waiting is true for a caller that asks again at each change. The diagnosis then reads only what can make a cause Lasting.
	Waiting bool
	// Log returns the telling lines of a container's log, in its present run or the one before. It is nil where logs are not read.
	Log func(pod *corev1.Pod, container string, previous bool) *Log
}

// Log is a quote from a container's log.
type Log struct {
	Pod       string   `json:"pod"`
	Container string   `json:"container"`
	Lines     []string `json:"lines"`
	// Problem says why the log was not read. With neither it nor Lines, the log is empty.
	Problem string `json:"problem,omitempty"`
}

// Answer is a chain of waits, and the causes at its ends.
type Answer struct {
	Chain  *text.Tree
	Causes []Cause
	// Unhealthy is false for an object that works, is meant to be idle, or is a Job that is simply running.
	Unhealthy bool
	// Done is true if nothing is left to wait for after an apply of the object.
	Done bool
	// Stale is true if the object's controller has not seen its last change.
	Stale bool
	// Pods counts the object's Pods of the current revision. It is zero for an object with no replicas.
	Pods Pods
	// Expires is when time alone changes the Answer, apart from the due times of its Causes. It is zero for never.
	Expires time.Time
	// Forecast is true if a cause rests on a pod template alone, which the cluster's webhooks may change.
	Forecast bool
	// NotChecked has what the Answer cannot vouch for.
	NotChecked []string
}

// Pods says how many of the Pods that a workload wants are ready.
type Pods struct{ Ready, Wanted int32 }

// Outlook says what waiting will do for a cause.
type Outlook int

// The outlooks, from the best to the worst.
const (
	// Expected is no failure however long it takes, as when a Pod waits its turn.
	Expected Outlook = iota
	// Slow may heal by waiting.
	Slow
	// Lasting will not heal by waiting.
	Lasting
)

// MarshalText names the Outlook.
func (o Outlook) MarshalText() ([]byte, error) {
	return []byte([]string{"expected", "slow", "lasting"}[o]), nil
}

// grace is how long the rest of an apply may take to bring what a Pod lacks.
const grace = 20 * time.Second

// Cause is a root cause: the end of a chain of waits.
type Cause struct {
	Text, WayOut string
	// Finding is that of the rule which explains the cause, or nil.
	Finding *validate.Finding
	// Summary is the cause for an Event. It stays the same while the kubelet retries, and has no node's name and nothing that a
	// program has printed. It is "" for a cause that gets no Event of the rule failing.
	Summary string
	Outlook Outlook
	// Since is when a Slow cause began, or from when a Lasting one counts.
	Since time.Time
	// Crashes counts those of the container, for a crash.
	Crashes int32
	// Tried is when the run began that has crashed last.
	Tried time.Time
	// Recovering is true if the container runs again, but not yet for long enough to tell.
	Recovering bool
	// Log is nil unless a container's log may have more.
	Log *Log
}

// Due returns when the cause counts as a failure. It returns false if it never does.
func (c Cause) Due(patience time.Duration) (time.Time, bool) {
	if c.Outlook == Slow {
		return c.Since.Add(patience), true
	}
	return c.Since, c.Outlook == Lasting
}

type explainer struct {
	Evidence
	Answer
	snap      snapshot.Snapshot
	namespace string
	// ownOnly keeps to the object and what it controls.
	ownOnly bool
	// held has the holds of each Pod and of each of its owners.
	held map[ref.Ref][]lock.Hold
	// path leads from the root to the object at hand. seen has the objects whose waits have been printed.
	path []ref.Ref
	seen map[ref.Ref]bool
	// unsettled is true if an object counts as ready, but one of its Pods has yet to show that it keeps running.
	unsettled bool
}

func newExplainer(s snapshot.Snapshot, evidence Evidence, r ref.Ref) *explainer {
	e := &explainer{
		Evidence: evidence, Answer: Answer{Chain: &text.Tree{Text: r.String() + " "}},
		snap: s, namespace: r.Namespace, held: map[ref.Ref][]lock.Hold{}, seen: map[ref.Ref]bool{},
	}
	for _, h := range e.Holds {
		for _, name := range h.Names {
			e.held[name] = append(e.held[name], h)
		}
	}
	return e
}

// Explain says what an object that exists waits for, or why it does not work.
func Explain(s snapshot.Snapshot, evidence Evidence, r ref.Ref) Answer {
	r = snapshot.Identify(s, r)
	e := newExplainer(s, evidence, r)
	root := e.Chain
	object, _ := s.Get(r)
	state := e.stateOf(object)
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
	case state.Phase != snapshot.Ready:
		root.Text += state.Reason
		e.follow(root, r, cmp.Or(state.WayOut, wayToStart(s, r), "see kubectl describe "+r.String()))
	case e.diagnose(root, object):
		root.Text += "is ready, but not sound"
	default:
		root.Text += e.describeReady(object)
	}
	e.Unhealthy = len(e.Causes) > 0 && (len(root.Children) > 0 || shouldBeReady(object))
	e.Done, e.Stale = e.done(object, state), state.Stale
	return e.Answer
}

// OwnFailure is Explain for the causes within an object and what it controls. What it only waits for has findings of its own.
func OwnFailure(s snapshot.Snapshot, evidence Evidence, object *snapshot.Object) Answer {
	e := newExplainer(s, evidence, object.Ref)
	if e.ownOnly = true; !e.diagnose(e.Chain, object) && object.Role == workload.Batch && object.State.Phase == snapshot.Failed {
		e.add(e.jobFailure(object).Cause)
	}
	return e.Answer
}

// stateOf is the state by which sluice.dev/after waits for an object, but where that would call a broken object ready or a sound one not.
func (e *explainer) stateOf(object *snapshot.Object) snapshot.State {
	state := ready.Dependency(e.snap, object.Ref, nil)
	switch raw := object.Raw; {
	case object.Deleting():
	case object.Route != nil:
		return snapshot.IsReady // Few controllers give a route the Ready condition.
	case state.Phase == snapshot.Ready && awaitsAddress(raw):
		return snapshot.Waits("has no address")
	case e.mayAwaitFirstPod(raw):
		return snapshot.IsReady
	case awaitsVolume(raw):
		return snapshot.Waits("is not bound")
	case len(obstaclesOf(raw)) > 0:
		return snapshot.Waits("cannot scale")
	}
	return state
}

// shouldBeReady is false for an object that is expected to be unready for a long time, such as a running Job or an idle workload.
func shouldBeReady(object *snapshot.Object) bool {
	finite := object.Role == workload.Batch || object.Role == workload.Recurring || object.SuccessOutlives
	return object.State.Phase == snapshot.Failed || (!object.Idle || object.Ref.Kind == ref.DaemonSet) && !finite
}

// done reports whether an apply of the object has come as far as it should.
func (e *explainer) done(object *snapshot.Object, state snapshot.State) bool {
	failing := slices.ContainsFunc(e.Causes, func(c Cause) bool { return c.Outlook == Lasting })
	op, _ := object.Raw.(*v1alpha1.Operation)
	service, _ := object.Raw.(*corev1.Service)
	switch {
	case object.Result == v1alpha1.Succeeded:
		return true
	case state.Stale || object.Deleting():
		return false
	case object.Role == workload.Recurring:
		return true
	case op != nil && op.Spec.Repeats():
		return !op.Status.Active() && !ready.RunDue(op) && !lastTriggerFailed(op)
	case object.ScaledToZero(), object.Route != nil, object.Ref.Kind == ref.HorizontalPodAutoscaler:
		return !failing
	case service != nil:
		return !awaitsAddress(service) && (state.Phase == snapshot.Ready || len(service.Spec.Selector) == 0 || e.backendsIdle(object))
	}
	return state.Phase == snapshot.Ready && !e.unsettled && len(e.held[object.Ref]) == 0
}

// cause adds a cause that has no Pod and no rule behind it.
func (e *explainer) cause(outlook Outlook, what, wayOut string) {
	e.add(Cause{Text: what, WayOut: wayOut, Outlook: outlook})
}

func (e *explainer) add(c Cause) {
	if !slices.ContainsFunc(e.Causes, func(other Cause) bool { return other.Text == c.Text && other.WayOut == c.WayOut }) {
		e.Causes = append(e.Causes, c)
	}
}

// expireAt notes a moment at which time alone changes the Answer.
func (e *explainer) expireAt(t time.Time) {
	if t.After(e.Now) && (e.Expires.IsZero() || t.Before(e.Expires)) {
		e.Expires = t
	}
}
