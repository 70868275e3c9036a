package lookup

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
)

// store is somewhere that objects are read from.
type store interface {
	// get returns nil for an absent object.
	get(ctx context.Context, r ref.Ref) (metav1.Object, error)
	list(ctx context.Context, q query) ([]metav1.Object, error)
}

// query selects a kind's objects in one namespace, or in all if namespace is "". A non-empty key narrows it to that index key.
type query struct {
	kind      ref.Kind
	namespace string
	key       string
	// selected is true for a bounded list of the Pods with some labels, or on some node. Only the API server answers it.
	selected     bool
	labels, node string
	// failed is true for selected Pods that have failed, in place of those that have not ended.
	failed bool
	// fields is the field selector of a list of Events.
	fields string
	// unbounded is true for a list of all Pods or ReplicaSets of a namespace, which the sparse caches cannot answer.
	unbounded bool
}

func (q query) matches(object metav1.Object) bool {
	return q.key == "" || q.key == kinds.IndexKey(object)
}

// annotatedPods selects the Pods that wait, or may hold a lock.
func annotatedPods(namespace string) query {
	return query{kind: ref.Pod, namespace: namespace, key: kinds.AnnotatedKey}
}

const indexName = "sluice"

func index(item any) ([]string, error) {
	if object, ok := item.(metav1.Object); ok {
		if key := kinds.IndexKey(object); key != "" {
			return []string{object.GetNamespace() + "/" + key}, nil
		}
	}
	return nil, nil
}

// indexed reads an informer's store without copying.
type indexed struct{ toolscache.Indexer }

func (i indexed) get(_ context.Context, r ref.Ref) (metav1.Object, error) {
	item, _, err := i.GetByKey(toolscache.NewObjectName(r.Namespace, r.Name).String())
	object, _ := item.(metav1.Object)
	return object, err
}

func (i indexed) list(_ context.Context, q query) ([]metav1.Object, error) {
	name, key := toolscache.NamespaceIndex, q.namespace
	if q.key != "" {
		name, key = indexName, q.namespace+"/"+q.key
	}
	var items []any
	var err error
	if key == "" {
		items = i.List()
	} else {
		items, err = i.ByIndex(name, key)
	}
	objects := make([]metav1.Object, 0, len(items))
	for _, item := range items {
		if object, ok := item.(metav1.Object); ok {
			objects = append(objects, object)
		}
	}
	return objects, err
}
