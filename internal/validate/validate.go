// Package validate judges a workload without calling the cluster.
package validate

import (
	"time"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// input is what a rule reads.
type input struct {
	*workload.View
	Conditions
	// old is the stored object on an UPDATE, and nil otherwise.
	old  *workload.View
	snap snapshot.Snapshot
	// rules is Rules. A check cannot refer to Rules directly, because that would be an initialization cycle.
	rules RuleList
	// isOld is true if the workload is the old object of an UPDATE, judged only to see which findings are new.
	isOld bool

	// admitted is the result of asAdmitted.
	admitted *input
	built    []*layout
	// entries counts the files and directories recorded for all volumes, which maxEntries limits.
	entries int
}

// exists reports whether the cluster already has the object.
func (in *input) exists() bool { return in.Origin == Stored || in.old != nil || in.isOld }

// asWritten reports whether no webhook has seen the object, and no API server has given it its defaults.
func (in *input) asWritten() bool {
	return in.Origin == Manifest || in.Origin == Proposed && !in.Edit.Admitted && !in.exists()
}

// Severity is how much a finding weighs before the mode is applied.
type Severity int

// The severities of findings.
const (
	// Warning does not deny, unless an administrator has set the rule to deny.
	Warning Severity = iota
	// Recoverable is for a problem that a later apply may fix, such as a missing ConfigMap. By default it denies in strict mode only.
	Recoverable
	// Error denies in enforce and strict mode, and for the invalid rule in every mode.
	Error
)

// Finding is one thing that a rule has to say.
type Finding struct {
	// Rule is filled in from the Rule whose check returns the finding.
	Rule     string
	Severity Severity
	Field    string
	// Subject names what the finding is about, so that it keeps its identity when an UPDATE reorders a list.
	Subject string
	// Cause says what is wrong, and WayOut what to do about it.
	Cause, WayOut string
	// NeverDenies is true for a finding that may rest on something other than what the user wrote, such as an injected
	// container or Sluice's draft of a Pod. No mode and no level makes it a denial.
	NeverDenies bool
	// Forecast is true for a finding about a pod template that the cluster's webhooks may make untrue. A dry run settles it.
	Forecast bool
	// Premature is true for a finding that the rest of the apply will probably make untrue. Unless it denies, admission leaves it out,
	// and the audit that follows a change reports it if it still holds.
	Premature bool
	// SlowSince is set for a finding about a stored object that waiting may make untrue, as when a node is being drained.
	// It is when that wait began. The audit reports the finding once its patience has run out.
	SlowSince time.Time
	// Basis are the objects whose content the finding depends on. The cache may lag, so the webhook re-reads them before it denies a
	// request or reports something as missing. A reference without a name means all objects of that kind.
	Basis []ref.Ref
	// Missing is the object's name if the finding only says that it does not exist. Condense merges such findings.
	Missing string
	// Target is the object that does not exist, if the finding is about one. Nearest is the most similar name that does, or "".
	Target  ref.Ref
	Nearest string
	// explains, if it is not nil, takes the place of the rule's.
	explains ranks
}

// MissingKey reports whether the finding is about a key that a ConfigMap or Secret lacks, where that object itself was found.
func (f Finding) MissingKey() bool {
	return (f.Rule == ReferenceMissing || f.Rule == StillUsed) && f.Severity == Recoverable && f.Target == ref.Ref{} && len(f.Basis) > 0
}

// String formats the finding as "[rule] field.path: message".
func (f Finding) String() string {
	return "[" + f.Rule + "] " + f.Field + ": " + f.Message()
}

// Message gives the cause and the way out.
func (f Finding) Message() string { return text.Message(f.Cause, f.WayOut) }

// Stage is where a Pod has got stuck.
type Stage int

// The stages. NoSymptom is for a workload whose Pods and Events show no trouble.
// Outdated is for any trouble of a Pod of an earlier revision.
const (
	NoSymptom Stage = iota
	Creating
	Gated
	Scheduling
	Pulling
	Starting
	Running
	Outdated
)

// ranks orders the rules as causes of trouble at each stage: 1 is the likeliest. A rule explains no stage for which it has no rank.
type ranks map[Stage]int

// Rank says how likely the finding is the cause of trouble at a stage: 1 for the likeliest, or 0 if it cannot be the cause.
func (f Finding) Rank(stage Stage) int {
	if f.explains != nil {
		return f.explains[stage]
	}
	return Rules.Named(f.Rule).explains[stage]
}
