package review

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/validate"
)

// admit makes the dry runs of an admission request, if it may, and applies the rules. It ends by the deadline of ctx.
func (r *Reviewer) admit(ctx context.Context, req Request, c validate.Conditions, s *lookup.Snapshot) validate.Verdict {
	// The dry runs leave a fifth of the time for the rules' look-ups.
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/5*4)
	defer cancel()
	mayDryRun := !req.Unauthorized && !req.New.Deleting
	triesPods := mayDryRun && c.Policy.Runs(validate.PodRefused)
	// The registries and the API server are all asked before any answer is waited for.
	if mayDryRun {
		validate.AskForImages(req.New, req.Old, c, s)
		s.Prefetch(validate.Referenced(req.New, c.Policy))
		r.firstDryRuns(ctx, req, c.Policy, s)
	}
	verdict := confirmed(ctx, req, c, s)
	if triesPods && verdict.HasForecast() {
		runAll(s, r.DryRuns.podTasks(ctx, req.New, req.Old, s, everyTemplate))
		verdict = confirmed(ctx, req, c, s)
	}
	return verdict
}

// firstDryRuns tries the objects that a request will lead to, all at once.
func (r *Reviewer) firstDryRuns(ctx context.Context, req Request, p validate.Policy, s *lookup.Snapshot) {
	var tasks []func() error
	if len(req.New.Children) > 0 {
		tasks = append(tasks, func() error { return r.DryRuns.children(ctx, req.New, req.Old) })
	}
	if p.Runs(validate.PodRefused) {
		validate.Borrow(req.New, req.Old, s)
		tasks = append(tasks, r.DryRuns.podTasks(ctx, req.New, req.Old, s, changedTemplate)...)
		// An autoscaler needs the requests of the sidecars too.
		if p.Runs(validate.AutoscalerBroken) && validate.ScaledBy(req.New, s) != nil {
			tasks = append(tasks, r.DryRuns.podTasks(ctx, req.New.Scaled, nil, s, everyTemplate)...)
		}
	}
	if runAll(s, tasks); isInvalid(req.New) {
		for _, t := range req.New.Templates {
			t.DryRun = nil // The Pod's refusal would only repeat that of the template.
		}
	}
}

// confirmed runs the rules on the cache, which may lag behind the user's last apply. So before it denies a request, or blames
// an object that the same apply may have corrected, it reads that object from the API server and runs the rules again.
func confirmed(ctx context.Context, req Request, c validate.Conditions, snap *lookup.Snapshot) validate.Verdict {
	verdict := validate.Judge(req.New, req.Old, c, snap)
	var basis []ref.Ref
	for _, f := range slices.Concat(verdict.Denied, verdict.Warned) {
		if f.Severity != validate.Warning || validate.Rules.Named(f.Rule).Confirmed {
			basis = append(basis, f.Basis...)
		}
	}
	changed, err := snap.Refresh(basis...)
	if err != nil {
		log.FromContext(ctx).V(1).Info("Judging on the cache alone", "object", req.New.Ref.From(""), "cause", err.Error())
	}
	if changed {
		return validate.Judge(req.New, req.Old, c, snap)
	}
	return verdict
}
