package webhook

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
)

// An answer lists at most maxFindings denials and as many warnings, each of at most maxFindingBytes.
const (
	maxFindings     = 50
	maxFindingBytes = 2048
)

var findingsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "sluice_findings_total",
	Help: "Findings at admission, by rule, by the namespace's mode, and by whether they denied or warned.",
}, []string{"rule", "mode", "effect"})

func (h *handler) validate(ctx context.Context, req admission.Request) admission.Response {
	r, err := decode(&req)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if r.now == nil {
		return admission.Allowed("")
	}
	snap := h.snapshot(ctx, r)
	mode, modeWarning := h.mode(snap, req.Namespace)
	var verdict validate.Verdict
	refused := h.reviewAccess(ctx, r)
	if !exempt(req.UserInfo.Username) {
		// Whoever may not create an object gets no dry run of it with Sluice's rights.
		if len(refused) == 0 {
			h.dryRun(ctx, r, snap)
		}
		verdict = judge(ctx, validate.Review{
			Workload: r.now, Old: r.old, Mode: mode, DryRun: ptr.Deref(req.DryRun, false), CheckHosts: &h.checkHosts,
		}, snap)
	}
	if r.old == nil && len(verdict.Denied) == 0 {
		verdict.Denied = validate.LockBypass(r.now)
	}
	verdict.Denied = append(refused, verdict.Denied...)

	response := admission.Allowed("")
	if denials := report(verdict.Denied, mode, "denied"); len(denials) > 0 {
		log.FromContext(ctx).V(1).Info("Denied", "object", r.now.Ref.String(), "namespace", req.Namespace,
			"user", req.UserInfo.Username, "findings", denials)
		response = admission.Denied(strings.Join(denials, "\n"))
	}
	response.Warnings = report(verdict.Warned, mode, "warned")
	if modeWarning != nil {
		response.Warnings = append(response.Warnings, modeWarning.String())
	}
	return response
}

// judge runs the rules on the cache, which may lag behind the user's last apply. So before it denies a request, or blames
// an object that the same apply may have corrected, it reads that object from the API server and runs the rules again.
func judge(ctx context.Context, r validate.Review, snap *lookup.Snapshot) validate.Verdict {
	verdict := validate.Judge(r, snap)
	var basis []ref.Ref
	for _, f := range slices.Concat(verdict.Denied, verdict.Warned) {
		if f.Level != validate.Warning || f.Rule == validate.ReferenceMissing || f.Rule == validate.HelmRisk {
			basis = append(basis, f.Basis...)
		}
	}
	changed, err := snap.Refresh(basis...)
	if err != nil {
		log.FromContext(ctx).V(1).Info("Judging on the cache alone", "object", r.Workload.Ref.String(), "cause", err.Error())
	}
	if changed {
		return validate.Judge(r, snap)
	}
	return verdict
}

// report counts the findings in the metric, and returns one line for each. It replaces control characters, since the
// API server drops a warning that has one.
func report(findings []validate.Finding, mode validate.Mode, effect string) (lines []string) {
	printable := func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}
	for i, f := range findings {
		findingsTotal.WithLabelValues(f.Rule, string(mode), effect).Inc()
		if i < maxFindings {
			lines = append(lines, strings.Map(printable, text.Cut(f.String(), maxFindingBytes)))
		}
	}
	if more := len(findings) - maxFindings; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; kubectl sluice check lists all", more))
	}
	return lines
}
