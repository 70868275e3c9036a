package check

import (
	"context"
	"slices"

	"github.com/sluice-gate/sluice/internal/cli/change"
	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/cli/report"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// RunChange judges the cluster as it will be after a change. The error is for a cluster that is lost meanwhile.
func RunChange(ctx context.Context, c *change.Change, o Options) (*report.Report, error) {
	var views []*workload.View
	for _, step := range c.Steps {
		if step.New != nil {
			views = append(views, step.New)
		}
	}
	reviewer := o.reviewer(validate.Proposed, validate.NewCycleIndex(views, c.Around))
	reviewer.DryRuns = c.DryRuns
	if err := reviewer.Change(ctx, &c.Change); err != nil {
		return nil, err
	}
	r := &recorder{baseline: o.Baseline, Report: &report.Report{
		Errors: c.Errors, PassedOver: c.PassedOver, HasBaseline: o.Baseline != nil, Change: &report.Change{NotRun: c.NotRun},
	}}
	for _, object := range c.Objects {
		if o.Ignored.Has(object.Ref.Namespace) {
			r.Ignored++
			continue
		}
		r.count(object)
		item := inventory.Item{View: &workload.View{Ref: object.Ref}, Kind: object.Kind, Name: object.Name, Source: object.Source}
		unanswered := object.Gap != review.NoGap && len(object.Refused) == 0
		if !r.add(item, withRefusals(object), o, unanswered) {
			break
		}
	}
	return r.Report, nil
}

func (r *recorder) count(object *change.Object) {
	counts := map[review.Action]*int{
		review.Created: &r.Change.Created, review.Updated: &r.Change.Updated, review.Unchanged: &r.Change.Unchanged,
		review.NotCompared: &r.Change.NotCompared, review.Pruned: &r.Change.Pruned,
	}
	if count := counts[object.Action]; count != nil {
		r.Checked++
		*count++
	}
	if object.Action == review.Updated && object.New != nil && validate.RollsOut(object.New, object.Old) {
		r.Change.Rollouts++
	}
}

// withRefusals adds the API server's own word to an object's verdict. That takes the place of a forecast of it.
func withRefusals(object *change.Object) review.Verdict {
	v := object.Verdict
	var refused []validate.Finding
	for _, fault := range object.Refused {
		if !slices.ContainsFunc(v.Denied, func(f validate.Finding) bool { return f.Field == fault.Field }) {
			refused = append(refused, refusal(fault))
		}
	}
	if len(object.Refused) > 0 {
		// The rules may repeat what is wrong with a template.
		repeats := func(f validate.Finding) bool {
			sameField := slices.ContainsFunc(refused, func(r validate.Finding) bool { return r.Field == f.Field })
			return f.Rule == validate.PodRefused && (f.Forecast || sameField) || f.Rule == validate.Unchecked && sameField
		}
		v.Denied, v.Warned = slices.Concat(refused, slices.DeleteFunc(v.Denied, repeats)), slices.DeleteFunc(v.Warned, repeats)
	}
	if object.Failure != nil {
		v.Warned = append(v.Warned, validate.Finding{
			Rule: validate.Unchecked, Field: "metadata.name", Subject: "dry run", Cause: object.Failure.Error(), WayOut: "try again",
		})
	}
	return v
}
