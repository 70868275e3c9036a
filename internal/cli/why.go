package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

const secretsUsage = "Read the Secrets that are referred to, and check those references too."

func (a *app) why() *cobra.Command {
	var secrets, allNamespaces bool
	cmd := &cobra.Command{
		Use:   "why [KIND/NAME]",
		Short: "Say why a workload, Service, route or claim does not work, down to the root cause",
		Long: `Say why a workload, Service, route, autoscaler or claim does not work, or what it waits for, and what to do about it.
The answer is worked out from the cluster's objects, Events and logs with your own rights, so it needs no part of Sluice.
For a Dataset, it lists those who wait for the lock. With no argument, it explains all that is unhealthy in the namespace.`,
		Example: `  # Why do these Pods not start?
  kubectl sluice why deployment/web
  # What is wrong in this namespace, or in any?
  kubectl sluice why -n shop
  kubectl sluice why -A -o json
  # Who has this lock, and who is next?
  kubectl sluice why dataset/reports`,
		ValidArgsFunction: a.completeObjects,
	}
	cmd.Flags().BoolVar(&secrets, "secrets", false, secretsUsage)
	cmd.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "Explain all that is unhealthy in every namespace.")
	format := outputFlag(cmd, map[string]func(explanations) error{"text": a.printExplanations, "json": a.printExplanationsAsJSON}, "text")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		write, err := format()
		if err != nil {
			return err
		}
		var found explanations
		switch {
		case len(args) == 0:
			found, err = a.explainUnhealthy(cmd.Context(), allNamespaces, secrets)
		case allNamespaces:
			err = errors.New("--all-namespaces takes no object; name the object's namespace with --namespace")
		default:
			found, err = a.explain(cmd.Context(), args, secrets)
		}
		if err != nil {
			return err
		}
		a.warn(found.failures)
		if err := write(found); err != nil || len(found.errors) == 0 {
			return err
		}
		if a.printErrors(found.errors...); allNamespaces {
			a.note("With rights in only some namespaces, name one with --namespace.")
		}
		return exitCode(exitCannotRun)
	}
	return cmd
}

// inquiry returns what diagnoses objects with the user's rights. It reads no log.
func (c *cluster) inquiry(s *lookup.Snapshot) *review.Inquiry {
	// A rule that the namespace has turned off can still be the reason why a Pod does not start.
	everyRule := func(validate.Policy) validate.Policy { return validate.Policy{Mode: validate.Warn} }
	reviewer := &review.Reviewer{Override: everyRule, Clock: c.clock, TemplateIndex: &validate.TemplateIndex{}}
	return &review.Inquiry{Reviewer: reviewer, Snapshot: s}
}

func (a *app) explain(ctx context.Context, args []string, secrets bool) (found explanations, _ error) {
	r, err := a.parseExplained(args)
	if err != nil {
		return found, err
	}
	c, err := a.connect()
	if err != nil {
		return found, err
	}
	r.Namespace = c.namespace
	s := c.api.SnapshotFor(ctx, secrets)
	if err := mustExist(s, r); err != nil {
		return found, err
	}
	q := c.inquiry(s)
	q.Log = c.logReader(ctx)
	answer := q.Explain(ctx, r)
	return explanations{
		answers: []explanation{{r, answer}}, looked: 1, failures: s.Failures(),
		notChecked: notChecked(s.PassedOver(), answer.Forecast, distinct(answer.NotChecked)...),
	}, nil
}

func (a *app) explainUnhealthy(ctx context.Context, allNamespaces, secrets bool) (found explanations, _ error) {
	c, err := a.connect()
	if err != nil {
		return found, err
	}
	status := newProgress(a.errOut)
	defer status.clear()
	from := &source{chunkSize: defaultChunkSize, allNamespaces: allNamespaces}
	inv, err := c.read(ctx, from, inventory.Cluster{Sources: true, Secrets: secrets}, status)
	if err != nil {
		return found, err
	}
	q := c.inquiry(inv.Snapshot())
	q.Log, q.Views = c.logReader(ctx), map[ref.Ref]*workload.View{}
	for _, item := range inv.Items {
		q.Views[item.Ref] = item.View
	}
	found = explanations{looked: len(inv.Items), errors: inv.Errors, scope: "namespace " + c.namespace, severalNamespaces: allNamespaces}
	if allNamespaces {
		found.scope = "all namespaces"
	}
	slices.SortStableFunc(inv.Items, func(a, b inventory.Item) int { return compareNamespaces(a.Ref, b.Ref) })
	var more []string
	forecast := false
	for i, item := range inv.Items {
		if i%100 == 0 {
			status.show("Looking: %d of %s", i, text.Count(len(inv.Items), "object"))
		}
		answer := q.Explain(ctx, item.Ref)
		if more = append(more, answer.NotChecked...); answer.Unhealthy {
			found.answers, forecast = append(found.answers, explanation{item.Ref, answer}), forecast || answer.Forecast
		}
	}
	found.failures = q.Snapshot.Failures()
	found.notChecked = notChecked(passedOver(inv), forecast, distinct(more)...)
	return found, nil
}
