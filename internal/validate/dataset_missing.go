package validate

import (
	"slices"

	"github.com/sluice-gate/sluice/internal/snapshot"
)

// datasetMissing finds a Dataset that does not exist.
func datasetMissing(in *input) (out []Finding) {
	all := in.AllNeeds()
	for _, dep := range slices.Concat(all.Writes, all.Reads, in.Uses) {
		if _, answer := in.snap.Get(dep.Ref); answer == snapshot.Absent {
			subject := dep.Ref.From(in.Ref.Namespace)
			f := Finding{Severity: Recoverable, Field: dep.Field, Subject: subject, Missing: subject, Target: dep.Ref}
			effect := "and nothing starts until it does"
			if in.Access(dep.Ref.Name) == "" && all.Access(dep.Ref.Name) != "" {
				f.Missing, effect = "", "so the teardown would run without a lock"
			}
			f.Cause, f.WayOut = subject+" does not exist, "+effect, "create it, or remove the reference"
			out = append(out, f)
		}
	}
	return out
}
