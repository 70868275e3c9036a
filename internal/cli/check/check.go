// Package check judges every object of an inventory, or of a change, with the webhook's rules.
package check

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/utils/clock"

	"github.com/sluice-gate/sluice/internal/cli/crdschema"
	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/internal/cli/report"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// The limits on a report. No finding is ever left out without an error that says so.
const (
	// MaxFindings and maxFindingBytes bound its memory.
	MaxFindings     = 100_000
	maxFindingBytes = 32 << 20
	// mostWithNearest is how many findings may suggest a name, which takes a search of all the names of a kind for each.
	mostWithNearest = 2000
)

// Options say how to judge.
type Options struct {
	// Policy may have no mode. Each namespace then has its own.
	Policy  validate.Policy
	Profile validate.Profile
	Ignored kinds.Ignored
	// Clock is nil for files.
	Clock clock.PassiveClock
	// Registries is nil if none is asked.
	Registries *review.Registries
	// Baseline may be nil.
	Baseline report.Baseline
	// Progress is told how many objects have been judged.
	Progress func(done int)
}

// Run judges each object. It uses the inventory's items up, to free what the rules have decoded.
func Run(ctx context.Context, inv *inventory.Inventory, o Options) *report.Report {
	r := &recorder{
		Report: &report.Report{Errors: inv.Errors, PassedOver: inv.PassedOver, HasBaseline: o.Baseline != nil}, baseline: o.Baseline,
	}
	views := make([]*workload.View, len(inv.Items))
	for i, item := range inv.Items {
		views[i] = item.View
	}
	reviewer := o.reviewer(inv.Origin, validate.NewCycleIndex(views, inv.Snapshot()))
	for i, item := range inv.Items {
		o.Progress(i)
		inv.Items[i] = inventory.Item{}
		if o.Ignored.Has(item.Ref.Namespace) {
			r.Ignored++
			continue
		}
		if item.Ended {
			continue
		}
		reviewed := reviewer.Review(ctx, review.Request{
			New: item.View, Origin: inv.Origin, Reader: validate.OwnRights, NoNearest: len(r.Findings) >= mostWithNearest,
		}, inv.Snapshot())
		r.Checked++
		r.Forecast = r.Forecast || reviewed.HasForecast()
		if !r.add(item, reviewed, o, true) {
			break
		}
	}
	return r.Report
}

func (o Options) reviewer(origin validate.Origin, cycles *validate.CycleIndex) *review.Reviewer {
	return &review.Reviewer{
		Defaults: validate.Policy{Mode: validate.Enforce, Rules: o.Policy.Rules}, Override: override(origin, o.Policy.Mode),
		Profile: o.Profile, Clock: o.Clock, Registries: o.Registries, Cycles: cycles, TemplateIndex: &validate.TemplateIndex{},
	}
}

// refusedBySchema returns what the API server would refuse in a manifest before it calls the webhook.
// It leaves out the fields that the verdict already calls invalid.
func refusedBySchema(item inventory.Item, verdict validate.Verdict) (findings []validate.Finding, _ error) {
	if item.Source == nil {
		return nil, nil
	}
	faults, err := crdschema.Faults(item.Source.Kind, item.Source.JSON)
	if len(faults) == 0 {
		return nil, err
	}
	invalid := map[string]bool{}
	for _, f := range verdict.Denied {
		invalid[f.Field] = invalid[f.Field] || f.Rule == validate.Invalid
	}
	for _, f := range faults {
		if !invalid[f.Field] {
			findings = append(findings, refusal(f))
		}
	}
	return findings, err
}

// refusal is the finding for a fault for which the API server refuses an object.
func refusal(f workload.Fault) validate.Finding {
	return validate.Finding{
		Rule: validate.Invalid, Severity: validate.Error, Field: f.Field, Subject: f.Subject, Cause: f.Cause, WayOut: f.WayOut,
	}
}

// override returns how check departs from a namespace's mode. Given is the mode of the flag --mode, or "".
func override(origin validate.Origin, given validate.Mode) func(validate.Policy) validate.Policy {
	return func(p validate.Policy) validate.Policy {
		switch {
		case given != "":
			p.Mode = given
		case origin != validate.Manifest && !p.Mode.Enforces():
			p.Mode = validate.Enforce // A cluster is checked to see what enforcing would refuse.
		case origin == validate.Manifest && p.Mode == validate.Strict:
			p.Mode = validate.Enforce // What the files do not contain may exist in the cluster, whatever the namespace's label says.
		}
		return p
	}
}

// recorder turns verdicts into a report.
type recorder struct {
	*report.Report
	baseline report.Baseline
	// bytes is the length of the findings' texts.
	bytes int
}

// add records the review of one object, and with schema what the CRD of one of Sluice's kinds would refuse.
// It reports whether the check can go on.
func (r *recorder) add(item inventory.Item, reviewed review.Verdict, o Options, schema bool) bool {
	verdict := reviewed.Verdict
	if o.Policy.Mode == "" {
		verdict.Warned = append(verdict.Warned, reviewed.WrongSettings...)
	}
	if schema {
		refused, err := refusedBySchema(item, verdict)
		if verdict.Denied = append(refused, verdict.Denied...); err != nil {
			r.Errors = append(r.Errors, item.Source.Explain(err))
		}
	}
	fits := r.record(item, verdict)
	if !fits {
		r.Errors = append(r.Errors, fmt.Errorf("there are too many findings, so the check has stopped after %d; correct these, "+
			"or check less in one call", len(r.Findings)))
	}
	return fits
}

// record adds the verdict on one object, and reports whether there was room for all its findings.
func (r *recorder) record(item inventory.Item, verdict validate.Verdict) (fits bool) {
	r.Waived += verdict.Waived
	object, denied := item.Ref.Kind.String()+"/"+item.Name, false
	var fields *manifest.Fields
	for i, f := range slices.Concat(verdict.Denied, verdict.Warned) {
		finding := report.Finding{
			Rule: f.Rule, Level: report.Warning, Kind: item.Kind, Namespace: item.Ref.Namespace, Name: item.Name, Field: f.Field,
			Message: f.Message(),
			Object:  object, Fingerprint: text.Digest(item.Ref.Namespace + "/" + object + " " + f.Subject), MissingKey: f.MissingKey(),
		}
		if i < len(verdict.Denied) {
			finding.Level = report.Error
		}
		if item.Source != nil {
			if fields == nil {
				fields = item.Source.Fields()
			}
			finding.File, finding.Line, finding.Template = item.Source.File, fields.Line(f.Field), item.Source.Template
		}
		r.bytes += len(f.Field) + len(finding.Message) + len(finding.Namespace) + len(object) + len(finding.File) + len(finding.Template)
		if len(r.Findings) == MaxFindings || r.bytes > maxFindingBytes {
			return false
		}
		if finding.Known = r.baseline.Take(&finding); finding.Level == report.Error && !finding.Known && !denied {
			denied = true
			r.Denied++
		}
		r.Findings = append(r.Findings, finding)
	}
	return true
}
