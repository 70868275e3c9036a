package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-gate/sluice/internal/cli/audit"
	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/cli/report"
	"github.com/sluice-gate/sluice/internal/validate"
)

type checkOptions struct {
	source
	live, secrets bool
	mode          string
	rules         validate.Settings
}

func (a *app) check() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check (-f PATH... | --live)",
		Short: "Apply the webhook's rules to files, or to what a cluster already has",
		Long: `Apply the webhook's rules to files, with no cluster, or to what a cluster already has.

The files see each other. What they do not contain may still exist in the cluster, so an absent
reference is an error only with --mode strict. --live only reads, and needs no part of Sluice.

The exit code is 0 if all is admitted, 1 if something is denied, and 2 if some input could not be read.`,
		Example: `  # Check a folder
  kubectl sluice check -f deploy/

  # Check a chart, and an overlay that must contain all that it refers to
  helm template shop ./chart -n shop | kubectl sluice check -n shop -f -
  kustomize build overlays/prod | kubectl sluice check --mode strict -f -

  # See what enforcing would refuse in a cluster
  kubectl sluice check --live -A`,
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&o.live, "live", false, "Check the objects of the cluster.")
	cmd.Flags().BoolVar(&o.secrets, "secrets", false, "With --live, read the Secrets that are referred to, and check those references too.")
	cmd.Flags().StringVar(&o.mode, "mode", "",
		"The mode of every namespace: disabled, warn, enforce or strict. The default is the namespace's label, else enforce.")
	cmd.Flags().Var(&o.rules, "rule", validate.SettingsUsage)
	modes := []string{string(validate.Disabled), string(validate.Warn), string(validate.Enforce), string(validate.Strict)}
	completeFlag(cmd, "mode", cobra.FixedCompletions(modes, cobra.ShellCompDirectiveNoFileComp))
	format := outputFlag(cmd, report.Formats, "text")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		write, err := format()
		if err != nil {
			return err
		}
		r, err := a.audit(cmd.Context(), &o, args)
		if err != nil {
			return err
		}
		a.printErrors(r.Errors...)
		switch err := write(a.out, r); {
		case err != nil:
			return err
		case len(r.Errors) > 0:
			return exitCode(exitCannotRun)
		case r.Denied > 0:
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
	policy := validate.Policy{Rules: o.rules}
	if o.mode != "" {
		if policy.Mode, err = validate.ParseMode(o.mode); err != nil {
			return nil, err
		}
	}
	switch {
	case o.live == (len(o.files) > 0):
		return nil, errors.New("check takes either -f with files, folders or -, or --live")
	case o.secrets && !o.live:
		return nil, errors.New("--secrets is for --live; the Secrets among the files are always checked")
	case !o.live:
		return audit.Run(a.readFiles(&o.source), policy, time.Time{}, func(int) {}), nil
	}
	status := newProgress(a.errOut)
	inv, err := a.readCluster(ctx, &o.source, inventory.Cluster{Sources: true, Secrets: o.secrets}, status)
	if err != nil {
		return nil, err
	}
	defer status.clear()
	r := audit.Run(inv, policy, time.Now(), func(done int) {
		if done%100 == 0 {
			status.show("Checking: %d of %d", done, len(inv.Items))
		}
	})
	return r, ctx.Err()
}
