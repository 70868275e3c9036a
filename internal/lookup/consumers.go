package lookup

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/stopwatch"
	"github.com/sluice-gate/sluice/internal/validate"
)

// Consumers implements validate.Consumers for one review, from the ConsumerIndex. It records its failures in its Snapshot.
type Consumers struct {
	snap *Snapshot
	// confirmed has what the API server has said of a workload, which may be nil.
	confirmed map[ref.Ref]*validate.Consumer
	lacks     map[ref.Ref]bool
	// unconfirmed is true once a read has failed. The next would fare no better.
	unconfirmed bool
}

// Consumers is for the Snapshot of an admission review.
func (s *Snapshot) Consumers() *Consumers {
	return &Consumers{snap: s, confirmed: map[ref.Ref]*validate.Consumer{}, lacks: map[ref.Ref]bool{}}
}

// Of implements validate.Consumers.
func (c *Consumers) Of(needed ref.Ref) iter.Seq[*validate.Consumer] {
	if err := c.awaitIndex(); err != nil {
		c.snap.Fail(fmt.Errorf("the workloads that may need %s could not be listed: %w", needed, err))
	}
	return func(yield func(*validate.Consumer) bool) {
		for _, k := range kinds.Known() {
			if !validate.MayBeConsumer(k) {
				continue
			}
			items, _ := c.snap.cluster.consumers.storeOf(k.ID).consumers.ByIndex(indexName, neededKey(needed)) // The index exists.
			for _, item := range items {
				consumer := item.(*validate.Consumer)
				if now, ok := c.confirmed[consumer.Ref]; ok {
					consumer = now
				}
				if consumer != nil && !yield(consumer) {
					return
				}
			}
		}
	}
}

func (c *Consumers) awaitIndex() error {
	s := c.snap
	if !s.cluster.Synced() {
		return errors.New("this replica is still starting")
	}
	defer s.Stopwatch.Enter(s.Stopwatch.Enter(stopwatch.LookUp))
	ctx, cancel := context.WithDeadline(s.ctx, s.deadline)
	defer cancel()
	return s.cluster.customConsumers.await(ctx)
}

// Get implements validate.Consumers.
func (c *Consumers) Get(r ref.Ref) *validate.Consumer {
	if consumer, ok := c.confirmed[r]; ok {
		return consumer
	}
	return c.snap.cluster.consumers.storeOf(r.Kind).get(r)
}

// Lacks implements validate.Consumers. It trusts the caches, and knows nothing of Secrets unless the requester may list them.
func (c *Consumers) Lacks(r ref.Ref) bool {
	s := c.snap
	lacks, known := c.lacks[r]
	if !known {
		object, err := s.cached.get(s.ctx, r)
		if object != nil {
			_, lacks = s.cluster.deleted.Get(object.GetUID())
		}
		if lacks = lacks || object == nil && err == nil; lacks {
			lacks, _ = s.allow(s.ctx, ref.To(r.Kind, r.Namespace, ""))
		}
		c.lacks[r] = lacks
	}
	return lacks
}

// Deleting records the deletion of an object, since the client's next request may come before the cache learns of it.
func (c *Consumers) Deleting(r ref.Ref) {
	const longestLag = 5 * time.Second
	if object, _ := c.snap.cached.get(c.snap.ctx, r); object != nil {
		c.snap.cluster.deleted.Add(object.GetUID(), true, longestLag)
	}
}

// Confirm reads some workloads from the API server, each once. It reports whether one has changed, or could not be read.
func (c *Consumers) Confirm(consumers []*validate.Consumer) (changed bool) {
	for _, before := range consumers {
		r := before.Ref
		if _, confirmed := c.confirmed[r]; confirmed || c.unconfirmed {
			continue
		}
		whole, err := request(c.snap, func(ctx context.Context) (metav1.Object, error) { return c.snap.cluster.getWhole(ctx, r) })
		if cause := absence(""); err != nil && !errors.As(err, &cause) {
			// The error has the workload's name, which the requester may have no right to learn.
			c.snap.Fail(errors.New("the API server did not confirm that the workloads which needed this still do"))
			c.unconfirmed = true
			return true
		}
		var now *validate.Consumer
		if whole != nil {
			now, _ = consumerOf(r.Kind, whole, before) // The index logs one that cannot be read.
		}
		c.confirmed[r], changed = now, changed || !reflect.DeepEqual(now, before)
	}
	return changed
}
