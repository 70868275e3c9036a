package manager

import (
	"context"
	"net/http"
	"time"

	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
)

// drainingServer asks each caller to hang up once the replica is stopping. The API server keeps its connections open
// after an endpoint is withdrawn, and does not repeat a call that it sends just as the server closes one.
type drainingServer struct {
	ctrlwebhook.Server
	stopping <-chan struct{}
}

func (s drainingServer) Register(path string, hook http.Handler) {
	s.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-s.stopping:
			w.Header().Set("Connection", "close")
		default:
		}
		hook.ServeHTTP(w, r)
	}))
}

// outlive returns a context that ends some time after its parent.
func outlive(parent context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	context.AfterFunc(parent, func() { time.AfterFunc(by, cancel) })
	return ctx, cancel
}
