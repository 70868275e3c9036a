package webhook

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
)

// Past 4,096 characters of warnings from all sources, the API server cuts each to 256 and drops the rest unsaid. Sluice leaves
// some of that to others, such as Pod Security. A denial has no such limit, but must stay readable.
var (
	warningLimits = limits{lines: 50, line: 1200, total: 3200}
	denialLimits  = limits{lines: 50, line: 2048, total: 50 * 2048}
)

// limits bound the number of lines, and the bytes of each and of all.
type limits struct{ lines, line, total int }

var findingsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "sluice_findings_total",
	Help: "Findings at admission, by rule, by the namespace's mode, and by whether they denied or warned.",
}, []string{"rule", "mode", "effect"})

// respond counts the findings in the metric, and returns the answer that has them.
func respond(ctx context.Context, req *admission.Request, v review.Verdict) admission.Response {
	v.Warned = append(v.Warned, v.WrongSettings...)
	for effect, findings := range map[string][]validate.Finding{"denied": v.Denied, "warned": v.Warned} {
		for _, f := range findings {
			findingsTotal.WithLabelValues(f.Rule, string(v.Mode), effect).Inc()
		}
	}
	response := admission.Allowed("")
	if denials := denialLimits.format(v.Denied); len(denials) > 0 {
		admission.DefaultLogConstructor(log.FromContext(ctx), req).V(1).Info("Denied", "findings", denials)
		response = admission.Denied(strings.Join(denials, "\n"))
	}
	response.Warnings = warningLimits.format(validate.Condense(v.Warned))
	return response
}

// format returns one line for each finding that fits, and one that counts the rest. It replaces control characters, since
// the API server drops a warning that has one.
func (l limits) format(findings []validate.Finding) (lines []string) {
	printable := func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}
	total := 0
	for i, f := range findings {
		line := strings.Map(printable, text.Cut(f.String(), l.line))
		if total += len(line); i == l.lines || total > l.total {
			return append(lines, fmt.Sprintf("and %d more; kubectl sluice check lists all", len(findings)-i))
		}
		lines = append(lines, line)
	}
	return lines
}
