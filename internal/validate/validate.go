// Package validate judges a workload without calling the cluster.
package validate

import (
	"cmp"
	"slices"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// The names of the rules.
const (
	Invalid           = "invalid"
	MountRepeated     = "mount-repeated"
	MountBroken       = "mount-broken"
	MountHidesFile    = "mount-hides-file"
	ReferenceMissing  = "reference-missing"
	DependencyCycle   = "dependency-cycle"
	DependencyMissing = "dependency-missing"
	DependencyFailed  = "dependency-failed"
	DatasetMissing    = "dataset-missing"
	DatasetLocked     = "dataset-locked"
	DatasetUndeclared = "dataset-undeclared"
	HoldRisk          = "hold-risk"
	HelmRisk          = "helm-risk"
	RestartIgnored    = "restart-ignored"
	SpecBroken        = "spec-broken"
	Unchecked         = "unchecked"
)

// Names lists the rules in the order in which findings are reported.
var Names = []string{
	Invalid, MountRepeated, MountBroken, MountHidesFile, ReferenceMissing, DependencyCycle, DependencyMissing,
	DependencyFailed, DatasetMissing, DatasetLocked, DatasetUndeclared, HoldRisk, HelmRisk, RestartIgnored, SpecBroken, Unchecked,
}

type rule func(in *input) []Finding

// alwaysOn are the rules that can find something invalid. They run in every mode.
var alwaysOn = []rule{faults, invalid, invalidDataset, operationRules, statusCheckRules, poolSetRules}

// byMode are the others. The walk for cycles comes late, as it may use up the look-ups that a review is allowed.
var byMode = []rule{
	mountRepeated, mountBroken, mountHidesFile, referenceMissing, dependencyMissing, dependencyFailed,
	datasetMissing, datasetLocked, datasetUndeclared, holdRisk, helmHook, helmTeardown, restartIgnored,
	upstreamRules, poolCycles, dependencyCycle, unchecked,
}

// input is what a rule reads.
type input struct {
	*workload.Workload
	// old is the stored object on an UPDATE, and nil otherwise.
	old  *workload.Workload
	snap snapshot.Snapshot
	// checkHosts is that of the Review.
	checkHosts *[]string
	// acyclic is true if the workload is known to lie on no cycle.
	acyclic bool

	built []*layout
	// entries counts the files and directories of all the volumes' models.
	entries int
}

// Level is how much a finding weighs before the mode is applied.
type Level int

// The levels of findings.
const (
	// Warning never denies.
	Warning Level = iota
	// Absent is a reference to something that a later apply may create. It denies in strict mode only.
	Absent
	// Error denies in enforce and strict mode, and for the invalid rule in every mode.
	Error
)

// Finding is one thing that a rule has to say.
type Finding struct {
	Rule  string
	Level Level
	Field string
	// Subject names what the finding is about, so that it keeps its identity when an UPDATE reorders a list.
	Subject string
	// Message gives the cause and the way out.
	Message string
	// Basis are the objects whose content the finding rests on. The webhook reads them again before it
	// denies anything or calls it absent, in case its cache lags.
	Basis []ref.Ref
}

// String spells the finding as "[rule] field.path: message".
func (f Finding) String() string {
	return "[" + f.Rule + "] " + f.Field + ": " + f.Message
}

// run returns the findings of the rules in a stable order, one for each rule and subject.
func run(in *input, sets ...[]rule) (found []Finding) {
	for _, rules := range sets {
		for _, r := range rules {
			found = append(found, r(in)...)
		}
	}
	slices.SortStableFunc(found, compare)
	return slices.CompactFunc(found, func(a, b Finding) bool { return compare(a, b) == 0 })
}

func compare(a, b Finding) int {
	if a.Rule != b.Rule {
		return cmp.Compare(slices.Index(Names, a.Rule), slices.Index(Names, b.Rule))
	}
	return cmp.Compare(a.Subject, b.Subject)
}
