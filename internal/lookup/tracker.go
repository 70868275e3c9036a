package lookup

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-gate/sluice/internal/ref"
)

// Tracker is a controller's source that repeats a request whenever something changes that its last pass looked up.
type Tracker struct {
	cluster *Cluster

	mu      sync.Mutex
	queue   workqueue.TypedRateLimitingInterface[reconcile.Request]
	readers map[ref.Ref]map[reconcile.Request]struct{}
	read    map[reconcile.Request][]ref.Ref
}

// NewTracker returns a Tracker for one controller, to be passed to its WatchesRawSource.
func (c *Cluster) NewTracker() *Tracker {
	return &Tracker{cluster: c, readers: map[ref.Ref]map[reconcile.Request]struct{}{}, read: map[reconcile.Request][]ref.Ref{}}
}

// Start implements source.Source.
func (t *Tracker) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	c := t.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	t.queue, c.trackers[t] = queue, struct{}{}
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.trackers, t)
	})
	return nil
}

// Snapshot starts a pass, and forgets the last one: so take it first, also for an object that turns out to be gone.
// It trusts a cache miss, since the request is repeated when the object appears. Custom kinds are watched on first use.
func (t *Tracker) Snapshot(ctx context.Context, req reconcile.Request) *Snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.read[req] {
		if delete(t.readers[r], req); len(t.readers[r]) == 0 {
			delete(t.readers, r)
		}
	}
	delete(t.read, req)
	return &Snapshot{ctx: ctx, cached: caches{t.cluster}, live: t.cluster.API, reads: unlimited, track: func(r ref.Ref) {
		t.track(req, r)
		if types[r.Kind] == nil {
			t.cluster.custom.ensure(r.Kind)
		}
	}}
}

func (t *Tracker) track(req reconcile.Request, r ref.Ref) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.readers[r] == nil {
		t.readers[r] = map[reconcile.Request]struct{}{}
	}
	t.readers[r][req] = struct{}{}
	t.read[req] = append(t.read[req], r)
}

func (t *Tracker) changed(r ref.Ref) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, key := range []ref.Ref{r, ref.To(r.Kind, r.Namespace, "")} {
		for req := range t.readers[key] {
			t.queue.Add(req)
		}
	}
}

// readersOf returns the requests whose last pass looked up an object of the kind.
func (t *Tracker) readersOf(kind ref.Kind) (requests []reconcile.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for r, readers := range t.readers {
		if r.Kind == kind {
			requests = slices.AppendSeq(requests, maps.Keys(readers))
		}
	}
	return requests
}
