// Package lookup answers a Snapshot's questions from the cache, the API server or files.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/stopwatch"
	"github.com/sluice-gate/sluice/internal/text"
)

const unlimited = math.MaxInt

var (
	// errUncached is a cache's answer for a kind that it does not hold, or not yet.
	errUncached  = errors.New("not cached")
	errOverspent = errors.New("the review has used up its time or its reads")
)

// Allow reports whether an object may be read. If not, the answer is Unknown, and no failure is recorded.
type Allow func(context.Context, ref.Ref) (bool, error)

// Snapshot implements snapshot.Snapshot for one review or one pass. It is not safe for concurrent use.
type Snapshot struct {
	// AsUser is true if reads use a user's credentials. A Forbidden error then does not mean that Sluice lacks a permission.
	AsUser bool
	// Stopwatch, if set, is told of each wait for the API server.
	Stopwatch *stopwatch.Stopwatch

	ctx context.Context //nolint:containedctx // The pure rules that call Get have no context to pass.
	// cached is asked first, and live for what it cannot answer. Either may be nil.
	cached, live store
	// cluster is nil unless the Snapshot is one of the server's reviews.
	cluster *Cluster
	// distrustMiss sends a look-up on to live when the cache does not have the object.
	distrustMiss bool
	// wholeNamespaces is true for a Snapshot that serves many workloads. It lists what it needs of a namespace once,
	// in place of a request for each workload.
	wholeNamespaces bool
	// reads is how many requests to live remain, and deadline is when they must end.
	reads    int
	deadline time.Time
	allow    Allow
	// track is told of each object, and of each kind that is listed, before it is read.
	track func(ref.Ref)

	answers map[ref.Ref]answer
	// prefetched has a function for each look-up that Prefetch has begun, which waits for its answer.
	prefetched     map[ref.Ref]func() answer
	lists          map[query]*listed
	wholeWorkloads wholeWorkloads
	failures       []error
	// passedOver has the kinds that were asked for, but that this Snapshot may not read.
	passedOver   sets.Set[ref.Kind]
	autoscaler   *bool
	occupancy    occupancy
	version      *utilversion.Version
	makesSecrets map[ref.Ref]bool
	// probeFailed is true once the dry run of a Secret has got no answer. The next would fare no better.
	probeFailed bool
}

var _ snapshot.Snapshot = (*Snapshot)(nil)

type answer struct {
	object *snapshot.Object
	snapshot.Answer
	why string
	// fresh is true if Refresh need not read the object again, for example because the answer came from the API server.
	fresh bool
}

// Get implements snapshot.Snapshot.
func (s *Snapshot) Get(r ref.Ref) (*snapshot.Object, snapshot.Answer) {
	r = r.Object()
	a, ok := s.answers[r]
	if !ok {
		a = s.lookUp(r)
		if s.answers == nil {
			s.answers = map[ref.Ref]answer{}
		}
		s.answers[r] = a
	}
	return a.object, a.Answer
}

func (s *Snapshot) lookUp(r ref.Ref) answer {
	if wait := s.prefetched[r]; wait != nil {
		delete(s.prefetched, r)
		return wait()
	}
	if r.Kind == ref.Secret && s.cluster != nil && !s.cluster.WatchesSecrets() {
		return s.probe(r)
	}
	if change, ok := s.cached.(*layers); ok {
		if a, answered := change.lookUp(s, r); answered {
			return a
		}
	}
	if s.allow != nil {
		if allowed, err := s.allow(s.ctx, r); err != nil {
			return s.answer(r, nil, err, true)
		} else if !allowed {
			s.passOver(r.Kind)
			return answer{fresh: true}
		}
	}
	if s.track != nil {
		s.track(r)
	}
	if s.cached != nil {
		raw, err := s.cached.get(s.ctx, r)
		// A ReplicaSet is mostly looked up as a Pod's owner, so a miss means that the cache lags.
		distrusted := raw == nil && err == nil && s.live != nil && (s.distrustMiss || kinds.Of(r.Kind).Intermediate)
		if !errors.Is(err, errUncached) && !distrusted {
			return s.answer(r, raw, err, s.live == nil)
		}
	}
	if s.wholeNamespaces && r.Kind == ref.ReplicaSet {
		if raw := s.listedReplicaSet(r); raw != nil {
			return s.answer(r, raw, nil, true)
		}
	}
	raw, err := readLive(s, store.get, r)
	return s.answer(r, raw, err, true)
}

func readLive[Q, R any](s *Snapshot, read func(store, context.Context, Q) (R, error), q Q) (R, error) {
	return request(s, func(ctx context.Context) (R, error) { return read(s.live, ctx, q) })
}

// request spends one of the Snapshot's reads, within its deadline.
func request[R any](s *Snapshot, send func(context.Context) (R, error)) (none R, _ error) {
	ctx := s.ctx
	if !s.deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, s.deadline)
		defer cancel()
	}
	if s.reads--; s.reads < 0 || ctx.Err() != nil {
		return none, errOverspent
	}
	defer s.Stopwatch.Enter(s.Stopwatch.Enter(stopwatch.LookUp))
	return send(ctx)
}

func (s *Snapshot) answer(r ref.Ref, raw metav1.Object, err error, fresh bool) answer {
	var cause absence
	switch {
	case errors.As(err, &cause):
		return answer{Answer: snapshot.Absent, why: string(cause), fresh: true}
	case apierrors.IsForbidden(err) && s.AsUser &&
		(kinds.Of(r.Kind).Preexisting || r.Kind == ref.Clearance || r.Kind.Group == ref.ResourceClaim.Group):
		s.passOver(r.Kind) // Few users may read nodes, classes and claims for devices, and none has to read a Clearance.
		return answer{fresh: true}
	case apierrors.IsForbidden(err) && !kinds.Of(r.Kind).Cached() && !s.AsUser:
		why := "is of a kind that Sluice may not read (grant get, list and watch in a ClusterRole labelled " + v1alpha1.Prefix +
			"aggregate-to-reader=true)"
		s.Fail(awaited{fmt.Errorf("%s %s", r, why)})
		return answer{why: why, fresh: true}
	case err != nil:
		s.Fail(fmt.Errorf("%s could not be looked up: %w", text.Safe(r.String()), err))
		return answer{fresh: true}
	case raw == nil:
		return answer{Answer: snapshot.Absent, fresh: fresh}
	}
	return answer{object: kinds.Describe(r.Kind, raw, related{s}), Answer: snapshot.Found, fresh: fresh}
}

// awaited marks a failure that a reconciler need not retry, because the Tracker requeues the request when the cause is gone.
type awaited struct{ error }

// Refresh re-reads from the API server the objects that came from the cache, and reports whether any has changed.
// It stops at the first failed read, and keeps the cached answer for that object.
func (s *Snapshot) Refresh(refs ...ref.Ref) (changed bool, _ error) {
	for _, r := range refs {
		if r = r.Object(); r.Name == "" {
			changed = s.relist(query{kind: r.Kind, namespace: r.Namespace}) || changed
			continue
		}
		old, _ := s.Get(r)
		if s.answers[r].fresh {
			continue
		}
		now, err := s.reread(r)
		if err != nil {
			return changed, fmt.Errorf("read %s: %w", r, err)
		}
		s.answers[r] = now
		changed = changed || differ(old, now.object)
	}
	return changed, nil
}

// reread reads an object from the API server, and for a Service its EndpointSlices too.
func (s *Snapshot) reread(r ref.Ref) (answer, error) {
	raw, err := readLive(s, store.get, r)
	if cause := absence(""); err != nil && !errors.As(err, &cause) {
		return answer{}, err
	}
	if raw == nil {
		return s.answer(r, nil, err, true), nil
	}
	live := &liveRelated{related: related{s}}
	object := kinds.Describe(r.Kind, raw, live)
	return answer{object: object, Answer: snapshot.Found, fresh: true}, live.err
}

// differ compares the states too, since a Service's changes with its EndpointSlices alone.
func differ(a, b *snapshot.Object) bool {
	if a == nil || b == nil {
		return a != b
	}
	return a.Raw.GetResourceVersion() != b.Raw.GetResourceVersion() || a.State != b.State
}

// Confirm is Refresh for a caller that must not act on cached data.
// An object that cannot be read becomes Unknown, so only the decisions that depend on that object are delayed. Err reports the failure.
func (s *Snapshot) Confirm(refs ...ref.Ref) (changed bool) {
	for _, r := range refs {
		differs, err := s.Refresh(r)
		if err != nil {
			s.answers[r.Object()] = s.answer(r.Object(), nil, err, true)
			s.Fail(err) // Always retry: no watch reports when a live read would work again.
		}
		changed = changed || differs || err != nil
	}
	return changed
}

// Settle calls decide, which returns the objects that its decision depends on, and re-reads those from the API server.
// It repeats until none has changed. This terminates, because each object is re-read at most once.
func (s *Snapshot) Settle(decide func() (basis []ref.Ref)) {
	for again := true; again; {
		again = s.Confirm(decide()...)
	}
}

// Why implements snapshot.Snapshot.
func (s *Snapshot) Why(r ref.Ref) string { return s.answers[r.Object()].why }

func slicesOf(service *corev1.Service) query {
	return query{kind: ref.EndpointSlice, namespace: service.Namespace, key: service.Name}
}

// related implements ready.Related.
type related struct{ *Snapshot }

func (r related) EndpointSlices(service *corev1.Service) []*discoveryv1.EndpointSlice {
	return ofType[*discoveryv1.EndpointSlice](r.query(slicesOf(service)))
}

// liveRelated lists EndpointSlices on the API server, and keeps the error of that list.
type liveRelated struct {
	related
	err error
}

func (r *liveRelated) EndpointSlices(service *corev1.Service) []*discoveryv1.EndpointSlice {
	objects, err := readLive(r.Snapshot, store.list, slicesOf(service))
	r.err = err
	return ofType[*discoveryv1.EndpointSlice](objects)
}

func (r related) BindsOnFirstConsumer(name string) bool {
	class, _ := snapshot.Typed[*storagev1.StorageClass](r, StorageClass(name))
	return class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// StorageClass returns the reference by which a storage class is looked up.
func StorageClass(name string) ref.Ref { return ref.To(ref.StorageClass, "", name) }

// Namespace returns the reference by which a namespace's metadata is looked up.
func Namespace(name string) ref.Ref { return ref.To(ref.Namespace, "", name) }
