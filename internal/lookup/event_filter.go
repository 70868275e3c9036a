package lookup

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// eventFilter filters an informer's lists and watches, so that it caches only the objects that Kind.Keeps accepts.
// Unlike a label selector, this also finds objects that were created before Sluice was installed.
type eventFilter struct {
	keeps func(metav1.Object) bool
	// dropped is told of each change that the informer does not see. It is set before the informer starts.
	dropped func(any)

	mu sync.Mutex
	// passed has the objects in the informer's cache. Their events always pass, or the cached copies would go stale.
	passed sets.Set[types.UID]
}

// sparseInformer is the informer of a kind whose cache lacks most objects.
type sparseInformer struct {
	toolscache.SharedIndexInformer
	*eventFilter
}

// reset is called before a whole list, which replaces all that the informer has.
func (s *eventFilter) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passed = sets.New[types.UID]()
}

// passes reports whether the informer is to see an event.
func (s *eventFilter) passes(event watch.Event) bool {
	object, ok := event.Object.(metav1.Object)
	if !ok || event.Type == watch.Bookmark || event.Type == watch.Error {
		return true
	}
	s.mu.Lock()
	passes := s.passed.Has(object.GetUID()) || s.keeps(object)
	if passes {
		s.passed.Insert(object.GetUID())
	}
	s.mu.Unlock()
	if !passes {
		s.dropped(object)
	}
	return passes
}

// delivered forgets a deleted object once the informer has the event. If it did so earlier, a restarted watch could drop the replay.
func (s *eventFilter) delivered(event watch.Event) {
	if object, ok := event.Object.(metav1.Object); ok && event.Type == watch.Deleted {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.passed.Delete(object.GetUID())
	}
}

// list reads all objects, and returns those that pass.
func (s *eventFilter) list(page pageReader) (runtime.Object, error) {
	s.reset()
	return listTrimmed(page, func(item runtime.Object) bool { return s.passes(watch.Event{Type: watch.Added, Object: item}) })
}

func (s *eventFilter) watch(all watch.Interface) watch.Interface {
	return filterWatch(all, s.passes, s.delivered)
}

// filterWatch is watch.Filter, except that it also ends if it is stopped with an event undelivered.
func filterWatch(all watch.Interface, passes func(watch.Event) bool, delivered func(watch.Event)) watch.Interface {
	events := make(chan watch.Event)
	passing := watch.NewProxyWatcher(events)
	go func() {
		<-passing.StopChan()
		all.Stop()
	}()
	go func() {
		defer close(events)
		for event := range all.ResultChan() {
			if !passes(event) {
				continue
			}
			select {
			case events <- event:
				delivered(event)
			case <-passing.StopChan():
				return
			}
		}
	}()
	return passing
}
