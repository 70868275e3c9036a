package webhook

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/mutate"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/stopwatch"
	"github.com/sluice-gate/sluice/internal/validate"
)

// mutate is the same in both profiles: the webhook configuration decides which requests arrive. So a replica of the gate profile
// already holds Pods while an upgrade to the full profile replaces it.
func (h *handler) mutate(ctx context.Context, req admission.Request) admission.Response {
	r := h.begin(&req)
	defer r.stopwatch.Stop()
	err := h.decode(&r)
	// The API server checks a custom resource against its schema after mutation, and has the better message for a wrong type.
	if err != nil && req.Kind.Group != v1alpha1.Group {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if err != nil || r.now == nil {
		return admission.Allowed("")
	}
	r.stopwatch.Enter(stopwatch.Defaults)
	snap := h.snapshot(ctx, r)
	policy, _ := h.Reviewer.Policy(snap, req.Namespace, validate.Admission) // The validating webhook warns of a wrong label.
	asked := mutate.Request{
		Workload: r.now, Old: r.old, Raw: req.Object.Raw, OldRaw: req.OldObject.Raw,
		Spread: policy.Mode.Enforces() && !h.NoSpread, Karpenter: r.now.Spread && !h.KarpenterAbsent(ctx),
	}
	var options metav1.UpdateOptions
	if r.old != nil && rawjson.Unmarshal(req.Options.Raw, &options) == nil {
		asked.FieldManager = options.FieldManager
	}
	return admission.Patched("", mutate.Defaults(asked, snap)...)
}
