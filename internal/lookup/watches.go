package lookup

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Watches is a store for a command that follows some objects. It starts to watch a kind in a namespace when that is first read, so
// the command learns of each change to what it has looked at. Its Snapshots are for one goroutine.
type Watches struct {
	// Changed gets a value when a watch has seen a change, and Errors when one has failed. The watch goes on by itself.
	Changed chan struct{}
	Errors  chan error

	ctx     context.Context //nolint:containedctx // A watch outlives the read that starts it.
	api     API
	client  dynamic.Interface
	watches map[query]*kindWatch
	// ended has each object that has ended, since a TTL may remove a Job before the command has looked at it.
	ended sync.Map
}

// kindWatch is a synced store, or why there is none.
type kindWatch struct {
	store toolscache.Store
	err   error
}

// watched is an object as the rules read it, with the JSON from which its View is decoded.
type watched struct {
	metav1.Object
	raw []byte
}

// NewWatches returns Watches that end with ctx.
func NewWatches(ctx context.Context, api API, client dynamic.Interface) *Watches {
	return &Watches{
		Changed: make(chan struct{}, 1), Errors: make(chan error, 1), ctx: ctx, api: api, client: client, watches: map[query]*kindWatch{},
	}
}

// Snapshot returns a user's Snapshot of this moment.
func (w *Watches) Snapshot(secrets bool) *Snapshot {
	s := w.api.SnapshotFor(w.ctx, secrets)
	s.cached = w
	return s
}

// Follow starts to watch a kind in a namespace. It fails if the user may not. A kind that the cluster lacks just has no objects.
func (w *Watches) Follow(kind ref.Kind, namespace string) error {
	err := w.watchOf(kind, namespace).err
	if cause := absence(""); errors.As(err, &cause) {
		return nil
	}
	return err
}

// Ended returns an object as it was when a watch saw that it had ended, or nil.
func (w *Watches) Ended(r ref.Ref) *snapshot.Object {
	object, _ := w.ended.Load(r)
	last, _ := object.(*snapshot.Object)
	return last
}

// storeOf leaves to the API server what changes no object's readiness by itself, and what the user may read but not watch.
func (w *Watches) storeOf(kind ref.Kind, namespace string) (toolscache.Store, error) {
	if k := kinds.Of(kind); namespace == "" || k.NeededByPods || kind == ref.ResourceQuota || kind == ref.LimitRange {
		return nil, errUncached
	}
	found := w.watchOf(kind, namespace)
	if cause := absence(""); found.err != nil && !errors.As(found.err, &cause) {
		return nil, errUncached
	}
	return found.store, found.err
}

func (w *Watches) watchOf(kind ref.Kind, namespace string) *kindWatch {
	q := query{kind: kind, namespace: namespace}
	if w.watches[q] != nil {
		return w.watches[q]
	}
	store, err := w.start(kind, namespace)
	found := &kindWatch{store, err}
	if cause := absence(""); err == nil || errors.As(err, &cause) || apierrors.IsForbidden(err) {
		w.watches[q] = found // Any other failure is tried again by the next read.
	}
	return found
}

// start runs an informer, and waits for its first list.
func (w *Watches) start(kind ref.Kind, namespace string) (_ toolscache.Store, err error) {
	resource, fields := corev1.SchemeGroupVersion.WithResource("events"), warningEvents
	if kind != ref.Event {
		mapping, err := w.api.Mapping(w.ctx, kind)
		if err != nil {
			return nil, err
		}
		resource, fields, kind = mapping.Resource, "", ref.KindOf(mapping.GroupVersionKind.GroupKind())
	}
	objects := w.client.Resource(resource).Namespace(namespace)
	ctx, stop := context.WithCancel(w.ctx)
	defer func() {
		if err != nil {
			stop()
		}
	}()
	// opened gets the outcome of the first attempt to watch, since an informer that may only list would poll.
	opened := make(chan error, 1)
	informer := toolscache.NewSharedInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector, options.ResourceVersion = fields, "" // The list must have the apply that has just ended.
			list, err := objects.List(ctx, options)
			if err != nil {
				offer(opened, err)
				offer(w.Errors, err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = fields
			events, err := objects.Watch(ctx, options)
			// A server that cannot stream a list says so, and the informer then lists in pages.
			if options.SendInitialEvents == nil || !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
				if offer(opened, err); err != nil && !apierrors.IsForbidden(err) && ctx.Err() == nil {
					offer(w.Errors, err)
				}
			}
			return events, err
		},
	}, &unstructured.Unstructured{}, 0)
	changed := func() { offer(w.Changed, struct{}{}) }
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { changed() }, UpdateFunc: func(_, _ any) { changed() }, DeleteFunc: func(any) { changed() },
	})
	err = errors.Join(err, informer.SetWatchErrorHandler(func(*toolscache.Reflector, error) {}),
		informer.SetTransform(func(item any) (any, error) { return w.decode(kind, item) }))
	if err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	select {
	case err = <-opened:
	case <-ctx.Done():
	}
	if err != nil {
		return nil, err
	}
	select {
	case <-informer.HasSyncedChecker().Done():
		return informer.GetStore(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// offer sends a value unless one is waiting already.
func offer[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}

// decode keeps Pods and Events whole, and trims the rest.
func (w *Watches) decode(kind ref.Kind, item any) (any, error) {
	u, ok := item.(*unstructured.Unstructured)
	if !ok {
		return item, nil
	}
	u.SetManagedFields(nil)
	raw, err := u.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if whole := map[ref.Kind]metav1.Object{ref.Pod: &corev1.Pod{}, ref.Event: &corev1.Event{}}[kind]; whole != nil {
		return watched{whole, raw}, rawjson.Unmarshal(raw, whole)
	}
	object, err := kinds.DecodeTrimmed(kind, raw)
	if err == nil && kinds.Of(kind).SuccessOutlives && object.GetDeletionTimestamp() == nil {
		if last := kinds.DescribeWorkload(object); last.State.Phase != snapshot.Waiting {
			w.ended.Store(last.Ref, last)
		} else {
			w.ended.Delete(last.Ref)
		}
	}
	return watched{object, raw}, err
}

func (w *Watches) item(r ref.Ref) (found watched, _ error) {
	store, err := w.storeOf(r.Kind, r.Namespace)
	if err != nil {
		return found, err
	}
	item, _, err := store.GetByKey(toolscache.NewObjectName(r.Namespace, r.Name).String())
	found, _ = item.(watched)
	return found, err
}

// raw returns the JSON of an object, or nil if no watch has it.
func (w *Watches) raw(r ref.Ref) []byte {
	found, _ := w.item(r)
	return found.raw
}

func (w *Watches) get(_ context.Context, r ref.Ref) (metav1.Object, error) {
	found, err := w.item(r)
	return found.Object, err
}

func (w *Watches) list(_ context.Context, q query) (objects []metav1.Object, _ error) {
	store, err := w.storeOf(q.kind, q.namespace)
	if err != nil {
		return nil, err
	}
	for _, item := range store.List() {
		if object := item.(watched).Object; q.matches(object) {
			objects = append(objects, object)
		}
	}
	return objects, nil
}
