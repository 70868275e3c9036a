package reconcile

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/workload"
)

// AnnotatedPods lets through the Pod events that can change a hold or a lock.
func AnnotatedPods() predicate.Predicate {
	annotated := func(object client.Object) bool {
		pod, ok := object.(*corev1.Pod)
		return ok && kinds.IsAnnotated(pod)
	}
	filter := predicate.NewPredicateFuncs(annotated)
	filter.UpdateFunc = func(e event.UpdateEvent) bool {
		before, _ := e.ObjectOld.(*corev1.Pod)
		after, _ := e.ObjectNew.(*corev1.Pod)
		// Any change of a gated Pod counts, since it makes a patch that is under way conflict.
		return (annotated(before) || annotated(after)) && (workload.GateIndex(before.Spec.SchedulingGates) >= 0 ||
			before.UID != after.UID || lock.Finished(before) != lock.Finished(after) || before.Status.Phase != after.Status.Phase ||
			!before.DeletionTimestamp.Equal(after.DeletionTimestamp) || !maps.Equal(before.Annotations, after.Annotations) ||
			!equality.Semantic.DeepEqual(before.OwnerReferences, after.OwnerReferences))
	}
	return filter
}

// Reference returns an owner as the subject of an Event.
func Reference(namespace string, owner metav1.OwnerReference) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: namespace, Name: owner.Name, UID: owner.UID}
}
