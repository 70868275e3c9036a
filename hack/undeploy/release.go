package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
)

const pageSize = client.Limit(500)

func listQueuedWriters(ctx context.Context, c client.Client) error {
	pods, err := heldPods(ctx, c)
	if err != nil {
		return err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Annotations[v1alpha1.AnnotationWrites] == "" })
	if len(pods) == 0 {
		fmt.Println("No writer is queued.")
		return nil
	}
	fmt.Println("Without Sluice these queued writers start at once, whoever holds their Datasets:")
	for _, pod := range pods {
		fmt.Printf("  %s/%s writes %q\n", pod.Namespace, pod.Name, pod.Annotations[v1alpha1.AnnotationWrites])
	}
	return nil
}

func heldPods(ctx context.Context, c client.Client) ([]corev1.Pod, error) {
	var held []corev1.Pod
	for next := ""; ; {
		var page corev1.PodList
		if err := c.List(ctx, &page, client.MatchingFields{"spec.nodeName": ""}, pageSize, client.Continue(next)); err != nil {
			return nil, fmt.Errorf("list unscheduled pods: %w", err)
		}
		for _, pod := range page.Items {
			if pod.DeletionTimestamp == nil && slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: v1alpha1.Gate}) {
				held = append(held, pod)
			}
		}
		if next = page.Continue; next == "" {
			return held, nil
		}
	}
}

func liftHolds(ctx context.Context, c client.Client) error {
	lift := client.RawPatch(types.StrategicMergePatchType, lock.LiftGate().JSON())
	pods, err := heldPods(ctx, c)
	for _, pod := range pods {
		err = errors.Join(err, report("Pod", &pod, c.Patch(ctx, &pod, lift)))
	}
	return err
}

// orphanPools cuts each pool loose from its PoolSet, which would otherwise take it along when it is deleted.
func orphanPools(ctx context.Context, c client.Client) error {
	orphan := func(obj client.Object) bool {
		owners := obj.GetOwnerReferences()
		kept := slices.DeleteFunc(slices.Clone(owners), func(owner metav1.OwnerReference) bool {
			return owner.APIVersion == v1alpha1.GroupVersion.String() && owner.Kind == "PoolSet"
		})
		obj.SetOwnerReferences(kept)
		return len(kept) != len(owners)
	}
	return errors.Join(
		editAll(ctx, c, appsv1.SchemeGroupVersion.WithKind("StatefulSet"), orphan),
		editAll(ctx, c, corev1.SchemeGroupVersion.WithKind("Service"), orphan))
}

func removeFinalizers(ctx context.Context, c client.Client) error {
	remove := func(obj client.Object) bool { return controllerutil.RemoveFinalizer(obj, v1alpha1.Finalizer) }
	err := editAll(ctx, c, batchv1.SchemeGroupVersion.WithKind("Job"), remove)
	for _, kind := range []string{"Dataset", "Operation", "PoolSet", "StatusCheck"} {
		err = errors.Join(err, editAll(ctx, c, v1alpha1.GroupVersion.WithKind(kind), remove))
	}
	return err
}

// editAll offers the metadata of every object of a kind to change, and writes back those that it says it changed.
// One object that cannot be written does not keep the others stuck.
func editAll(ctx context.Context, c client.Client, kind schema.GroupVersionKind, change func(client.Object) bool) (failed error) {
	for next := ""; ; {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		switch err := c.List(ctx, &page, pageSize, client.Continue(next)); {
		case meta.IsNoMatchError(err), apierrors.IsNotFound(err): // the CRD is gone
			return failed
		case err != nil:
			return errors.Join(failed, fmt.Errorf("list each %s: %w", kind.Kind, err))
		}
		for _, obj := range page.Items {
			if change(&obj) {
				failed = errors.Join(failed, report(kind.Kind, &obj, edit(ctx, c, kind, client.ObjectKeyFromObject(&obj), change)))
			}
		}
		if next = page.Continue; next == "" {
			return failed
		}
	}
}

func edit(ctx context.Context, c client.Client, kind schema.GroupVersionKind, key client.ObjectKey, change func(client.Object) bool) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		obj := &metav1.PartialObjectMetadata{}
		obj.SetGroupVersionKind(kind)
		if err := c.Get(ctx, key, obj); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{})
		change(obj)
		return c.Patch(ctx, obj, patch)
	})
}

// report prints an object that was written, or says which one could not be.
func report(kind string, obj client.Object, err error) error {
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("patch %s %s: %w", kind, client.ObjectKeyFromObject(obj), err)
	}
	fmt.Printf("  %s %s\n", kind, client.ObjectKeyFromObject(obj))
	return nil
}
