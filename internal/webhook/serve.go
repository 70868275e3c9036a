package webhook

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	// maxReviewBytes is the most that admission.Webhook reads. It has room for an object and its old version, of 3 MiB each.
	maxReviewBytes = 7 << 20
	// Reviews of more than smallReviewBytes take turns, so that those being judged have at most largeBytesInFlight together.
	// Smaller ones never wait for them.
	smallReviewBytes   = 64 << 10
	largeBytesInFlight = 8 << 20
	// A large review may wait turnTime for its turn, and take largeReviewTime in all. The API server gives up after 3 s.
	turnTime        = 2 * time.Second
	largeReviewTime = 2500 * time.Millisecond
)

// TLSOptions turn HTTP/2 off, which the API server does not use for a Service anyway. The bodies that wait for their turn would
// fill the window of their connection, and so stall the one that is being read.
var TLSOptions = []func(*tls.Config){func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} }}

// endpoint serves one path. All endpoints share the semaphore.
func endpoint(handle admission.HandlerFunc, large *semaphore.Weighted) http.Handler {
	// A recovered panic would be a denial. Left to net/http, it drops the connection, and the webhook's failurePolicy decides.
	return takeTurns(&admission.Webhook{Handler: handle, RecoverPanic: new(false), LogConstructor: baseLogger}, large)
}

// baseLogger stands in for the usual logger, which encodes six values for each review, though few log anything.
func baseLogger(base logr.Logger, _ *admission.Request) logr.Logger { return base }

// takeTurns bounds the memory of large reviews, of which admission.Webhook would read any number at once.
func takeTurns(next http.Handler, large *semaphore.Weighted) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size := min(r.ContentLength, maxReviewBytes)
		if size < 0 {
			size = maxReviewBytes
		} else if size <= smallReviewBytes {
			next.ServeHTTP(w, r)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), largeReviewTime)
		defer cancel()
		// A caller that stalls must not keep its turn.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(largeReviewTime))
		waiting, stopWaiting := context.WithTimeout(ctx, turnTime)
		defer stopWaiting()
		if large.Acquire(waiting, size) != nil {
			// A caller that is still sending would see a broken connection, and not the answer.
			_, _ = io.CopyN(io.Discard, r.Body, maxReviewBytes)
			// This is no verdict but a failed call, so the webhook's failurePolicy decides.
			http.Error(w, "Sluice is busy with other large objects; apply again", http.StatusServiceUnavailable)
			return
		}
		defer large.Release(size)
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
