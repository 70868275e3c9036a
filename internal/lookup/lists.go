package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

func (s *Snapshot) read(q query) (objects []metav1.Object, err error) {
	if s.track != nil && q.key == "" {
		s.track(ref.To(q.kind, q.namespace, ""))
	}
	err = errUncached
	if s.cached != nil && !q.selected && !q.unbounded {
		objects, err = s.cached.list(s.ctx, q)
	}
	switch {
	case !errors.Is(err, errUncached):
		return objects, err
	case s.wholeNamespaces && q.key != "" && q.kind != ref.Pod:
		l := s.list(query{kind: q.kind, namespace: q.namespace})
		return l.withKey(q.key), l.err
	}
	return readLive(s, store.list, q)
}

func (s *Snapshot) query(q query) []metav1.Object {
	if s.AsUser && q.key == "" { // Most of a user's lists are requests, so each is read once.
		return byName(slices.Clone(s.list(q).objects))
	}
	objects, err := s.read(q)
	s.listFailed(q, err)
	return byName(objects)
}

// listFailed reports whether a list failed, and records why. If the cluster does not serve the kind, the list is just empty.
func (s *Snapshot) listFailed(q query, err error) bool {
	switch cause := absence(""); {
	case err == nil || errors.As(err, &cause) || meta.IsNoMatchError(err):
		return false
	case errors.Is(err, errTooMany):
	case apierrors.IsForbidden(err) && s.AsUser:
		s.passOver(q.kind)
	default:
		s.Fail(fmt.Errorf("the %s objects could not be listed: %w", q.kind.Name, err))
	}
	return true
}

type listed struct {
	objects []metav1.Object
	snapshot.Answer
	err      error
	fresh    bool
	byLabel  map[[2]string][]metav1.Object
	byKey    map[string][]metav1.Object
	byObject map[types.UID][]*corev1.Event
}

// withKey returns the listed objects that have an index key.
func (l *listed) withKey(key string) []metav1.Object {
	if l.byKey == nil {
		l.byKey = map[string][]metav1.Object{}
		for _, object := range l.objects {
			l.byKey[kinds.IndexKey(object)] = append(l.byKey[kinds.IndexKey(object)], object)
		}
	}
	return slices.Clone(l.byKey[key])
}

// relist replaces a cached result of All with a list from the API server, if it fits in one page. It reports whether it did.
func (s *Snapshot) relist(q query) bool {
	if l := s.lists[q]; l == nil || l.Answer != snapshot.Found || l.fresh || len(l.objects) >= pageSize || s.live == nil {
		return false
	}
	objects, err := readLive(s, store.list, q)
	if err == nil {
		s.lists[q] = &listed{objects: objects, Answer: snapshot.Found, fresh: true}
	}
	return err == nil
}

// All implements snapshot.Snapshot.
func (s *Snapshot) All(kind ref.Kind, namespace string) ([]metav1.Object, snapshot.Answer) {
	l := s.list(query{kind: kind, namespace: namespace})
	return l.objects, l.Answer
}

// FailedCreates implements snapshot.Snapshot.
func (s *Snapshot) FailedCreates(namespace string) []*corev1.Event {
	events := ofType[*corev1.Event](s.list(query{kind: ref.Event, namespace: namespace, fields: "reason=FailedCreate"}).objects)
	return slices.DeleteFunc(events, func(e *corev1.Event) bool { return e.Reason != "FailedCreate" }) // Watches has all warnings.
}

// warningEvents is the field selector of the Events of the type Warning.
const warningEvents = "type=" + corev1.EventTypeWarning

// Warnings implements snapshot.Snapshot.
func (s *Snapshot) Warnings(namespace string, about types.UID) []*corev1.Event {
	l := s.list(query{kind: ref.Event, namespace: namespace, fields: warningEvents})
	if l.byObject == nil {
		l.byObject = map[types.UID][]*corev1.Event{"": ofType[*corev1.Event](l.objects)}
		for _, event := range l.byObject[""] {
			if uid := event.InvolvedObject.UID; uid != "" {
				l.byObject[uid] = append(l.byObject[uid], event)
			}
		}
	}
	return l.byObject[about]
}

// list reads a list once. One that has failed is not read again, but is reported each time.
func (s *Snapshot) list(q query) *listed {
	l := s.lists[q]
	if l == nil {
		l = &listed{fresh: s.cached == nil}
		l.objects, l.err = s.read(q)
		if s.lists == nil {
			s.lists = map[query]*listed{}
		}
		s.lists[q] = l
	}
	// If files have no object of a kind such as Node, the answer stays Unknown: the cluster probably has some.
	if !s.listFailed(q, l.err) && (len(l.objects) > 0 || s.live != nil || !kinds.Of(q.kind).Preexisting) {
		l.Answer = snapshot.Found
	}
	return l
}

// HasClusterAutoscaler implements snapshot.Snapshot. It skips the access check, since no finding reveals the ConfigMap's content.
func (s *Snapshot) HasClusterAutoscaler() bool {
	if s.autoscaler == nil {
		r := ref.To(ref.ConfigMap, metav1.NamespaceSystem, "cluster-autoscaler-status")
		var status metav1.Object
		var err error
		if s.live == nil {
			status, err = s.cached.get(s.ctx, r)
		} else if status, err = readLive(s, store.get, r); err != nil && !apierrors.IsForbidden(err) {
			s.Fail(fmt.Errorf("the Cluster Autoscaler's status could not be looked up: %w", err))
		}
		s.autoscaler = new(err == nil && status != nil)
	}
	return *s.autoscaler
}

func byName(objects []metav1.Object) []metav1.Object {
	slices.SortFunc(objects, func(a, b metav1.Object) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects
}

func ofType[T metav1.Object](objects []metav1.Object) (typed []T) {
	for _, object := range objects {
		if t, ok := object.(T); ok {
			typed = append(typed, t)
		}
	}
	return typed
}

// Adopt makes Get return this trimmed object, replacing any earlier answer. It is for a caller that has just listed the object.
func (s *Snapshot) Adopt(kind ref.Kind, raw metav1.Object) {
	delete(s.answers, ref.To(kind, raw.GetNamespace(), raw.GetName()))
	s.adopt(kind, raw)
}

// adopt records a listed object as the answer for its name, unless there is one already. It returns nil if that answer is not Found.
func (s *Snapshot) adopt(kind ref.Kind, raw metav1.Object) *snapshot.Object {
	r := ref.To(kind, raw.GetNamespace(), raw.GetName())
	if _, ok := s.answers[r]; !ok {
		if s.answers == nil {
			s.answers = map[ref.Ref]answer{}
		}
		s.answers[r] = s.answer(r, raw, nil, s.cached == nil || s.live == nil)
	}
	return s.answers[r].object
}

func (s *Snapshot) objects(q query) (objects []*snapshot.Object) {
	for _, raw := range s.query(q) {
		// adopt may return an earlier answer that is newer than the list, so check that the object still matches.
		if object := s.adopt(q.kind, raw); object != nil && q.matches(object.Raw) {
			objects = append(objects, object)
		}
	}
	return objects
}

// List implements snapshot.Snapshot.
func (s *Snapshot) List(kind ref.Kind, namespace string) []*snapshot.Object {
	return s.objects(query{kind: kind, namespace: namespace})
}

// Referrers implements snapshot.Snapshot.
func (s *Snapshot) Referrers(to ref.Ref, kind ref.Kind) []*snapshot.Object {
	if to.Name == "" {
		return nil
	}
	return s.objects(query{kind: kind, namespace: to.Namespace, key: to.Name})
}

// Traits implements snapshot.Snapshot.
func (*Snapshot) Traits(kind ref.Kind) workload.Traits { return kinds.Of(kind).Traits }

// AnnotatedPods returns the unfinished Pods of a namespace that have Sluice's gate or one of the three annotations, ordered by name.
func (s *Snapshot) AnnotatedPods(namespace string) []*corev1.Pod {
	return ofType[*corev1.Pod](s.query(annotatedPods(namespace)))
}

// LiveAnnotatedPods is AnnotatedPods from the API server, for a caller that must not take a failed list for an empty one.
func (s *Snapshot) LiveAnnotatedPods(namespace string) ([]*corev1.Pod, error) {
	objects, err := readLive(s, store.list, annotatedPods(namespace))
	if err != nil {
		return nil, fmt.Errorf("the Pod objects could not be listed: %w", err)
	}
	return ofType[*corev1.Pod](byName(objects)), nil
}
