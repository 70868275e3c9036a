// Package audit judges what a cluster already has, at an interval and when it shows trouble, and publishes the findings as Events,
// a gauge and PolicyReports.
package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
)

// Auditor is a runnable for the replica that leads.
type Auditor struct {
	Cluster *lookup.Cluster
	Pages   lookup.Pages
	// Client reads from the API server, and not from a cache.
	Client   client.Client
	Reviewer review.Reviewer
	Clock    clock.WithTicker
	Logger   logr.Logger

	Interval time.Duration
	// Patience is how long something may be slow before it is a finding.
	Patience time.Duration
	Ignored  kinds.Ignored
	// ReportOwner names the ClusterRole that owns the PolicyReports, so that they are removed with Sluice. It may be empty.
	ReportOwner string

	changes  changes
	suspects suspects
	// mu is held while findings are published, and guards the next four fields.
	mu sync.Mutex
	// events has what the Events of the namespace that is being published say.
	events   map[string]published
	standing findings
	// unwritten is true if an Event could not be written since the last audit of the whole cluster.
	unwritten bool
	// lookedAt has the objects that have been looked at since the audit of their namespace began, so that its result may be older.
	lookedAt sets.Set[ref.Ref]
	// notServed has the kinds that the last audit of the whole cluster could not list, for lack of a CRD or of their component.
	notServed sets.Set[ref.Kind]
}

// The most requests a second: of an audit of the whole cluster, and of all else together.
const (
	auditRate  = 100
	followRate = 50
)

// Start audits at once, then at the interval and soon after each change, and looks at whatever shows trouble, until ctx ends.
func (a *Auditor) Start(ctx context.Context) error {
	defer gauge.set(nil) // Another replica reports from now on.
	if !toolscache.WaitForCacheSync(ctx.Done(), a.Cluster.Synced) {
		return nil
	}
	a.lookedAt = sets.New[ref.Ref]()
	stop, err := a.Cluster.OnChange(a.objectChanged, a.podChanged)
	defer stop()
	if err != nil {
		return fmt.Errorf("watch for changes: %w", err)
	}
	const followUpStep = 3 * time.Second
	audits, followUps := a.Clock.NewTicker(a.Interval), a.Clock.NewTicker(followUpStep)
	defer audits.Stop()
	defer followUps.Stop()
	auditing := lookup.WithPace(ctx, rate.NewLimiter(auditRate, auditRate))
	following := lookup.WithPace(ctx, rate.NewLimiter(followRate, followRate))
	var looks sync.WaitGroup
	defer looks.Wait()
	looks.Go(func() { a.lookAtSuspects(following) })
	a.auditAll(auditing)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-audits.C():
			a.auditAll(auditing)
		case <-followUps.C():
			if due := a.changes.takeDue(a.Clock.Now(), func(r ref.Ref) bool { return a.rolledOut(ctx, r) }); len(due) > 0 {
				a.report(ctx, a.audit(following, due))
			}
		}
	}
}

// rolledOut reports from the caches whether a workload has all its Pods.
func (a *Auditor) rolledOut(ctx context.Context, r ref.Ref) bool {
	object, _ := a.Cluster.Audit(ctx, r.Namespace, 1).Get(r)
	return object != nil && object.State.Phase == snapshot.Ready
}

func (a *Auditor) auditAll(ctx context.Context) {
	a.notServed = sets.New[ref.Kind]()
	a.suspects.prune()
	err := a.audit(ctx, []string{a.Pages.Namespace})
	switch a.report(ctx, err); {
	case ctx.Err() != nil:
	case err != nil:
		auditsTotal.WithLabelValues("incomplete").Inc()
	default:
		auditsTotal.WithLabelValues("complete").Inc()
		a.Logger.V(1).Info("Audited the cluster")
	}
}

func (a *Auditor) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		a.Logger.Error(err, "The audit is incomplete; earlier findings stand for what it could not judge")
	}
}

// audit judges some namespaces, of which "" stands for all.
func (a *Auditor) audit(ctx context.Context, namespaces []string) (failures error) {
	// The limit keeps a request that is never answered from ending all audits.
	const longest = 30 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	var changed bool
	for _, namespace := range namespaces {
		a.mu.Lock()
		a.lookedAt.Clear()
		a.mu.Unlock()
		s, err := a.judgeAll(ctx, namespace)
		whole := namespace == a.Pages.Namespace
		news, writeErr := a.publish(ctx, namespace, func(before findings) findings {
			now := s.standing(before, a.lookedAt)
			a.lookAgain(before, now, namespace, whole)
			return now
		}, true)
		changed, failures = changed || news || whole, errors.Join(failures, err, writeErr)
	}
	if changed {
		failures = errors.Join(failures, a.publishReports(ctx))
	}
	return failures
}

// lookAgain asks for a look where an audit may have outdated the last one. Only a look ends a finding of the rule failing, so an audit
// of the whole cluster has each of those confirmed.
func (a *Auditor) lookAgain(before, now findings, namespace string, whole bool) {
	news := sets.New[ref.Ref]()
	for name, f := range now {
		if _, stood := before[name]; !stood {
			news.Insert(f.ref())
		}
	}
	for _, f := range now {
		r := f.ref()
		if f.in(namespace) && (f.rule == validate.Failing && (whole || news.Has(r)) || news.Has(r) && a.lookedAt.Has(r)) {
			a.suspects.lookBy(r, a.Clock.Now())
		}
	}
}

// publish replaces the standing findings, and brings a namespace's Events in line with them. Unless an audit calls it, it makes no
// request if they stay the same. It reports whether they have changed.
func (a *Auditor) publish(ctx context.Context, namespace string, update func(findings) findings, audited bool) (changed bool, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.standing == nil { // A new leader takes over the findings of the last.
		if err := a.readEvents(ctx, a.Pages.Namespace); err != nil {
			return false, err
		}
	}
	now := update(a.standing)
	if changed = !maps.Equal(a.standing, now); !changed && !audited && !a.unwritten {
		return false, nil
	}
	// They are read each time, since anybody may have deleted one.
	if err := a.readEvents(ctx, namespace); err != nil {
		return false, err
	}
	a.standing = now
	gauge.set(now)
	a.suspects.setStanding(now)
	err := a.writeEvents(ctx, namespace, audited)
	a.unwritten = err != nil || a.unwritten && namespace != a.Pages.Namespace
	return changed, err
}

func (a *Auditor) publishReports(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.standing == nil {
		return nil // The findings of the last leader could not be read.
	}
	return a.writeReports(ctx)
}
