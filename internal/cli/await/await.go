// Package await follows objects until all are ready, or one of them fails in a way that waiting will not heal.
package await

import (
	"context"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/sluice-gate/sluice/internal/diagnose"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
)

// Waiter waits for some objects, each of which has been seen to exist.
type Waiter struct {
	Objects []ref.Ref
	Watches *lookup.Watches
	Clock   clock.PassiveClock
	// Watched diagnoses from the Watches. Live does so from the API server, and quotes logs.
	Watched func() *review.Inquiry
	Live    func(context.Context) *review.Inquiry
	// Show is given the state of each object after every change, and Warn each trouble with the cluster.
	Show func([]Status)
	Warn func(string)

	memo review.Memo
	// began is when the wait did, and advanced when one of the workloads last got all its Pods. starting has those that lack some.
	began, advanced time.Time
	starting        map[ref.Ref]bool
}

// Status is how far one object has come. Its Chain is nil if it could not be read.
type Status struct {
	ref.Ref
	diagnose.Answer
}

// Result is how a wait has ended.
type Result struct {
	// Failed has the objects that will not get ready. If it is empty, Pending has those that were not ready when the time ran out.
	Failed, Pending []Status
	// Snapshot is the one on which they were judged last.
	Snapshot *lookup.Snapshot
}

const (
	// retryTime is how soon a read that has failed is tried again.
	retryTime = 3 * time.Second
	// liveTime bounds a diagnosis from the API server.
	liveTime = 30 * time.Second
	// mostExplained is how many objects are diagnosed from the API server at once.
	mostExplained = 10
)

// Run waits until there is a Result, or ctx ends. It makes a request only to open a watch, to ask the rules about a Pod that is stuck,
// and to confirm a failure.
func (w *Waiter) Run(ctx context.Context) Result {
	w.memo, w.began, w.starting = review.Memo{}, w.Clock.Now(), map[ref.Ref]bool{}
	// disturbed is true once a watch has failed, so that it may lag.
	disturbed := false
	for {
		began := time.Now()
		q := w.Watched()
		q.Memo = w.memo
		all := w.diagnose(ctx, q, w.Objects)
		result := Result{Pending: pendingOf(all), Snapshot: q.Snapshot}
		if ctx.Err() != nil {
			return Result{Pending: all, Snapshot: q.Snapshot} // Its reads were cut short.
		}
		w.Show(all)
		w.noteProgress(all)
		next := w.nextChange(result.Pending)
		if q.Snapshot.Disturbed() {
			disturbed, next = true, retryTime
		}
		if suspects := w.failedOf(result.Pending, result.Pending); len(suspects) > 0 {
			confirmed, s := w.Explain(ctx, suspects)
			if result.Failed, result.Snapshot = w.failedOf(confirmed, result.Pending), s; len(result.Failed) > 0 {
				return result
			}
			clear(w.memo)
			next = retryTime
		} else if len(result.Pending) == 0 {
			if disturbed {
				result.Pending, next = w.stillPending(ctx), retryTime
			}
			if len(result.Pending) == 0 {
				return result
			}
		}
		// A pause lets a burst of changes become one pass, and keeps a large wait from using a whole CPU.
		const leastPause, mostPause = 200 * time.Millisecond, time.Second
		pause := min(max(leastPause, 2*time.Since(began)), mostPause)
		if disturbed = w.sleep(ctx, pause, next) || disturbed; ctx.Err() != nil {
			return result
		}
	}
}

// sleep waits for a change, or for the given time unless that is 0. It reports whether a watch has failed meanwhile.
func (w *Waiter) sleep(ctx context.Context, least, most time.Duration) (disturbed bool) {
	var due <-chan time.Time
	var changed chan struct{}
	if most > 0 {
		due = time.After(most)
	}
	for pause := time.After(least); ; {
		select {
		case <-pause:
			changed = w.Watches.Changed
		case err := <-w.Watches.Errors:
			disturbed = true
			w.Warn(err.Error())
		case <-changed:
			return disturbed
		case <-due:
			return disturbed
		case <-ctx.Done():
			return disturbed
		}
	}
}

// Explain diagnoses the first of some objects from the API server, with their logs.
func (w *Waiter) Explain(ctx context.Context, of []Status) ([]Status, *lookup.Snapshot) {
	ctx, cancel := context.WithTimeout(ctx, liveTime)
	defer cancel()
	var objects []ref.Ref
	for _, status := range of[:min(len(of), mostExplained)] {
		objects = append(objects, status.Ref)
	}
	q := w.Live(ctx)
	return w.diagnose(ctx, q, objects), q.Snapshot
}

// stillPending asks the API server about all the objects. None counts as ready unless it has answered in full.
func (w *Waiter) stillPending(ctx context.Context) []Status {
	q := w.Live(ctx)
	all := w.diagnose(ctx, q, w.Objects)
	for i := range all {
		all[i].Done = all[i].Done && !q.Snapshot.Disturbed()
	}
	return pendingOf(all)
}

func (w *Waiter) diagnose(ctx context.Context, q *review.Inquiry, objects []ref.Ref) (all []Status) {
	for _, r := range objects {
		status := Status{Ref: r}
		switch object, answer := q.Snapshot.Get(r); {
		case answer == snapshot.Found && (!object.Deleting() || w.Watches.Ended(r) == nil):
			status.Answer = q.Explain(ctx, r)
		case answer != snapshot.Unknown:
			status.Answer = gone(r, w.Watches.Ended(r))
		}
		all = append(all, status)
	}
	for _, failure := range q.Snapshot.Failures() {
		if ctx.Err() == nil {
			w.Warn(failure)
		}
	}
	return all
}

// gone is the Answer for an object that has been deleted during the wait. Ended is nil unless it had ended before.
func gone(r ref.Ref, ended *snapshot.Object) diagnose.Answer {
	if ended != nil && ended.State.Phase == snapshot.Ready {
		return diagnose.Answer{Chain: &text.Tree{Text: r.String() + " has completed"}, Done: true}
	}
	cause := diagnose.Cause{Text: r.String() + " has been deleted", WayOut: "create it again", Outlook: diagnose.Lasting}
	if ended != nil {
		cause.Text = r.String() + " " + ended.State.Reason + ", and has been deleted"
	}
	return diagnose.Answer{Chain: &text.Tree{Text: cause.Text}, Causes: []diagnose.Cause{cause}, Unhealthy: true}
}

func unread(s Status) bool { return s.Chain == nil }

func pendingOf(all []Status) []Status {
	return slices.DeleteFunc(slices.Clone(all), func(s Status) bool { return s.Done })
}

// failedOf returns the objects with a cause that will not heal. Pending are all that are not ready.
func (w *Waiter) failedOf(all, pending []Status) []Status {
	return slices.DeleteFunc(slices.Clone(all), func(s Status) bool {
		return s.Done || !slices.ContainsFunc(s.Causes, func(c diagnose.Cause) bool { return w.isFinal(c, pending) })
	})
}

// noteProgress records when a workload that was starting gets all its Pods ready. One that crashes is ready now and then, to no avail.
func (w *Waiter) noteProgress(all []Status) {
	for _, s := range all {
		starting := s.Pods.Ready < s.Pods.Wanted
		if w.starting[s.Ref] && !starting && !slices.ContainsFunc(s.Causes, func(c diagnose.Cause) bool { return c.Crashes > 0 }) {
			w.advanced = w.Clock.Now()
		}
		w.starting[s.Ref] = starting
	}
}

// nextTryTime is how long a crash loop from before the wait may take to try again. The apply may have corrected its settings.
const nextTryTime = 45 * time.Second

// isFinal reports whether a cause ends the wait. A crash loop gets another try where something has changed, or may soon, that it
// can depend on, such as its database.
func (w *Waiter) isFinal(c diagnose.Cause, pending []Status) bool {
	switch now := w.Clock.Now(); {
	case c.Outlook != diagnose.Lasting || c.Recovering || now.Before(c.Since):
		return false
	case c.Tried.IsZero():
		return true
	case c.Tried.Before(w.advanced.Truncate(time.Second)), c.Tried.Before(w.began.Truncate(time.Second)) && now.Sub(w.began) < nextTryTime:
		return false
	}
	return c.Crashes != diagnose.CrashesInALoop || !slices.ContainsFunc(pending, func(other Status) bool {
		return w.starting[other.Ref] && !slices.ContainsFunc(other.Causes, func(c diagnose.Cause) bool { return c.Outlook == diagnose.Lasting })
	})
}

// nextChange returns how long it is until time alone changes a diagnosis, or 0 if it never does.
func (w *Waiter) nextChange(pending []Status) (wait time.Duration) {
	now := w.Clock.Now()
	consider := func(t time.Time) {
		if !t.IsZero() && (wait == 0 || t.Sub(now) < wait) {
			wait = max(t.Sub(now), time.Millisecond)
		}
	}
	if next := w.began.Add(nextTryTime); next.After(now) {
		consider(next)
	}
	for _, status := range pending {
		consider(status.Expires)
		for _, c := range status.Causes {
			if c.Outlook == diagnose.Lasting && c.Since.After(now) {
				consider(c.Since)
			}
		}
	}
	return wait
}
