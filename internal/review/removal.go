package review

import (
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/validate"
)

// Removal judges the deletion of an object that Pods may need, or of some of its keys.
//
// The index of consumers may still have a workload that the request before this one has changed or deleted. So a finding stands only once
// the API server has confirmed one of the workloads that it is about.
func (r *Reviewer) Removal(removal validate.Removal, dryRun bool, reader validate.Reader, s *lookup.Snapshot) Verdict {
	namespace := removal.Ref.Namespace
	policy, _ := r.Policy(s, namespace, validate.Admission)
	if terminating(s, namespace) || !policy.Runs(validate.StillUsed) {
		return Verdict{}
	}
	consumers := s.Consumers()
	if removal.Keys == nil && !dryRun {
		consumers.Deleting(removal.Ref)
	}
	for {
		if v, basis := validate.JudgeRemoval(removal, consumers, policy, s, reader); !consumers.Confirm(basis) {
			return Verdict{Verdict: v, Mode: policy.Mode}
		}
	}
}
