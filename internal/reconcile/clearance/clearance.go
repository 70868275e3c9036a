// Package clearance stores what a workload no longer waits for.
package clearance

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
)

// Save makes the Clearance of owner say spec. Stored is the one that was read, or nil.
// It writes nothing if nothing changes, and fails with a conflict if stored is out of date.
func Save(
	ctx context.Context, c client.Client, namespace string, owner metav1.OwnerReference, stored *v1alpha1.Clearance,
	spec v1alpha1.ClearanceSpec,
) error {
	// The reference neither controls nor blocks: that would take a right on the workload, and hold up its deletion.
	owner.Controller, owner.BlockOwnerDeletion = nil, nil
	clearance := &v1alpha1.Clearance{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: ready.ClearanceRef(namespace, owner.UID).Name, OwnerReferences: []metav1.OwnerReference{owner},
	}}
	if stored != nil {
		clearance = stored.DeepCopy()
	}
	if equality.Semantic.DeepEqual(clearance.Spec, spec) {
		return nil
	}
	clearance.Spec = *spec.DeepCopy()
	var err error
	if stored != nil {
		err = c.Update(ctx, clearance)
	} else if err = c.Create(ctx, clearance); apierrors.IsAlreadyExists(err) {
		err = apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("clearances").GroupResource(), clearance.Name, err)
	}
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return fmt.Errorf("save the clearance of %s %s: %w", owner.Kind, owner.Name, err)
	}
	return nil
}
