package validate

import (
	"cmp"
	"slices"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// The names of the rules.
const (
	Invalid           = "invalid"
	MountRepeated     = "mount-repeated"
	MountBroken       = "mount-broken"
	MountHidesFile    = "mount-hides-file"
	ReferenceMissing  = "reference-missing"
	PodRefused        = "pod-refused"
	ContainerBroken   = "container-broken"
	ImageUnusable     = "image-unusable"
	Unschedulable     = "unschedulable"
	ClaimUnbindable   = "claim-unbindable"
	RolloutStuck      = "rollout-stuck"
	ServiceUnmatched  = "service-unmatched"
	RouteBroken       = "route-broken"
	AutoscalerBroken  = "autoscaler-broken"
	Failing           = "failing"
	StillUsed         = "still-used"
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

// Rule is one thing that Sluice looks for.
type Rule struct {
	Name    string
	Summary string
	// Severity is the highest that one of its findings has.
	Severity Severity

	checks []check
	// Confirmed is true if even a warning waits until the API server has confirmed its Basis.
	Confirmed bool
	// explains has the stages at which the rule's findings can be the cause of a Pod's trouble.
	explains ranks
	// urgent is true if a later apply is unlikely to resolve a warning, so that it is shown before the others.
	urgent bool
	// binding is true if the rule's errors cannot be waived: Sluice could not act on the object, or a Dataset's owner has set a policy.
	binding bool
	// ofHolds is true for a rule about Pods that Sluice holds. In the gate profile, it applies only to other operators' objects.
	ofHolds bool
	// ofArrival is true for a rule that is skipped for a stored workload, for which it is normal to wait for a lock.
	ofArrival bool
	// late is true for a rule that runs after all the others.
	late bool
}

// check returns the findings for one aspect of a rule. A workload.Fault needs no check: the rule that it names reports it.
type check func(in *input) []Finding

// forEachPod applies a check to each of the object's own templates that is known whole.
func forEachPod(check func(*input, *workload.Template) []Finding) check {
	return func(in *input) []Finding { return in.each(in.Templates, check) }
}

// forEachPodOrBorrowed is forEachPod, but includes a template from a Rollout's workloadRef. It is for checks that depend on replicas.
func forEachPodOrBorrowed(check func(*input, *workload.Template) []Finding) check {
	return func(in *input) []Finding { return in.each(in.AllTemplates(), check) }
}

// ifFull skips a check in the gate profile, which holds no Pod and has none of Sluice's kinds.
func ifFull(c check) check {
	return func(in *input) []Finding {
		if in.Profile == Gate {
			return nil
		}
		return c(in)
	}
}

func (in *input) each(templates []*workload.Template, check func(*input, *workload.Template) []Finding) (out []Finding) {
	for _, t := range templates {
		if t.Written() != nil {
			out = append(out, check(in, t)...)
		}
	}
	return out
}

// RuleList is a list of rules.
type RuleList []Rule

// Rules lists every rule, in the order in which findings are reported. A test checks that docs/rules.md matches it.
var Rules = RuleList{
	{
		Name: Invalid, Severity: Error, Summary: "A reference, annotation or field that Sluice cannot act on",
		checks:  []check{invalid, nearMisses, invalidDataset, invalidOperation, invalidCheckURL, forEachPool(invalidClaimChange)},
		binding: true,
	},
	{
		Name: MountRepeated, Severity: Error, Summary: "Two mounts of one container at one path",
		checks: []check{afterMutation(mountRepeated)},
	},
	{
		Name: MountBroken, Severity: Error, Summary: "Mounts with which the container cannot start, or that turn a file into a directory",
		checks:   []check{afterMutation(mountBroken)},
		explains: ranks{Starting: 3, Running: 2, NoSymptom: 4},
	},
	{
		Name: MountHidesFile, Severity: Warning, Summary: "A mount, item or projected source that hides a key",
		checks: []check{afterMutation(mountHidesFile)},
	},
	{
		Name: ReferenceMissing, Severity: Recoverable,
		Summary: "A ConfigMap, Secret, key, claim, account, class or driver that is absent and not optional",
		checks: []check{
			triggerMissing(ref.ConfigMap), forEachPool(configFileMissing), afterMutation(referenceMissing), sourceMissing, storageClassMissing,
			forEachPod(oldRevisionLacks),
		},
		Confirmed: true,
		explains:  ranks{Creating: 2, Scheduling: 3, Starting: 2, NoSymptom: 2},
	},
	{
		Name: PodRefused, Severity: Error, Summary: "Pods or claims that the API server will refuse to the controller",
		checks:   []check{podsRefused},
		explains: ranks{Creating: 3, NoSymptom: 6}, urgent: true,
	},
	{
		Name: ContainerBroken, Severity: Error, Summary: "A container that can never start, or never be ready",
		checks:   []check{afterMutation(containerBroken), forEachPod(sysctlRefused)},
		explains: ranks{Starting: 1, Running: 3, NoSymptom: 3},
	},
	{
		Name: ImageUnusable, Severity: Warning, Summary: "An image that cannot be pulled, or from which the container cannot start",
		checks: []check{forEachPod(imageUnusable)},
		urgent: true,
	},
	{
		Name: Unschedulable, Severity: Warning, Summary: "Pods for which no node has a place now",
		checks:   []check{forEachPodOrBorrowed(unschedulable)},
		explains: ranks{Scheduling: 2, NoSymptom: 7}, urgent: true,
	},
	{
		Name: ClaimUnbindable, Severity: Warning, Summary: "A claim that no class will provision and no free volume matches",
		checks:    []check{claimUnbindable},
		Confirmed: true,
		explains:  ranks{Creating: 1, Scheduling: 1, NoSymptom: 5}, urgent: true,
	},
	{
		Name: RolloutStuck, Severity: Warning, Summary: "An update that cannot finish, because an old Pod is in its way",
		checks:   []check{forEachPodOrBorrowed(rolloutStuck), forEachPod(revisionStuck)},
		explains: ranks{Scheduling: 4, Starting: 4, NoSymptom: 8}, urgent: true,
	},
	{
		Name: ServiceUnmatched, Severity: Warning, Summary: "A Service that selects nothing, or leads to a port that its Pods lack",
		checks:    []check{serviceUnmatched, forEachPod(servicesLeftBehind)},
		Confirmed: true,
		explains:  ranks{NoSymptom: 1},
	},
	{
		Name: RouteBroken, Severity: Warning,
		Summary:   "An Ingress or a route whose Service, port, class, Gateway or listener is absent or refuses it",
		checks:    []check{backendsBroken, ingressClassMissing, parentsBroken, routesLeftBehind},
		Confirmed: true,
		explains:  ranks{NoSymptom: 1},
	},
	{
		Name: AutoscalerBroken, Severity: Warning, Summary: "A HorizontalPodAutoscaler that cannot scale its target",
		checks:    []check{autoscalerBroken, forEachPod(autoscalerLeftBehind)},
		Confirmed: true,
		explains:  ranks{NoSymptom: 1},
	},
	{
		// It has no check: internal/diagnose finds it in what the Pods have done.
		Name: Failing, Severity: Warning, Summary: "A workload, claim or Service that does not come up, for a cause that no other rule names",
	},
	{
		Name: StillUsed, Severity: Warning, Summary: "The removal of a ConfigMap, Secret, key, account or namespace that is still needed",
	},
	{
		Name: DependencyCycle, Severity: Error, Summary: "Objects that wait for each other",
		checks:  []check{triggerCycle, ifForeign(innerCycles), forEachPool(poolCycles), dependencyCycle},
		late:    true, // its walk may use up the look-ups that a review is allowed
		ofHolds: true,
	},
	{
		Name: DependencyMissing, Severity: Recoverable, Summary: "A dependency that does not exist",
		checks:  []check{triggerMissing(ref.Operation), dependencyMissing},
		ofHolds: true,
	},
	{
		Name: DependencyFailed, Severity: Warning, Summary: "A dependency that has failed for good",
		checks:  []check{dependencyFailed},
		ofHolds: true,
	},
	{
		Name: DatasetMissing, Severity: Recoverable, Summary: "A Dataset that does not exist",
		checks:  []check{triggerMissing(ref.Dataset), datasetMissing},
		ofHolds: true,
	},
	{
		Name: DatasetLocked, Severity: Error, Summary: "A Dataset that has a conflicting holder or a manual lock",
		checks:  []check{datasetLocked, ifForeign(overlaps)},
		ofHolds: true, ofArrival: true, binding: true,
	},
	{
		Name: DatasetUndeclared, Severity: Error, Summary: "A mount of a Dataset's claim that no lock covers",
		checks:  []check{datasetUndeclared},
		ofHolds: true, binding: true,
	},
	{
		Name: HoldRisk, Severity: Warning, Summary: "A setting with which holding the Pods can hurt",
		checks: []check{poolsContend, holdRisk, ifForeign(neverHeld)},
	},
	{
		Name: HelmRisk, Severity: Warning, Summary: "A hook, a dependency or a teardown that does not work in Helm's order",
		checks:    []check{hookComesFirst, ifFull(helmHook), ifFull(helmHookTarget), ifFull(helmTeardown)},
		Confirmed: true,
	},
	{
		Name: RestartIgnored, Severity: Warning, Summary: "A ConfigMap of a pool that restartOnConfigChange does not follow",
		checks: []check{restartIgnored},
	},
	{
		Name: SpecBroken, Severity: Error, Summary: "A fault within an object of another operator",
	},
	{
		Name: Unchecked, Severity: Warning, Summary: "A look-up that failed or a value of the wrong type, so that something was not checked",
		checks: []check{unchecked, unreadTemplates},
		late:   true, // it reports the look-ups of all the others
	},
}

// Names returns the names of the rules, in their order.
func (l RuleList) Names() []string {
	names := make([]string, len(l))
	for i, rule := range l {
		names[i] = rule.Name
	}
	return names
}

// Index returns the position of a rule, or -1.
func (l RuleList) Index(name string) int {
	return slices.IndexFunc(l, func(rule Rule) bool { return rule.Name == name })
}

// Named returns a rule that exists.
func (l RuleList) Named(name string) *Rule { return &l[l.Index(name)] }

// applies reports whether the policy, the profile and the object's origin let a rule run.
func (r *Rule) applies(in *input) bool {
	// Another operator does its own waiting, whatever Sluice's profile.
	skipped := r.ofHolds && in.Profile == Gate || r.ofArrival && in.Origin == Stored
	return in.Policy.Runs(r.Name) && (!skipped || in.Role == workload.Foreign)
}

// run returns the findings of the rules that apply, in a stable order, and one for each rule and subject.
func run(in *input) (found []Finding) {
	in.rules = Rules
	for _, late := range []bool{false, true} {
		for i := range Rules {
			if rule := &Rules[i]; rule.late == late && rule.applies(in) {
				found = append(found, rule.apply(in)...)
			}
		}
	}
	return distinct(found)
}

func distinct(found []Finding) []Finding {
	slices.SortStableFunc(found, compare)
	return slices.CompactFunc(found, func(a, b Finding) bool { return compare(a, b) == 0 })
}

func (r *Rule) apply(in *input) []Finding {
	found := findingsOf(in.Faults, r.Name)
	for _, check := range r.checks {
		found = append(found, check(in)...)
	}
	for i := range found {
		found[i].Rule = r.Name
	}
	return found
}

func compare(a, b Finding) int {
	if a.Rule != b.Rule {
		return cmp.Compare(Rules.Index(a.Rule), Rules.Index(b.Rule))
	}
	return cmp.Compare(a.Subject, b.Subject)
}
