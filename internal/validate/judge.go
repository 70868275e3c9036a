package validate

import (
	"slices"
	"time"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Origin says where an object comes from, and so which evidence there is about it.
type Origin int

// The origins.
const (
	// Manifest is a file. It counts as a new object, even if it was exported from a cluster.
	Manifest Origin = iota
	// Admission is a request to the API server, which is itself asked what it would refuse.
	Admission
	// Stored is an object as the cluster has it, with its real Pods and Events.
	Stored
	// Proposed is an object as the cluster will have it once a whole change is applied.
	Proposed
)

// Conditions are what the rules are told beside the object.
type Conditions struct {
	Policy Policy
	Origin Origin
	// Profile is empty where it is unknown.
	Profile Profile
	// DryRun is true for an admission request that changes nothing.
	DryRun bool
	// Now is the time of the review. It is zero for files.
	Now time.Time
	// Reader is nil if the findings become Events.
	Reader Reader
	// Cycles are precomputed, so that judging many workloads does not walk the whole graph for each one. It may be nil.
	Cycles *CycleIndex
	// TemplateIndex does the same for the workloads that Services select. It may be nil.
	TemplateIndex *TemplateIndex
	// Change is set if the Origin is Proposed. Edit is then what that change does to the object.
	Change *Change
	Edit   Edit
	// NoNearest turns off the "nearest name" suggestions for missing objects. It saves time for a caller with very many findings.
	NoNearest bool
	// Images asks the registries. It is nil where none is asked.
	Images Images
	// CheckHosts are the hosts that a check's url may name. It is nil where they are unknown, as in the CLI.
	CheckHosts *[]string
}

// Verdict sorts the findings by their effect. The object is admitted if none is Denied.
type Verdict struct {
	Denied, Warned []Finding
	// Waived counts the findings that the object's own annotation has waived.
	Waived int
}

// All returns the findings, those that deny first.
func (v Verdict) All() []Finding { return slices.Concat(v.Denied, v.Warned) }

// HasForecast reports whether a dry run could change the verdict.
func (v Verdict) HasForecast() bool {
	return slices.ContainsFunc(v.All(), func(f Finding) bool { return f.Forecast })
}

// Judge applies the rules, the object's waivers and the mode. Old is the stored object on an UPDATE, and nil otherwise.
// On an UPDATE, a finding denies only if it would not have denied the old object too.
func Judge(w, old *workload.View, c Conditions, s snapshot.Snapshot) (v Verdict) {
	if w.Deleting || w.Mirror() {
		return v
	}
	in := &input{View: w, Conditions: c, old: old, snap: s}
	Borrow(w, old, s)
	found := run(in)
	// Listing Pods costs requests, so skip it for a workload that has no finding and is not waiting for Pods to start.
	if in.Origin == Stored && len(in.AllTemplates()) > 0 && (len(found) > 0 || in.awaitsPods()) && in.takeSamples() {
		found = run(in)
	}
	if in.Origin == Proposed {
		found = in.ofChange(found)
	}
	if len(found) == 0 {
		return v
	}
	var before []Finding
	if old != nil && slices.ContainsFunc(found, in.denies) {
		was := &input{View: old, Conditions: c, snap: s}
		if in.Origin == Proposed {
			was = in.beforeChange()
		}
		was.old, was.isOld = nil, true
		before = slices.DeleteFunc(run(was), func(f Finding) bool { return !in.denies(f) })
	}
	waivers := waivedRules(w)
	for _, f := range found {
		if (waivers[f.Rule] || c.Policy.Rules[f.Rule] == RuleOff) && f.waivable() {
			if waivers[f.Rule] {
				v.Waived++
			}
			continue
		}
		if _, had := slices.BinarySearchFunc(before, f, compare); in.denies(f) && !had {
			v.Denied = append(v.Denied, f)
		} else if !f.Premature || in.Origin != Admission {
			v.Warned = append(v.Warned, f)
		}
	}
	if !c.NoNearest {
		in.suggestNearest(v.Denied, v.Warned)
	}
	return v
}

// Borrow gives a Rollout, and its old version if there is one, the template that its workloadRef names. A second call reads nothing.
func Borrow(w, old *workload.View, s snapshot.Snapshot) {
	if w.Borrowed != nil && w.Borrowed.JSON == nil {
		lender := s.View(w.Borrowed.From)
		w.Borrow(lender)
		old.Borrow(lender)
	}
}

func (in *input) denies(f Finding) bool {
	mode, level := in.Policy.Mode, in.Policy.Rules[f.Rule]
	switch {
	case f.NeverDenies:
		return false
	case f.Rule == Invalid && f.Severity == Error:
		// The gate profile acts on no annotation, so a wrong one keeps no Pod from starting.
		return in.Profile != Gate
	case !mode.Enforces() || level == RuleWarn && f.waivable():
		return false
	case f.Severity == Recoverable:
		// Never deny a dry run for a missing object, since Flux dry-runs a whole set before it creates any of it.
		// Nor deny an object that another operator creates: it creates them in list order, and stops at the first that is refused.
		return (mode == Strict || level == RuleDeny) && !in.DryRun && (in.Controller == nil || in.Role != workload.Foreign)
	}
	return f.Severity == Error || level == RuleDeny
}

func (f Finding) waivable() bool { return f.Severity != Error || !Rules.Named(f.Rule).binding }

func waivedRules(w *workload.View) map[string]bool {
	waived := map[string]bool{}
	for _, metadata := range w.Metadata {
		names, _ := ref.Split(metadata.Annotations[v1alpha1.AnnotationIgnore]) // the invalid rule reports a list that is too long
		for _, name := range names {
			waived[name] = true
		}
	}
	return waived
}

// Reports says whether a warning of a rule is wanted for an object, by its namespace's policy and its own waivers.
func (p Policy) Reports(rule string, w *workload.View) bool {
	return p.Runs(rule) && !waivedRules(w)[rule]
}
