package review

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Action is what a change does to an object.
type Action int

// The actions.
const (
	// Outside is for a stored object that is not in the input.
	Outside Action = iota
	Unchanged
	Created
	Updated
	// NotCompared is for an object that is created or updated. Its stored version has not been read.
	NotCompared
	Pruned
)

// Step is what a change does to one object.
type Step struct {
	Ref    ref.Ref
	Action Action
	// New and Old are nil for a kind that Sluice does not judge. Beyond that, Old is nil for a create, and New for a prune.
	New, Old *workload.View
	Edit     validate.Edit
	// Sees is the cluster as a hook of Helm finds it. It is nil for any other object.
	Sees *lookup.Snapshot
	// Early is true for a hook that runs before the rest is applied.
	Early bool

	// Verdict is filled in by Reviewer.Change.
	Verdict Verdict
	// failure is that of the dry runs of its Pods.
	failure error
}

func (s *Step) changes() bool { return s.Action != Outside && s.Action != Unchanged }

// Change is a whole change, and the stored objects around it.
type Change struct {
	Steps []*Step
	// Before is the cluster as it is, and After as it will be. Around is After for the objects that stay as they are: it asks
	// nothing about the Secrets that stay too.
	Before, After, Around *lookup.Snapshot
	// CustomObjects are as in validate.Change.
	CustomObjects []ref.Ref
	// Progress is told how many steps of a stage are done.
	Progress func(stage string, done, all int)

	// Gaps is filled in by Reviewer.Change, for the dry runs of Pods.
	Gaps sets.Set[Gap]

	byRef map[ref.Ref]*Step
	rules *validate.Change
}

// Change judges the cluster as it will be. What breaks outside the input is in the verdict of the step that breaks it, if that is known.
// The error is for a cluster that is lost.
func (r *Reviewer) Change(ctx context.Context, c *Change) error {
	c.byRef, c.Gaps = map[ref.Ref]*Step{}, sets.New[Gap]()
	c.rules = &validate.Change{Before: c.Before, CustomObjects: c.CustomObjects, NotCompared: sets.New[ref.Ref]()}
	var judged []*Step
	for _, step := range c.Steps {
		if step.Action == NotCompared {
			c.rules.NotCompared.Insert(step.Ref)
		}
		if c.byRef[step.Ref] = step; step.New != nil || step.Old != nil {
			judged = append(judged, step)
			c.prepare(step)
		}
	}
	if err := r.dryRunPods(ctx, c, judged); err != nil {
		return err
	}
	for i, step := range inOrderOfJudging(judged) {
		c.Progress("Checking", i, len(judged))
		s := c.snapshotOf(step)
		if step.New != nil {
			s.Fail(step.failure)
			step.Verdict = r.Review(ctx, c.request(step), s)
		}
		if step.changes() {
			c.rules.Reserve(step.New, step.Old, step.Verdict.Verdict, s)
		}
		if err := cmp.Or(ctx.Err(), s.Outage(), c.Before.Outage()); err != nil {
			return err
		}
		if step.Action == Outside && s.Disturbed() {
			return s.Err() // No finding would tell of it.
		}
		s.NextWorkload(lookup.AllAnswers)
		c.Before.NextWorkload(lookup.AllAnswers)
	}
	for _, step := range c.Steps {
		if step.Ref.Kind == ref.ResourceQuota && step.changes() {
			policy, _ := r.Policy(c.After, step.Ref.Namespace, validate.Proposed)
			step.Verdict.Verdict = c.rules.Overdrawn(step.Ref, step.Edit.Fields, policy, c.After)
		}
	}
	r.blame(c)
	return cmp.Or(c.After.Outage(), c.Before.Outage())
}

// prepare gives a Rollout the template that it borrows, and tells the rules what becomes of a workload's Pods.
func (c *Change) prepare(step *Step) {
	if step.Old != nil {
		validate.Borrow(step.Old, nil, c.Before)
	}
	if step.New != nil && step.New.Borrowed != nil {
		from := step.New.Borrowed.From
		step.New.Borrow(c.After.View(from))
		if step.Old != nil && (step.Old.Borrowed == nil || step.Old.Borrowed.From != from) {
			step.New.Borrowed.Unchanged = false
		}
	}
	if step.changes() {
		c.rules.Expect(step.New, step.Old)
	}
}

func (c *Change) snapshotOf(step *Step) *lookup.Snapshot {
	if !step.changes() {
		return c.Around
	}
	return cmp.Or(step.Sees, c.After)
}

func (c *Change) request(step *Step) Request {
	edit := step.Edit
	edit.Outside = step.Action == Outside
	return Request{
		New: step.New, Old: step.Old, Origin: validate.Proposed, Reader: validate.OwnRights, NoNearest: edit.Outside,
		change: c.rules, edit: edit,
	}
}

// inOrderOfJudging sorts the steps so that the order of the input does not matter. What stays as it is, or runs first, meets none of
// the room that the others take. A Job comes last, since it gives its room back.
func inOrderOfJudging(steps []*Step) []*Step {
	footprints := map[*Step]validate.Footprint{}
	stage := func(s *Step) int {
		return slices.Index([]bool{!s.changes() || s.Early, s.New == nil || s.New.Role != workload.Batch, true}, true)
	}
	for _, step := range steps {
		if step.changes() {
			footprints[step] = validate.FootprintOf(step.New, step.Old)
		}
	}
	slices.SortStableFunc(steps, func(a, b *Step) int {
		if order := cmp.Or(cmp.Compare(stage(a), stage(b)), footprints[a].Compare(footprints[b])); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Ref.Namespace, b.Ref.Namespace), cmp.Compare(a.Ref.Name, b.Ref.Name),
			cmp.Compare(a.Ref.Kind.Name, b.Ref.Kind.Name))
	})
	return steps
}

// blame moves the findings of the objects outside the input to the steps that cause them.
func (r *Reviewer) blame(c *Change) {
	breakages, told := map[*Step][]validate.Breakage{}, sets.New[string]()
	for _, step := range c.Steps {
		if step.Action != Outside {
			for _, f := range step.Verdict.All() {
				told.Insert(f.Rule)
			}
		}
	}
	for _, step := range c.Steps {
		if step.Action != Outside {
			continue
		}
		// moved reports whether a finding is told elsewhere, or is none of the change's.
		moved := func(denies bool) func(validate.Finding) bool {
			return func(f validate.Finding) bool {
				culprit := c.culpritOf(f)
				if culprit == nil {
					return f.Rule == validate.Unchecked || f.Rule == validate.DependencyCycle && told.Has(f.Rule)
				}
				if !slices.ContainsFunc(culprit.Verdict.All(), func(own validate.Finding) bool {
					return own.Rule == f.Rule && (slices.Contains(own.Basis, step.Ref) || f.Rule == validate.DependencyCycle)
				}) {
					breakages[culprit] = append(breakages[culprit], validate.Breakage{Finding: f, Broken: step.New, Denies: denies})
				}
				return true
			}
		}
		v := &step.Verdict
		v.Denied, v.Warned = slices.DeleteFunc(v.Denied, moved(true)), slices.DeleteFunc(v.Warned, moved(false))
		v.Waived, v.WrongSettings = 0, nil
	}
	for step, caused := range breakages {
		policy, _ := r.Policy(c.After, caused[0].Broken.Ref.Namespace, validate.Proposed)
		blamed := validate.Culprit{
			Ref: step.Ref, Fields: step.Edit.Fields, Pruned: step.Action == Pruned,
		}.Blame(caused, policy)
		step.Verdict.Denied, step.Verdict.Warned = append(step.Verdict.Denied, blamed.Denied...), append(step.Verdict.Warned, blamed.Warned...)
	}
}

// culpritOf returns the first step that changes what a finding depends on, or nil.
func (c *Change) culpritOf(f validate.Finding) *Step {
	for _, r := range append([]ref.Ref{f.Target}, f.Basis...) {
		if r.Name != "" {
			if step := c.byRef[snapshot.Identify(c.Before, r)]; step != nil && step.changes() {
				return step
			}
		} else if step := c.firstChanged(r.Kind, r.Namespace); step != nil {
			return step
		}
	}
	return nil
}

// firstChanged returns a step that changes an object of a kind in a namespace, or nil.
func (c *Change) firstChanged(kind ref.Kind, namespace string) *Step {
	if kind == (ref.Kind{}) {
		return nil
	}
	for _, step := range c.Steps {
		if step.Ref.Kind == kind && step.Ref.Namespace == namespace && step.changes() {
			return step
		}
	}
	return nil
}
