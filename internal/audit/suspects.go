package audit

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/diagnose"
	"github.com/sluice-gate/sluice/internal/ref"
)

const (
	// lookDelay lets the Events and the status that follow a change arrive before the look.
	lookDelay = 2 * time.Second
	// lookGap is the least time between two looks at one object.
	lookGap = 10 * time.Second
)

// suspects says when to look at which object. It has no entry for one that shows no trouble. It is safe for concurrent use.
type suspects struct {
	mu  sync.Mutex
	all map[ref.Ref]*suspect
	// filed has the object under which each alarm is kept. A Pod may outlive the Job by which its CronJob was found.
	filed map[types.UID]ref.Ref
	// standing has the objects with a finding, which any change may end.
	standing sets.Set[ref.Ref]
	// looking has the objects of the look that is under way, which may publish what a change has just made untrue.
	looking sets.Set[ref.Ref]
}

type suspect struct {
	// alarms are those of the object itself, and of its Jobs and Pods. One that has been looked into has no time.
	alarms map[types.UID]alarm
	// again is when to look for a reason other than an alarm, and looked is when the last look was.
	again, looked time.Time
	// patienceFrom is when the last undated alarm began.
	patienceFrom time.Time
}

type alarm struct {
	diagnose.Alarm
	ofPod bool
	// undated is true if no status tells when the trouble began, as for a Pod that was held, or a Service that was edited.
	undated bool
}

func (s *suspects) entry(r ref.Ref) *suspect {
	if s.all[r] == nil {
		if s.all == nil {
			s.all, s.filed = map[ref.Ref]*suspect{}, map[types.UID]ref.Ref{}
		}
		s.all[r] = &suspect{}
	}
	return s.all[r]
}

func (s *suspects) mayHaveFinding(r ref.Ref) bool { return s.standing.Has(r) || s.looking.Has(r) }

func (s *suspects) setLooking(batch ...ref.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.looking = sets.New(batch...)
}

// observe records the present alarm of an object, or of one of its parts. It may be the zero Alarm.
func (s *suspects) observe(r ref.Ref, part types.UID, a alarm, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if under, ok := s.filed[part]; ok {
		r = under
	} else if a.Sign == "" && (a.ofPod || !s.mayHaveFinding(r)) {
		return
	}
	entry := s.entry(r)
	old := entry.alarms[part]
	if old.Sign == a.Sign && !a.ofPod {
		return // The alarm of a workload runs from when it began.
	}
	// A crash loop makes its workload ready and unready in turn, so the Pods decide while any of them has an alarm.
	if old.Sign != a.Sign && s.mayHaveFinding(r) && (a.ofPod || !entry.hasPodAlarm()) {
		entry.lookBy(now.Add(lookDelay))
	}
	if a.Sign == "" {
		delete(entry.alarms, part)
		delete(s.filed, part)
		return
	}
	if a.undated && old.Sign == "" && !s.standing.Has(r) {
		entry.patienceFrom = now
	}
	lookedInto := old.At.IsZero() || old.Recovering
	switch soonest := now.Add(lookDelay); {
	case old.Sign == a.Sign && s.standing.Has(r) && lookedInto && !a.Recovering:
		a.At = time.Time{} // The finding already says this.
	case a.At.IsZero() || a.At.After(soonest):
	case !lookedInto && old.At.Before(soonest):
		a.At = old.At // A stream of changes must not put the look off.
	default:
		a.At = soonest
	}
	if entry.alarms == nil {
		entry.alarms = map[types.UID]alarm{}
	}
	entry.alarms[part], s.filed[part] = a, r
}

func (s *suspects) patienceFrom(r ref.Ref) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entry(r).patienceFrom
}

func (s *suspect) hasPodAlarm() bool {
	for _, a := range s.alarms {
		if a.ofPod {
			return true
		}
	}
	return false
}

func (s *suspect) lookBy(t time.Time) {
	if s.again.IsZero() || t.Before(s.again) {
		s.again = t
	}
}

// lookBy asks for a look at an object no later than the given time.
func (s *suspects) lookBy(r ref.Ref, t time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entry(r).lookBy(t)
}

// edited asks for a look at an object with a finding, since somebody has changed or deleted it.
func (s *suspects) edited(r ref.Ref, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mayHaveFinding(r) {
		s.entry(r).lookBy(now.Add(lookDelay))
	}
}

func (s *suspects) setStanding(all findings) {
	standing := sets.New[ref.Ref]()
	for _, f := range all {
		standing.Insert(f.ref())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.standing = standing
}

// due returns the earliest time at which the object is to be looked at, or zero.
func (s *suspect) due() time.Time {
	first := s.again
	for _, a := range s.alarms {
		if !a.At.IsZero() && (first.IsZero() || a.At.Before(first)) {
			first = a.At
		}
	}
	return first
}

// takeDue returns the objects to look at now, by namespace, each with the longest wait first. It forgets those that show no trouble.
func (s *suspects) takeDue(now time.Time) (batches [][]ref.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	due := map[ref.Ref]time.Time{}
	for r, entry := range s.all {
		switch at := entry.due(); {
		case now.Sub(entry.looked) < lookGap:
		case at.IsZero() && len(entry.alarms) == 0:
			delete(s.all, r)
		case !at.IsZero() && !at.After(now):
			due[r] = at
			entry.again, entry.looked = time.Time{}, now
			for part, a := range entry.alarms {
				if !a.At.After(now) {
					a.At = time.Time{}
					entry.alarms[part] = a
				}
			}
		}
	}
	index := map[string]int{}
	for _, r := range slices.SortedFunc(maps.Keys(due), func(a, b ref.Ref) int { return due[a].Compare(due[b]) }) {
		if _, ok := index[r.Namespace]; !ok {
			index[r.Namespace], batches = len(batches), append(batches, nil)
		}
		batches[index[r.Namespace]] = append(batches[index[r.Namespace]], r)
	}
	return batches
}

// prune forgets the alarms that have led to no finding, since a watch that starts anew misses the deletion of their Pods.
func (s *suspects) prune() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.all, func(r ref.Ref, entry *suspect) bool { return entry.due().IsZero() && !s.mayHaveFinding(r) })
	maps.DeleteFunc(s.filed, func(_ types.UID, r ref.Ref) bool { return s.all[r] == nil })
}
