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
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
)

// pageSize bounds how many whole objects are in memory at once while a kind is listed.
const pageSize = 100

// CacheOptions configures a cache of trimmed objects: of one namespace or, for "", of all that Sluice does not ignore.
func CacheOptions(namespace string) cache.Options {
	clusterScoped := map[client.Object]cache.ByObject{}
	for _, k := range kinds.All {
		if k.ClusterScoped && k.Cached() {
			clusterScoped[k.New()] = cache.ByObject{Field: fields.Everything()}
		}
	}
	return cache.Options{
		DefaultFieldSelector:        namespaceSelector(namespace),
		DefaultTransform:            transform,
		ByObject:                    clusterScoped,
		NewInformer:                 newInformer,
		ReaderFailOnMissingInformer: true,
	}
}

func namespaceSelector(namespace string) fields.Selector {
	const key = "metadata.namespace"
	if namespace != "" {
		return fields.OneTermEqualSelector(key, namespace)
	}
	var terms []fields.Selector
	for _, ignored := range kinds.IgnoredNamespaces {
		terms = append(terms, fields.OneTermNotEqualSelector(key, ignored))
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
	inner := toolscache.ToListerWatcherWithContext(lw)
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return listTrimmed(func(options metav1.ListOptions) (runtime.Object, error) { return inner.ListWithContext(ctx, options) })
		},
		WatchFuncWithContext: inner.WatchWithContext,
	}, example, resync, indexers)
}

// listTrimmed reads a consistent list page by page, and trims each page as it arrives.
func listTrimmed(page func(metav1.ListOptions) (runtime.Object, error)) (*metainternalversion.List, error) {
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
		// Each item is allocated on its own, so that one survivor does not keep its whole page in memory.
		err = meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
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
