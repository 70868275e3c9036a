package lookup

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Overlay is a change, to be laid over a cluster. Its zero value changes nothing.
type Overlay struct {
	// Objects take the place of the stored ones of the same names.
	Objects Static
	// Views has those of the judged objects, stored or not, that are at hand.
	Views map[ref.Ref]*workload.View
	// Removed are the stored objects that will be gone.
	Removed sets.Set[ref.Ref]
	// Kinds are those that CRDs of the change add.
	Kinds sets.Set[schema.GroupKind]
	// FilledLater are Secrets of which only a controller knows the keys. They are Unknown.
	FilledLater sets.Set[ref.Ref]
	// MadeLater are objects that will be made, as by a controller, and whose content is not known. They are Unknown while they are absent.
	MadeLater sets.Set[ref.Ref]
	// MayBeMade, if set, reports whether a Pod may create an absent Secret, which is then Unknown.
	MayBeMade func(secret ref.Ref) bool
}

// Snapshot returns the cluster as it will be. Unless storedSecrets is true, a Secret that the change leaves alone is Unknown.
func (o *Overlay) Snapshot(ctx context.Context, base *Base, storedSecrets bool) *Snapshot {
	l := &layers{Overlay: o, base: base, storedSecrets: storedSecrets, merged: map[query]*Static{}}
	return &Snapshot{ctx: ctx, cached: l, live: base.API, reads: unlimited, AsUser: true, wholeNamespaces: true}
}

// layers is the store of an Overlay and what is under it.
type layers struct {
	*Overlay
	base          *Base
	storedSecrets bool
	// merged has the objects of each kind and namespace that has been listed.
	merged map[query]*Static
}

func (l *layers) changes(r ref.Ref) bool { return l.Objects.objects[r] != nil || l.Removed.Has(r) }

func (l *layers) get(ctx context.Context, r ref.Ref) (metav1.Object, error) {
	if object, err := l.Objects.get(ctx, r); object != nil || err != nil {
		return object, err
	}
	if l.Removed.Has(r) {
		return nil, nil //nolint:nilnil // Absent.
	}
	object, err := l.base.get(ctx, r)
	if errors.Is(err, errNoCRD) && l.adds(schema.GroupKind{Group: r.Kind.Group, Kind: r.Kind.Name}) {
		err = nil
	}
	return object, err
}

func (l *layers) adds(kind schema.GroupKind) bool {
	return slices.ContainsFunc(l.Kinds.UnsortedList(), func(added schema.GroupKind) bool {
		return ref.KindOf(kind).Matches(ref.KindOf(added))
	})
}

func (l *layers) list(ctx context.Context, q query) ([]metav1.Object, error) {
	if q.fields != "" || q.kind == ref.Pod {
		return nil, errUncached
	}
	all := query{kind: q.kind, namespace: q.namespace}
	if l.merged[all] == nil {
		stored, err := l.base.list(ctx, all)
		if err != nil && !errors.Is(err, errNoCRD) && !NotServed(err) {
			return nil, err
		}
		own, err := l.Objects.list(ctx, all)
		if err != nil {
			return nil, err
		}
		merged := &Static{}
		for _, object := range stored {
			if !l.Removed.Has(ref.To(q.kind, object.GetNamespace(), object.GetName())) {
				merged.Add(q.kind, object)
			}
		}
		for _, object := range own {
			merged.Add(q.kind, object)
		}
		l.merged[all] = merged
	}
	return l.merged[all].list(ctx, q)
}

// lookUp answers for the objects that need more than get does.
func (l *layers) lookUp(s *Snapshot, r ref.Ref) (_ answer, answered bool) {
	if r.Kind == ref.Secret {
		return l.secret(s, r), true
	}
	if !l.MadeLater.Has(r) {
		return answer{}, false
	}
	raw, err := l.get(s.ctx, r)
	return answer{fresh: true}, raw == nil && err == nil
}

// secret looks a Secret up. One that a controller will make is Unknown, as its keys are.
func (l *layers) secret(s *Snapshot, r ref.Ref) answer {
	if l.FilledLater.Has(r) || !l.storedSecrets && !l.changes(r) {
		return answer{fresh: true}
	}
	var raw metav1.Object
	var err error
	readable := l.changes(r) || l.base.mayRead(r)
	if readable {
		raw, err = l.get(s.ctx, r)
	}
	if !readable || apierrors.IsForbidden(err) {
		var absent bool
		if absent, err = l.base.probe(s.ctx, r); !absent && err == nil {
			s.passOver(r.Kind)
			return answer{fresh: true}
		}
	}
	a := s.answer(r, raw, err, true)
	if a.Answer == snapshot.Absent && (len(kinds.MakersOf(s, r)) > 0 || l.MayBeMade != nil && !l.Removed.Has(r) && l.MayBeMade(r)) {
		return answer{fresh: true}
	}
	return a
}
