package harness

import (
	"testing"
	"time"
)

const (
	// patience is far more than anything should take, so that a loaded machine fails no test.
	patience = 90 * time.Second
	interval = 50 * time.Millisecond
)

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until check returns nil, and ends the test with its last error if it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	EventuallyWithin(t, patience, check)
}

// EventuallyWithin is Eventually for what takes minutes.
func EventuallyWithin(t testing.TB, limit time.Duration, check func() error) {
	t.Helper()
	if err := poll(limit, check); err != nil {
		t.Fatalf("still, after %v: %v", limit, err)
	}
}

// Consistently ends the test if check returns an error within the next two seconds.
func Consistently(t testing.TB, check func() error) {
	t.Helper()
	ConsistentlyFor(t, 2*time.Second, check)
}

// ConsistentlyFor is Consistently for a chosen time.
func ConsistentlyFor(t testing.TB, span time.Duration, check func() error) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(interval) {
		last := time.Since(start) >= span
		if err := check(); err != nil {
			t.Fatalf("after %v: %v", time.Since(start).Round(time.Millisecond), err)
		}
		if last {
			return
		}
	}
}

func poll(limit time.Duration, check func() error) error {
	// A long wait polls less often, to leave the machine to what it waits for.
	for start := time.Now(); ; time.Sleep(min(interval+time.Since(start)/10, time.Second)) {
		if err := check(); err == nil || time.Since(start) >= limit {
			return err
		}
	}
}
