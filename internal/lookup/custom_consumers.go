package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/validate"
)

// customConsumers feeds the ConsumerIndex with the workloads whose CRD may be absent, such as Rollouts. Its watches cache nothing.
// One that has ended is started again only when a removal needs it, so that an absent CRD costs an idle cluster no request.
type customConsumers struct {
	*customKinds

	mu    sync.Mutex
	feeds map[ref.Kind]*feed
}

// feed is one attempt to watch a kind.
type feed struct {
	// settled is closed once the first list has been read, or the attempt has ended.
	settled chan struct{}
	// ended and err are set when it has ended. They are guarded by the mutex of customConsumers.
	ended time.Time
	err   error
}

// start returns the feed of each such kind, and starts those that are due.
func (c *customConsumers) start() (feeds []*feed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range kinds.Known() {
		if !validate.MayBeConsumer(k) || k.Cached() {
			continue
		}
		if f := c.feeds[k.ID]; f == nil || !f.ended.IsZero() && time.Since(f.ended) >= c.retryInterval() {
			c.feeds[k.ID] = &feed{settled: make(chan struct{})}
			go c.run(k.ID, c.feeds[k.ID])
		}
		feeds = append(feeds, c.feeds[k.ID])
	}
	return feeds
}

// await returns once the index has all these kinds. The error is for one that it lacks.
func (c *customConsumers) await(ctx context.Context) (err error) {
	for _, f := range c.start() {
		select {
		case <-f.settled:
		case <-ctx.Done():
			return errors.New("their first list has not ended yet")
		}
		c.mu.Lock()
		err = cmp.Or(err, f.err)
		c.mu.Unlock()
	}
	return err
}

func (c *customConsumers) run(kind ref.Kind, f *feed) {
	store, settle := c.cluster.consumers.storeOf(kind), sync.OnceFunc(func() { close(f.settled) })
	defer settle()
	var err error = errNoCRD
	// For a group that it does not know, the mapper would download the list of all kinds.
	if !apierrors.IsNotFound(c.cluster.REST.Get().AbsPath("/apis", kind.Group).Do(c.ctx).Error()) {
		err = c.runInformer(kind, func(source toolscache.ListerWatcher) (toolscache.SharedIndexInformer, error) {
			none := func(metav1.Object) bool { return false }
			return newSparseInformer(store.fedBy(source), &unstructured.Unstructured{}, 0, nil, none), nil
		}, func(toolscache.SharedIndexInformer) { settle() })
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	f.ended = time.Now()
	if cause := absence(""); errors.As(err, &cause) {
		store.beginList()
		store.endList()
	} else {
		f.err = fmt.Errorf("watch %s: %w", kind, err)
	}
}
