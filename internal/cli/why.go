package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/cli/why"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

func (a *app) why() *cobra.Command {
	return &cobra.Command{
		Use:   "why KIND/NAME",
		Short: "Say what an object waits for, down to the root cause",
		Long: `Say what an object waits for, down to the root cause, and what to do about it.

The answer is worked out from the cluster's objects with your own rights, so it needs no running Sluice.
For a Dataset, it lists those who wait for the lock.`,
		Example: `  # Why do these Pods not start?
  kubectl sluice why deployment/web

  # Who has this lock, and who is next?
  kubectl sluice why dataset/reports`,
		ValidArgsFunction: a.completeObjects,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.explain(cmd.Context(), args) },
	}
}

// parseObject reads KIND/NAME or, as kubectl does, KIND NAME.
func parseObject(args []string) (ref.Ref, error) {
	if len(args) != 1 && (len(args) != 2 || strings.Contains(args[0], "/")) {
		return ref.Ref{}, errors.New("name one object, as in deployment/web")
	}
	r, err := ref.Parse("", strings.Join(args, "/"))
	return r.Object(), err
}

func (a *app) explain(ctx context.Context, args []string) error {
	r, err := parseObject(args)
	if err != nil {
		return err
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	r.Namespace = c.namespace
	s := c.snapshot(ctx)
	switch _, answer := s.Get(r); answer {
	case snapshot.Absent:
		return fmt.Errorf("%s %s", r.From(""), cmp.Or(s.Why(r), "does not exist"))
	case snapshot.Unknown:
		return errors.New(strings.Join(s.Failures(), "; "))
	}
	pods, err := s.LiveAnnotatedPods(r.Namespace)
	if err != nil {
		return err
	}
	var refusals corev1.EventList
	if err := c.List(ctx, &refusals, client.InNamespace(r.Namespace), client.MatchingFields{"reason": why.FailedCreate}); err != nil {
		s.Fail(fmt.Errorf("the Events could not be listed: %w", err))
	}
	answer := why.Explain(s, lock.Explain(s, lock.Observe(s, pods, nil)), refusals.Items, r)
	a.warn(s.Failures())
	if _, err := io.WriteString(a.out, answer.Chain.String()); err != nil {
		return err
	}
	for _, cause := range answer.Causes {
		a.say("")
		a.say("Root cause: %s", cause.Text)
		a.say("Way out:    %s", cause.WayOut)
	}
	return nil
}
