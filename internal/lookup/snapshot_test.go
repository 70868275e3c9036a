package lookup

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

var (
	db        = ref.To(ref.Service, "ns", "db")
	errOutage = errors.New("outage")
)

// serviceAt has service/db at a resource version, with a ready endpoint or with none.
func serviceAt(version string, serves bool) *Static {
	var set Static
	set.Add(ref.Service, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db", ResourceVersion: version}})
	set.Add(ref.EndpointSlice, &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db-1", Labels: map[string]string{discoveryv1.LabelServiceName: "db"}},
		Endpoints:  []discoveryv1.Endpoint{{Conditions: discoveryv1.EndpointConditions{Ready: &serves}}},
	})
	return &set
}

// failing is a store on which every read of one kind fails.
type failing struct {
	store
	kind ref.Kind
}

func (f failing) get(ctx context.Context, r ref.Ref) (metav1.Object, error) {
	if r.Kind == f.kind {
		return nil, errOutage
	}
	return f.store.get(ctx, r)
}

func (f failing) list(ctx context.Context, q query) ([]metav1.Object, error) {
	if q.kind == f.kind {
		return nil, errOutage
	}
	return f.store.list(ctx, q)
}

func isReady(s *Snapshot) bool {
	object, answer := s.Get(db)
	return answer == snapshot.Found && object.State.Phase == snapshot.Ready
}

func TestRefreshReplacesTheCachesAnswerOnce(t *testing.T) {
	for name, c := range map[string]struct {
		cached, live   *Static
		changed, ready bool
	}{
		"the same":              {serviceAt("1", true), serviceAt("1", true), false, true},
		"absent from both":      {&Static{}, &Static{}, false, false},
		"edited":                {serviceAt("1", true), serviceAt("2", true), true, true},
		"created":               {&Static{}, serviceAt("1", true), true, true},
		"deleted":               {serviceAt("1", true), &Static{}, true, false},
		"its endpoint has gone": {serviceAt("1", true), serviceAt("1", false), true, false},
	} {
		s := &Snapshot{ctx: t.Context(), cached: c.cached, live: c.live, reads: unlimited}
		if changed, err := s.Refresh(db); err != nil || changed != c.changed || isReady(s) != c.ready {
			t.Errorf("%s: changed %v, ready %v, error %v", name, changed, isReady(s), err)
		}
		if left := s.reads; s.Confirm(db) || s.reads != left {
			t.Errorf("%s: it was read a second time", name)
		}
	}
}

func TestAFailedReadLeavesRefreshWithTheCacheAndConfirmWithNothing(t *testing.T) {
	for _, kind := range []ref.Kind{ref.Service, ref.EndpointSlice} {
		s := &Snapshot{ctx: t.Context(), cached: serviceAt("1", true), live: failing{serviceAt("1", true), kind}, reads: unlimited}
		if changed, err := s.Refresh(db); changed || !errors.Is(err, errOutage) || !isReady(s) || s.Err() != nil {
			t.Errorf("%s: Refresh gives %v and %v; ready %v, failures %v", kind, changed, err, isReady(s), s.Err())
		}
		other := ref.To(ref.Job, "ns", "other")
		changed := s.Confirm(db, other)
		if _, answer := s.Get(db); !changed || answer != snapshot.Unknown || !errors.Is(s.Err(), errOutage) {
			t.Errorf("%s: Confirm gives %v and answer %v; failures %v", kind, changed, answer, s.Err())
		}
		if !s.answers[other].fresh || s.Confirm(db) {
			t.Errorf("%s: the failure has stopped the other read, or is reported again", kind)
		}
	}
}

func TestAFailedListOfPodsIsAnError(t *testing.T) {
	s := &Snapshot{ctx: t.Context(), cached: &Static{}, live: failing{&Static{}, ref.Pod}, reads: unlimited}
	if _, err := s.LiveAnnotatedPods("ns"); !errors.Is(err, errOutage) {
		t.Errorf("got %v", err)
	}
}
