// Package webhook answers admission reviews: it decodes them, checks the requester's rights, and returns verdicts and patches.
package webhook

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/stopwatch"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Options configures the webhooks.
type Options struct {
	Reviewer review.Reviewer
	Ignored  kinds.Ignored
	// User is the name by which the API server knows Sluice.
	User string
	// ReviewTime is how long a review may wait for the API server.
	ReviewTime time.Duration
	// NoSpread turns the default anti-affinity off for new workloads.
	NoSpread bool
	// KarpenterAbsent reports whether the cluster is known not to have Karpenter.
	KarpenterAbsent func(context.Context) bool
}

type handler struct {
	Options
	cluster *lookup.Cluster
	client  client.Client
	rights  *cache.LRUExpireCache
}

// Register serves /validate and /mutate.
func Register(server webhook.Server, cluster *lookup.Cluster, c client.Client, o Options) {
	h := &handler{Options: o, cluster: cluster, client: c, rights: cache.NewLRUExpireCache(accessCacheSize)}
	large := semaphore.NewWeighted(largeBytesInFlight)
	server.Register("/validate", endpoint(h.validate, large))
	server.Register("/mutate", endpoint(h.mutate, large))
}

// request is one decoded request. now is the object of the request, and old is the stored object on an UPDATE.
type request struct {
	*admission.Request
	now, old  *workload.View
	deadline  time.Time
	stopwatch *stopwatch.Stopwatch
}

// begin starts a review. The caller must stop its stopwatch.
func (o Options) begin(req *admission.Request) request {
	return request{Request: req, deadline: time.Now().Add(o.ReviewTime), stopwatch: stopwatch.Start()}
}

// decode sets r.now and r.old. It sets neither for a request that Sluice has nothing to say about.
func (o Options) decode(r *request) (err error) {
	if r.Operation != admissionv1.Create && r.Operation != admissionv1.Update || r.SubResource != "" || o.Ignored.Has(r.Namespace) {
		return nil
	}
	kind := kindOf(r.Request)
	if r.now, err = kinds.DecodeView(kind, r.Namespace, r.Object.Raw); err != nil || r.Operation == admissionv1.Create {
		return err
	}
	r.old, err = kinds.DecodeView(kind, r.Namespace, r.OldObject.Raw)
	return err
}

func kindOf(req *admission.Request) ref.Kind {
	return ref.KindOf(schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind})
}

func (h *handler) snapshot(ctx context.Context, r request) *lookup.Snapshot {
	allow := func(ctx context.Context, target ref.Ref) (bool, error) { return h.allowRead(ctx, r, target) }
	// A new Dataset may have the same claim as another of the same apply, which no cache has yet.
	open := h.cluster.Review
	if r.now != nil && r.now.Ref.Kind == ref.Dataset && r.old == nil {
		open = h.cluster.LiveReview
	}
	s := open(ctx, r.deadline, allow)
	s.Stopwatch = r.stopwatch
	return s
}
