package lookup

import (
	"context"
	"fmt"

	"github.com/sourcegraph/conc/panics"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/sluice-gate/sluice/internal/rawjson"
)

// Pages lists objects as the API server's own JSON, which is also what the webhook receives. It holds one page at a time.
type Pages struct {
	// REST is a client for the API server that is bound to no API group.
	REST   rest.Interface
	Mapper meta.RESTMapper
	// Namespace is the namespace to list, or "" for all namespaces.
	Namespace string
	// Size is how many objects to ask for at once, or 0 for all.
	Size int64
	// Progress, if set, is told how many objects of a resource have been read so far.
	Progress func(resource string, count int)
}

// In returns the Pages of one namespace, or of all for "".
func (p Pages) In(namespace string) Pages {
	p.Namespace = namespace
	return p
}

// Each calls do for every object of a kind that the options select.
func (p Pages) Each(ctx context.Context, gvk schema.GroupVersionKind, options metav1.ListOptions, do func(raw []byte)) error {
	mapping, err := p.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return err
	}
	gvk = mapping.GroupVersionKind // A kind of --workload-kind has no version of its own.
	count := 0
	pages := pager.ListPager{PageSize: p.Size,
		PageFn: recovering(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if p.Progress != nil {
				p.Progress(mapping.Resource.GroupResource().String(), count)
			}
			result := p.REST.Get().AbsPath(pathOf(gvk.GroupVersion())...).NamespaceIfScoped(p.Namespace, p.Namespace != "").
				Resource(mapping.Resource.Resource).SetHeader("Accept", "application/json").
				SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx)
			if err := result.Error(); err != nil {
				return nil, err
			}
			body, _ := result.Raw() // Its error has been checked above.
			page := &metav1.List{}
			err := rawjson.Unmarshal(body, page)
			for i, item := range page.Items {
				page.Items[i].Object = &runtime.Unknown{Raw: item.Raw}
			}
			count += len(page.Items)
			return page, err
		})}
	return pages.EachListItem(ctx, options, func(item runtime.Object) error {
		do(item.(*runtime.Unknown).Raw)
		return nil
	})
}

// recovering turns a panic into an error. A pager reads in a goroutine of its own, where a panic would end the process.
func recovering(read pager.ListPageFunc) pager.ListPageFunc {
	return func(ctx context.Context, options metav1.ListOptions) (page runtime.Object, err error) {
		if recovered := panics.Try(func() { page, err = read(ctx, options) }); recovered != nil {
			return nil, fmt.Errorf("reading a page has panicked: %v", recovered.Value)
		}
		return page, err
	}
}
