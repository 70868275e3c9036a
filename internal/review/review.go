// Package review is the only caller of the rules. It finds an object's policy, gathers the evidence that its origin allows, and
// returns a verdict. The webhook, the audit and the command line all judge through it.
package review

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Reviewer has the settings that all reviews of one caller share.
type Reviewer struct {
	// Defaults is the policy of a namespace that sets none.
	Defaults validate.Policy
	// Override, if set, replaces the policy that a namespace has.
	Override func(validate.Policy) validate.Policy
	Profile  validate.Profile
	// CheckHosts are the hosts that a check's url may name. It is nil where they are unknown.
	CheckHosts *[]string
	// DryRuns is nil for a caller that only reads.
	DryRuns *DryRunner
	// Registries is nil for a caller that asks none.
	Registries *Registries
	// Clock is nil for files.
	Clock clock.PassiveClock
	// Cycles has the cycles among the objects that will be reviewed. It may be nil.
	Cycles *validate.CycleIndex
	// TemplateIndex is for a caller that reviews many objects of one Snapshot. It may be nil.
	TemplateIndex *validate.TemplateIndex
}

// Request asks for the review of one object.
type Request struct {
	// Old is the stored object on an UPDATE, and nil otherwise.
	New, Old *workload.View
	Origin   validate.Origin
	// Reader says what the findings may reveal. It is nil if they become Events.
	Reader validate.Reader
	// DryRun is true for an admission request that changes nothing.
	DryRun bool
	// ByController is true if the requester is one of Kubernetes' controllers or Sluice, neither of which can act on a finding.
	ByController bool
	// Unauthorized is true if the requester may not create what the object leads to, and so gets no dry run with Sluice's rights.
	Unauthorized bool
	// NoNearest turns off the search for names like that of a missing object.
	NoNearest bool

	// change and edit are set if the Origin is Proposed.
	change *validate.Change
	edit   validate.Edit
}

// Verdict is the outcome of a review.
type Verdict struct {
	validate.Verdict
	Mode validate.Mode
	// WrongSettings are warnings about the namespace's label and annotation, and not about the object.
	WrongSettings []validate.Finding
}

// Review judges one object. Evidence that could not be had is a finding of the rule unchecked.
func (r *Reviewer) Review(ctx context.Context, req Request, s *lookup.Snapshot) (v Verdict) {
	var c validate.Conditions
	c, v.WrongSettings = r.conditions(ctx, req, s)
	v.Mode = c.Policy.Mode
	switch {
	case req.Origin == validate.Admission:
		if !req.ByController {
			v.Verdict = r.admit(ctx, req, c, s)
		}
		if req.Old == nil && len(v.Denied) == 0 && r.Profile != validate.Gate {
			v.Denied = validate.LockBypass(req.New)
		}
	case req.Origin == validate.Stored && terminating(s, req.New.Ref.Namespace):
	case req.Origin == validate.Proposed:
		v.Verdict = validate.Judge(req.New, req.Old, c, s)
	default:
		v.Verdict = validate.Judge(req.New, nil, c, s)
		if r.DryRuns != nil && v.HasForecast() && c.Policy.Runs(validate.PodRefused) {
			r.DryRuns.overrule(ctx, req.New, s)
			v.Verdict = validate.Judge(req.New, nil, c, s)
		}
	}
	return v
}

func (r *Reviewer) conditions(ctx context.Context, req Request, s *lookup.Snapshot) (c validate.Conditions, wrong []validate.Finding) {
	c = validate.Conditions{
		Origin: req.Origin, Profile: r.Profile, DryRun: req.DryRun, Reader: req.Reader, Cycles: r.Cycles, NoNearest: req.NoNearest,
		CheckHosts: r.CheckHosts, TemplateIndex: r.TemplateIndex, Change: req.change, Edit: req.edit,
	}
	if r.Clock != nil {
		c.Now = r.Clock.Now()
	}
	if isHook := req.edit.Later != nil; isHook {
		c.Cycles = nil // A hook sees another snapshot than the one that they were found in.
	}
	if r.Registries != nil {
		c.Images = r.Registries.forReview(ctx, req, s)
	}
	c.Policy, wrong = r.Policy(s, req.New.Ref.Namespace, req.Origin)
	return c, wrong
}

// Policy returns that of a namespace, and a warning for each of its settings that cannot be used.
func (r *Reviewer) Policy(s snapshot.Snapshot, name string, origin validate.Origin) (p validate.Policy, wrong []validate.Finding) {
	p = r.Defaults
	if namespace, answer := s.Get(lookup.Namespace(name)); answer == snapshot.Found {
		p, wrong = p.In(namespace.Raw)
	} else if answer == snapshot.Unknown && origin != validate.Manifest {
		p.Mode = validate.Warn // The label might forbid denials. The rule unchecked reports the failed look-up.
	}
	if r.Override != nil {
		p = r.Override(p)
	}
	return p, wrong
}

// terminating reports whether a namespace is being deleted or has gone, so that nothing will start in it.
func terminating(s snapshot.Snapshot, name string) bool {
	namespace, answer := s.Get(lookup.Namespace(name))
	return answer == snapshot.Absent || answer == snapshot.Found && namespace.Deleting()
}

// Stands reports whether a stored object can have standing findings. It cannot if it will start no more Pods, or if its findings
// are its controller's.
func Stands(stored metav1.Object) bool {
	k := kinds.For(stored)
	switch object := stored.(type) {
	case *v1alpha1.Operation:
		return object.Spec.Repeats() || ready.Operation(object).Phase == snapshot.Waiting
	case *corev1.Pod:
		if object.Status.Phase != corev1.PodPending {
			return false
		}
	}
	return !kinds.ControllerCreated(k.ID, stored) &&
		(k.Role != workload.Batch || kinds.DescribeWorkload(stored).State.Phase == snapshot.Waiting)
}
