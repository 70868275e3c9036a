package uninstall

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/workload"
)

const pageSize = client.Limit(500)

// Cleaner undoes what Sluice has done to users' objects. It stops no running workload, and is safe to use again after a failure.
type Cleaner struct {
	// Client reads from the API server, and not from a cache.
	Client client.Client
	// Namespace is the one to clean, or "" for all.
	Namespace string
	// Say is given a line for each step, and for each object that is written.
	Say func(format string, args ...any)
}

// Release lifts every hold and removes Sluice's finalizers, so that nothing waits for a reconciler any more.
func (c Cleaner) Release(ctx context.Context) error {
	return errors.Join(c.liftHolds(ctx), c.removeFinalizers(ctx))
}

// SayQueuedWriters lists the held Pods that will write to a Dataset out of turn once they are released.
func (c Cleaner) SayQueuedWriters(ctx context.Context) error {
	pods, err := c.heldPods(ctx)
	if err != nil {
		return err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Annotations[v1alpha1.AnnotationWrites] == "" })
	if len(pods) == 0 {
		c.Say("No writer is queued.")
		return nil
	}
	c.Say("Without Sluice these queued writers start at once, whoever holds their Datasets:")
	for _, pod := range pods {
		c.Say("  %s/%s writes %q", pod.Namespace, pod.Name, pod.Annotations[v1alpha1.AnnotationWrites])
	}
	return nil
}

// heldPods returns the metadata of the Pods that have Sluice's gate.
func (c Cleaner) heldPods(ctx context.Context) (held []corev1.Pod, _ error) {
	unscheduled := client.MatchingFields{"spec.nodeName": ""}
	for next := ""; ; {
		var page corev1.PodList
		if err := c.Client.List(ctx, &page, client.InNamespace(c.Namespace), unscheduled, pageSize, client.Continue(next)); err != nil {
			return nil, fmt.Errorf("list unscheduled pods: %w", err)
		}
		for _, pod := range page.Items {
			if pod.DeletionTimestamp == nil && workload.GateIndex(pod.Spec.SchedulingGates) >= 0 {
				pod.ManagedFields = nil
				held = append(held, corev1.Pod{ObjectMeta: pod.ObjectMeta})
			}
		}
		if next = page.Continue; next == "" {
			return held, nil
		}
	}
}

func (c Cleaner) liftHolds(ctx context.Context) error {
	lift := client.RawPatch(types.StrategicMergePatchType, lock.LiftGate().JSON())
	pods, err := c.heldPods(ctx)
	for _, pod := range pods {
		err = errors.Join(err, c.report("released", "Pod", &pod, c.Client.Patch(ctx, &pod, lift)))
	}
	return err
}

// orphanPools cuts each pool loose from its PoolSet, which would otherwise take it along when it is deleted.
func (c Cleaner) orphanPools(ctx context.Context) error {
	orphan := func(obj client.Object) bool {
		owners := obj.GetOwnerReferences()
		kept := slices.DeleteFunc(slices.Clone(owners), func(owner metav1.OwnerReference) bool {
			return owner.APIVersion == v1alpha1.GroupVersion.String() && owner.Kind == "PoolSet"
		})
		obj.SetOwnerReferences(kept)
		return len(kept) != len(owners)
	}
	return errors.Join(
		c.editAll(ctx, appsv1.SchemeGroupVersion.WithKind("StatefulSet"), "orphaned", orphan),
		c.editAll(ctx, corev1.SchemeGroupVersion.WithKind("Service"), "orphaned", orphan))
}

func (c Cleaner) removeFinalizers(ctx context.Context) error {
	const done = "removed the finalizer of"
	remove := func(obj client.Object) bool { return controllerutil.RemoveFinalizer(obj, v1alpha1.Finalizer) }
	err := c.editAll(ctx, batchv1.SchemeGroupVersion.WithKind("Job"), done, remove)
	for _, kind := range []string{"Dataset", "Operation", "PoolSet", "StatusCheck"} {
		err = errors.Join(err, c.editAll(ctx, v1alpha1.GroupVersion.WithKind(kind), done, remove))
	}
	return err
}

// editAll offers the metadata of every object of a kind to change, and writes back those that it says it changed.
// One object that cannot be written does not keep the others stuck.
func (c Cleaner) editAll(ctx context.Context, kind schema.GroupVersionKind, done string, change func(client.Object) bool) (failed error) {
	for next := ""; ; {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		switch err := c.Client.List(ctx, &page, client.InNamespace(c.Namespace), pageSize, client.Continue(next)); {
		case lookup.NotServed(err):
			return failed
		case err != nil:
			return errors.Join(failed, fmt.Errorf("list each %s: %w", kind.Kind, err))
		}
		for _, obj := range page.Items {
			if change(&obj) {
				failed = errors.Join(failed, c.report(done, kind.Kind, &obj, c.edit(ctx, kind, client.ObjectKeyFromObject(&obj), change)))
			}
		}
		if next = page.Continue; next == "" {
			return failed
		}
	}
}

func (c Cleaner) edit(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey, change func(client.Object) bool) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		obj := &metav1.PartialObjectMetadata{}
		obj.SetGroupVersionKind(kind)
		if err := c.Client.Get(ctx, key, obj); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{})
		change(obj)
		return c.Client.Patch(ctx, obj, patch)
	})
}

// report says what was done to an object, or which one could not be written.
func (c Cleaner) report(done, kind string, obj client.Object, err error) error {
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("patch %s %s: %w", kind, client.ObjectKeyFromObject(obj), err)
	}
	c.Say("  %s %s %s", done, kind, client.ObjectKeyFromObject(obj))
	return nil
}
