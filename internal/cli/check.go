package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/sluice-gate/sluice/internal/cli/check"
	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/cli/report"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/registry"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/validate"
)

type checkOptions struct {
	source
	live, secrets, images bool
	registries            registry.Options
	mode, profile         string
	rules                 validate.Levels
	failOn                report.Threshold
	baseline              string
	prune                 bool
	selector              string
}

func (a *app) check() *cobra.Command {
	o := checkOptions{failOn: report.FailOnError}
	cmd := &cobra.Command{
		Use:   "check [--live] [-f PATH... | -k FOLDER]",
		Short: "Apply the webhook's rules to files, to a cluster, or to the change that files make to a cluster",
		Long: `Apply the webhook's rules to files, to what a cluster already has, or to the change that files make to a cluster.

Without --live, the files see only each other. What they do not contain may still exist in the cluster, so an
absent reference is an error only with --mode strict. With --live and files, the cluster is judged as it will be
once all of them are applied. --live writes nothing, works with the role view, and needs no part of Sluice.

The exit code is 0 if all is admitted, 1 if something is denied or reaches --fail-on, and 2 if the cluster or
some input could not be read, or some input has no Kubernetes object.`,
		Example: `  # Check a folder
  kubectl sluice check -f deploy/

  # Check a chart, and an overlay that must contain all that it refers to
  helm template shop ./chart -n shop | kubectl sluice check -n shop -f -
  kubectl sluice check --mode strict -k overlays/prod

  # Also ask the registries whether the images exist and can run
  kubectl sluice check -f deploy/ --images

  # Annotate a pull request, and fail on any finding that is new
  kubectl sluice check -f deploy/ -o json >sluice-baseline.json
  kubectl sluice check -f deploy/ -o github --fail-on warning --baseline sluice-baseline.json

  # Judge a whole change against the cluster before it is merged
  kubectl sluice check --live -k overlays/prod --prune -l app=shop --fail-on warning

  # See what enforcing would refuse in a cluster
  kubectl sluice check --live -A`,
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&o.live, "live", false, "Check the objects of the cluster, or with -f or -k the change that the files make to it.")
	cmd.Flags().BoolVar(&o.prune, "prune", false,
		"With --live and files, also judge the removal of the applied objects that --selector selects and the files no longer have.")
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "The label `selector` of --prune.")
	cmd.Flags().BoolVar(&o.secrets, "secrets", false, "With --live, read the Secrets that are referred to, and check those references too.")
	cmd.Flags().BoolVar(&o.images, "images", false,
		"Ask the registry of each image about it. --live alone asks only those from which a node has pulled.")
	cmd.Flags().Func("registry", registry.HostUsage, o.registries.AddHost)
	cmd.Flags().Func("registry-ca", registry.CAUsage, o.registries.AddCA)
	cmd.Flags().StringVar(&o.mode, "mode", "",
		"The mode of every namespace: disabled, warn, enforce or strict. The default is the namespace's label, else enforce.")
	cmd.Flags().StringVar(&o.profile, "profile", "",
		"The profile of Sluice to judge for: gate or full. The default is full, or with --live the one that the cluster has.")
	profiles := []string{string(validate.Gate), string(validate.Full)}
	completeFlag(cmd, "profile", cobra.FixedCompletions(profiles, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().Var(&o.rules, "rule", validate.LevelsUsage)
	cmd.Flags().Var(&o.failOn, "fail-on",
		"The least finding that gives exit code 1: error, missing-key (a key that a ConfigMap or Secret of the input lacks) or warning.")
	cmd.Flags().StringVar(&o.baseline, "baseline", "",
		"A `file` that an earlier check wrote with -o json or -o sarif. Only new findings fail.")
	thresholds := []string{string(report.FailOnError), string(report.FailOnMissingKey), string(report.FailOnWarning)}
	completeFlag(cmd, "fail-on", cobra.FixedCompletions(thresholds, cobra.ShellCompDirectiveNoFileComp))
	modes := []string{string(validate.Disabled), string(validate.Warn), string(validate.Enforce), string(validate.Strict)}
	completeFlag(cmd, "mode", cobra.FixedCompletions(modes, cobra.ShellCompDirectiveNoFileComp))
	format := outputFlag(cmd, report.Formats, "text")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		write, err := format()
		if err != nil {
			return err
		}
		if !o.live {
			defer limitMemory()()
		}
		r, err := a.audit(cmd.Context(), &o, args)
		if err != nil {
			return err
		}
		r.FailOn = o.failOn
		a.printErrors(r.Errors...)
		// This is the same for every check of files, so only a person is reminded of it.
		if !o.live && isTerminal(a.errOut) {
			defer a.note("Not checked: what only a cluster knows, such as its nodes, quotas and policies; --live adds that.")
		}
		switch err := write(a.out, r); {
		case err != nil:
			return err
		case len(r.Errors) > 0:
			return exitCode(exitCannotRun)
		case r.Failing(report.Error)+r.Failing(report.Warning) > 0:
			return exitCode(exitNo)
		}
		return nil
	}
	return cmd
}

func (a *app) audit(ctx context.Context, o *checkOptions, args []string) (_ *report.Report, err error) {
	if err := o.addArguments(args); err != nil {
		return nil, err
	}
	options := check.Options{Policy: validate.Policy{Rules: o.rules}, Ignored: a.ignored, Progress: func(int) {}}
	if o.mode != "" {
		if options.Policy.Mode, err = validate.ParseMode(o.mode); err != nil {
			return nil, err
		}
	}
	if o.profile != "" {
		if options.Profile, err = validate.ParseProfile(o.profile); err != nil {
			return nil, err
		}
	}
	if o.baseline != "" {
		if options.Baseline, err = readBaseline(o.baseline); err != nil {
			return nil, err
		}
	}
	var unanswered unansweredImages
	switch {
	case !o.live && !o.hasFiles():
		return nil, errors.New("check takes -f with files, folders or -, or -k with a kustomization, or --live, alone or with one of those")
	case (o.prune || o.selector != "") && (!o.live || !o.hasFiles()):
		return nil, errors.New("--prune and --selector are for --live with -f or -k")
	case o.live && o.hasFiles():
		return a.checkChange(ctx, o, options)
	case o.secrets && !o.live:
		return nil, errors.New("--secrets is for --live; the Secrets among the files are always checked")
	case !o.live && !o.images && (o.registries.Listed != nil || o.registries.Roots != nil):
		return nil, errors.New("--registry and --registry-ca need --images or --live, without which no registry is asked")
	case !o.live:
		if o.images {
			options.Registries = o.askRegistries(nil, &unanswered)
		}
		r := check.Run(ctx, a.readFiles(&o.source), options)
		r.NotChecked = unanswered.String()
		return r, ctx.Err()
	}
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	status := newProgress(a.errOut)
	inv, err := c.read(ctx, &o.source, inventory.Cluster{Sources: true, Secrets: o.secrets}, status)
	if err != nil {
		return nil, err
	}
	defer status.clear()
	options.Clock = clock.RealClock{}
	options.Progress = func(done int) { status.stage("Checking", done, len(inv.Items)) }
	if options.Profile == "" {
		annotated := slices.ContainsFunc(inv.Items, func(item inventory.Item) bool { return usesAnnotations(item.View) })
		options.Profile = a.profileOf(ctx, c, inv, annotated, status)
	}
	nodes, _ := inv.Snapshot().All(ref.Node, "")
	options.Registries = o.askRegistries(nodes, &unanswered)
	r := check.Run(ctx, inv, options)
	r.NotChecked = notChecked(passedOver(inv), r.Forecast, unanswered.String())
	return r, ctx.Err()
}

// askRegistries logs in with the user's Docker login where no pull Secret can be read.
func (o *checkOptions) askRegistries(nodes []metav1.Object, unanswered *unansweredImages) *review.Registries {
	options := o.registries
	options.PulledFrom, options.AnyHost, options.Keychain = lookup.PulledFrom(nodes), o.images, authn.DefaultKeychain
	return &review.Registries{Client: registry.NewClient(options), Unanswered: unanswered.add}
}

func readBaseline(path string) (report.Baseline, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the baseline cannot be read: %w", err)
	}
	defer file.Close()
	baseline, err := report.ReadBaseline(file)
	if err != nil {
		return nil, fmt.Errorf("the baseline %s: %w", path, err)
	}
	return baseline, nil
}
