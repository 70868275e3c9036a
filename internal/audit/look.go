package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/diagnose"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Between the audits, the leader looks at each object whose status or Pods show trouble, and publishes its root cause.

// objectChanged notes what a cache has seen.
func (a *Auditor) objectChanged(c lookup.Change) {
	now, object := a.Clock.Now(), c.After
	a.changes.note(c, now)
	if object == nil {
		object = c.Before
	}
	if !c.Kind.Judged() || c.Kind.ID == ref.Pod {
		return
	}
	r, found := a.Cluster.Responsible(c.Kind.ID, object), diagnose.Alarm{}
	if c.After != nil {
		found = diagnose.ObjectAlarm(object, now, a.Patience)
	}
	if c.Existed && !found.At.IsZero() {
		found.At = now // It may have been like this for long.
	}
	a.suspects.observe(r, object.GetUID(), alarm{Alarm: found, undated: c.Kind.SupportsWorkloads && c.Before != nil}, now)
	if c.After == nil || c.Before != nil && kinds.SpecChanged(c.Before, c.After) {
		a.suspects.edited(r, now)
	}
}

func (a *Auditor) podChanged(pod *corev1.Pod, exists bool) {
	if a.Ignored.Has(pod.Namespace) {
		return
	}
	now, found := a.Clock.Now(), diagnose.Alarm{}
	if exists {
		found = diagnose.PodAlarm(pod, now, a.Patience)
	}
	r := a.Cluster.Responsible(ref.Pod, pod)
	if found.Sign != "" && ready.Ended(pod) {
		a.suspects.lookBy(r, now.Add(lookDelay)) // Its controller may delete it at once.
	}
	released := pod.Spec.NodeName == "" && kinds.IsAnnotated(pod)
	if a.suspects.observe(r, pod.UID, alarm{Alarm: found, ofPod: true, undated: released}, now); !exists && r.Kind == ref.Pod {
		a.suspects.edited(r, now)
	}
}

// lookAtSuspects looks at the objects that are due, until ctx ends.
func (a *Auditor) lookAtSuspects(ctx context.Context) {
	ticks := a.Clock.NewTicker(time.Second)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C():
		}
		changed := false
		for _, batch := range a.suspects.takeDue(a.Clock.Now()) {
			news, err := a.look(ctx, batch)
			if changed = changed || news; err != nil && ctx.Err() == nil {
				a.Logger.Error(err, "Some objects that show trouble could not be diagnosed, and will be tried again")
			}
		}
		if changed {
			a.report(ctx, a.publishReports(ctx))
		}
	}
}

// look diagnoses some objects of one namespace, and reports whether that has changed the standing findings.
func (a *Auditor) look(ctx context.Context, batch []ref.Ref) (changed bool, failures error) {
	const longest, retry = 5 * time.Minute, 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	a.suspects.setLooking(batch...)
	defer a.suspects.setLooking()
	namespace := batch[0].Namespace
	snap, results := a.Cluster.Audit(ctx, namespace, len(batch)), map[ref.Ref]diagnosed{}
	for _, k := range kinds.Known() {
		names := sets.New[string]()
		for _, r := range batch {
			if r.Kind == k.ID {
				names.Insert(r.Name)
			}
		}
		if names.Len() > 0 {
			failures = errors.Join(failures, a.lookAtKind(ctx, k, namespace, names, snap, results))
		}
	}
	changed, err := a.publish(ctx, namespace, func(before findings) findings { return a.afterLook(before, results) }, false)
	for _, r := range batch {
		if result, ok := results[r]; !ok || err != nil {
			a.suspects.lookBy(r, a.Clock.Now().Add(retry))
		} else if !result.Again.IsZero() {
			a.suspects.lookBy(r, result.Again)
		}
	}
	looksTotal.Add(float64(len(batch)))
	return changed, errors.Join(failures, err)
}

// diagnosed is the result of a look at one object. It is zero for one that is gone.
type diagnosed struct {
	object
	review.Failure
}

// lookAtKind adds a result for each of the named objects that could be judged whole.
func (a *Auditor) lookAtKind(
	ctx context.Context, k *kinds.Kind, namespace string, names sets.Set[string], snap *lookup.Snapshot, results map[ref.Ref]diagnosed,
) (failure error) {
	lists := []metav1.ListOptions{{}}
	if names.Len() <= lookup.FewObjects {
		lists = nil
		for name := range names {
			lists = append(lists, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
		}
	}
	for _, options := range lists {
		err := a.eachStored(ctx, k, namespace, options, func(o object, stored metav1.Object, raw []byte) {
			if !names.Has(o.name) {
				return
			}
			names.Delete(o.name)
			snap.NextWorkload(mostAnswers)
			snap.Adopt(k.ID, stored)
			result := diagnosed{object: o}
			patience := review.Patience{Length: a.Patience, From: a.suspects.patienceFrom(o.ref())}
			err := withView(o, raw, func(w *workload.View) { result.Failure = a.Reviewer.Failure(ctx, w, patience, snap) })
			if err = errors.Join(err, snap.Err()); err != nil {
				failure = fmt.Errorf("diagnose %s in namespace %s: %w", o.ref(), namespace, err)
			} else {
				results[o.ref()] = result
			}
		})
		if err != nil && !lookup.NotServed(err) && (k.Cached() || !apierrors.IsForbidden(err)) {
			return fmt.Errorf("list %s: %w", k.ID, err)
		}
	}
	for name := range names {
		results[ref.To(k.ID, namespace, name)] = diagnosed{}
	}
	return failure
}

// afterLook returns the findings that stand after a look. It starts only that of a root cause. Any other may be premature, and is
// left to the audit.
func (a *Auditor) afterLook(before findings, results map[ref.Ref]diagnosed) findings {
	now := maps.Clone(before)
	maps.DeleteFunc(now, func(_ string, f finding) bool {
		_, looked := results[f.ref()]
		return looked
	})
	for r, result := range results {
		a.lookedAt.Insert(r)
		verdict, found := result.Verdict, findings{}
		if result.Cause != nil && result.Cause.Rule == validate.Failing {
			verdict.Warned = slices.Insert(verdict.Warned, 0, *result.Cause)
		}
		found.add(result.object, verdict)
		for name, f := range found {
			if _, stood := before[name]; stood || result.Due && name == eventName(result.object, *result.Cause) {
				now[name] = f
			}
		}
	}
	return now
}
