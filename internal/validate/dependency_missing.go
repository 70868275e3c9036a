package validate

import (
	"cmp"
	"fmt"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// dependencyMissing finds a target that does not exist. It is silent on one that the workload has seen succeed,
// and on a self-reference, which is a cycle.
func dependencyMissing(in *input) (out []Finding) {
	for _, dep := range in.AllNeeds().After {
		if _, answer := in.snap.Get(dep.Ref); answer != snapshot.Absent || dep.Ref.Object() == in.Ref {
			continue
		}
		if ready.Dependency(in.snap, dep.Ref, in.successes()).Phase == snapshot.Ready {
			continue
		}
		subject := dep.Ref.Object().From(in.Ref.Namespace)
		why := in.snap.Why(dep.Ref)
		f := Finding{
			Severity: Recoverable, Field: dep.Field, Subject: subject, Target: dep.Ref.Object(),
			Cause:     fmt.Sprintf("%s %s, and nothing starts until it is ready", subject, cmp.Or(why, "does not exist")),
			WayOut:    "create it, or remove the reference",
			Premature: why == "" && in.helmSendsLater(dep.Ref.Kind),
		}
		if hint := HookHint(in.Metadata[0].Annotations, dep.Ref); hint != "" {
			f.WayOut += hint
		} else if why == "" {
			f.Missing = subject
		}
		out = append(out, f)
	}
	return out
}

// successes returns the targets that a stored workload has seen succeed.
func (in *input) successes() []v1alpha1.Success {
	if !in.exists() {
		return nil
	}
	if clearance, answer := snapshot.Typed[*v1alpha1.Clearance](in.snap,
		ready.ClearanceRef(in.Ref.Namespace, in.UID)); answer == snapshot.Found {
		return clearance.Spec.Succeeded
	}
	return nil
}
