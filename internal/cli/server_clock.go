package cli

import (
	"net/http"
	"sync/atomic"
	"time"
)

// serverClock tells the API server's time, with which the times in a status must be compared. A laptop's clock may be minutes off.
type serverClock struct {
	// ahead is how far the server's clock is ahead of this machine's.
	ahead atomic.Int64
}

// Now implements clock.PassiveClock.
func (c *serverClock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// Since implements clock.PassiveClock.
func (c *serverClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// wrap returns a transport that sets the clock by the header Date of each response.
func (c *serverClock) wrap(next http.RoundTripper) http.RoundTripper { return datedTransport{next, c} }

type datedTransport struct {
	next  http.RoundTripper
	clock *serverClock
}

func (t datedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	// The header has whole seconds, so a small difference tells nothing.
	const noise = 3 * time.Second
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil && t.clock.Since(date).Abs() > noise {
		t.clock.ahead.Store(int64(time.Until(date)))
	}
	return response, nil
}

// WrappedRoundTripper lets client-go close the idle connections.
func (t datedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
