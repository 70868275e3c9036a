// Package dataset keeps a Dataset's status, which is the only record of its lock, and its finalizer.
package dataset

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/reconcile"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

var grantsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "sluice_lock_grants_total",
	Help: "Dataset locks granted, by access.",
}, []string{"access"})

type reconciler struct {
	reconcile.Env
	tracker *lookup.Tracker
	// results has how writers finished, by UID. A TTL may remove one before its lock is released.
	results *cache.Expiring
}

// Setup registers the controller.
func Setup(mgr ctrl.Manager, env reconcile.Env) error {
	r := &reconciler{Env: env, tracker: env.Lookup.NewTracker(), results: cache.NewExpiring()}
	return reconcile.Controller(mgr, "dataset").
		For(&v1alpha1.Dataset{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.datasetsOf), builder.WithPredicates(reconcile.AnnotatedPods())).
		Watches(&batchv1.Job{}, handler.EnqueueRequestsFromMapFunc(r.datasetsOf)).
		WatchesRawSource(r.tracker).
		Complete(r)
}

func (r *reconciler) datasetsOf(_ context.Context, object client.Object) (requests []ctrl.Request) {
	holder := kinds.DescribeWorkload(object)
	needs := holder.Needs
	if result := holder.Result; len(needs.Writes) > 0 && result != v1alpha1.Stopped {
		r.results.Set(object.GetUID(), result, time.Hour)
	}
	for _, want := range needs.Locks() {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Namespace: want.Ref.Namespace, Name: want.Ref.Name}})
	}
	return requests
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	snap := r.tracker.Snapshot(ctx, req)
	stored, answer := snapshot.Typed[*v1alpha1.Dataset](snap, ref.To(ref.Dataset, req.Namespace, req.Name))
	if answer != snapshot.Found {
		return ctrl.Result{}, snap.Err()
	}
	dataset := stored.DeepCopy()
	// No lock is granted on a Dataset that could vanish under its holder.
	if dataset.DeletionTimestamp == nil {
		if err := r.SetFinalizer(ctx, dataset, true); err != nil {
			return reconcile.Done(err)
		}
	}
	now := reconcile.Time(r.Clock.Now())
	turn, err := observe(snap, dataset, now)
	if err != nil {
		return ctrl.Result{}, err
	}
	next := dataset.DeepCopy()
	changes := decide(next, turn, now, func(h v1alpha1.Holder) v1alpha1.Result { return r.result(snap, dataset, h) })
	if err := r.PatchStatus(ctx, dataset, next); err != nil {
		return reconcile.Done(err)
	}
	for _, c := range changes {
		if c.granted {
			grantsTotal.WithLabelValues(string(c.holder.Access)).Inc()
		}
		var holder runtime.Object
		if c.holder != nil {
			holder = &corev1.ObjectReference{Kind: c.holder.Kind, Namespace: req.Namespace, Name: c.holder.Name, UID: c.holder.UID}
		}
		r.Emit(next, holder, c.event)
	}
	if next.DeletionTimestamp != nil && len(next.Status.Holders) == 0 {
		err = r.SetFinalizer(ctx, next, false)
	}
	return reconcile.Done(errors.Join(err, snap.Err()))
}

func (r *reconciler) result(s snapshot.Snapshot, dataset *v1alpha1.Dataset, h v1alpha1.Holder) v1alpha1.Result {
	seen, _ := r.results.Get(h.UID)
	if result, ok := seen.(v1alpha1.Result); ok {
		return result
	}
	return lock.IntentOf(s, dataset, h).Result
}

// observe works out the next turn from the cache. If that changes the holders, or lets the Dataset go, it is worked out
// again from live reads: the cache may not have a Pod yet, or still have one that has gone.
func observe(snap *lookup.Snapshot, dataset *v1alpha1.Dataset, now metav1.Time) (lock.Turn, error) {
	next := func(raw []*corev1.Pod) ([]*lock.Pod, lock.Turn) {
		pods := lock.Observe(snap, users(raw, dataset), nil)
		return pods, lock.Next(snap, dataset, pods, now)
	}
	_, turn := next(snap.AnnotatedPods(dataset.Namespace))
	leaving := dataset.DeletionTimestamp != nil && len(turn.Holders) == 0
	if !leaving && equality.Semantic.DeepEqual(turn.Holders, dataset.Status.Holders) {
		return turn, nil
	}
	raw, err := snap.LiveAnnotatedPods(dataset.Namespace)
	if err != nil {
		return lock.Turn{}, err
	}
	snap.Settle(func() []ref.Ref {
		var pods []*lock.Pod
		pods, turn = next(raw)
		return basis(snap, dataset, pods, turn)
	})
	return turn, nil
}

// users returns the Pods that want the Dataset or are recorded in it.
func users(pods []*corev1.Pod, dataset *v1alpha1.Dataset) []*corev1.Pod {
	recorded := podsOf(dataset.Status.Holders)
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return !recorded.Has(pod.UID) && kinds.DescribeWorkload(pod).Access(dataset.Name) == ""
	})
}

// basis returns what a turn rests on beside the Pods. A holder that has finished stays finished, and need not be read again.
func basis(s snapshot.Snapshot, dataset *v1alpha1.Dataset, pods []*lock.Pod, turn lock.Turn) (refs []ref.Ref) {
	for _, h := range turn.Ended {
		if lock.IntentOf(s, dataset, h).Result == v1alpha1.Stopped {
			refs = append(refs, lock.HolderRef(dataset.Namespace, h))
		}
	}
	granted := podsOf(turn.Holders).Difference(podsOf(dataset.Status.Holders))
	for _, p := range pods {
		if granted.Has(p.UID) {
			refs = append(refs, p.Basis()...)
		}
	}
	// The write itself checks this Dataset.
	return slices.DeleteFunc(refs, func(r ref.Ref) bool { return r == ref.To(ref.Dataset, dataset.Namespace, dataset.Name) })
}

func podsOf(holders []v1alpha1.Holder) sets.Set[types.UID] {
	pods := sets.New[types.UID]()
	for _, h := range holders {
		pods.Insert(h.Pods...)
	}
	return pods
}
