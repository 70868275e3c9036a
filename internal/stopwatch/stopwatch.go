// Package stopwatch divides the time of an admission review among its stages, and exports that as a histogram.
package stopwatch

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Stage is what a review is doing, or waiting for. Requests that run side by side count for the one that is being waited for.
type Stage int

// The stages.
const (
	Decode Stage = iota
	Access
	DryRun
	LookUp
	Registry
	Rules
	Defaults
	stages
)

var histograms = func() (all [stages]prometheus.Observer) {
	seconds := promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "sluice_review_stage_seconds",
		Help:    "The time that a review has spent in a stage: decode, access, dry-run, look-up, registry, rules or defaults.",
		Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5},
	}, []string{"stage"})
	for stage, name := range [stages]string{
		Decode: "decode", Access: "access", DryRun: "dry-run", LookUp: "look-up", Registry: "registry", Rules: "rules", Defaults: "defaults",
	} {
		all[stage] = seconds.WithLabelValues(name)
	}
	return all
}()

// Stopwatch times one review. It is not safe for concurrent use. A nil one times nothing.
type Stopwatch struct {
	spent   [stages]time.Duration
	current Stage
	since   time.Time
}

// Start begins with the stage Decode.
func Start() *Stopwatch { return &Stopwatch{since: time.Now()} }

// Enter ends the current stage and returns it, so that "defer w.Enter(w.Enter(stage))" times the rest of a function.
func (w *Stopwatch) Enter(next Stage) (ended Stage) {
	if w == nil {
		return next
	}
	now, ended := time.Now(), w.current
	w.spent[ended] += now.Sub(w.since)
	w.current, w.since = next, now
	return ended
}

// Stop records each stage that the review has been in.
func (w *Stopwatch) Stop() {
	w.Enter(w.current)
	for stage, spent := range w.spent {
		if spent > 0 {
			histograms[stage].Observe(spent.Seconds())
		}
	}
}
