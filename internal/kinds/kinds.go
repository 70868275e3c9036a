// Package kinds says what each kind is to Sluice: its traits, how it is cached, when it is ready, and how it is judged.
// A kind has one file here, and one line in All.
package kinds

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// All lists the kinds that Sluice knows. Those that it judges come first, in the order in which check --live reports them.
// A test checks that config/rbac and config/webhook match this list.
var All = slices.Concat([]*Kind{
	deployment,
	statefulSet,
	daemonSet,
	cronJob,
	job,
	replicaSet,
	replicationController,
	argoRollout,
	jobSet,
	pod,
	service,
	claim,
	ingress,
	httpRoute,
	grpcRoute,
	autoscaler,
	dataset,
	operationKind,
	poolSet,
	statusCheck,

	configMap,
	secret,
	serviceAccount,
	priorityClass,
	runtimeClass,
	resourceQuota,
	limitRange,
	storageClass,
	csiDriver,
	volume,
	node,
	nodePool,
	deviceClass,
	resourceClaim,
	resourceClaimTemplate,
	ingressClass,
	gateway,
	referenceGrant,
	endpointSlice,
	namespace,
	clearance,
}, SecretMakers, upstreamKinds())

var byID, byType = func() (map[ref.Kind]*Kind, map[reflect.Type]*Kind) {
	byID, byType := map[ref.Kind]*Kind{}, map[reflect.Type]*Kind{}
	for _, k := range All {
		if byID[k.ID] = k; k.Cached() {
			byType[reflect.TypeOf(k.New())] = k
		}
	}
	return byID, byType
}()

// Of returns the entry of a kind. A kind that is not Known gets one with no traits, which reads the Ready condition.
func Of(id ref.Kind) *Kind {
	if k := byID[id]; k != nil {
		return k
	}
	return cmp.Or(addedKind(id), unlisted)
}

// For returns the entry of an object's kind. A typed object need not have its apiVersion and kind set.
// If the object's Go type is not the one that its kind is cached as, For returns the entry unlisted.
func For(object metav1.Object) *Kind {
	switch o := object.(type) {
	case *unstructured.Unstructured:
		if k := Of(ref.KindOf(o.GroupVersionKind().GroupKind())); !k.Cached() {
			return k
		}
	case *metav1.PartialObjectMetadata:
		if k := Of(ref.KindOf(o.GroupVersionKind().GroupKind())); k.Cached() && reflect.TypeOf(k.New()) == reflect.TypeOf(o) {
			return k
		}
	default:
		return cmp.Or(byType[reflect.TypeOf(object)], unlisted)
	}
	return unlisted
}

// List returns the objects of a namespace whose kinds are cached and have one of the given roles.
// It leaves out a ReplicaSet or ReplicationController that has a controller, such as a Deployment.
func List(s snapshot.Snapshot, namespace string, roles ...workload.Role) (objects []*snapshot.Object) {
	for _, role := range roles {
		for _, k := range All {
			if k.Role == role && k.Cached() {
				objects = append(objects, s.List(k.ID, namespace)...)
			}
		}
	}
	return slices.DeleteFunc(objects, func(o *snapshot.Object) bool { return o.Intermediate && metav1.GetControllerOfNoCopy(o.Raw) != nil })
}

// ListUncached returns the workloads of a namespace whose kinds are not cached, such as Rollouts. It costs a request for each kind.
// Known is false if a workload kind, cached or not, could not be listed.
func ListUncached(s snapshot.Snapshot, namespace string) (workloads []*snapshot.Object, known bool) {
	known = true
	for _, k := range Known() {
		if !k.TakesAnnotations() || k.Role == workload.SinglePod {
			continue
		}
		objects, answer := s.All(k.ID, namespace)
		if known = known && answer == snapshot.Found; !k.Cached() {
			for _, object := range objects {
				workloads = append(workloads, DescribeWorkload(object))
			}
		}
	}
	return workloads, known
}

// AddToScheme registers the Go types of all kinds.
func AddToScheme(scheme *runtime.Scheme) (err error) {
	for _, k := range All {
		if k.scheme != nil {
			err = errors.Join(err, k.scheme(scheme))
		}
	}
	return err
}
