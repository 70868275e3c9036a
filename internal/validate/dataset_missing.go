package validate

import (
	"slices"

	"github.com/sluice-gate/sluice/internal/snapshot"
)

// datasetMissing finds a Dataset that does not exist.
func datasetMissing(in *input) (out []Finding) {
	for _, dep := range slices.Concat(in.Writes, in.Reads, in.Uses) {
		if _, answer := in.snap.Get(dep.Ref); answer == snapshot.Absent {
			subject := dep.Ref.From(in.Ref.Namespace)
			out = append(out, Finding{
				Rule: DatasetMissing, Level: Absent, Field: dep.Field, Subject: subject,
				Message: subject + " does not exist, and is waited for; create it, or remove the reference",
			})
		}
	}
	return out
}
