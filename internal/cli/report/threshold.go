package report

import (
	"fmt"

	"github.com/sluice-gate/sluice/internal/text"
)

// Threshold is the least finding that fails a check. It is the value of the flag --fail-on.
type Threshold string

// Each threshold fails on all that the one before it does.
const (
	FailOnError      Threshold = "error"
	FailOnMissingKey Threshold = "missing-key"
	FailOnWarning    Threshold = "warning"
)

// Set implements pflag.Value.
func (t *Threshold) Set(written string) error {
	switch threshold := Threshold(written); threshold {
	case FailOnError, FailOnMissingKey, FailOnWarning:
		*t = threshold
		return nil
	}
	return fmt.Errorf("%s is not an allowed value; use error, missing-key or warning", text.Quote(written))
}

// String implements pflag.Value.
func (t *Threshold) String() string { return string(*t) }

// Type implements pflag.Value.
func (*Threshold) Type() string { return "LEVEL" }

// Failing counts the findings of a level that fail the check. Those of the baseline never do.
func (r *Report) Failing(level Level) (count int) {
	for f := range r.reported() {
		if f.Level == level && (level == Error || r.FailOn == FailOnWarning || r.FailOn == FailOnMissingKey && f.MissingKey) {
			count++
		}
	}
	return count
}
