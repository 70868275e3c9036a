package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// choice says whether a template gets a dry run. Old is nil for a new template.
type choice func(t, old *workload.Template) bool

func everyTemplate(_, _ *workload.Template) bool { return true }

func changedTemplate(t, old *workload.Template) bool {
	return !t.SameAs(old) || t.Replicas > old.Replicas || !equality.Semantic.DeepEqual(t.Claims, old.Claims)
}

func isInvalid(w *workload.View) bool {
	return slices.ContainsFunc(w.Faults, func(f workload.Fault) bool { return f.Rule == "" && !f.Warning })
}

// podTasks returns a task for each chosen template that has had no dry run yet. It tries a Pod and the claims, and records the answers
// on the template. The tasks may run at once, and do not use the snapshot. Old may be nil.
func (d *DryRunner) podTasks(ctx context.Context, w, old *workload.View, s snapshot.Snapshot, chosen choice) (tasks []func() error) {
	if w.Role == workload.SinglePod || isInvalid(w) {
		return nil
	}
	for _, t := range w.AllTemplates() {
		before := old.Counterpart(t)
		if t.DryRun != nil || !chosen(t, before) {
			continue
		}
		claims := claimDrafts(s, w.Ref.Namespace, t)
		tasks = append(tasks, func() (err error) {
			// An UPDATE is denied only for a finding that the old object did not have. Without an answer, it is taken to have had it.
			if t.DryRun, err = d.template(ctx, t, claims); before != nil && len(t.DryRun.Refusals) > 0 {
				before.DryRun = t.DryRun
				if !t.SameAs(before) {
					if had, err := d.template(ctx, before, claims); err == nil {
						before.DryRun = had
					}
				}
			}
			return err
		})
	}
	return tasks
}

// overrule dry-runs the templates of a stored workload, and records only that a Pod gets past the cluster's policies. A forecast
// that it does not therefore keeps its words, and reads the same where there are no dry runs.
func (d *DryRunner) overrule(ctx context.Context, w *workload.View, s *lookup.Snapshot) {
	const longest = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	runAll(s, d.podTasks(ctx, w, nil, s, everyTemplate))
	for _, t := range w.AllTemplates() {
		// The API server looks at the room in a quota last.
		if run := t.DryRun; run != nil && (run.Pod != nil || len(run.Refusals) > 0 && run.Refusals[0].ExceededQuota() != "") {
			run.Refusals = nil
		} else {
			t.DryRun = nil
		}
	}
}

type claimDraft struct {
	template *workload.ClaimTemplate
	object   rawjson.Object
}

// claimDrafts returns one claim for each claim template from which the controller has yet to make one.
func claimDrafts(s snapshot.Snapshot, namespace string, t *workload.Template) (drafts []claimDraft) {
	for _, claim := range t.AllClaims() {
		if names := validate.ClaimsToMake(s, namespace, t, &claim); len(names) > 0 {
			drafts = append(drafts, claimDraft{&claim, claim.Draft(namespace, names[0])})
		}
	}
	return drafts
}

// template tries a Pod and the claims at once. It returns the answers that it has got, even with an error.
func (d *DryRunner) template(ctx context.Context, t *workload.Template, claims []claimDraft) (*workload.DryRun, error) {
	refusals := make([]*workload.Refusal, len(claims))
	tasks := inParallel()
	for i, claim := range claims {
		tasks.Go(func() error {
			a, err := d.create(ctx, claim.object, nil)
			if refusals[i] = a.refusal; a.refusal != nil {
				a.refusal.Claim = claim.template
			} else if apierrors.IsAlreadyExists(err) {
				return nil // The cache lags behind the controller.
			}
			return err
		})
	}
	a, err := d.pod(ctx, t)
	result := &workload.DryRun{Pod: a.pod, Unanswered: err != nil || a.refusal != nil && a.refusal.FailedWebhook() != ""}
	err = cmp.Or(err, tasks.Wait())
	for _, refusal := range slices.Insert(refusals, 0, a.refusal) {
		if refusal != nil {
			result.Refusals = append(result.Refusals, *refusal)
		}
	}
	return result, err
}

// pod sends the draft with no owner first, since webhooks such as Kueue's look the owner up, and refuse a Pod whose owner does
// not exist. If a policy refuses that, it may be one against bare Pods, so the draft is sent again with an owner.
func (d *DryRunner) pod(ctx context.Context, t *workload.Template) (answer, error) {
	draft := t.PodDraft()
	if draft == nil {
		return answer{}, nil
	}
	bare, err := d.create(ctx, draft, nil)
	if bare.refusal == nil || bare.refusal.Policy() == "" {
		return bare, err
	}
	owned, err := d.create(ctx, draft, func(pod *unstructured.Unstructured) {
		pod.SetOwnerReferences([]metav1.OwnerReference{t.Maker.OwnerReference()})
	})
	if err != nil || owned.refusal != nil && owned.refusal.Policy() != "" && owned.refusal.Policy() != bare.refusal.Policy() {
		return answer{}, fmt.Errorf("the dry run of a Pod got no sure answer, since only a draft with no owner is refused with: %s",
			bare.refusal.Reason())
	}
	return owned, nil
}
