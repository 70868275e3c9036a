package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sluice-gate/sluice/test/sandbox"
)

// A step is one kubectl command and the outcome that it must have.
type step struct {
	say     string   // printed first, if set
	kubectl []string // the arguments
	refused bool     // kubectl must fail
	shows   []string // its output must contain each, however its columns are padded
	settles bool     // a reconciler brings the outcome about, so the command is repeated until then
}

func play(ctx context.Context, box *sandbox.Sandbox) error {
	if err := retry(ctx, func() error { return sandbox.Answers(ctx, box.Client) }); err != nil {
		return fmt.Errorf("no answer from Sluice: %w", err)
	}
	for _, s := range script {
		if s.say != "" {
			fmt.Printf("\n# %s\n", s.say)
		}
		fmt.Println("$ kubectl", shellWords(s.kubectl))
		var output string
		try := func() (err error) {
			output, err = s.run(ctx, box)
			return err
		}
		var err error
		if s.settles {
			err = retry(ctx, try)
		} else {
			err = try()
		}
		fmt.Println(strings.TrimRight(output, "\n"))
		if err != nil {
			return err
		}
	}
	return nil
}

func (s step) run(ctx context.Context, box *sandbox.Sandbox) (string, error) {
	cmd := exec.CommandContext(ctx, box.Kubectl, s.kubectl...)
	cmd.Dir = sandbox.Path()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+box.Admin.Kubeconfig, "KUBECACHEDIR="+filepath.Join(box.Dir, "cache"), "KUBERC=off")
	bytes, err := cmd.CombinedOutput()
	output := string(bytes)
	switch {
	case err != nil && !s.refused:
		return output, fmt.Errorf("kubectl failed: %w", err)
	case err == nil && s.refused:
		return output, errors.New("that was admitted, and should have been refused")
	}
	words := strings.Join(strings.Fields(output), " ")
	for _, want := range s.shows {
		if !strings.Contains(words, want) {
			return output, fmt.Errorf("the output lacks %q", want)
		}
	}
	return output, nil
}

// shellWords quotes arguments so that they can be pasted into a shell.
func shellWords(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if strings.ContainsAny(arg, ` "\{}[]*`) {
			arg = "'" + arg + "'"
		}
		words[i] = arg
	}
	return strings.Join(words, " ")
}
