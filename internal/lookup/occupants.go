package lookup

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// placed selects the Pods that take room on a node.
var placed = fields.AndSelectors(fields.OneTermNotEqualSelector("spec.nodeName", ""), unfinished)

// occupancy has the Pods of each node, by its name. It takes 16 bytes for a Pod, where an informer would take hundreds.
type occupancy map[string]nodePods

// nodePods has a hash of each Pod's name, and its Occupant at the same index. The Occupants are replaced, and never changed in place.
type nodePods struct {
	names     []uint64
	occupants []*snapshot.Occupant
}

var nameSeed = maphash.MakeSeed()

// set records a Pod that exists, or else forgets it.
func (o occupancy) set(pod *corev1.Pod, exists bool) {
	name, on := maphash.String(nameSeed, pod.Namespace+"/"+pod.Name), o[pod.Spec.NodeName]
	if i := slices.Index(on.names, name); i >= 0 {
		on = nodePods{slices.Delete(on.names, i, i+1), slices.Concat(on.occupants[:i], on.occupants[i+1:])}
	}
	if exists {
		on = nodePods{append(on.names, name), append(on.occupants, kinds.OccupantOf(pod))}
	}
	if o[pod.Spec.NodeName] = on; len(on.names) == 0 {
		delete(o, pod.Spec.NodeName)
	}
}

func (a API) listOccupants(ctx context.Context, which fields.Selector) (occupancy, error) {
	all := occupancy{}
	_, err := a.eachPod(ctx, metav1.NamespaceAll, which, func(pod *corev1.Pod) { all.set(pod, true) })
	if err != nil {
		return nil, err
	}
	return all, nil
}

// eachPod shows do each whole Pod of a list, and returns the list's resourceVersion.
func (a API) eachPod(ctx context.Context, namespace string, which fields.Selector, do func(*corev1.Pod)) (version string, _ error) {
	list, err := listTrimmed(func(next metav1.ListOptions) (runtime.Object, error) {
		page := &corev1.PodList{}
		return page, a.Reader.List(ctx, page, &client.ListOptions{
			Namespace: namespace, FieldSelector: which, Limit: next.Limit, Continue: next.Continue,
		})
	}, func(item runtime.Object) bool {
		do(item.(*corev1.Pod))
		return false
	})
	if err != nil {
		return "", err
	}
	return list.ResourceVersion, nil
}

// watchedOccupants follows the Pods of all namespaces, the ignored ones too, since those take room as well.
type watchedOccupants struct {
	// namespace is "" unless the Cluster has only one, whose Pods then tell nothing of the room on a node.
	namespace string
	// consumers is fed with the Pods that have no controller.
	consumers *consumerStore

	mu sync.RWMutex
	// all is nil until the first list has been read.
	all occupancy
	// observer, if set, is shown each whole Pod that the watch brings.
	observer atomic.Pointer[func(pod *corev1.Pod, exists bool)]
}

func (w *watchedOccupants) on(node string) (_ []*snapshot.Occupant, synced bool) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.all[node].occupants, w.all != nil
}

// run lists and watches until ctx ends.
func (w *watchedOccupants) run(ctx context.Context, api API, pods corev1client.PodInterface) {
	pauses := wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 1, Steps: 6, Cap: 30 * time.Second}
	_ = pauses.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		if err := w.listAndWatch(ctx, api, pods); ctx.Err() == nil && !apierrors.IsResourceExpired(err) {
			log.FromContext(ctx).Error(err, "The Pods on the nodes will be listed again")
		}
		return false, nil
	})
}

func (w *watchedOccupants) listAndWatch(ctx context.Context, api API, pods corev1client.PodInterface) error {
	all := occupancy{}
	w.consumers.beginList()
	version, err := api.eachPod(ctx, w.namespace, unfinished, func(pod *corev1.Pod) {
		all.set(pod, pod.Spec.NodeName != "")
		w.consumers.set(pod, true)
	})
	if err != nil {
		return err
	}
	w.consumers.endList()
	w.mu.Lock()
	w.all = all
	w.mu.Unlock()
	// The watch has every Pod, since the observer needs those that have no node or have failed.
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &toolscache.ListWatch{WatchFuncWithContext: pods.Watch})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return apierrors.FromObject(event.Object)
		}
		exists := event.Type != watch.Deleted
		w.mu.Lock()
		all.set(pod, exists && pod.Spec.NodeName != "" && !ready.Ended(pod))
		w.mu.Unlock()
		w.consumers.set(pod, exists)
		if observe := w.observer.Load(); observe != nil {
			(*observe)(pod, exists)
		}
	}
	return errors.New("the watch has ended")
}

// Occupants implements snapshot.Snapshot.
func (s *Snapshot) Occupants(node string) []*snapshot.Occupant {
	if s.cluster != nil && s.cluster.occupants.namespace == "" {
		occupants, _ := s.cluster.occupants.on(node)
		return occupants
	}
	if files, ok := s.cached.(*Static); ok {
		return files.occupancy()[node].occupants
	}
	if change, ok := s.cached.(*layers); ok {
		occupants, err := change.base.occupants(s.ctx, node)
		s.listFailed(query{kind: ref.Pod}, err)
		return occupants
	}
	if s.occupancy == nil {
		listed, err := request(s, func(ctx context.Context) (occupancy, error) { return s.live.(API).listOccupants(ctx, placed) })
		if s.occupancy = listed; s.listFailed(query{kind: ref.Pod}, err) {
			s.occupancy = occupancy{}
		}
	}
	return s.occupancy[node].occupants
}
