package review

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/sourcegraph/conc/pool"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// A dry run of a Pod meets the cluster as it is. So it is made only where the change leaves its answer true.

// ground says what a change does to all that admits the Pods of a namespace.
type ground struct {
	// gap is why no dry run can tell anything.
	gap Gap
	// roomChanges is true if a quota that is full now may not be so afterwards.
	roomChanges bool
}

// grounds returns that of each namespace in which the change does something.
func (c *Change) grounds() map[string]ground {
	grounds := map[string]ground{}
	for _, step := range c.Steps {
		if !step.changes() {
			continue
		}
		name := step.Ref.Namespace
		if step.Ref.Kind == ref.Namespace {
			name = step.Ref.Name
		}
		g := grounds[name]
		relabelled := step.Ref.Kind == ref.Namespace &&
			slices.ContainsFunc(step.Edit.Fields, func(field string) bool { return workload.Within(field, "metadata.labels") })
		if relabelled || step.Ref.Kind == ref.LimitRange {
			g.gap = NeedsChange
		}
		g.roomChanges = g.roomChanges || step.Ref.Kind == ref.ResourceQuota || validate.FootprintOf(step.New, step.Old).Shrinks
		grounds[name] = g
	}
	for name, g := range grounds {
		if _, answer := c.Before.Get(lookup.Namespace(name)); name != "" && answer == snapshot.Absent {
			g.gap = NoNamespace
			grounds[name] = g
		}
	}
	return grounds
}

// dryRunPods makes the dry runs of all steps at once, and has the registries asked meanwhile. The error is for a cluster that is lost.
func (r *Reviewer) dryRunPods(ctx context.Context, c *Change, steps []*Step) error {
	grounds, chosen := c.grounds(), map[*workload.Template]string{}
	var tasks []func()
	var mu sync.Mutex
	for _, step := range steps {
		if step.New == nil || !step.changes() {
			continue
		}
		s, namespace := c.snapshotOf(step), step.Ref.Namespace
		conditions, _ := r.conditions(ctx, c.request(step), s)
		validate.AskForImages(step.New, step.Old, conditions, s)
		choose := func(choice choice) choice {
			return func(t, old *workload.Template) bool {
				if _, has := chosen[t]; has || t.JSON == nil || !choice(t, old) || !conditions.Policy.Runs(validate.PodRefused) {
					return false
				}
				if gap := cmp.Or(grounds[namespace].gap, c.leaveOut(t, namespace)); gap != NoGap {
					c.Gaps.Insert(gap)
					return false
				}
				chosen[t] = namespace
				return true
			}
		}
		own := r.DryRuns.podTasks(ctx, step.New, step.Old, s, choose(changedTemplate))
		if scaled := validate.ScaledBy(step.New, s); scaled != nil && c.byRef[scaled.Ref] != nil && !c.byRef[scaled.Ref].changes() {
			copied := *scaled // The workload itself stays as it is, and is judged as before.
			copied.Templates = nil
			for _, t := range scaled.Templates {
				copied.Templates = append(copied.Templates, new(*t))
			}
			step.New.Scaled = &copied
			own = append(own, r.DryRuns.podTasks(ctx, &copied, nil, s, choose(everyTemplate))...)
		}
		if len(step.New.Children) > 0 && grounds[namespace].gap == NoGap {
			own = append(own, func() error { return r.DryRuns.children(ctx, step.New, step.Old) })
		}
		for _, task := range own {
			tasks = append(tasks, func() {
				err := task()
				mu.Lock()
				defer mu.Unlock()
				step.failure = cmp.Or(step.failure, err)
			})
		}
	}
	running := pool.New().WithMaxGoroutines(dryRunsAtOnce)
	for i, task := range tasks {
		c.Progress("Dry-running Pods", i, len(tasks))
		running.Go(task)
	}
	running.Wait()
	for t, namespace := range chosen {
		if gap := keepWhatHolds(t, grounds[namespace]); gap != NoGap {
			c.Gaps.Insert(gap)
		}
	}
	return cmp.Or(ctx.Err(), c.After.Outage(), c.Before.Outage())
}

// brings reports whether the change has an object that the cluster is not known to have.
func (c *Change) brings(r ref.Ref) bool {
	step := c.byRef[r]
	return step != nil && (step.Action == Created || step.Action == Written)
}

// leaveOut keeps an account and a PriorityClass that the change brings out of a template's draft. A RuntimeClass alters a Pod too much.
func (c *Change) leaveOut(t *workload.Template, namespace string) Gap {
	if c.brings(ref.To(ref.ServiceAccount, namespace, cmp.Or(t.ServiceAccountName, t.DeprecatedServiceAccount))) {
		t.LeftOut = append(t.LeftOut, "serviceAccountName", "serviceAccount")
	}
	if c.brings(ref.To(ref.PriorityClass, "", t.PriorityClassName)) {
		t.LeftOut = append(t.LeftOut, "priorityClassName")
	}
	if c.brings(ref.To(ref.RuntimeClass, "", t.RuntimeClassName)) {
		return NeedsChange
	}
	return NoGap
}

// keepWhatHolds drops those answers to a template's dry runs that the real Pods may not get, and puts back what the draft left out.
func keepWhatHolds(t *workload.Template, g ground) (gap Gap) {
	run := t.DryRun
	switch {
	case run.Pod == nil && len(run.Refusals) == 0 && !run.Unanswered,
		slices.ContainsFunc(run.Refusals, func(r workload.Refusal) bool { return r.NamesRequester }):
		t.DryRun = nil
		return NoRight
	// A policy may be against the default account, and a new namespace may not have that yet.
	case len(t.LeftOut) > 0 && slices.ContainsFunc(run.Refusals, func(r workload.Refusal) bool {
		return r.Policy() != "" || strings.Contains(r.Message, t.Maker.Owner.Namespace+"/default")
	}):
		t.DryRun = nil
		return NeedsChange
	}
	if g.roomChanges || slices.Contains(t.LeftOut, "priorityClassName") {
		run.Refusals = slices.DeleteFunc(run.Refusals, func(r workload.Refusal) bool { return r.ExceededQuota()+r.QuotaWants() != "" })
	}
	if run.Pod != nil && t.Written() != nil {
		putBack(&run.Pod.Spec, &t.Written().Spec, t.LeftOut)
	}
	return NoGap
}

func putBack(admitted, written *corev1.PodSpec, leftOut []string) {
	if slices.Contains(leftOut, "serviceAccountName") {
		admitted.ServiceAccountName, admitted.DeprecatedServiceAccount = written.ServiceAccountName, written.DeprecatedServiceAccount
		admitted.ImagePullSecrets = written.ImagePullSecrets
	}
	if slices.Contains(leftOut, "priorityClassName") {
		admitted.PriorityClassName, admitted.Priority = written.PriorityClassName, nil
	}
}
