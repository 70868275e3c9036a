package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// mostPods bounds what one list of selected Pods reads from the API server.
const mostPods = 5 * pageSize

// errTooMany comes with the first Pods of a list that has more.
var errTooMany = errors.New("too many Pods")

// Pods implements snapshot.Snapshot. No cache has all Pods, so the API server selects them.
func (s *Snapshot) Pods(selection snapshot.PodSelection) (pods []*corev1.Pod, complete bool) {
	requirements, selectable := selection.Labels.Requirements()
	if !selectable {
		return nil, true
	}
	q := query{kind: ref.Pod, namespace: selection.Namespace, selected: true, labels: selection.Labels.String(), node: selection.Node}
	q.failed = selection.Failed
	switch _, watched := s.cached.(*Watches); {
	case s.live == nil, watched && selection.Namespace != "":
		q = query{kind: ref.Pod, namespace: selection.Namespace}
	case s.wholeNamespaces && selection.Namespace != "":
		q.labels, q.node, q.unbounded = "", "", true
	}
	l := s.list(q)
	for _, object := range l.candidates(requirements) {
		if pod, ok := object.(*corev1.Pod); ok && selection.Matches(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods, l.Answer == snapshot.Found
}

// candidates returns the listed objects that have the rarest of the labels which a selector requires.
func (l *listed) candidates(requirements labels.Requirements) []metav1.Object {
	if l.byLabel == nil {
		l.byLabel = map[[2]string][]metav1.Object{}
		for _, object := range l.objects {
			for key, value := range object.GetLabels() {
				l.byLabel[[2]string{key, value}] = append(l.byLabel[[2]string{key, value}], object)
			}
		}
	}
	fewest := l.objects
	for _, r := range requirements {
		if r.Operator() == selection.Equals {
			if with := l.byLabel[[2]string{r.Key(), r.ValuesUnsorted()[0]}]; len(with) < len(fewest) {
				fewest = with
			}
		}
	}
	return fewest
}

// selectPods lists the Pods of a query that the API server selects.
func (a API) selectPods(ctx context.Context, q query) (objects []metav1.Object, err error) {
	options := &client.ListOptions{Namespace: q.namespace, Limit: pageSize, FieldSelector: unfinished}
	if options.LabelSelector, err = labels.Parse(q.labels); err != nil {
		return nil, nil // The selector has an invalid label, which no Pod can have.
	}
	if q.failed {
		options.FieldSelector = fields.OneTermEqualSelector("status.phase", string(corev1.PodFailed))
	}
	if q.node != "" {
		options.FieldSelector = fields.AndSelectors(fields.OneTermEqualSelector("spec.nodeName", q.node), options.FieldSelector)
	}
	specs := sharedSpecs{}
	_, err = listTrimmed(func(next metav1.ListOptions) (runtime.Object, error) {
		if len(objects) >= mostPods && !q.unbounded {
			return nil, errTooMany
		}
		page := &corev1.PodList{}
		options.Continue = next.Continue
		return page, a.Reader.List(ctx, page, options)
	}, func(item runtime.Object) bool {
		specs.offer(item.(*corev1.Pod))
		objects = append(objects, item.(*corev1.Pod))
		return true
	})
	if err != nil && !errors.Is(err, errTooMany) {
		return nil, err
	}
	for _, object := range objects {
		specs.giveTo(object.(*corev1.Pod))
	}
	return objects, err
}

// sharedSpecs keeps one full pod spec for each controller revision: that of the newest Pod.
// Keeping every Pod's spec would take many times the memory.
type sharedSpecs map[[2]string]datedSpec

type datedSpec struct {
	corev1.PodSpec
	created metav1.Time
}

func revisionOf(pod *corev1.Pod) [2]string {
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil && kinds.ControllerCreated(ref.Pod, pod) {
		return [2]string{string(controller.UID), pod.Labels[appsv1.ControllerRevisionHashLabelKey]}
	}
	return [2]string{string(pod.UID)}
}

func (s sharedSpecs) offer(whole *corev1.Pod) {
	if newest, ok := s[revisionOf(whole)]; !ok || newest.created.Before(&whole.CreationTimestamp) {
		s[revisionOf(whole)] = datedSpec{whole.Spec, whole.CreationTimestamp}
	}
}

// giveTo puts the shared spec into a trimmed Pod. The Pod keeps its nodeName, hostNetwork, scheduling gates and claims.
func (s sharedSpecs) giveTo(pod *corev1.Pod) {
	own := pod.Spec
	pod.Spec = s[revisionOf(pod)].PodSpec
	pod.Spec.NodeName, pod.Spec.HostNetwork, pod.Spec.SchedulingGates = own.NodeName, own.HostNetwork, own.SchedulingGates
	if len(own.Volumes) > 0 {
		others := slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
		pod.Spec.Volumes = slices.Concat(others, own.Volumes)
	}
}

// listedReplicaSet returns a ReplicaSet from one list of its namespace, or nil.
func (s *Snapshot) listedReplicaSet(r ref.Ref) metav1.Object {
	l := s.list(query{kind: ref.ReplicaSet, namespace: r.Namespace, unbounded: true})
	// The API server lists in the order of names.
	i, ok := slices.BinarySearchFunc(l.objects, r.Name, func(o metav1.Object, name string) int { return cmp.Compare(o.GetName(), name) })
	if ok {
		return l.objects[i]
	}
	return nil
}

// LivePod reads a Pod from the API server, and returns nil if there is none of that name.
func (s *Snapshot) LivePod(namespace, name string) (*corev1.Pod, error) {
	object, err := readLive(s, store.get, ref.To(ref.Pod, namespace, name))
	if err != nil {
		return nil, fmt.Errorf("read pod %s: %w", name, err)
	}
	pod, _ := object.(*corev1.Pod)
	return pod, nil
}
