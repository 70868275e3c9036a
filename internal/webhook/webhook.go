// Package webhook answers admission reviews: it decodes them, applies the namespace's mode, and returns verdicts and patches.
package webhook

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

type handler struct {
	cluster     *lookup.Cluster
	client      client.Client
	defaultMode validate.Mode
	checkHosts  []string
	mayRead     *cache.LRUExpireCache
}

// Register serves /validate and /mutate.
func Register(server webhook.Server, cluster *lookup.Cluster, c client.Client, defaultMode validate.Mode, checkHosts []string) {
	mayRead := cache.NewLRUExpireCache(accessCacheSize)
	h := &handler{cluster: cluster, client: c, defaultMode: defaultMode, checkHosts: checkHosts, mayRead: mayRead}
	server.Register("/validate", hook(h.validate))
	server.Register("/mutate", hook(h.mutate))
}

func hook(handle admission.HandlerFunc) *admission.Webhook {
	return &admission.Webhook{
		Handler: handle,
		// controller-runtime would answer a panic with a denial. If the call fails instead, the webhook's failurePolicy decides.
		RecoverPanic: new(false),
		// The default constructor attaches five values to a logger for every review, though hardly any review logs.
		LogConstructor: func(base logr.Logger, _ *admission.Request) logr.Logger { return base },
	}
}

// review is one decoded request. now is the object of the request, and old is the stored object on an UPDATE.
type review struct {
	*admission.Request
	now, old *workload.Workload
	deadline time.Time
}

// decode returns a review without a workload for a request that Sluice has nothing to say about.
func decode(req *admission.Request) (r review, err error) {
	r = review{Request: req, deadline: time.Now().Add(lookup.ReviewTime)}
	if req.Operation != admissionv1.Create && req.Operation != admissionv1.Update ||
		req.SubResource != "" || slices.Contains(kinds.IgnoredNamespaces, req.Namespace) {
		return r, nil
	}
	kind := ref.KindOf(schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind})
	if r.now, err = kinds.DecodeView(kind, req.Namespace, req.Object.Raw); err != nil || req.Operation == admissionv1.Create {
		return r, err
	}
	r.old, err = kinds.DecodeView(kind, req.Namespace, req.OldObject.Raw)
	return r, err
}

func (h *handler) snapshot(ctx context.Context, r review) *lookup.Snapshot {
	allow := func(ctx context.Context, target ref.Ref) (bool, error) { return h.allowRead(ctx, r, target) }
	if r.now.ReviewLive && r.old == nil {
		return h.cluster.LiveReview(ctx, r.deadline, allow)
	}
	return h.cluster.Review(ctx, r.deadline, allow)
}

// mode returns the namespace's mode, and a warning if its label cannot be used.
func (h *handler) mode(s snapshot.Snapshot, name string) (validate.Mode, *validate.Finding) {
	namespace, answer := s.Get(lookup.Namespace(name))
	if answer == snapshot.Unknown {
		return validate.Warn, nil // The label might forbid denials. The unchecked rule reports the failed look-up.
	}
	if answer == snapshot.Absent {
		return h.defaultMode, nil
	}
	return validate.ModeOf(namespace.Raw.GetLabels(), h.defaultMode)
}
