// Package cli is the command line: kubectl sluice.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/text"
)

// The exit codes.
const (
	exitOK = 0
	// exitNo means that the command worked, and that its answer is no: an object is denied or not ready, or a run has failed.
	exitNo        = 1
	exitCannotRun = 2
	// exitInterrupted is what a shell gives for a program that Ctrl-C has ended.
	exitInterrupted = 130
)

// exitCode is the error of a command that has already printed its messages. It only sets the exit code.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// completer is the name of the program that kubectl asks for this plugin's completions.
const completer = "kubectl_complete-sluice"

// app is what the commands share.
type app struct {
	flags       *genericclioptions.ConfigFlags
	ignored     kinds.Ignored
	in          io.Reader
	out, errOut io.Writer
}

// Run runs a command line that starts with the program's name, and returns its exit code.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	a := &app{flags: genericclioptions.NewConfigFlags(true), in: in, out: out, errOut: errOut}
	root := a.root()
	root.SetArgs(args[1:])
	if strings.TrimSuffix(filepath.Base(args[0]), ".exe") == completer {
		root.SetArgs(slices.Concat([]string{cobra.ShellCompRequestCmd}, args[1:]))
	}
	var code exitCode
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitOK
	case errors.As(err, &code):
		return int(code)
	default:
		a.printErrors(err)
		return exitCannotRun
	}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-sluice",
		Short: "Check manifests before they are applied, and see why something waits",
		Args:  cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			var names []string
			for _, command := range cmd.Commands() {
				names = append(names, command.Name())
			}
			if nearest := text.Nearest(args[0], names); nearest != "" {
				return fmt.Errorf("%s is not a command; write %s", text.Quote(args[0]), nearest)
			}
			return fmt.Errorf("%s is not a command; see kubectl sluice --help", text.Quote(args[0]))
		},
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl sluice"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.errOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	a.flags.AddFlags(root.PersistentFlags())
	root.PersistentFlags().Func("workload-kind", kinds.WorkloadKindUsage, kinds.AddWorkloadKind)
	root.PersistentFlags().Func("ignore-namespace", kinds.IgnoredUsage, a.ignored.Add)
	completeFlag(root, "namespace", a.completeNamespaces)
	completeFlag(root, "context", a.completeContexts)
	root.AddCommand(a.check(), a.why(), a.wait(), a.graph(), a.lock(), a.unlock(), a.run(), a.unhold(), a.rules(), a.version(), a.uninstall())
	return root
}

// printErrors prints a line for each error, and for each part of one that errors.Join has made.
func (a *app) printErrors(errs ...error) {
	for _, err := range errs {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			a.printErrors(joined.Unwrap()...)
		} else {
			a.note("error: %v", err)
		}
	}
}

// warn shows the look-ups that have failed, where a command can go on without them.
func (a *app) warn(failures []string) {
	for _, failure := range slices.Compact(slices.Sorted(slices.Values(failures))) {
		a.note("Warning: %s", failure)
	}
}

// say prints one line to standard output.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.out, text.Line(fmt.Sprintf(format, args...)))
}

// note prints one line to standard error.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.errOut, text.Line(fmt.Sprintf(format, args...)))
}

// oneArgument requires exactly one argument. The error describes it with what, such as "the name of a Dataset".
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument: %s", cmd.Name(), what)
		}
		return nil
	}
}

// outputFlag adds the flag --output. Once the flags are parsed, the function that it returns gives the chosen format.
func outputFlag[Format any](cmd *cobra.Command, formats map[string]Format, fallback string) func() (Format, error) {
	names := slices.Sorted(maps.Keys(formats))
	name := cmd.Flags().StringP("output", "o", fallback, "The format: "+strings.Join(names, ", ")+".")
	completeFlag(cmd, "output", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return func() (Format, error) {
		format, ok := formats[*name]
		if !ok {
			return format, fmt.Errorf("%s is not a format; use one of %s", text.Quote(*name), strings.Join(names, ", "))
		}
		return format, nil
	}
}
