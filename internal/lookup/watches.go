package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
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
	client  client.WithWatch
	watches map[query]*kindWatch
	// ended has each object that has ended, since a TTL may remove a Job before the command has looked at it.
	ended sync.Map
}

// kindWatch is a synced store, or why there is none.
type kindWatch struct {
	store toolscache.Store
	err   error
}

// watched is an object as the rules read it, with the whole one from which its View is made.
type watched struct {
	metav1.Object
	whole client.Object
}

// NewWatches returns Watches that end with ctx.
func NewWatches(ctx context.Context, api API, c client.WithWatch) *Watches {
	return &Watches{
		Changed: make(chan struct{}, 1), Errors: make(chan error, 1), ctx: ctx, api: api, client: c, watches: map[query]*kindWatch{},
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
	fields := warningEvents
	if kind != ref.Event {
		mapping, err := w.api.Mapping(w.ctx, kind)
		if err != nil {
			return nil, err
		}
		fields, kind = "", ref.KindOf(mapping.GroupVersionKind.GroupKind())
	}
	// The list of a kind that has a Go type comes as protobuf, which takes a quarter of the time.
	empty, err := w.api.emptyList(w.ctx, kind)
	if err != nil {
		return nil, err
	}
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
			list := empty.DeepCopyObject().(client.ObjectList)
			page := &client.ListOptions{Namespace: namespace, Limit: options.Limit, Continue: options.Continue, Raw: &options}
			err := w.client.List(ctx, list, page)
			if err != nil {
				offer(opened, err)
				offer(w.Errors, err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = fields
			events, err := w.client.Watch(ctx, empty, &client.ListOptions{Namespace: namespace, Raw: &options})
			// A server that cannot stream a list says so, and the informer then lists in pages.
			if options.SendInitialEvents == nil || !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
				if offer(opened, err); err != nil && !apierrors.IsForbidden(err) && ctx.Err() == nil {
					offer(w.Errors, err)
				}
			}
			return events, err
		},
	}, nil, 0)
	changed := func() { offer(w.Changed, struct{}{}) }
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { changed() }, UpdateFunc: func(_, _ any) { changed() }, DeleteFunc: func(any) { changed() },
	})
	err = errors.Join(err, informer.SetWatchErrorHandler(func(*toolscache.Reflector, error) {}),
		informer.SetTransform(func(item any) (any, error) { return w.trim(kind, item), nil }))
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

// trim keeps Pods and Events whole, and trims the rest.
func (w *Watches) trim(kind ref.Kind, item any) any {
	whole, ok := item.(client.Object)
	if !ok {
		return item
	}
	if whole.SetManagedFields(nil); kind == ref.Pod || kind == ref.Event {
		return watched{whole, whole}
	}
	object := whole.DeepCopyObject().(client.Object)
	if kinds.Trim(object); kinds.Of(kind).SuccessOutlives && object.GetDeletionTimestamp() == nil {
		if last := kinds.DescribeWorkload(object); last.State.Phase != snapshot.Waiting {
			w.ended.Store(last.Ref, last)
		} else {
			w.ended.Delete(last.Ref)
		}
	}
	return watched{object, whole}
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
	if found.whole == nil {
		return nil
	}
	raw, _ := json.Marshal(found.whole) // What the API server has sent can be encoded.
	return raw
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
