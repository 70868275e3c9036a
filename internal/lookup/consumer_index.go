package lookup

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/sourcegraph/conc/panics"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// ConsumerIndex knows which workloads refer to each ConfigMap, Secret and ServiceAccount. The caches keep no pod spec, so it is fed by
// their lists and watches, before those trim or drop an object.
type ConsumerIndex struct {
	mu     sync.Mutex
	stores map[ref.Kind]*consumerStore
}

// NewConsumerIndex returns an empty index, for CacheOptions and NewCluster to share.
func NewConsumerIndex() *ConsumerIndex { return &ConsumerIndex{stores: map[ref.Kind]*consumerStore{}} }

func (x *ConsumerIndex) storeOf(kind ref.Kind) *consumerStore {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.stores[kind] == nil {
		consumers := toolscache.NewThreadSafeStore(toolscache.Indexers{indexName: neededKeys}, toolscache.Indices{})
		x.stores[kind] = &consumerStore{kind: kind, consumers: consumers}
	}
	return x.stores[kind]
}

func neededKey(r ref.Ref) string { return r.Namespace + "/" + r.Kind.Name + "/" + r.Name }

func neededKeys(item any) (keys []string, _ error) {
	for needed := range item.(*validate.Consumer).Needed() {
		keys = append(keys, neededKey(needed))
	}
	return keys, nil
}

// consumerStore has the Consumers of one kind, by namespace and name.
type consumerStore struct {
	kind      ref.Kind
	consumers toolscache.ThreadSafeStore

	mu sync.Mutex
	// listed collects the Consumers of a list that is being read. Until it ends, those of the last one answer.
	listed map[string]any
}

func (s *consumerStore) get(r ref.Ref) *validate.Consumer {
	item, _ := s.consumers.Get(toolscache.NewObjectName(r.Namespace, r.Name).String())
	consumer, _ := item.(*validate.Consumer)
	return consumer
}

func (s *consumerStore) beginList() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed = map[string]any{}
}

func (s *consumerStore) endList() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listed != nil {
		s.consumers.Replace(s.listed, "")
		s.listed = nil
	}
}

// set records an object that exists, or else forgets it.
func (s *consumerStore) set(object metav1.Object, exists bool) {
	key := toolscache.MetaObjectToName(object).String()
	before := s.get(ref.To(s.kind, object.GetNamespace(), object.GetName()))
	var consumer *validate.Consumer
	if exists {
		var err error
		if consumer, err = consumerOf(s.kind, object, before); err != nil {
			log.Log.Error(err, "The rule still-used will pass over a workload", "kind", s.kind.String(), "workload", key)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.listed != nil && consumer != nil:
		s.listed[key] = consumer
	case s.listed != nil:
		delete(s.listed, key)
	case consumer == before:
	case consumer != nil:
		s.consumers.Update(key, consumer)
	default:
		s.consumers.Delete(key)
	}
}

// consumerOf returns nil for an object that will start no Pod, and for a Pod that its controller stands for.
// It returns before if that still holds. It may drop the object's managedFields.
func consumerOf(kind ref.Kind, whole metav1.Object, before *validate.Consumer) (consumer *validate.Consumer, err error) {
	if kinds.Of(kind).Role == workload.SinglePod &&
		(metav1.GetControllerOfNoCopy(whole) != nil || !kinds.MaybeBare.Matches(labels.Set(whole.GetLabels()))) {
		return nil, nil //nolint:nilnil // It is no consumer.
	}
	// The object stays in the cluster, so a panic would end each replica in turn.
	if recovered := panics.Try(func() {
		object := kinds.DescribeWorkload(whole)
		if !validate.StartsPods(object) {
			return
		}
		if before.HoldsFor(object) {
			consumer = before
			return
		}
		whole.SetManagedFields(nil)
		var raw []byte
		var w *workload.View
		if raw, err = json.Marshal(whole, rawjson.Lenient); err == nil {
			w, err = kinds.DecodeView(kind, whole.GetNamespace(), raw)
		}
		if w != nil {
			consumer = validate.ConsumerOf(w, object)
		}
	}); recovered != nil {
		return nil, fmt.Errorf("reading it has panicked: %v", recovered.Value)
	}
	return consumer, err
}

// fedBy returns a source for an informer, which shows the store all that passes through it.
func (s *consumerStore) fedBy(source toolscache.ListerWatcher) toolscache.ListerWatcher {
	inner := toolscache.ToListerWatcherWithContext(source)
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			page, err := inner.ListWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return page, s.readPage(page, options.Continue == "")
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			all, err := inner.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			if ptr.Deref(options.SendInitialEvents, false) {
				s.beginList()
			}
			return filterWatch(all, s.readEvent, func(watch.Event) {}), nil
		},
	}
}

func (s *consumerStore) readPage(page runtime.Object, first bool) error {
	info, err := meta.ListAccessor(page)
	if err != nil {
		return err
	}
	if first {
		s.beginList()
	}
	err = meta.EachListItem(page, func(item runtime.Object) error {
		s.set(item.(metav1.Object), true)
		return nil
	})
	if err == nil && info.GetContinue() == "" {
		s.endList()
	}
	return err
}

func (s *consumerStore) readEvent(event watch.Event) (passes bool) {
	switch object, ok := event.Object.(metav1.Object); {
	case !ok:
	case event.Type != watch.Bookmark:
		s.set(object, event.Type != watch.Deleted)
	case object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true":
		s.endList()
	}
	return true
}
