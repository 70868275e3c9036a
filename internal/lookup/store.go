package lookup

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// store is somewhere that objects are read from.
type store interface {
	// get returns nil for an absent object.
	get(ctx context.Context, r ref.Ref) (metav1.Object, error)
	list(ctx context.Context, q query) ([]metav1.Object, error)
}

// query selects the objects of a kind in a namespace: all of them, or those that the kind's index files under key.
type query struct {
	kind      ref.Kind
	namespace string
	key       string
}

func (q query) matches(object metav1.Object) bool {
	return q.key == "" || q.key == indexKey(object)
}

// annotatedKey files the Pods that wait, or may hold a lock.
const annotatedKey = "annotated"

// IsAnnotated reports whether a Pod has Sluice's gate or one of the three annotations. Mirror Pods are passed over.
func IsAnnotated(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return !mirror && (workload.Annotated(pod.Annotations) || workload.GateIndex(pod.Spec.SchedulingGates) >= 0)
}

// indexKey is the one key under which an object is filed, or "".
func indexKey(object any) string {
	switch o := object.(type) {
	case *v1alpha1.Dataset:
		return o.Spec.ClaimName
	case *discoveryv1.EndpointSlice:
		return o.Labels[discoveryv1.LabelServiceName]
	case *corev1.Pod:
		if IsAnnotated(o) && o.Status.Phase != corev1.PodSucceeded && o.Status.Phase != corev1.PodFailed {
			return annotatedKey
		}
	}
	return ""
}

const indexName = "sluice"

func index(item any) ([]string, error) {
	object, ok := item.(metav1.Object)
	if key := indexKey(item); ok && key != "" {
		return []string{object.GetNamespace() + "/" + key}, nil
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
	items, err := i.ByIndex(name, key)
	objects := make([]metav1.Object, 0, len(items))
	for _, item := range items {
		if object, ok := item.(metav1.Object); ok {
			objects = append(objects, object)
		}
	}
	return objects, err
}
