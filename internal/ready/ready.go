// Package ready says whether a target is ready, waiting or failed.
package ready

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Related answers for the objects on which a Service's or a claim's readiness depends.
type Related interface {
	// EndpointSlices returns the EndpointSlices of a Service.
	EndpointSlices(service *corev1.Service) []*discoveryv1.EndpointSlice
	// BindsOnFirstConsumer reports whether the storage class waits for a Pod before it binds.
	BindsOnFirstConsumer(class string) bool
}

var isReady = snapshot.State{Phase: snapshot.Ready}

const staleStatus = "has a status from before its last change"

func waiting(format string, args ...any) snapshot.State {
	return snapshot.State{Phase: snapshot.Waiting, Reason: fmt.Sprintf(format, args...)}
}

// stuck is the state of a target that stays as it is until the user acts.
func stuck(reason, wayOut string) snapshot.State {
	return snapshot.State{Phase: snapshot.Waiting, Reason: reason, WayOut: wayOut}
}

func failed(reason, message string) snapshot.State {
	return snapshot.State{Phase: snapshot.Failed, Reason: "has failed" + detail(reason, message)}
}

// Of returns the state of a typed or unstructured object.
func Of(object metav1.Object, related Related) snapshot.State {
	if object.GetDeletionTimestamp() != nil {
		return waiting("is being deleted")
	}
	switch o := object.(type) {
	case *batchv1.Job:
		return Job(o)
	case *batchv1.CronJob:
		return cronJob(o)
	case *appsv1.Deployment:
		return deployment(o)
	case *appsv1.StatefulSet:
		return statefulSet(o)
	case *appsv1.DaemonSet:
		return daemonSet(o)
	case *corev1.Pod:
		return Pod(o)
	case *corev1.Service:
		return service(o, related)
	case *corev1.PersistentVolumeClaim:
		return claim(o, related)
	case *v1alpha1.Dataset:
		return conditions(o, o.Status.CommonStatus, v1alpha1.ConditionReady)
	case *v1alpha1.Operation:
		return operation(o)
	case *v1alpha1.StatusCheck:
		return statusCheck(o)
	case *v1alpha1.PoolSet:
		return conditions(o, o.Status.CommonStatus, v1alpha1.ConditionReady, v1alpha1.ConditionAvailable)
	case *unstructured.Unstructured:
		return custom(o)
	}
	return isReady
}
