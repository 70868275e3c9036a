package change

import (
	"context"
	"fmt"

	"github.com/sourcegraph/conc/pool"

	"github.com/sluice-gate/sluice/internal/text"
)

// requestsAtOnce bounds the load on the API server.
const requestsAtOnce = 8

// inParallel calls do for each object, and shows the progress.
func (c *Change) inParallel(stage string, do func(i int, o *Object)) {
	tasks := pool.New().WithMaxGoroutines(requestsAtOnce)
	for i, o := range c.Objects {
		c.options.Stage(stage, i, len(c.Objects))
		tasks.Go(func() { do(i, o) })
	}
	tasks.Wait()
}

// eachOrFail is inParallel for requests. It stops at the first error.
func (c *Change) eachOrFail(ctx context.Context, stage string, do func(context.Context, *Object) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c.inParallel(stage, func(_ int, o *Object) {
		if ctx.Err() != nil || o.ignored {
			return
		}
		if err := do(ctx, o); err != nil {
			stop(fmt.Errorf("%s: %w", text.Safe(o.Ref.From("")), err))
		}
	})
	return context.Cause(ctx)
}
