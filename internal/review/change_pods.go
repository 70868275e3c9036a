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
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// dryRunPods makes the dry runs of all steps at once, and has the registries asked meanwhile. The error is for a cluster that is lost.
func (r *Reviewer) dryRunPods(ctx context.Context, c *Change, steps []*Step) error {
	admission, chosen := PodAdmissionOf(c.Steps), map[*workload.Template]*Step{}
	var tasks []func()
	var mu sync.Mutex
	for _, step := range steps {
		if step.New == nil || !step.changes() {
			continue
		}
		s, namespace := c.snapshotOf(step), step.Ref.Namespace
		_, exists := c.Before.Get(lookup.Namespace(namespace))
		conditions, _ := r.conditions(ctx, c.request(step), s)
		validate.AskForImages(step.New, step.Old, conditions, s)
		choose := func(choice choice) choice {
			return func(t, old *workload.Template) bool {
				if _, has := chosen[t]; has || t.JSON == nil || !choice(t, old) || !conditions.Policy.Runs(validate.PodRefused) {
					return false
				}
				leftOut, alters := admission.leaveOut(namespace, &t.PodSpec)
				if t.LeftOut = leftOut; exists == snapshot.Absent {
					c.Gaps.Insert(NoNamespace)
					return false
				} else if alters {
					c.Gaps.Insert(NeedsChange)
					return false
				}
				chosen[t] = step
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
		if len(step.New.Children) > 0 && exists != snapshot.Absent {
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
	for t, step := range chosen {
		if gap := keepWhatHolds(t, admission.room.Has(step.Ref.Namespace) && !step.Early); gap != NoGap {
			c.Gaps.Insert(gap)
		}
	}
	return cmp.Or(ctx.Err(), c.After.Outage(), c.Before.Outage())
}

// keepWhatHolds drops those answers to a template's dry runs that the real Pods may not get, and puts back what the draft left out.
func keepWhatHolds(t *workload.Template, roomChanges bool) Gap {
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
	if roomChanges || slices.Contains(t.LeftOut, "priorityClassName") {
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
