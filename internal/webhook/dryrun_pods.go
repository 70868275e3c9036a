package webhook

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// The dry runs of one review may take dryRunTime, and all reviews together may have dryRunsInFlight. Past either, the review
// goes on without an answer.
const (
	dryRunTime      = time.Second
	dryRunsInFlight = 32
)

var dryRunsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "sluice_dry_runs_total",
	Help: "Dry runs of Pods and claims, by outcome: admitted or refused, or else with no answer: busy, timeout or failed.",
}, []string{"outcome"})

// dryRunPods asks the API server what it would say to the Pods and claims of each template that a request sets or changes,
// and records the answer on the template.
func (h *handler) dryRunPods(ctx context.Context, r review, snap snapshot.Snapshot) {
	invalid := slices.ContainsFunc(r.now.Faults, func(f workload.Fault) bool { return f.Rule == "" && !f.Warning })
	if r.now.Role == workload.SinglePod || len(r.now.Templates) == 0 || invalid {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, min(dryRunTime, time.Until(r.deadline)))
	defer cancel()
	var group errgroup.Group
	group.SetLimit(dryRunsAtOnce)
	for _, t := range r.now.Templates {
		old := r.old.Counterpart(t)
		if t.SameAs(old) {
			continue
		}
		claims := claimDrafts(snap, r.Namespace, t)
		group.Go(func() error {
			t.DryRun = h.dryRunTemplate(ctx, t, claims)
			// An UPDATE is denied only for a finding that the old object did not have.
			if old != nil && t.DryRun != nil && len(t.DryRun.Refusals) > 0 {
				old.DryRun = h.dryRunTemplate(ctx, old, claims)
			}
			return nil
		})
	}
	_ = group.Wait() // A dry run that fails is no error of the review.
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

// dryRunTemplate returns nil if the Pod got no answer.
func (h *handler) dryRunTemplate(ctx context.Context, t *workload.Template, claims []claimDraft) *workload.DryRun {
	draft := t.PodDraft()
	if draft == nil {
		return nil
	}
	answer := &workload.DryRun{}
	admitted, refusal := h.try(ctx, draft)
	switch pod := (&corev1.Pod{}); {
	case refusal != nil:
		answer.Refusals = append(answer.Refusals, *refusal)
	case admitted != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(admitted.Object, pod) == nil:
		answer.Pod = pod
	default:
		return nil
	}
	for _, claim := range claims {
		if _, refusal := h.try(ctx, claim.object); refusal != nil {
			refusal.Claim = claim.template
			answer.Refusals = append(answer.Refusals, *refusal)
		}
	}
	return answer
}

// try creates an object in a dry run. Both results are nil if there is no answer.
func (h *handler) try(ctx context.Context, draft rawjson.Object) (admitted *unstructured.Unstructured, refusal *workload.Refusal) {
	outcome := "busy"
	defer func() { dryRunsTotal.WithLabelValues(outcome).Inc() }()
	if !h.dryRuns.TryAcquire(1) {
		return nil, nil
	}
	defer h.dryRuns.Release(1)
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(draft)}
	switch err := h.client.Create(ctx, object, client.DryRunAll); {
	case err == nil:
		outcome, admitted = "admitted", object
	case h.isRefusal(err):
		var status *apierrors.StatusError
		errors.As(err, &status)
		outcome, refusal = "refused", &workload.Refusal{Status: status.ErrStatus, Draft: draft}
	case ctx.Err() != nil:
		outcome = "timeout"
	default:
		outcome = "failed"
		log.FromContext(ctx).V(1).Info("A dry run has failed", "cause", err.Error())
	}
	return admitted, refusal
}

// isRefusal reports whether an error is the API server's verdict on the object. One that names Sluice's user is about who
// asked, and the controller is someone else.
func (h *handler) isRefusal(err error) bool {
	var status *apierrors.StatusError
	if !errors.As(err, &status) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return false
	}
	code := status.ErrStatus.Code
	return (code == http.StatusBadRequest || code == http.StatusForbidden || code == http.StatusUnprocessableEntity) &&
		!strings.Contains(status.ErrStatus.Message, h.User)
}
