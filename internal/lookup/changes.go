package lookup

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
)

// OnApply calls applied with the namespace of each judged object that a user creates, changes or deletes, and of each deleted
// object that Pods may need. It goes on until stop is called.
func (c *Cluster) OnApply(applied func(namespace string)) (stop func(), err error) {
	registrations := map[ref.Kind]toolscache.ResourceEventHandlerRegistration{}
	for id, informer := range c.informers {
		k := kinds.Of(id)
		if k.ClusterScoped || !k.Judged() && !k.NeededByPods {
			continue
		}
		note := func(item any) {
			if object, ok := item.(metav1.Object); ok && !kinds.ControllerCreated(id, object) {
				applied(object.GetNamespace())
			}
		}
		registration, failure := informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
			AddFunc: func(item any, existed bool) {
				if k.Judged() && !existed {
					note(item)
				}
			},
			UpdateFunc: func(before, after any) {
				if k.Judged() && kinds.SpecChanged(before.(metav1.Object), after.(metav1.Object)) {
					note(after)
				}
			},
			DeleteFunc: note,
		})
		if err = errors.Join(err, failure); failure == nil {
			registrations[id] = registration
		}
	}
	return func() {
		for id, registration := range registrations {
			_ = c.informers[id].RemoveEventHandler(registration) // It fails only for a registration of another informer.
		}
	}, err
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
