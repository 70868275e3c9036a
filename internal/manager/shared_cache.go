package manager

import (
	"context"
	"errors"
	"fmt"
	"sync"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sharedCache lends the parent's running cache to one manager after another.
type sharedCache struct {
	cache.Cache
	indexes sync.Map

	mu       sync.Mutex
	removals []func() error
}

func (*sharedCache) Start(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func (c *sharedCache) IndexField(ctx context.Context, object client.Object, field string, extract client.IndexerFunc) error {
	if _, has := c.indexes.LoadOrStore(fmt.Sprintf("%T %s", object, field), true); has {
		return nil
	}
	return c.Cache.IndexField(ctx, object, field, extract)
}

// GetInformer returns an informer that records its event handlers for removeHandlers. A controller never removes its own,
// so each lost lease would leave a set of them behind.
func (c *sharedCache) GetInformer(ctx context.Context, object client.Object, options ...cache.InformerGetOption) (cache.Informer, error) {
	informer, err := c.Cache.GetInformer(ctx, object, options...)
	return lentInformer{informer, c}, err
}

type lentInformer struct {
	cache.Informer
	lender *sharedCache
}

func (i lentInformer) AddEventHandlerWithOptions(
	handler toolscache.ResourceEventHandler, options toolscache.HandlerOptions,
) (toolscache.ResourceEventHandlerRegistration, error) {
	registration, err := i.Informer.AddEventHandlerWithOptions(handler, options)
	if err == nil {
		i.lender.mu.Lock()
		defer i.lender.mu.Unlock()
		i.lender.removals = append(i.lender.removals, func() error { return i.RemoveEventHandler(registration) })
	}
	return registration, err
}

// removeHandlers removes the event handlers of a manager that has stopped.
func (c *sharedCache) removeHandlers() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, remove := range c.removals {
		err = errors.Join(err, remove())
	}
	c.removals = nil
	return err
}
