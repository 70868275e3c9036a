package validate

import (
	"fmt"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// dependencyFailed finds a target that has failed for good.
func dependencyFailed(in *input) (out []Finding) {
	for _, dep := range in.AllNeeds().After {
		if state := ready.Dependency(in.snap, dep.Ref, nil); state.Phase == snapshot.Failed {
			subject := dep.Ref.Object().From(in.Ref.Namespace)
			out = append(out, Finding{
				Field: dep.Field, Subject: subject,
				Cause:  fmt.Sprintf("%s %s, and nothing starts until it succeeds", subject, in.reason(dep.Ref, state, "has failed")),
				WayOut: "run it again, or remove the reference",
			})
		}
	}
	return out
}
