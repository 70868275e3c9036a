package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-gate/sluice/internal/uninstall"
)

func (a *app) uninstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Sluice but for its CRDs, and leave nothing stuck",
		Long: `Remove Sluice from the cluster, but for its CRDs and their objects. No running workload stops.
Every held Pod starts at once, queued writers included, whoever holds their Datasets.
It is safe to run again after a failure. For a Helm release, run helm uninstall instead.`,
		Example: `  # See which queued writers would start, and change nothing
  kubectl sluice uninstall --dry-run`,
		Args: cobra.NoArgs,
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "Only list the queued writers.")
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "Give up after this long.")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.connect()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		return uninstall.Cleaner{Client: c, Say: a.say}.Uninstall(ctx, *dryRun)
	}
	return cmd
}
