package lookup

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
)

// Change is what a watch has seen of an object. Before is nil for a new one, and After for one that is gone.
type Change struct {
	Kind          *kinds.Kind
	Before, After metav1.Object
	// Existed is true for an object that was in the cache before the caller asked.
	Existed bool
}

// OnChange shows changed each cached object that is judged or that Pods may need, and podChanged each Pod that changes, whole.
// It goes on until stop is called. Neither function may block.
func (c *Cluster) OnChange(changed func(Change), podChanged func(pod *corev1.Pod, exists bool)) (stop func(), err error) {
	registrations := map[ref.Kind]toolscache.ResourceEventHandlerRegistration{}
	for id, informer := range c.informers {
		k := kinds.Of(id)
		if k.ClusterScoped || !k.Judged() && !k.NeededByPods {
			continue
		}
		registration, failure := informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
			AddFunc: func(item any, existed bool) { changed(Change{Kind: k, After: item.(metav1.Object), Existed: existed}) },
			UpdateFunc: func(before, after any) {
				changed(Change{Kind: k, Before: before.(metav1.Object), After: after.(metav1.Object)})
			},
			DeleteFunc: func(item any) {
				if object, ok := lastStateOf(item).(metav1.Object); ok {
					changed(Change{Kind: k, Before: object})
				}
			},
		})
		if err = errors.Join(err, failure); failure == nil {
			registrations[id] = registration
		}
	}
	c.occupants.observer.Store(&podChanged)
	return func() {
		c.occupants.observer.CompareAndSwap(&podChanged, nil)
		for id, registration := range registrations {
			_ = c.informers[id].RemoveEventHandler(registration) // It fails only for a registration of another informer.
		}
	}, err
}

// lastStateOf returns the object of a deletion, even of one that the watch has missed.
func lastStateOf(item any) any {
	if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
		return tombstone.Obj
	}
	return item
}

// Responsible returns the object on which the findings of a Pod or another object stand: the outermost of its known controllers, or
// else itself. It makes no request.
func (c *Cluster) Responsible(kind ref.Kind, object metav1.Object) ref.Ref {
	r := ref.To(kind, object.GetNamespace(), object.GetName())
	const mostOwners = 4
	for range mostOwners {
		owner := metav1.GetControllerOfNoCopy(object)
		if owner == nil || !kinds.ControllerCreated(r.Kind, object) {
			break
		}
		if r = ref.Owner(r.Namespace, owner); kind == ref.Pod {
			r, kind = kinds.WorkloadOf(object.(*corev1.Pod)), ref.Kind{}
		}
		informer := c.informers[r.Kind]
		if informer == nil {
			break
		}
		item, _, _ := informer.GetIndexer().GetByKey(toolscache.NewObjectName(r.Namespace, r.Name).String())
		if object, _ = item.(metav1.Object); object == nil {
			break
		}
	}
	return r
}

// HasNone reports whether the caches show that a namespace has no object of a kind.
func (c *Cluster) HasNone(kind ref.Kind, namespace string) bool {
	informer := c.informers[kind]
	if informer == nil || kind == ref.Pod {
		return false
	}
	names, err := informer.GetIndexer().IndexKeys(toolscache.NamespaceIndex, namespace)
	return err == nil && len(names) == 0
}
