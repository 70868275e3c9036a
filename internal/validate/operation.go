package validate

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/graph"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// operationRules are the rules that apply to Operation alone. They repeat what the CRD says, since a file has not met it.
func operationRules(in *input) []Finding {
	op, ok := in.Object.(*v1alpha1.Operation)
	if !ok {
		return nil
	}
	var bad operationFaults
	bad.policy(&op.Spec)
	bad.limits(&op.Spec)
	bad.placement(op.Spec.Placement)
	bad.checks(op.Spec.Checks)
	if in.old != nil {
		if old, ok := in.old.Object.(*v1alpha1.Operation); ok {
			bad.immutable(&op.Spec, &old.Spec)
		}
	}
	triggers := workload.Triggers(op)
	return slices.Concat(bad, triggerMissing(in, triggers), triggerCycle(in, triggers))
}

// operationFaults collects the bad fields of an Operation.
type operationFaults []Finding

// add keeps a finding's identity apart from its field, whose index an UPDATE may change.
func (f *operationFaults) add(field, subject, message string) {
	*f = append(*f, invalidAt(field, cmp.Or(subject, field)+" "+message, message))
}

func (f *operationFaults) policy(spec *v1alpha1.OperationSpec) {
	switch cmp.Or(spec.RunPolicy, v1alpha1.RunOnce) {
	case v1alpha1.RunOnce:
	case v1alpha1.RunCron:
		_, faults := workload.ParseSchedule(spec)
		for _, fault := range faults {
			f.add(fault.Field, "", fault.Message)
		}
	case v1alpha1.RunOnEvent:
		if len(spec.Triggers) == 0 {
			f.add("spec.triggers", "", "an OnEvent Operation needs a trigger; add a configmap, a dataset or an operation")
		}
	default:
		f.add("spec.runPolicy", "", ref.Quote(string(spec.RunPolicy))+" is not a choice; write Once, Cron or OnEvent")
		return
	}
	only := func(field string, set bool, policy v1alpha1.RunPolicy) {
		if set && cmp.Or(spec.RunPolicy, v1alpha1.RunOnce) != policy {
			f.add(field, "", fmt.Sprintf("this is for runPolicy %s only; remove it, or use that policy", policy))
		}
	}
	only("spec.schedule", spec.Schedule != "", v1alpha1.RunCron)
	only("spec.timeZone", spec.TimeZone != "", v1alpha1.RunCron)
	only("spec.triggers", len(spec.Triggers) > 0, v1alpha1.RunOnEvent)
	only("spec.ttlSecondsAfterFinished", spec.TTLSecondsAfterFinished != nil, v1alpha1.RunOnce)
	if spec.TTLSecondsAfterFinished != nil && spec.TeardownTemplate != nil {
		f.add("spec.ttlSecondsAfterFinished", "", "the TTL would delete the Operation, and so tear down what it has just set up; remove this or teardownTemplate")
	}
}

func (f *operationFaults) limits(spec *v1alpha1.OperationSpec) {
	atLeast := func(field string, value *int32, least int32) {
		if value != nil && *value < least {
			f.add(field, "", fmt.Sprintf("%d is too small; use %d or more, or leave it out", *value, least))
		}
	}
	atLeast("spec.startingDeadlineSeconds", spec.StartingDeadlineSeconds, 1)
	atLeast("spec.retries", &spec.Retries, 0)
	atLeast("spec.historyLimit", spec.HistoryLimit, 0)
	atLeast("spec.ttlSecondsAfterFinished", spec.TTLSecondsAfterFinished, 0)
	if spec.Scope != "" && len(validation.IsDNS1123Label(spec.Scope)) > 0 {
		f.add("spec.scope", "", ref.Quote(spec.Scope)+" cannot start a name; use up to 63 lower-case letters, digits and '-'")
	}
}

func (f *operationFaults) placement(p *v1alpha1.Placement) {
	if p == nil {
		return
	}
	if p.Policy != "" && p.Policy != v1alpha1.PlacePrefer && p.Policy != v1alpha1.PlaceRequire {
		f.add("spec.placement.policy", "", ref.Quote(string(p.Policy))+" is not a choice; write Prefer or Require")
	}
	const keys = "spec.placement.topologyKeys"
	for i, key := range p.TopologyKeys {
		if len(validation.IsQualifiedName(key)) > 0 {
			f.add(workload.Index(keys, i), keys, ref.Quote(key)+" is not a label key; name a node label, such as topology.kubernetes.io/zone")
		}
	}
}

func (f *operationFaults) checks(checks []v1alpha1.OperationCheck) {
	for i, check := range checks {
		field, subject := workload.Index("spec.checks", i), "spec.checks "+check.Name
		if len(validation.IsDNS1123Label(check.Name)) > 0 {
			f.add(field+".name", subject, ref.Quote(check.Name)+" cannot be part of a name; use 1 to 63 lower-case letters, digits and '-'")
		} else if slices.ContainsFunc(checks[:i], func(other v1alpha1.OperationCheck) bool { return other.Name == check.Name }) {
			f.add(field+".name", subject, "another check is named "+check.Name+"; rename one")
		}
		if check.OnFailure != "" && check.OnFailure != v1alpha1.OnFailureAbort && check.OnFailure != v1alpha1.OnFailureRecord {
			f.add(field+".onFailure", subject, ref.Quote(string(check.OnFailure))+" is not a choice; write Abort or Record")
		}
		for _, fault := range workload.CheckSpecFaults(".spec", &check.Spec) {
			f.add(field+fault.Field, subject+fault.Field, fault.Message)
		}
	}
}

func (f *operationFaults) immutable(spec, old *v1alpha1.OperationSpec) {
	if cmp.Or(spec.RunPolicy, v1alpha1.RunOnce) != cmp.Or(old.RunPolicy, v1alpha1.RunOnce) {
		f.add("spec.runPolicy", "", "runPolicy is immutable; create another Operation for another policy")
	}
	if spec.Scope != old.Scope {
		f.add("spec.scope", "", "scope is immutable; create another Operation for another scope")
	}
}

// triggerMissing finds a trigger that does not exist, under the rule for its kind.
func triggerMissing(in *input, triggers []workload.Dependency) (out []Finding) {
	rules := map[ref.Kind]string{ref.ConfigMap: ReferenceMissing, ref.Dataset: DatasetMissing, ref.Operation: DependencyMissing}
	for _, t := range triggers {
		if _, answer := in.snap.Get(t.Ref); answer == snapshot.Absent && t.Ref != in.Ref {
			out = append(out, Finding{
				Rule: rules[t.Ref.Kind], Level: Absent, Field: t.Field, Subject: "trigger " + t.Ref.String(),
				Message: t.Ref.String() + " does not exist, and so cannot fire; create it, or remove the trigger",
			})
		}
	}
	return out
}

// triggerCycle finds each trigger that the Operation's own success fires in the end. An Operation leads to its
// triggers, and a Dataset to the Operations that write it.
func triggerCycle(in *input, triggers []workload.Dependency) (out []Finding) {
	targets := func(triggers []workload.Dependency) (refs []ref.Ref) {
		for _, t := range triggers {
			refs = append(refs, t.Ref)
		}
		return refs
	}
	cycles := graph.Cycles(in.Ref, targets(triggers), func(r ref.Ref) []ref.Ref {
		switch r.Kind {
		case ref.Dataset:
			return in.operationsWriting(r.Name)
		case ref.Operation:
			if op, _ := snapshot.Typed[*v1alpha1.Operation](in.snap, r); op != nil && op.DeletionTimestamp == nil {
				return targets(workload.Triggers(op))
			}
		}
		return nil
	})
	for _, t := range triggers {
		if path := cycles[t.Ref]; path != nil {
			out = append(out, Finding{
				Rule: DependencyCycle, Level: Error, Field: t.Field, Subject: "trigger " + t.Ref.String(), Basis: path[1 : len(path)-1],
				Message: ref.Path(path) + " is a loop of triggers, so each run would start another; remove one of its triggers or writes",
			})
		}
	}
	return out
}

// operationsWriting returns the Operations that write a Dataset, with the one under review in place of its stored self.
func (in *input) operationsWriting(dataset string) (writers []ref.Ref) {
	if in.Access(dataset) == v1alpha1.Write {
		writers = append(writers, in.Ref)
	}
	for _, other := range in.snap.List(ref.Operation, in.Ref.Namespace) {
		if other.Ref != in.Ref && other.Access(dataset) == v1alpha1.Write {
			writers = append(writers, other.Ref)
		}
	}
	return writers
}
