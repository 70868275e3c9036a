package lookup

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/ref"
)

// Fail records a failed look-up, once. It ignores nil.
func (s *Snapshot) Fail(err error) {
	if err != nil && !slices.ContainsFunc(s.failures, func(earlier error) bool { return earlier.Error() == err.Error() }) {
		s.failures = append(s.failures, err)
	}
}

// Failures implements snapshot.Snapshot.
func (s *Snapshot) Failures() (texts []string) {
	for _, err := range s.failures {
		texts = append(texts, err.Error())
	}
	return texts
}

// Err returns the failures that need a retry. It omits a missing permission on a custom kind: the Tracker requeues once that is granted.
func (s *Snapshot) Err() error {
	return errors.Join(slices.DeleteFunc(slices.Clone(s.failures), func(err error) bool { return errors.As(err, &awaited{}) })...)
}

// Disturbed reports whether a look-up has failed that may succeed the next time, unlike one that is forbidden.
func (s *Snapshot) Disturbed() bool {
	return slices.ContainsFunc(s.failures, func(err error) bool { return !apierrors.IsForbidden(err) })
}

// Outage returns the first failure for which Unreachable is true, or nil.
func (s *Snapshot) Outage() error {
	if i := slices.IndexFunc(s.failures, Unreachable); i >= 0 {
		return s.failures[i]
	}
	return nil
}

// AllAnswers is the limit of NextWorkload for a caller that has the memory to keep them.
const AllAnswers = unlimited

// NextWorkload prepares the Snapshot for reviewing another workload. It forgets the cached answers if there are more than
// mostAnswers, or if a look-up failed, so that the next workload repeats that look-up and reports the failure too. Lists are kept.
func (s *Snapshot) NextWorkload(mostAnswers int) {
	if len(s.failures) > 0 || len(s.answers) > mostAnswers {
		s.answers, s.failures, s.probeFailed = nil, nil, false
	}
}

func (s *Snapshot) passOver(kind ref.Kind) {
	if s.passedOver == nil {
		s.passedOver = sets.New[ref.Kind]()
	}
	s.passedOver.Insert(kind)
}

// PassedOver returns the kinds that a rule asked for, but that the Snapshot was not allowed to read.
func (s *Snapshot) PassedOver() sets.Set[ref.Kind] { return s.passedOver }
