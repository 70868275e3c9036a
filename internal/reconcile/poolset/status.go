package poolset

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds/pool"
	"github.com/sluice-gate/sluice/internal/reconcile"
	"github.com/sluice-gate/sluice/internal/text"
)

const maxPoolMessage = 1024

func (p plan) status(set *v1alpha1.PoolSet, now time.Time) v1alpha1.PoolSetStatus {
	status := v1alpha1.PoolSetStatus{CommonStatus: *set.Status.CommonStatus.DeepCopy()}
	var stalled, waiting, unavailable []string
	var stalledReason, waitingReason string
	add := func(c *cause, line string) {
		if c.stalled {
			stalled, stalledReason = append(stalled, line), cmp.Or(stalledReason, c.reason)
		} else {
			waiting, waitingReason = append(waiting, line), cmp.Or(waitingReason, c.reason)
		}
	}
	if p.unremoved != nil {
		add(p.unremoved, text.Cut(p.unremoved.message, maxPoolMessage))
	}
	for _, each := range p.pools {
		s := each.status()
		status.Pools = append(status.Pools, s)
		status.DesiredInstances += each.Desired()
		status.ProvisionedInstances += each.census.provisioned()
		status.HealthyInstances += s.Ready
		if each.cause != nil {
			add(each.cause, "pool "+s.Name+": "+s.Message)
		}
		if !s.Available && each.Desired() == 0 {
			unavailable = append(unavailable, "pool "+s.Name+" is scaled to zero")
		} else if !s.Available {
			unavailable = append(unavailable, "pool "+s.Name+" has no ready Pod")
		}
	}
	summary := reconcile.Ready("PoolsReady", "every pool is ready")
	if message := strings.Join(slices.Concat(stalled, waiting), ". "); len(stalled) > 0 {
		summary = reconcile.Stalled(stalledReason, message)
	} else if len(waiting) > 0 {
		summary = reconcile.Reconciling(waitingReason, message)
	}
	reconcile.Summarize(&status.CommonStatus, set.Generation, now, summary)
	if len(unavailable) > 0 {
		reconcile.SetCondition(&status.CommonStatus, now, v1alpha1.ConditionAvailable, false, "PoolsUnavailable", strings.Join(unavailable, ". "))
	} else {
		reconcile.SetCondition(&status.CommonStatus, now, v1alpha1.ConditionAvailable, true, "PoolsAvailable", "every pool has a ready Pod")
	}
	return status
}

func (p *poolPlan) status() v1alpha1.PoolStatus {
	c := p.census
	s := v1alpha1.PoolStatus{
		Name: p.Name, Phase: v1alpha1.PoolReady, Available: c.ready > 0, Ready: c.ready, Creating: c.creating, Failed: c.failed,
		Started: p.started, Spread: p.spread,
	}
	if p.cause != nil {
		s.Phase, s.Reason, s.Message = v1alpha1.PoolCreating, p.cause.reason, text.Cut(p.cause.message, maxPoolMessage)
		if p.cause.stalled || c.failed > 0 {
			s.Phase = v1alpha1.PoolFailed
		}
	}
	return s
}

// statusOf returns the zero value for a pool that the status does not have.
func statusOf(status v1alpha1.PoolSetStatus, name string) v1alpha1.PoolStatus {
	if i := slices.IndexFunc(status.Pools, func(s v1alpha1.PoolStatus) bool { return s.Name == name }); i >= 0 {
		return status.Pools[i]
	}
	return v1alpha1.PoolStatus{}
}

type event struct {
	reconcile.Event
	related *corev1.ObjectReference
}

// events tells of the pools that have started, failed or gone between a PoolSet's status and the next.
func events(set *v1alpha1.PoolSet, next v1alpha1.PoolSetStatus) (all []event) {
	add := func(name string, e reconcile.Event) {
		r := pool.Pool{Pool: &v1alpha1.Pool{Name: name}, Set: set}.StatefulSet()
		all = append(all, event{e, &corev1.ObjectReference{APIVersion: "apps/v1", Kind: r.Kind.Name, Namespace: r.Namespace, Name: r.Name}})
	}
	for _, now := range next.Pools {
		before := statusOf(set.Status, now.Name)
		if now.Started && !before.Started {
			add(now.Name, reconcile.Event{Reason: "PoolStarted", Message: "pool " + now.Name + " has started"})
		}
		troubled := now.Reason == "ConfigMissing" || now.Phase == v1alpha1.PoolFailed && now.Reason != "Updating" && now.Reason != "Deleting"
		if troubled && now.Reason != before.Reason {
			add(now.Name, reconcile.Event{Warning: true, Reason: now.Reason, Message: "pool " + now.Name + ": " + now.Message})
		}
	}
	for _, before := range set.Status.Pools {
		if statusOf(next, before.Name).Name == "" {
			add(before.Name, reconcile.Event{Reason: "PoolRemoved", Message: "pool " + before.Name + " is removed, and its claims are kept"})
		}
	}
	return all
}
