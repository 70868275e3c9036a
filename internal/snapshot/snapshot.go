// Package snapshot defines the interface through which code that makes no API calls, such as a rule, looks up other objects.
package snapshot

import (
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Answer is the outcome of a look-up.
type Answer int

// Unknown is never proof of absence: the look-up failed, ran out of time or was not allowed.
const (
	Unknown Answer = iota
	Found
	Absent
)

// Snapshot answers questions about a cluster or a set of files. Asking the same question again gives the same answer.
type Snapshot interface {
	// Get looks one object up, ignoring the reference's version. The Object is nil unless it is Found.
	Get(r ref.Ref) (*Object, Answer)
	// Why explains an answer other than Found where there is more to say, such as a missing right or CRD.
	Why(r ref.Ref) string
	// List returns a known kind's objects in a namespace, ordered by name. It may leave out a ReplicaSet that has a controller.
	List(kind ref.Kind, namespace string) []*Object
	// All returns the trimmed objects of a known kind, unordered and without their states.
	// The namespace "" means all namespaces. The Answer is Found or Unknown. The slice is shared: never change it.
	All(kind ref.Kind, namespace string) ([]metav1.Object, Answer)
	// Pods returns the selected Pods, ordered by name. It may cost a request, so ask only if the answer matters.
	// complete is false if the list failed or was cut short. Pods from a cluster have a full spec, but to save memory, all Pods of one
	// revision share the spec of the newest.
	Pods(selection PodSelection) (pods []*corev1.Pod, complete bool)
	// FailedCreates returns a namespace's FailedCreate Events, in which controllers report that the API server refused a create.
	// It costs a request.
	FailedCreates(namespace string) []*corev1.Event
	// Warnings returns the Events of the type Warning about one object, or with the UID "" about all of a namespace.
	// It costs a request for each namespace. The slice is shared: never change it.
	Warnings(namespace string, about types.UID) []*corev1.Event
	// View returns a workload with its pod templates, or nil. It may cost a request.
	View(r ref.Ref) *workload.View
	// HasClusterAutoscaler reports whether the Cluster Autoscaler has left its status in the cluster. It may cost a request.
	HasClusterAutoscaler() bool
	// Occupants returns the Pods of all namespaces that have room on a node, or none if they are not known. It may cost a request.
	// The slice is shared: never change it.
	Occupants(node string) []*Occupant
	// Serves says whether the API server has a kind. It may cost a request.
	Serves(kind schema.GroupKind) Answer
	// OlderThan reports whether the API server is known to be older than the given minor version of Kubernetes 1. It costs a request.
	OlderThan(minor uint) bool
	// MayCreateSecrets reports whether a ServiceAccount is known to have that right in its namespace. It costs a request.
	MayCreateSecrets(account ref.Ref) bool
	// Referrers returns the objects of a kind whose index key is the name of the given object, ordered by name: the Datasets
	// of a claim, the EndpointSlices of a Service, or the autoscalers of a workload.
	Referrers(to ref.Ref, kind ref.Kind) []*Object
	// Traits returns the traits of a kind.
	Traits(kind ref.Kind) workload.Traits
	// Fail records a failed look-up.
	Fail(err error)
	// Failures describes the look-ups that have failed so far.
	Failures() []string
}

// Object is what is known of one object.
type Object struct {
	Ref ref.Ref
	workload.Traits
	// Version is the object's app.kubernetes.io/version label.
	Version string
	State   State
	workload.Needs
	// Uses are the datasets of another operator that one of its objects needs.
	Uses []workload.Dependency
	// PodMeta is the metadata of the pod template, for a workload that takes annotations and is not a Pod.
	PodMeta *metav1.ObjectMeta
	// PodPorts is that template's spec, of which only the ports are known. It is nil if they are not.
	PodPorts *corev1.PodSpec
	// Route is nil unless the object is an Ingress or a route of the Gateway API.
	Route *workload.Route
	// TemplateFrom is the Deployment whose pod template a Rollout uses, if it has none of its own.
	TemplateFrom ref.Ref
	// Idle is true if a workload wants no Pod now: it is scaled to zero, suspended, or between two runs.
	Idle bool
	// Result is Succeeded or Failed for a Job or Pod that has finished, and Stopped for anything else.
	Result v1alpha1.Result
	// Keys are the key names of a ConfigMap or Secret, in order.
	Keys []string
	// BinaryKeys are those of a ConfigMap's Keys that are in binaryData, in order.
	BinaryKeys []string
	// Raw is the object itself, typed or unstructured. It may be trimmed and is shared: never change it.
	Raw metav1.Object
}

// AwaitsPods reports whether the object is a workload that wants Pods now, some of which may not have started.
func (o *Object) AwaitsPods() bool {
	// A CronJob stays ready after its first success.
	return !o.Idle && o.Result == v1alpha1.Stopped && (o.State.Phase == Waiting || o.Role == workload.Recurring)
}

// UID is the object's UID.
func (o *Object) UID() types.UID { return o.Raw.GetUID() }

// Deleting reports whether the object is being deleted.
func (o *Object) Deleting() bool { return o.Raw.GetDeletionTimestamp() != nil }

// ScaledToZero reports whether the object is a long-running workload that wants no Pod.
func (o *Object) ScaledToZero() bool { return o.Role == workload.LongRunning && o.Idle }

// Phase is how far a target has come.
type Phase int

// Failed means failed for good.
const (
	Waiting Phase = iota
	Ready
	Failed
)

// State is a target's Phase and the reason for it.
type State struct {
	Phase Phase
	// Reason follows the target's name in a sentence, as in "is scaled to zero". It is empty for Ready.
	Reason string
	// WayOut says what the user must do about a Waiting target that will not get ready by itself. It is empty for any other.
	WayOut string
	// Stale is true if the target's controller has not seen its last change, so that its status says nothing.
	Stale bool
}

// IsReady is the State of a target that is ready.
var IsReady = State{Phase: Ready}

// Waits returns the State of a target that is not ready yet.
func Waits(format string, args ...any) State {
	return State{Phase: Waiting, Reason: fmt.Sprintf(format, args...)}
}

// Typed looks an object up and returns it as its Go type, or the zero value unless it is Found.
func Typed[T metav1.Object](s Snapshot, r ref.Ref) (typed T, answer Answer) {
	object, answer := s.Get(r)
	if answer == Found {
		typed, _ = object.Raw.(T)
	}
	return typed, answer
}

// Datasets returns those of a workload's Datasets that are found.
func Datasets(s Snapshot, needs workload.Needs) (datasets []*v1alpha1.Dataset) {
	for _, want := range needs.Locks() {
		if dataset, answer := Typed[*v1alpha1.Dataset](s, want.Ref); answer == Found {
			datasets = append(datasets, dataset)
		}
	}
	return datasets
}

// DatasetsOf returns the Datasets whose claimName is the given claim, ordered by name.
func DatasetsOf(s Snapshot, claim ref.Ref) (datasets []*v1alpha1.Dataset) {
	for _, object := range s.Referrers(claim, ref.Dataset) {
		if dataset, ok := object.Raw.(*v1alpha1.Dataset); ok {
			datasets = append(datasets, dataset)
		}
	}
	return datasets
}

// Owners returns the chain of controlling owners that starts with first, as far as it can be followed.
func Owners(s Snapshot, namespace string, first *metav1.OwnerReference) []*metav1.OwnerReference {
	return slices.Collect(owners(s, namespace, first))
}

// owners yields the chain of controlling owners lazily: it looks an owner up only when the caller asks for the next one.
func owners(s Snapshot, namespace string, owner *metav1.OwnerReference) iter.Seq[*metav1.OwnerReference] {
	const longest = 4
	return func(yield func(*metav1.OwnerReference) bool) {
		for range longest {
			if owner == nil || !yield(owner) {
				return
			}
			r := ref.Owner(namespace, owner)
			if !s.Traits(r.Kind).TakesAnnotations() {
				return
			}
			object, answer := s.Get(r)
			if answer != Found || object.UID() != owner.UID {
				return
			}
			owner = metav1.GetControllerOfNoCopy(object.Raw)
		}
	}
}

// Selects reports whether the object is a Service that selects Pods with the given labels.
func (o *Object) Selects(podLabels map[string]string) bool {
	service, ok := o.Raw.(*corev1.Service)
	return ok && len(service.Spec.Selector) > 0 && labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(podLabels))
}

// AllOf is All for a kind of the Go type T. Known is false if the objects could not be listed.
func AllOf[T metav1.Object](s Snapshot, kind ref.Kind, namespace string) (typed []T, known bool) {
	objects, answer := s.All(kind, namespace)
	typed = make([]T, 0, len(objects))
	for _, object := range objects {
		if t, ok := object.(T); ok {
			typed = append(typed, t)
		}
	}
	return typed, answer == Found
}

// Controls reports whether uid is the UID of controller, or of any owner further up the chain of controllers.
func Controls(s Snapshot, uid types.UID, namespace string, controller *metav1.OwnerReference) bool {
	for owner := range owners(s, namespace, controller) {
		if owner.UID == uid {
			return true
		}
	}
	return false
}

// Identify returns the canonical reference to an object: without an @version, and with a custom kind named as the object itself has it.
func Identify(s Snapshot, r ref.Ref) ref.Ref {
	if !r.Kind.BuiltIn() {
		if u, _ := Typed[*unstructured.Unstructured](s, r); u != nil {
			r.Kind = ref.KindOf(u.GroupVersionKind().GroupKind())
		}
	}
	return r.Object()
}
