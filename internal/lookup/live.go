package lookup

import (
	"context"
	"errors"
	"fmt"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/kinds/upstream"
	"github.com/sluice-gate/sluice/internal/ref"
)

// absence is a reason why no object of a kind can exist. Its text follows the object's name in a message.
type absence string

func (a absence) Error() string { return string(a) }

const (
	errNoCRD         absence = "is of a kind that has no CRD in this cluster"
	errClusterScoped absence = "is of a cluster-scoped kind, which a reference cannot name"
)

var unfinished = fields.ParseSelectorOrDie("status.phase!=Succeeded,status.phase!=Failed")

// API reads from the API server, and trims what it reads.
type API struct {
	Reader client.Reader
	Mapper meta.RESTMapper
	Scheme *runtime.Scheme
	// REST is a client that is bound to no API group.
	REST rest.Interface
}

// Snapshot returns a Snapshot that reads everything from the API server.
func (a API) Snapshot(ctx context.Context) *Snapshot {
	return &Snapshot{ctx: ctx, live: a, reads: unlimited}
}

// SnapshotFor is Snapshot for a user, who may not want Secrets to be read.
func (a API) SnapshotFor(ctx context.Context, secrets bool) *Snapshot {
	return &Snapshot{ctx: ctx, live: a, reads: unlimited, AsUser: true, allow: AllowSecrets(secrets)}
}

// AllowSecrets allows every look-up, but that of a Secret only if secrets is true.
func AllowSecrets(secrets bool) Allow {
	return func(_ context.Context, r ref.Ref) (bool, error) {
		return secrets || !kinds.Of(r.Kind).Confidential, nil
	}
}

// Mapping resolves a kind as it is written in a reference.
func (a API) Mapping(ctx context.Context, kind ref.Kind) (*meta.RESTMapping, error) {
	mapping, err := a.AnyMapping(ctx, kind)
	if err == nil && mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		return nil, errClusterScoped
	}
	return mapping, err
}

// AnyMapping is Mapping for a kind that may be cluster-scoped.
func (a API) AnyMapping(ctx context.Context, kind ref.Kind) (*meta.RESTMapping, error) {
	type result struct {
		mapping *meta.RESTMapping
		err     error
	}
	// The mapper takes no context, and may ask the API server.
	done := make(chan result, 1)
	go func() {
		gvk, err := kinds.Of(kind).GVK, error(nil)
		if !kinds.Of(kind).Cached() {
			gvk, err = a.Mapper.KindFor(schema.GroupVersionResource{Group: kind.Group, Resource: kind.Name})
		}
		var mapping *meta.RESTMapping
		if err == nil {
			mapping, err = a.mappingToRead(gvk)
		}
		done <- result{mapping, err}
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case r := <-done:
		// The mapper matches a group by prefix, so it may return a kind of another, longer group.
		if meta.IsNoMatchError(r.err) || r.err == nil && r.mapping.Resource.Group != kind.Group {
			return nil, errNoCRD
		}
		return r.mapping, r.err
	}
}

// mappingToRead chooses the version that an upstream adapter knows over the server's preferred one, as long as it is served.
func (a API) mappingToRead(preferred schema.GroupVersionKind) (*meta.RESTMapping, error) {
	for _, adapted := range upstream.Kinds() {
		if adapted.GroupKind() == preferred.GroupKind() {
			if mapping, err := a.Mapper.RESTMapping(adapted.GroupKind(), adapted.Version); !meta.IsNoMatchError(err) {
				return mapping, err
			}
		}
	}
	return a.Mapper.RESTMapping(preferred.GroupKind(), preferred.Version)
}

func (a API) get(ctx context.Context, r ref.Ref) (metav1.Object, error) {
	object, err := a.getWhole(ctx, r)
	if object != nil {
		kinds.Trim(object)
	}
	return object, err
}

// getWhole returns nil for an absent object.
func (a API) getWhole(ctx context.Context, r ref.Ref) (metav1.Object, error) {
	var object client.Object
	if k := kinds.Of(r.Kind); k.Cached() {
		object = k.New()
	} else {
		mapping, err := a.Mapping(ctx, r.Kind)
		if err != nil {
			return nil, err
		}
		object = &unstructured.Unstructured{}
		object.GetObjectKind().SetGroupVersionKind(mapping.GroupVersionKind)
	}
	if len(content.IsPathSegmentName(r.Name)) > 0 || r.Name == "" {
		return nil, nil //nolint:nilnil // No object has such a name.
	}
	err := a.Reader.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: r.Name}, object)
	switch {
	case meta.IsNoMatchError(err):
		return nil, errNoCRD
	case apierrors.IsNotFound(err):
		return nil, nil //nolint:nilnil // Absent.
	case err != nil:
		return nil, err
	}
	return object, nil
}

func (a API) list(ctx context.Context, q query) (objects []metav1.Object, err error) {
	if q.selected {
		return a.selectPods(ctx, q)
	}
	all, err := listTrimmed(func(options metav1.ListOptions) (runtime.Object, error) {
		list, err := a.emptyList(ctx, q.kind)
		if err != nil {
			return nil, err
		}
		page := &client.ListOptions{Namespace: q.namespace, Limit: options.Limit, Continue: options.Continue}
		if q == annotatedPods(q.namespace) {
			page.FieldSelector = unfinished
		}
		if q.fields != "" {
			page.FieldSelector = fields.ParseSelectorOrDie(q.fields)
		}
		if q.kind == ref.EndpointSlice && q.key != "" {
			page.LabelSelector = labels.SelectorFromValidatedSet(labels.Set{discoveryv1.LabelServiceName: q.key})
		}
		return list, a.Reader.List(ctx, list, page)
	}, func(item runtime.Object) bool {
		object, ok := item.(metav1.Object)
		return ok && q.matches(object)
	})
	if apierrors.IsNotFound(err) { // The CRD has gone since the mapper saw it.
		return nil, errNoCRD
	} else if err != nil {
		return nil, err
	}
	for _, item := range all.Items {
		if object, ok := item.(metav1.Object); ok {
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func (a API) emptyList(ctx context.Context, kind ref.Kind) (client.ObjectList, error) {
	if !kind.BuiltIn() {
		mapping, err := a.AnyMapping(ctx, kind)
		if err != nil {
			return nil, err
		}
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(mapping.GroupVersionKind)
		return list, nil
	}
	empty, err := a.Scheme.New(kind.GroupVersionKind().GroupVersion().WithKind(kind.Name + "List"))
	list, ok := empty.(client.ObjectList)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%s has no list type", kind), err)
	}
	return list, nil
}
