package lookup

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sluice-gate/sluice/internal/ref"
)

// customKinds watches the kinds that Sluice has no Go type for.
type customKinds struct {
	ctx     context.Context //nolint:containedctx // A watch outlives the pass that starts it.
	cluster *Cluster
	client  dynamic.Interface

	mu      sync.Mutex
	watches map[ref.Kind]*customWatch
}

// customWatch is a synced store, or why there is none.
type customWatch struct {
	store store
	err   error
}

func (k *customKinds) storeOf(kind ref.Kind) (store, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if w := k.watches[kind]; w != nil {
		return w.store, w.err
	}
	return nil, errUncached
}

func (k *customKinds) ensure(kind ref.Kind) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.watches[kind] == nil {
		k.watches[kind] = &customWatch{err: errUncached}
		go k.keepWatching(kind)
	}
}

func (k *customKinds) keepWatching(kind ref.Kind) {
	for {
		err := k.watch(kind)
		if cause := absence(""); !errors.As(err, &cause) && !apierrors.IsForbidden(err) {
			err = errUncached // a passing fault: live reads answer meanwhile
		}
		k.publish(kind, &customWatch{err: err})
		select {
		case <-k.ctx.Done():
			return
		case <-time.After(k.retryInterval()):
		}
		if k.dropIfUnwanted(kind) {
			return
		}
	}
}

func (k *customKinds) retryInterval() time.Duration {
	return cmp.Or(k.cluster.scope.RetryInterval, 3*time.Second)
}

// dropIfUnwanted holds the lock throughout, so that a pass which tracks the kind meanwhile starts a new watch.
func (k *customKinds) dropIfUnwanted(kind ref.Kind) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	wanted := false
	k.cluster.eachTracker(func(t *Tracker) { wanted = wanted || len(t.readersOf(kind)) > 0 })
	if !wanted {
		delete(k.watches, kind)
	}
	return !wanted
}

// publish sets a kind's state and, if that is news, repeats the requests that have looked at the kind.
func (k *customKinds) publish(kind ref.Kind, now *customWatch) {
	k.mu.Lock()
	before := k.watches[kind]
	k.watches[kind] = now
	k.mu.Unlock()
	if before.err != nil && now.err != nil && before.err.Error() == now.err.Error() {
		return
	}
	k.cluster.eachTracker(func(t *Tracker) {
		for _, req := range t.readersOf(kind) {
			t.queue.Add(req)
		}
	})
}

// watch caches a kind until a list or a watch fails.
func (k *customKinds) watch(kind ref.Kind) error {
	return k.runInformer(kind, func(source toolscache.ListerWatcher) (toolscache.SharedIndexInformer, error) {
		informer := newInformer(source, &unstructured.Unstructured{}, 0,
			toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
		_, err := informer.AddEventHandler(k.cluster.handler(kind))
		return informer, errors.Join(err, informer.SetTransform(transform))
	}, func(synced toolscache.SharedIndexInformer) {
		k.publish(kind, &customWatch{store: indexed{synced.GetIndexer()}})
	})
}

// runInformer runs the informer that build returns, until a list or a watch fails.
func (k *customKinds) runInformer(
	kind ref.Kind, build func(toolscache.ListerWatcher) (toolscache.SharedIndexInformer, error), synced func(toolscache.SharedIndexInformer),
) error {
	ctx, stop := context.WithCancelCause(k.ctx)
	defer stop(nil)
	mapping, err := k.cluster.Mapping(ctx, kind)
	if err != nil {
		return err
	}
	resource := k.client.Resource(mapping.Resource).Namespace(k.cluster.scope.Namespace)
	selector := k.cluster.scope.selector().String()
	informer, err := build(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = selector
			return resource.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = selector
			return resource.Watch(ctx, options)
		},
	})
	err = errors.Join(err, informer.SetWatchErrorHandler(func(_ *toolscache.Reflector, err error) {
		if apierrors.IsNotFound(err) {
			err = errNoCRD
		}
		stop(err)
	}))
	if err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	if toolscache.WaitFor(ctx, "", informer.HasSyncedChecker()) {
		synced(informer)
	}
	<-ctx.Done()
	return context.Cause(ctx)
}
