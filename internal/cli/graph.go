package cli

import (
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/cli/diagram"
	"github.com/sluice-gate/sluice/internal/cli/inventory"
)

func (a *app) graph() *cobra.Command {
	var from source
	cmd := &cobra.Command{
		Use:   "graph [-f PATH... | -k FOLDER]",
		Short: "Draw the dependencies and locks of a cluster or of files",
		Long: `Draw the dependencies and locks of a namespace, with the state of each, or those of files.

An object that neither waits nor is waited for is left out.`,
		Example: `  # See who waits for whom
  kubectl sluice graph -n shop

  # Draw a folder for a pull request, or the whole cluster as a picture
  kubectl sluice graph -f deploy/ -o mermaid
  kubectl sluice graph -A -o dot | dot -Tsvg >cluster.svg`,
	}
	from.addFlags(cmd)
	format := outputFlag(cmd, diagram.Formats, "tree")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		render, err := format()
		if err != nil {
			return err
		}
		if err := from.addArguments(args); err != nil {
			return err
		}
		var inv *inventory.Inventory
		if from.hasFiles() {
			defer limitMemory()()
			inv = a.readFiles(&from)
		} else {
			c, err := a.connect()
			if err != nil {
				return err
			}
			if inv, err = c.read(cmd.Context(), &from, inventory.Cluster{}, newProgress(a.errOut)); err != nil {
				return err
			}
			if len(inv.Forbidden) > 0 {
				a.note("Warning: the graph leaves out %s", notChecked(sets.New(inv.Forbidden...), false))
			}
		}
		d, failures := diagram.Build(inv, a.ignored)
		a.printErrors(inv.Errors...)
		a.warn(failures)
		if len(d.Nodes) == 0 && len(inv.Errors) == 0 {
			a.note("Nothing has a dependency or a lock.")
		}
		if _, err := io.WriteString(a.out, render(d)); err != nil || len(inv.Errors) == 0 {
			return err
		}
		return exitCode(exitCannotRun)
	}
	return cmd
}
