package webhook

import (
	"context"
	"net/http"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/stopwatch"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
)

func (h *handler) validate(ctx context.Context, req admission.Request) admission.Response {
	r := h.begin(&req)
	defer r.stopwatch.Stop()
	if kinds.Of(kindOf(&req)).NeededByPods {
		return h.validateRemoval(ctx, r)
	}
	if err := h.decode(&r); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if r.now == nil {
		return admission.Allowed("")
	}
	r.stopwatch.Enter(stopwatch.Rules)
	refused := h.reviewAccess(ctx, r)
	snap, reader := h.snapshot(ctx, r), h.reader(ctx, r)
	ctx, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	verdict := h.Reviewer.Review(ctx, review.Request{
		New: r.now, Old: r.old, Origin: validate.Admission, Reader: reader, DryRun: ptr.Deref(r.DryRun, false),
		ByController: h.exempt(req.UserInfo.Username), Unauthorized: len(refused) > 0,
	}, snap)
	verdict.Denied = append(refused, verdict.Denied...)
	nameObject(r.now.Ref, verdict.Denied, verdict.Warned)
	return respond(ctx, &req, verdict)
}

// nameObject has each finding say which object it is about. kubectl merges equal warnings, and Helm prints them with no object.
func nameObject(object ref.Ref, lists ...[]validate.Finding) {
	for _, findings := range lists {
		for i := range findings {
			findings[i].Cause = "in " + text.Safe(object.Short()) + ", " + findings[i].Cause
		}
	}
}
