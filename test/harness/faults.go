package harness

import (
	"io"
	"net/http"
	"path"
	"slices"
	"sync"
)

// RoundTripFunc makes a transport of a function, for use in a Wrap.
type RoundTripFunc func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f RoundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// A Lag makes a cache stale: while it is paused, watches deliver nothing, and other requests pass.
// Its zero value is ready, and not paused.
type Lag struct {
	// Resources, such as "configmaps", limits the lag to those watches.
	Resources []string

	mu      sync.Mutex
	resumed chan struct{} // nil unless paused
}

// Pause holds back every event from now on.
func (l *Lag) Pause() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.resumed == nil {
		l.resumed = make(chan struct{})
	}
}

// Resume delivers what was held back.
func (l *Lag) Resume() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.resumed != nil {
		close(l.resumed)
		l.resumed = nil
	}
}

// Wrap puts the lag in a transport.
func (l *Lag) Wrap(next http.RoundTripper) http.RoundTripper {
	return RoundTripFunc(func(r *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		chosen := len(l.Resources) == 0 || slices.Contains(l.Resources, path.Base(r.URL.Path))
		if err == nil && chosen && r.URL.Query().Get("watch") == "true" {
			response.Body = laggingBody{response.Body, l, r.Context().Done()}
		}
		return response, err
	})
}

type laggingBody struct {
	io.ReadCloser
	lag       *Lag
	cancelled <-chan struct{}
}

// Read waits after it has read, since the read that gets an event may have begun before the pause.
func (b laggingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.lag.mu.Lock()
	resumed := b.lag.resumed
	b.lag.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-b.cancelled:
		}
	}
	return n, err
}
