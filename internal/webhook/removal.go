package webhook

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/stopwatch"
	"github.com/sluice-gate/sluice/internal/validate"
)

// validateRemoval answers the deletion or the update of an object that Pods need. Whatever fails, the request is admitted.
func (h *handler) validateRemoval(ctx context.Context, r request) admission.Response {
	removal, ok := removalOf(r.Request)
	if !ok || h.exempt(r.UserInfo.Username) || h.Ignored.Has(r.Namespace) {
		return admission.Allowed("")
	}
	r.stopwatch.Enter(stopwatch.Rules)
	snap, reader := h.snapshot(ctx, r), h.reader(ctx, r)
	return respond(ctx, r.Request, h.Reviewer.Removal(removal, ptr.Deref(r.DryRun, false), reader, snap))
}

// removalOf returns what a request removes, if anything. No value of a ConfigMap or Secret is decoded.
func removalOf(req *admission.Request) (validate.Removal, bool) {
	type keys struct {
		Metadata struct {
			Name              string       `json:"name"`
			DeletionTimestamp *metav1.Time `json:"deletionTimestamp"`
		} `json:"metadata"`
		Data       map[string]jsontext.Value `json:"data"`
		BinaryData map[string]jsontext.Value `json:"binaryData"`
	}
	var old, now keys
	if req.SubResource != "" || rawjson.Unmarshal(req.OldObject.Raw, &old) != nil || old.Metadata.DeletionTimestamp != nil {
		return validate.Removal{}, false
	}
	// A request that deletes a collection has no name of its own.
	removal := validate.Removal{Ref: ref.To(kindOf(req), req.Namespace, old.Metadata.Name)}
	if req.Operation == admissionv1.Delete {
		return removal, true
	}
	if rawjson.Unmarshal(req.Object.Raw, &now) != nil {
		return removal, false
	}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(old.Data)), maps.Keys(old.BinaryData)) {
		if now.Data[key] == nil && now.BinaryData[key] == nil {
			removal.Keys = append(removal.Keys, key)
		}
	}
	return removal, len(removal.Keys) > 0
}
