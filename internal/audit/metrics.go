package audit

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	gauge = &standingGauge{desc: prometheus.NewDesc("sluice_standing_findings",
		"Findings that stand now, by namespace and rule. Only the leader reports them.", []string{"namespace", "rule"}, nil)}

	auditsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "sluice_audits_total",
		Help: "Audits that have ended, by whether they were complete or incomplete.",
	}, []string{"outcome"})

	looksTotal = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "sluice_diagnoses_total",
		Help: "Objects that the leader has diagnosed between the audits, because they or their Pods showed trouble.",
	})
)

func init() { metrics.Registry.MustRegister(gauge) }

// standingGauge replaces all its series at once. A GaugeVec would have to be emptied first, and a scrape could see that.
type standingGauge struct {
	desc   *prometheus.Desc
	series atomic.Pointer[map[[2]string]int]
}

func (g *standingGauge) set(all findings) {
	series := map[[2]string]int{}
	for _, f := range all {
		series[[2]string{f.namespace, f.rule}]++
	}
	g.series.Store(&series)
}

// Describe implements prometheus.Collector.
func (g *standingGauge) Describe(out chan<- *prometheus.Desc) { out <- g.desc }

// Collect implements prometheus.Collector.
func (g *standingGauge) Collect(out chan<- prometheus.Metric) {
	for labels, count := range ptr.Deref(g.series.Load(), nil) {
		out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, float64(count), labels[:]...)
	}
}
