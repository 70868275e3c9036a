package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice-gate/sluice/internal/cli/await"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/text"
)

type waitOptions struct {
	source
	selector string
	timeout  time.Duration
	secrets  bool
}

func (a *app) wait() *cobra.Command {
	var o waitOptions
	cmd := &cobra.Command{
		Use:   "wait (KIND/NAME... | -f PATH... | -k FOLDER | -l SELECTOR)",
		Short: "Wait until what was applied is ready, and fail early with the root cause",
		Long: `Wait until some objects are ready. It is the step after kubectl apply or helm upgrade, and needs no part of Sluice.

The exit code is 0 when all are ready. It is 1, with the root cause, as soon as one will not heal by waiting, or at the timeout.`,
		Example: `  kubectl sluice wait deployment/web job/migrate
  kubectl apply -k overlays/prod && kubectl sluice wait -k overlays/prod --timeout 10m
  helm get manifest shop -n shop | kubectl sluice wait -n shop -f -
  kubectl sluice wait -l app.kubernetes.io/instance=shop`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.runWait(cmd.Context(), &o, args) },
	}
	o.addFlags(cmd)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completeObjects(cmd, nil, typed)
	}
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "Wait for the objects with these labels, as in app=web.")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 5*time.Minute, "How long to wait, or 0 for no limit.")
	cmd.Flags().BoolVar(&o.secrets, "secrets", false, secretsUsage)
	return cmd
}

func (a *app) runWait(ctx context.Context, o *waitOptions, args []string) error {
	if o.timeout < 0 {
		return errors.New("--timeout cannot be negative; 0 is for no limit")
	}
	wanted, err := a.readWanted(o, args)
	if err != nil {
		return err
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	interruptible, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithCancel(interruptible)
	defer cancel()
	display := a.newDisplay(c.namespace)
	watches := lookup.NewWatches(ctx, c.api, c)
	// A cluster that does not answer at the start is an error, even under a long timeout.
	const startTime = 30 * time.Second
	giveUp := time.AfterFunc(startTime, cancel)
	objects, err := a.resolveWanted(ctx, c, o, wanted, watches)
	switch inTime := giveUp.Stop(); {
	case interruptible.Err() != nil:
		return exitCode(exitInterrupted)
	case !inTime:
		return fmt.Errorf("the cluster has not answered within %v", startTime)
	case err != nil:
		return err
	}
	if o.timeout > 0 {
		timeUp := time.AfterFunc(o.timeout-time.Since(display.Began), cancel)
		defer timeUp.Stop()
	}
	var warned []string
	waiter := &await.Waiter{
		Objects: objects, Watches: watches, Clock: c.clock, Show: display.Show,
		Watched: func() *review.Inquiry { return c.inquiry(watches.Snapshot(o.secrets)) },
		Live: func(ctx context.Context) *review.Inquiry {
			q := c.inquiry(c.api.SnapshotFor(ctx, o.secrets))
			q.Log = c.logReader(ctx)
			return q
		},
		Warn: func(problem string) {
			const mostWarnings = 5
			if len(warned) < mostWarnings && !slices.Contains(warned, problem) {
				warned = append(warned, problem)
				display.Above(func() { a.note("Warning: still waiting, after this: %s", problem) })
			}
		},
	}
	var ticking sync.WaitGroup
	ticking.Go(func() { tickUntilDone(ctx, display) })
	result := waiter.Run(ctx)
	cancel()
	ticking.Wait()
	display.Clear()
	return a.reportWait(interruptible, waiter, result, o.timeout)
}

func tickUntilDone(ctx context.Context, display *await.Display) {
	for ticks := time.Tick(time.Second); display.Size != nil; {
		select {
		case <-ticks:
			display.Tick()
		case <-ctx.Done():
			return
		}
	}
}

func (a *app) newDisplay(namespace string) *await.Display {
	display := &await.Display{Out: a.out, Namespace: namespace, Began: time.Now()}
	if file, ok := a.out.(*os.File); ok && isTerminal(file) && os.Getenv("TERM") != "dumb" {
		display.Size = func() (columns, rows int) {
			if columns, rows, _ = term.GetSize(int(file.Fd())); columns == 0 {
				return 80, 24
			}
			return columns, rows
		}
	}
	return display
}

// reportWait prints how a wait has ended. Ctx has ended if the user has interrupted it.
func (a *app) reportWait(ctx context.Context, waiter *await.Waiter, result await.Result, timeout time.Duration) error {
	shown, s := result.Failed, result.Snapshot
	verdict := "will not get ready by waiting"
	if len(shown) == 0 && len(result.Pending) > 0 && ctx.Err() == nil {
		verdict = fmt.Sprintf("did not get ready within %v", timeout)
		shown, s = waiter.Explain(ctx, result.Pending)
		for i, status := range shown {
			if status.Chain == nil {
				shown[i] = result.Pending[i] // The cluster does not answer, so this is what was last seen.
				shown[i].Done = false
			}
		}
		rest := result.Pending[len(shown):]
		shown = append(slices.DeleteFunc(shown, func(s await.Status) bool { return s.Done }), rest...)
	}
	switch {
	case ctx.Err() != nil:
		a.note("Interrupted. Nothing in the cluster was changed.")
		return exitCode(exitInterrupted)
	case len(shown) == 0:
		a.say("Ready: %s.", text.Count(len(waiter.Objects), "object"))
		return nil
	}
	found := explanations{scope: "the cluster", notChecked: notChecked(s.PassedOver(), false)}
	var names []string
	for _, status := range shown {
		if names = append(names, status.String()); status.Chain != nil {
			found.answers = append(found.answers, explanation(status))
		}
		found.severalNamespaces = found.severalNamespaces || status.Namespace != waiter.Objects[0].Namespace
	}
	if a.say(""); len(found.answers) > 0 {
		if err := a.printExplanations(found); err != nil {
			return err
		}
	}
	a.note("error: %s %s", text.List(names, 5), verdict)
	return exitCode(exitNo)
}
