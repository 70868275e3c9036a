// Package audit judges every object of an inventory with the webhook's rules.
package audit

import (
	"slices"
	"time"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/internal/cli/report"
	"github.com/sluice-gate/sluice/internal/graph"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Run judges each object as if it were being created. If the policy has no mode, each namespace has its own.
// It tells progress how many objects it has come to.
func Run(inv *inventory.Inventory, policy validate.Policy, now time.Time, progress func(done int)) *report.Report {
	r := &report.Report{Errors: inv.Errors}
	acyclic := acyclicWorkloads(inv)
	modes := map[string]namespacePolicy{}
	for i, item := range inv.Items {
		progress(i)
		namespace := item.Ref.Namespace
		if slices.Contains(kinds.IgnoredNamespaces, namespace) {
			r.Ignored++
			continue
		}
		m, ok := modes[namespace]
		if !ok {
			m = policyOf(inv, namespace, policy)
			modes[namespace] = m
		}
		verdict := validate.Judge(validate.Review{
			Workload: item.Workload, Mode: m.Mode, Rules: m.Rules, Now: now, Acyclic: acyclic[item.Workload],
		}, inv.Snapshot())
		verdict.Warned = append(verdict.Warned, m.warnings...)
		record(r, item, verdict)
	}
	return r
}

type namespacePolicy struct {
	validate.Policy
	warnings []validate.Finding
}

func policyOf(inv *inventory.Inventory, namespace string, given validate.Policy) namespacePolicy {
	p := namespacePolicy{Policy: validate.Policy{Mode: validate.Enforce, Rules: given.Rules}}
	if object, answer := inv.Snapshot().Get(lookup.Namespace(namespace)); answer == snapshot.Found {
		p.Policy, p.warnings = p.In(object.Raw)
	}
	switch {
	case given.Mode != "":
		p.Mode, p.warnings = given.Mode, nil
	case inv.Live && !p.Mode.Enforces():
		p.Mode = validate.Enforce // A cluster is audited to see what enforcing would refuse.
	case !inv.Live && p.Mode == validate.Strict:
		p.Mode = validate.Enforce // What the files do not contain may exist in the cluster, whatever the namespace's label says.
	}
	return p
}

// acyclicWorkloads finds, in one pass, the workloads that lie on no cycle. The rule would walk a chain once for each link.
func acyclicWorkloads(inv *inventory.Inventory) map[*workload.Workload]bool {
	s := inv.Snapshot()
	latest := make(map[ref.Ref]*workload.Workload, len(inv.Items))
	var roots []ref.Ref
	for _, item := range inv.Items {
		if latest[item.Ref] = item.Workload; len(item.After) > 0 {
			roots = append(roots, item.Ref)
		}
	}
	walk := ready.Walk{
		Snapshot: s, Node: func(r ref.Ref) ref.Ref { return inventory.Identify(s, r) }, Through: func(*snapshot.Object) bool { return true },
	}
	cyclic := graph.Cyclic(roots, func(r ref.Ref) []ref.Ref {
		if w := latest[r]; w != nil && !w.Auxiliary {
			return walk.Nodes(w.After)
		}
		// A Service waits for the workloads that it selects. Only those with dependencies can lead on.
		if service, answer := s.Get(r); answer == snapshot.Found && r.Kind == ref.Service {
			return slices.DeleteFunc(slices.Clone(roots), func(root ref.Ref) bool {
				return !slices.ContainsFunc(latest[root].Templates, func(pod *workload.Template) bool { return service.Selects(pod.Labels) })
			})
		}
		return walk.Next(r)
	})
	acyclic := make(map[*workload.Workload]bool, len(roots))
	for _, r := range roots {
		acyclic[latest[r]] = cyclic[r] == 0
	}
	return acyclic
}

func record(r *report.Report, item inventory.Item, verdict validate.Verdict) {
	r.Checked++
	if len(verdict.Denied) > 0 {
		r.Denied++
	}
	var fields *manifest.Fields
	add := func(level report.Level, findings []validate.Finding) {
		for _, f := range findings {
			finding := report.Finding{
				Rule: f.Rule, Level: level, Kind: item.Kind, Namespace: item.Ref.Namespace, Name: item.Name, Field: f.Field, Message: f.Message,
				Object: item.Ref.Kind.String() + "/" + item.Name, Subject: f.Subject,
			}
			if item.Source != nil {
				if fields == nil {
					fields = item.Source.Fields()
				}
				finding.File, finding.Line = item.Source.File, fields.Line(f.Field)
			}
			r.Findings = append(r.Findings, finding)
		}
	}
	add(report.Error, verdict.Denied)
	add(report.Warning, verdict.Warned)
}
