package lookup

import (
	"iter"

	"github.com/sourcegraph/conc"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/stopwatch"
)

// mostPrefetched bounds the requests that Prefetch has in flight for one review. Any further object is read when a rule asks for it.
const mostPrefetched = 16

// Prefetch begins, all at once, those look-ups of an admission review that the caches cannot answer. Get then waits for the one it needs.
func (s *Snapshot) Prefetch(refs iter.Seq[ref.Ref]) {
	for r := range refs {
		if s.cached == nil || len(s.prefetched) == mostPrefetched {
			return
		}
		if _, answered := s.answers[r]; answered || s.prefetched[r] != nil {
			continue
		}
		// Even a Secret in the cache takes an access review.
		if cached, _ := s.cached.get(s.ctx, r); cached == nil || kinds.Of(r.Kind).Confidential {
			if s.prefetched == nil {
				s.prefetched = map[ref.Ref]func() answer{}
			}
			s.prefetched[r] = s.begin(r)
		}
	}
}

// begin looks an object up in a Snapshot of its own, since one is not safe for concurrent use.
func (s *Snapshot) begin(r ref.Ref) (wait func() answer) {
	own := s.cluster.Review(s.ctx, s.deadline, s.allow)
	s.reads--
	var a answer
	var lookUp conc.WaitGroup
	lookUp.Go(func() { a = own.lookUp(r) })
	return func() answer {
		defer s.Stopwatch.Enter(s.Stopwatch.Enter(stopwatch.LookUp))
		lookUp.Wait()
		// One Secret whose dry run has got no answer speaks for all.
		if !own.probeFailed || !s.probeFailed {
			for _, err := range own.failures {
				s.Fail(err)
			}
		}
		s.probeFailed = s.probeFailed || own.probeFailed
		for kind := range own.passedOver {
			s.passOver(kind)
		}
		return a
	}
}
