package lookup

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/validate"
)

// pageSize bounds how many whole objects are in memory at once while a kind is listed.
const pageSize = 100

// CacheOptions configures a cache of trimmed objects, whose lists and watches also feed an index of consumers.
func CacheOptions(scope Scope, consumers *ConsumerIndex) cache.Options {
	clusterScoped := map[client.Object]cache.ByObject{}
	for _, k := range kinds.All {
		if k.ClusterScoped && k.Cached() {
			clusterScoped[k.New()] = cache.ByObject{Field: fields.Everything()}
		}
	}
	return cache.Options{
		DefaultFieldSelector:        scope.selector(),
		DefaultTransform:            transform,
		ByObject:                    clusterScoped,
		ReaderFailOnMissingInformer: true,
		NewInformer: func(
			source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers,
		) toolscache.SharedIndexInformer {
			// The Pods come from the watch of the occupants, which both profiles have.
			if k := kinds.For(example.(metav1.Object)); validate.MayBeConsumer(k) && k.ID != ref.Pod {
				source = consumers.storeOf(k.ID).fedBy(source)
			}
			return newInformer(source, example, resync, indexers)
		},
	}
}

func (s Scope) selector() fields.Selector {
	const key = "metadata.namespace"
	if s.Namespace != "" {
		return fields.OneTermEqualSelector(key, s.Namespace)
	}
	var terms []fields.Selector
	for _, name := range s.Ignored.All() {
		terms = append(terms, fields.OneTermNotEqualSelector(key, name))
	}
	return fields.AndSelectors(terms...)
}

func transform(in any) (any, error) {
	if object, ok := in.(metav1.Object); ok {
		kinds.Trim(object)
	}
	return in, nil
}

// newInformer lists in pages where the API server cannot stream a list. The usual first list, at resourceVersion 0,
// comes back whole, and would set the process's peak memory.
func newInformer(
	lw toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	if kind := kinds.For(example.(metav1.Object)); kind.Sparse() {
		return newSparseInformer(lw, example, resync, indexers, kind.Keeps)
	}
	inner := toolscache.ToListerWatcherWithContext(lw)
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return listTrimmed(pagesOf(ctx, inner), nil)
		},
		WatchFuncWithContext: inner.WatchWithContext,
	}, example, resync, indexers)
}

// newSparseInformer is newInformer for a cache that has only the objects which keeps accepts.
func newSparseInformer(
	lw toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers, keeps func(metav1.Object) bool,
) toolscache.SharedIndexInformer {
	inner := toolscache.ToListerWatcherWithContext(lw)
	s := &eventFilter{keeps: keeps, dropped: func(any) {}, passed: sets.New[types.UID]()}
	return sparseInformer{toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return s.list(pagesOf(ctx, inner))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if ptr.Deref(options.SendInitialEvents, false) {
				s.reset()
			}
			all, err := inner.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return s.watch(all), nil
		},
	}, example, resync, indexers), s}
}

func pagesOf(ctx context.Context, source toolscache.ListerWithContext) pageReader {
	return func(options metav1.ListOptions) (runtime.Object, error) { return source.ListWithContext(ctx, options) }
}

type pageReader func(metav1.ListOptions) (runtime.Object, error)

// listTrimmed reads a consistent list page by page, and trims each page as it arrives. If keep is not nil, it chooses the items.
func listTrimmed(page pageReader, keep func(runtime.Object) bool) (*metainternalversion.List, error) {
	all := &metainternalversion.List{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		list, err := page(options)
		if err != nil {
			return nil, err
		}
		info, err := meta.ListAccessor(list)
		if err != nil {
			return nil, fmt.Errorf("read list: %w", err)
		}
		// Each item is allocated separately, so that an item that stays in the cache does not keep its whole page in memory.
		err = meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
			if keep != nil && !keep(item) {
				return nil
			}
			all.Items = append(all.Items, item)
			_, err := transform(item)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("read list: %w", err)
		}
		all.ResourceVersion = info.GetResourceVersion()
		if options.Continue = info.GetContinue(); options.Continue == "" {
			return all, nil
		}
	}
}
