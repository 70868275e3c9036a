package lookup

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
)

// Static is a fixed set of objects, such as those of some files. Its zero value is empty. It is not safe for concurrent use.
type Static struct {
	objects map[ref.Ref]*lazy
	// names has the objects of each kind and namespace, and custom the kinds that have no Go type.
	names  map[query][]*lazy
	custom []ref.Kind
	// keyed caches the lists of each kind and namespace, by index key. The key "" has all the objects.
	keyed map[query]map[string][]metav1.Object
	// placed caches the result of occupancy.
	placed occupancy
}

// lazy is decoded on first use, since most objects are never referred to.
type lazy struct {
	kind      ref.Kind
	namespace string
	raw       []byte
	object    metav1.Object
}

// Add adds an object of the Go type that its kind is cached as, or an unstructured one. It replaces one of the same name.
func (s *Static) Add(kind ref.Kind, object metav1.Object) {
	s.add(ref.To(kind, object.GetNamespace(), object.GetName()), lazy{object: object})
}

// AddJSON adds an object that is decoded when it is first looked up.
func (s *Static) AddJSON(r ref.Ref, raw []byte) {
	s.add(r, lazy{kind: r.Kind, namespace: r.Namespace, raw: raw})
}

func (s *Static) add(r ref.Ref, l lazy) {
	if s.objects == nil {
		s.objects, s.names = map[ref.Ref]*lazy{}, map[query][]*lazy{}
	}
	s.keyed, s.placed = nil, nil
	if earlier := s.objects[r]; earlier != nil {
		*earlier = l
		return
	}
	q := query{kind: r.Kind, namespace: r.Namespace}
	if !kinds.Of(r.Kind).Cached() && !slices.Contains(s.custom, r.Kind) {
		s.custom = append(s.custom, r.Kind)
	}
	s.objects[r], s.names[q] = &l, append(s.names[q], &l)
	if everywhere := (query{kind: r.Kind}); q != everywhere {
		s.names[everywhere] = append(s.names[everywhere], &l)
	}
}

// Snapshot returns a Snapshot in which an object that is not in the set is Absent. Two cases are Unknown instead: a Secret, as in
// the webhook, and an object of a kind that clusters already have, such as Node, unless the set has others of that kind.
func (s *Static) Snapshot() *Snapshot {
	return &Snapshot{ctx: context.Background(), cached: s, allow: func(_ context.Context, r ref.Ref) (bool, error) {
		k := kinds.Of(r.Kind)
		return s.objects[r] != nil || !k.Confidential && (!k.Preexisting || len(s.names[query{kind: r.Kind, namespace: r.Namespace}]) > 0), nil
	}}
}

// SnapshotOver returns a Snapshot that answers from the set for the kinds and namespaces in which it is complete,
// and from the API server for the rest.
func (s *Static) SnapshotOver(ctx context.Context, live API, complete func(kind ref.Kind, namespace string) bool, allow Allow) *Snapshot {
	return &Snapshot{ctx: ctx, cached: partial{s, complete}, live: live, reads: unlimited, allow: allow, wholeNamespaces: true}
}

type partial struct {
	set      *Static
	complete func(kind ref.Kind, namespace string) bool
}

func (p partial) get(ctx context.Context, r ref.Ref) (metav1.Object, error) {
	if !p.complete(r.Kind, r.Namespace) {
		return nil, errUncached
	}
	return p.set.get(ctx, r)
}

func (p partial) list(ctx context.Context, q query) ([]metav1.Object, error) {
	if !p.complete(q.kind, q.namespace) {
		return nil, errUncached
	}
	return p.set.list(ctx, q)
}

func (s *Static) get(_ context.Context, r ref.Ref) (metav1.Object, error) {
	if l := s.objects[r]; l != nil {
		return l.decode()
	}
	for _, kind := range s.custom {
		if l := s.objects[ref.To(kind, r.Namespace, r.Name)]; l != nil && r.Kind.Matches(kind) {
			return l.decode()
		}
	}
	return nil, nil //nolint:nilnil // Absent.
}

func (s *Static) list(_ context.Context, q query) ([]metav1.Object, error) {
	all := query{kind: q.kind, namespace: q.namespace}
	if s.keyed[all] == nil {
		byKey := map[string][]metav1.Object{}
		for _, l := range s.names[all] {
			object, err := l.decode()
			if err != nil {
				return nil, err
			}
			byKey[""] = append(byKey[""], object)
			if key := kinds.IndexKey(object); key != "" {
				byKey[key] = append(byKey[key], object)
			}
		}
		if s.keyed == nil {
			s.keyed = map[query]map[string][]metav1.Object{}
		}
		s.keyed[all] = byKey
	}
	return slices.Clone(s.keyed[all][q.key]), nil
}

// occupancy returns the Pods of the set that name their node.
func (s *Static) occupancy() occupancy {
	if s.placed == nil {
		s.placed = occupancy{}
		for _, l := range s.names[query{kind: ref.Pod}] {
			var pod corev1.Pod
			if rawjson.Unmarshal(l.raw, &pod) == nil && pod.Spec.NodeName != "" && !ready.Ended(&pod) {
				pod.Namespace = l.namespace
				s.placed.set(&pod, true)
			}
		}
	}
	return s.placed
}

func (l *lazy) decode() (metav1.Object, error) {
	if l.object != nil {
		return l.object, nil
	}
	object, err := kinds.DecodeTrimmed(l.kind, l.raw)
	if err != nil {
		return nil, err
	}
	object.SetNamespace(l.namespace)
	// A Rollout, a Service and an autoscaler may need a workload's whole template.
	if l.object = object; !kinds.Of(l.kind).TakesAnnotations() {
		l.raw = nil
	}
	return object, nil
}
