package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// mostPods bounds what one list of selected Pods reads from the API server.
const mostPods = 5 * pageSize

// errTooMany comes with the first Pods of a list that has more.
var errTooMany = errors.New("too many Pods")

// Pods implements snapshot.Snapshot. No cache has all Pods, so the API server selects them, unless the Snapshot has them all.
func (s *Snapshot) Pods(selection snapshot.PodSelection) (pods []*corev1.Pod, complete bool) {
	if _, selectable := selection.Labels.Requirements(); !selectable {
		return nil, true
	}
	all := query{kind: ref.Pod, namespace: selection.Namespace}
	selected := query{kind: ref.Pod, namespace: selection.Namespace, selected: true, labels: selection.Labels.String(), node: selection.Node}
	l, ok := s.lists[all]
	if !ok {
		l, ok = s.lists[selected]
	}
	if !ok {
		l = s.listPods(all, selected)
	}
	for _, object := range l.objects {
		if pod, ok := object.(*corev1.Pod); ok && selection.Matches(pod) && !ready.Ended(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods, l.Answer == snapshot.Found
}

// listPods answers one of two queries and remembers the answer: all if the cache can, and else selected.
func (s *Snapshot) listPods(all, selected query) (l listed) {
	q, err := all, errUncached
	if s.cached != nil {
		l.objects, err = s.cached.list(s.ctx, q)
	}
	if errors.Is(err, errUncached) {
		q = selected
		l.objects, err = readLive(s, store.list, q)
	}
	switch {
	case err == nil:
		l.Answer = snapshot.Found
	case !errors.Is(err, errTooMany) && (!apierrors.IsForbidden(err) || !s.AsUser):
		s.Fail(fmt.Errorf("the Pod objects could not be listed: %w", err))
	}
	if s.lists == nil {
		s.lists = map[query]listed{}
	}
	s.lists[q] = l
	return l
}

// selectPods lists the unfinished Pods of a query that the API server selects.
func (a API) selectPods(ctx context.Context, q query) (objects []metav1.Object, err error) {
	options := &client.ListOptions{Namespace: q.namespace, Limit: pageSize, FieldSelector: unfinished}
	if options.LabelSelector, err = labels.Parse(q.labels); err != nil {
		return nil, nil // No Pod has a label that a selector cannot name.
	}
	if q.node != "" {
		options.FieldSelector = fields.AndSelectors(fields.OneTermEqualSelector("spec.nodeName", q.node), unfinished)
	}
	for len(objects) < mostPods {
		var page corev1.PodList
		if err := a.Reader.List(ctx, &page, options); err != nil {
			return nil, err
		}
		for i := range page.Items {
			kinds.Trim(&page.Items[i])
			objects = append(objects, &page.Items[i])
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return objects, nil
		}
	}
	return objects, errTooMany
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
