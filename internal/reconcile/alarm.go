package reconcile

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
)

// Alarm is a controller's source that repeats a request at a given time. Unlike RequeueAfter, it goes by the
// injected clock, survives a pass that fails, and does not drift by the time that the pass took.
type Alarm struct {
	clock clock.Clock

	mu      sync.Mutex
	ctx     context.Context //nolint:containedctx // The controller's lifetime.
	queue   workqueue.TypedRateLimitingInterface[ctrl.Request]
	pending map[ctrl.Request]context.CancelFunc
}

// NewAlarm returns an Alarm for one controller, to be passed to its WatchesRawSource.
func NewAlarm(c clock.Clock) *Alarm {
	return &Alarm{clock: c, pending: map[ctrl.Request]context.CancelFunc{}}
}

// Start implements source.Source.
func (a *Alarm) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ctx, a.queue = ctx, queue
	return nil
}

// Set replaces the request's alarm. The zero time clears it.
func (a *Alarm) Set(req ctrl.Request, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if cancel := a.pending[req]; cancel != nil {
		cancel()
		delete(a.pending, req)
	}
	if at.IsZero() {
		return
	}
	ctx, cancel := context.WithCancel(a.ctx)
	a.pending[req] = cancel
	timer, queue := a.clock.NewTimer(at.Sub(a.clock.Now())), a.queue
	go func() {
		defer timer.Stop()
		if a.clock.Now().Before(at) {
			select {
			case <-ctx.Done():
				return
			case <-timer.C():
			}
		}
		queue.Add(req)
	}()
}
