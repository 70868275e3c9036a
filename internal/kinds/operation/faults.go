package operation

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds/statuscheck"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Faults finds the bad fields of an Operation's spec. Old is the stored spec on an UPDATE, and nil otherwise.
// Some of these checks repeat the CRD's schema, which kubectl sluice check does not have.
func Faults(spec, old *v1alpha1.OperationSpec) workload.Faults {
	faults := slices.Concat(policyFaults(spec), limitFaults(spec), placementFaults(spec.Placement), checkFaults(spec.Checks))
	if old != nil && cmp.Or(spec.RunPolicy, v1alpha1.RunOnce) != cmp.Or(old.RunPolicy, v1alpha1.RunOnce) {
		faults.Add("spec.runPolicy", "", "runPolicy is immutable; create another Operation for another policy")
	}
	if old != nil && spec.Scope != old.Scope {
		faults.Add("spec.scope", "", "scope is immutable; create another Operation for another scope")
	}
	return faults
}

func policyFaults(spec *v1alpha1.OperationSpec) (faults workload.Faults) {
	switch cmp.Or(spec.RunPolicy, v1alpha1.RunOnce) {
	case v1alpha1.RunOnce:
	case v1alpha1.RunCron:
		_, faults = ParseSchedule(spec)
	case v1alpha1.RunOnEvent:
		if len(spec.Triggers) == 0 {
			faults.Add("spec.triggers", "", "an OnEvent Operation needs a trigger; add a configmap, a dataset or an operation")
		}
	default:
		faults.Add("spec.runPolicy", "", "%s is not a choice; write Once, Cron or OnEvent", text.Quote(string(spec.RunPolicy)))
		return faults
	}
	only := func(field string, set bool, policy v1alpha1.RunPolicy) {
		if set && cmp.Or(spec.RunPolicy, v1alpha1.RunOnce) != policy {
			faults.Add(field, "", "this is for runPolicy %s only; remove it, or use that policy", policy)
		}
	}
	only("spec.schedule", spec.Schedule != "", v1alpha1.RunCron)
	only("spec.timeZone", spec.TimeZone != "", v1alpha1.RunCron)
	only("spec.triggers", len(spec.Triggers) > 0, v1alpha1.RunOnEvent)
	only("spec.ttlSecondsAfterFinished", spec.TTLSecondsAfterFinished != nil, v1alpha1.RunOnce)
	if spec.TTLSecondsAfterFinished != nil && spec.TeardownTemplate != nil {
		faults.Add("spec.ttlSecondsAfterFinished", "",
			"the TTL would delete the Operation, and so tear down what it has just set up; remove this or teardownTemplate")
	}
	return faults
}

func limitFaults(spec *v1alpha1.OperationSpec) (faults workload.Faults) {
	faults.AtLeast("spec.startingDeadlineSeconds", spec.StartingDeadlineSeconds, 1)
	faults.AtLeast("spec.retries", &spec.Retries, 0)
	faults.AtLeast("spec.historyLimit", spec.HistoryLimit, 0)
	faults.AtLeast("spec.ttlSecondsAfterFinished", spec.TTLSecondsAfterFinished, 0)
	if spec.Scope != "" && len(validation.IsDNS1123Label(spec.Scope)) > 0 {
		faults.Add("spec.scope", "", "%s cannot start a name; use up to 63 lower-case letters, digits and '-'", text.Quote(spec.Scope))
	}
	return faults
}

func placementFaults(p *v1alpha1.Placement) (faults workload.Faults) {
	if p == nil {
		return nil
	}
	if p.Policy != "" && p.Policy != v1alpha1.PlacePrefer && p.Policy != v1alpha1.PlaceRequire {
		faults.Add("spec.placement.policy", "", "%s is not a choice; write Prefer or Require", text.Quote(string(p.Policy)))
	}
	const keys = "spec.placement.topologyKeys"
	for i, key := range p.TopologyKeys {
		if len(validation.IsQualifiedName(key)) > 0 {
			var own workload.Faults
			own.Add("", "", "%s is not a label key; name a node label, such as topology.kubernetes.io/zone", text.Quote(key))
			faults = append(faults, own.Within(workload.Index(keys, i), keys)...)
		}
	}
	return faults
}

func checkFaults(checks []v1alpha1.OperationCheck) (faults workload.Faults) {
	for i, check := range checks {
		field, scope := workload.Index("spec.checks", i), "spec.checks "+check.Name
		var name, onFailure workload.Faults
		if len(validation.IsDNS1123Label(check.Name)) > 0 {
			name.Add("", "", "%s cannot be part of a name; use 1 to 63 lower-case letters, digits and '-'", text.Quote(check.Name))
		} else if slices.ContainsFunc(checks[:i], func(other v1alpha1.OperationCheck) bool { return other.Name == check.Name }) {
			name.Add("", "", "another check is named %s; rename one", check.Name)
		}
		if check.OnFailure != "" && check.OnFailure != v1alpha1.OnFailureAbort && check.OnFailure != v1alpha1.OnFailureRecord {
			onFailure.Add("", "", "%s is not a choice; write Abort or Record", text.Quote(string(check.OnFailure)))
		}
		faults = slices.Concat(faults, name.Within(field+".name", scope), onFailure.Within(field+".onFailure", scope),
			statuscheck.Faults(&check.Spec).Within(field+".", scope+"."))
	}
	return faults
}
