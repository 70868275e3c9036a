package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/cli/why"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

func (a *app) why() *cobra.Command {
	var secrets bool
	cmd := &cobra.Command{
		Use:   "why [KIND/NAME]",
		Short: "Say why a workload, Service or claim does not work, down to the root cause",
		Long: `Say why a workload, Service or claim does not work, or what it waits for, and what to do about it.
The answer is worked out from the cluster's objects and Events with your own rights, so it needs no part of Sluice.
For a Dataset, it lists those who wait for the lock. With no argument, it explains all that is unhealthy in the namespace.`,
		Example: `  # Why do these Pods not start?
  kubectl sluice why deployment/web
  # What is wrong in this namespace?
  kubectl sluice why -n shop
  # Who has this lock, and who is next?
  kubectl sluice why dataset/reports`,
		ValidArgsFunction: a.completeObjects,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.explainNamespace(cmd.Context(), secrets)
			}
			return a.explain(cmd.Context(), args, secrets)
		},
	}
	cmd.Flags().BoolVar(&secrets, "secrets", false, "Read the Secrets that are referred to, and check those references too.")
	return cmd
}

// parseObject reads KIND/NAME or, as kubectl does, KIND NAME.
func parseObject(args []string) (ref.Ref, error) {
	if len(args) != 1 && (len(args) != 2 || strings.Contains(args[0], "/")) {
		return ref.Ref{}, errors.New("name one object, as in deployment/web")
	}
	r, err := ref.Parse("", strings.Join(args, "/"))
	return r.Object(), err
}

// otherKinds are those that why explains, though no reference can name them without a group.
var otherKinds = map[ref.Kind][]string{
	ref.HorizontalPodAutoscaler: {"hpa", "horizontalpodautoscalers"}, ref.Ingress: {"ing", "ingresses"},
	ref.HTTPRoute: {"httproutes"}, ref.GRPCRoute: {"grpcroutes"},
}

// parseExplained is parseObject, which also takes otherKinds.
func parseExplained(args []string) (ref.Ref, error) {
	if spelling, name, _ := strings.Cut(strings.Join(args, "/"), "/"); name != "" && !strings.Contains(name, "/") {
		for kind, names := range otherKinds {
			if bare := strings.TrimSuffix(strings.ToLower(spelling), "."+kind.Group); strings.EqualFold(bare, kind.Name) ||
				slices.Contains(names, bare) {
				return ref.To(kind, "", name), nil
			}
		}
	}
	return parseObject(args)
}

func (a *app) explain(ctx context.Context, args []string, secrets bool) error {
	r, err := parseExplained(args)
	if err != nil {
		return err
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	r.Namespace = c.namespace
	s := c.api.SnapshotFor(ctx, secrets)
	switch _, answer := s.Get(r); answer {
	case snapshot.Absent:
		return fmt.Errorf("%s %s%s", r.From(""), cmp.Or(s.Why(r), "does not exist"), validate.NearestHint(s, r, ref.Ref{}))
	case snapshot.Unknown:
		return errors.New(strings.Join(s.Failures(), "; "))
	}
	evidence, err := c.gather(ctx, s, nil)
	if err != nil {
		return err
	}
	answer := why.Explain(s, evidence, r)
	a.warn(s.Failures())
	defer a.sayNotChecked(s.PassedOver(), answer.Forecast)
	return a.printAnswer(answer)
}

func (a *app) explainNamespace(ctx context.Context, secrets bool) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	from := inventory.Cluster{Sources: true, Secrets: secrets}
	inv, err := c.read(ctx, &source{chunkSize: defaultChunkSize}, from, newProgress(a.errOut))
	if err != nil {
		return err
	}
	s := inv.Snapshot()
	evidence, err := c.gather(ctx, s, inv.Items)
	if err != nil {
		return err
	}
	unhealthy, forecast := 0, false
	for _, item := range inv.Items {
		answer := why.Explain(s, evidence, item.Ref)
		if !answer.Unhealthy {
			continue
		}
		forecast = forecast || answer.Forecast
		if unhealthy++; unhealthy > 1 {
			a.say("")
		}
		if err := a.printAnswer(answer); err != nil {
			return err
		}
	}
	failed := len(s.Failures()) > 0
	a.warn(s.Failures())
	defer a.sayNotChecked(passedOver(inv), forecast)
	if a.printErrors(inv.Errors...); len(inv.Errors) > 0 {
		return exitCode(exitCannotRun)
	}
	switch {
	case unhealthy > 0:
	case failed:
		a.say("Nothing was found among the %s of namespace %s, but some look-ups have failed.", text.Count(len(inv.Items), "object"), c.namespace)
	default:
		a.say("Nothing is unhealthy among the %s of namespace %s.", text.Count(len(inv.Items), "object"), c.namespace)
	}
	return nil
}

// gather reads the holds and the Events of the namespace. An object that is not among those listed is read when it is judged.
func (c *cluster) gather(ctx context.Context, s *lookup.Snapshot, listed []inventory.Item) (why.Evidence, error) {
	pods, err := s.LiveAnnotatedPods(c.namespace)
	if err != nil {
		return why.Evidence{}, err
	}
	var events corev1.EventList
	if err := c.List(ctx, &events, client.InNamespace(c.namespace), client.MatchingFields{"type": corev1.EventTypeWarning}); err != nil {
		s.Fail(fmt.Errorf("the Events could not be listed: %w", err))
	}
	views := map[ref.Ref]*workload.View{}
	for _, item := range listed {
		views[item.Ref] = item.View
	}
	// A rule that the namespace has turned off can still be the reason why a Pod does not start.
	everyRule := func(validate.Policy) validate.Policy { return validate.Policy{Mode: validate.Warn} }
	reviewer := review.Reviewer{Override: everyRule, Clock: clock.RealClock{}}
	findings := func(r ref.Ref) []validate.Finding {
		if _, ok := views[r]; !ok {
			if views[r], err = c.api.View(ctx, r); err != nil {
				s.Fail(fmt.Errorf("%s could not be read: %w", r, err))
			}
		}
		if views[r] == nil {
			return nil
		}
		return reviewer.Review(ctx, review.Request{New: views[r], Origin: validate.Stored, Reader: validate.OwnRights}, s).Warned
	}
	return why.Evidence{Holds: lock.Explain(s, lock.Observe(s, pods, nil)), Events: events.Items, Findings: findings}, nil
}

func (a *app) sayNotChecked(passedOver sets.Set[ref.Kind], forecast bool) {
	if line := notChecked(passedOver, forecast); line != "" {
		a.say("")
		a.say("Not checked: %s.", line)
	}
}

func (a *app) printAnswer(answer why.Answer) error {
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
