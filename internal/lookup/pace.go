package lookup

import (
	"context"
	"net/http"

	"golang.org/x/time/rate"
)

type paceKey struct{}

// WithPace returns a context whose requests wait for a limiter, in a client whose transport is Paced. The webhooks share their clients
// with the audit, and must never wait behind it.
func WithPace(ctx context.Context, limiter *rate.Limiter) context.Context {
	return context.WithValue(ctx, paceKey{}, limiter)
}

// Paced is a transport that heeds WithPace.
type Paced struct{ Next http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (p Paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if limiter, ok := r.Context().Value(paceKey{}).(*rate.Limiter); ok {
		if err := limiter.Wait(r.Context()); err != nil {
			return nil, err
		}
	}
	return p.Next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go close the idle connections.
func (p Paced) WrappedRoundTripper() http.RoundTripper { return p.Next }
