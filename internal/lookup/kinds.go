// Package lookup answers a Snapshot's questions from the cache, the API server or files.
package lookup

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

func empty[T any, P interface {
	*T
	client.Object
}]() client.Object {
	return P(new(T))
}

func metadataOf(kind ref.Kind) func() client.Object {
	return func() client.Object {
		object := &metav1.PartialObjectMetadata{}
		object.SetGroupVersionKind(kind.GroupVersionKind())
		return object
	}
}

// types has the Go type of each kind that is cached.
var types = map[ref.Kind]func() client.Object{
	ref.ConfigMap:     empty[corev1.ConfigMap],
	ref.Secret:        empty[corev1.Secret],
	ref.Claim:         empty[corev1.PersistentVolumeClaim],
	ref.Pod:           empty[corev1.Pod],
	ref.Service:       empty[corev1.Service],
	ref.DaemonSet:     empty[appsv1.DaemonSet],
	ref.Deployment:    empty[appsv1.Deployment],
	ref.StatefulSet:   empty[appsv1.StatefulSet],
	ref.ReplicaSet:    metadataOf(ref.ReplicaSet),
	ref.CronJob:       empty[batchv1.CronJob],
	ref.Job:           empty[batchv1.Job],
	ref.Clearance:     empty[v1alpha1.Clearance],
	ref.Dataset:       empty[v1alpha1.Dataset],
	ref.Operation:     empty[v1alpha1.Operation],
	ref.PoolSet:       empty[v1alpha1.PoolSet],
	ref.StatusCheck:   empty[v1alpha1.StatusCheck],
	ref.Namespace:     metadataOf(ref.Namespace),
	ref.EndpointSlice: empty[discoveryv1.EndpointSlice],
	ref.StorageClass:  empty[storagev1.StorageClass],
}

// New returns an empty object of the Go type that Sluice reads a kind into, or nil for a kind that it reads unstructured.
func New(kind ref.Kind) client.Object {
	if newObject := types[kind]; newObject != nil {
		return newObject()
	}
	return nil
}

// describe works out what the rules and holds want to know of an object.
func describe(kind ref.Kind, raw metav1.Object, related ready.Related) *snapshot.Object {
	object := &snapshot.Object{
		Ref:     ref.To(kind, raw.GetNamespace(), raw.GetName()),
		Version: raw.GetLabels()[v1alpha1.LabelVersion],
		State:   ready.Of(raw, related),
		Raw:     raw,
	}
	switch o := raw.(type) {
	case *corev1.ConfigMap:
		object.Keys, object.BinaryKeys = configMapKeys(o)
	case *corev1.Secret:
		object.Keys = slices.AppendSeq(slices.Collect(maps.Keys(o.Data)), maps.Keys(o.StringData))
	case *v1alpha1.Operation:
		object.Needs = workload.OperationNeeds(o)
	default:
		if workload.IsPlain(kind) {
			object.Needs = workload.NeedsOf(raw)
		} else if w := validate.View(raw); w != nil {
			object.Needs = w.Needs
		}
	}
	slices.Sort(object.Keys)
	return object
}
