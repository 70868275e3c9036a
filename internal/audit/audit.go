// Package audit judges what a cluster already has, at an interval, and publishes the findings as Events, a gauge and PolicyReports.
package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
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
	Ignored  kinds.Ignored
	// ReportOwner names the ClusterRole that owns the PolicyReports, so that they are removed with Sluice. It may be empty.
	ReportOwner string

	// events has what the Events of the namespaces that are being audited say.
	events map[string]published
	// standing has the findings of the last audit.
	standing findings
	// notServed has the kinds that the last audit of the whole cluster could not list, for lack of a CRD or of their component.
	notServed sets.Set[ref.Kind]
}

// Start audits at once, then at the interval and soon after each change, until ctx ends.
func (a *Auditor) Start(ctx context.Context) error {
	defer gauge.set(nil) // Another replica reports from now on.
	if !toolscache.WaitForCacheSync(ctx.Done(), a.Cluster.Synced) {
		return nil
	}
	changed := &changes{byNamespace: map[string]span{}}
	stop, err := a.Cluster.OnApply(func(namespace string) { changed.add(namespace, a.Clock.Now()) })
	defer stop()
	if err != nil {
		return fmt.Errorf("watch for changes: %w", err)
	}
	const followUpStep = 3 * time.Second
	audits, followUps := a.Clock.NewTicker(a.Interval), a.Clock.NewTicker(followUpStep)
	defer audits.Stop()
	defer followUps.Stop()
	a.auditAll(ctx)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-audits.C():
			a.auditAll(ctx)
		case <-followUps.C():
			if due := changed.takeDue(a.Clock.Now()); len(due) > 0 {
				a.report(ctx, a.audit(ctx, due))
			}
		}
	}
}

func (a *Auditor) auditAll(ctx context.Context) {
	a.notServed = sets.New[ref.Kind]()
	err := a.audit(ctx, []string{a.Pages.Namespace})
	switch a.report(ctx, err); {
	case ctx.Err() != nil:
	case err != nil:
		auditsTotal.WithLabelValues("incomplete").Inc()
	default:
		auditsTotal.WithLabelValues("complete").Inc()
		a.Logger.V(1).Info("Audited the cluster", "findings", len(a.standing))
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
		// They are read each time, since anybody may have deleted one.
		if err := a.readEvents(ctx, namespace); err != nil {
			return errors.Join(failures, err)
		}
		s, err := a.judgeAll(ctx, namespace)
		before := a.standing
		a.standing = s.standing(before)
		changed = changed || namespace == a.Pages.Namespace || !maps.Equal(before, a.standing)
		gauge.set(a.standing)
		failures = errors.Join(failures, err, a.writeEvents(ctx, namespace))
	}
	if changed {
		failures = errors.Join(failures, a.writeReports(ctx))
	}
	return failures
}
