// Package metrics reports the state of holds, locks and Sluice's objects. It reads the caches at each scrape,
// so every replica gives the same figures, and none is lost when the leader changes.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/clock"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

var (
	heldPods    = prometheus.NewDesc("sluice_held_pods", "Pods that have Sluice's gate.", nil, nil)
	longestHold = prometheus.NewDesc("sluice_longest_hold_seconds", "Age of the oldest held Pod.", nil, nil)
	lockHolders = prometheus.NewDesc("sluice_lock_holders", "Holders of Datasets, by access.", []string{"access"}, nil)
	lockWaiters = prometheus.NewDesc("sluice_lock_waiters", "Workloads that are queued for a Dataset.", nil, nil)
	stalled     = prometheus.NewDesc("sluice_stalled_objects", "Objects whose condition Stalled is True, by kind.", []string{"kind"}, nil)
)

// State is a prometheus.Collector.
type State struct {
	Cluster *lookup.Cluster
	Clock   clock.PassiveClock
}

// Describe implements prometheus.Collector.
func (State) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{heldPods, longestHold, lockHolders, lockWaiters, stalled} {
		out <- desc
	}
}

// Collect implements prometheus.Collector. It reports nothing rather than the counts of a cache that is still filling.
func (s State) Collect(out chan<- prometheus.Metric) {
	if !s.Cluster.Synced() {
		return
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	held, longest := 0, time.Duration(0)
	for _, pod := range lookup.All[*corev1.Pod](s.Cluster, ref.Pod) {
		if workload.GateIndex(pod.Spec.SchedulingGates) >= 0 && !lock.Finished(pod) {
			held, longest = held+1, max(longest, s.Clock.Since(pod.CreationTimestamp.Time))
		}
	}
	gauge(heldPods, float64(held))
	gauge(longestHold, longest.Seconds())

	holders, waiters := map[v1alpha1.Access]float64{v1alpha1.Read: 0, v1alpha1.Write: 0}, 0.0
	for _, dataset := range lookup.All[*v1alpha1.Dataset](s.Cluster, ref.Dataset) {
		waiters += float64(dataset.Status.Waiting)
		for _, h := range dataset.Status.Holders {
			holders[h.Access]++
		}
	}
	gauge(lockWaiters, waiters)
	for access, count := range holders {
		gauge(lockHolders, count, string(access))
	}

	gauge(stalled, countStalled(s.Cluster, ref.Operation, func(o *v1alpha1.Operation) v1alpha1.CommonStatus { return o.Status.CommonStatus }), ref.Operation.Name)
	gauge(stalled, countStalled(s.Cluster, ref.PoolSet, func(o *v1alpha1.PoolSet) v1alpha1.CommonStatus { return o.Status.CommonStatus }), ref.PoolSet.Name)
	gauge(stalled, countStalled(s.Cluster, ref.StatusCheck, func(o *v1alpha1.StatusCheck) v1alpha1.CommonStatus { return o.Status.CommonStatus }), ref.StatusCheck.Name)
}

func countStalled[T any](c *lookup.Cluster, kind ref.Kind, status func(T) v1alpha1.CommonStatus) (count float64) {
	for _, object := range lookup.All[T](c, kind) {
		if meta.IsStatusConditionTrue(status(object).Conditions, v1alpha1.ConditionStalled) {
			count++
		}
	}
	return count
}
