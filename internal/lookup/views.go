package lookup

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Viewed is a workload with its pod specs, which no cache has.
type Viewed struct {
	*workload.View
	// Object is what a Snapshot would say of it.
	Object *snapshot.Object
}

// Views lists the objects of a judged kind in a namespace that a selector selects. A kind whose CRD is absent has none.
func (a API) Views(ctx context.Context, k *kinds.Kind, namespace string, selector labels.Selector) (views []Viewed, err error) {
	mapping, err := a.Mapping(ctx, k.ID)
	if cause := absence(""); errors.As(err, &cause) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	pages := pager.New(recovering(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(mapping.GroupVersionKind)
		return page, a.Reader.List(ctx, page, &client.ListOptions{
			Namespace: namespace, LabelSelector: selector, Limit: options.Limit, Continue: options.Continue,
		})
	}))
	pages.PageSize, pages.PageBufferSize = pageSize, 1
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		view, err := viewOf(k.ID, item.(*unstructured.Unstructured))
		if view.View != nil {
			views = append(views, view)
		}
		return err
	})
	return views, err
}

// View implements snapshot.Snapshot.
func (s *Snapshot) View(r ref.Ref) (w *workload.View) {
	if _, answer := s.Get(r); answer != snapshot.Found {
		return nil
	}
	var err error
	if files, ok := s.cached.(*Static); ok {
		w, err = kinds.DecodeView(r.Kind, r.Namespace, files.objects[r].raw)
	} else if change, ok := s.cached.(*layers); ok && change.Views[r] != nil {
		w = change.Views[r]
	} else if watches, ok := s.cached.(*Watches); ok && watches.raw(r) != nil {
		w, err = kinds.DecodeView(snapshot.Identify(s, r).Kind, r.Namespace, watches.raw(r))
	} else {
		w, err = request(s, func(ctx context.Context) (*workload.View, error) { return s.live.(API).View(ctx, r) })
	}
	if err != nil {
		s.Fail(fmt.Errorf("%s could not be read: %w", text.Safe(r.String()), err))
	}
	return w
}

// View reads one object. It returns nil for one that is absent, or that Sluice does not judge.
func (a API) View(ctx context.Context, r ref.Ref) (*workload.View, error) {
	mapping, err := a.Mapping(ctx, r.Kind)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := a.Reader.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: r.Name}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	raw, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return kinds.DecodeView(ref.KindOf(mapping.GroupVersionKind.GroupKind()), r.Namespace, raw)
}

func viewOf(kind ref.Kind, object *unstructured.Unstructured) (Viewed, error) {
	object.SetManagedFields(nil)
	raw, err := object.MarshalJSON()
	if err != nil {
		return Viewed{}, err
	}
	trimmed, err := kinds.DecodeTrimmed(kind, raw)
	if err != nil {
		return Viewed{}, err
	}
	w, err := kinds.DecodeView(kind, object.GetNamespace(), raw)
	return Viewed{w, kinds.DescribeWorkload(trimmed)}, err
}
