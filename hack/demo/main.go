// Demo runs Sluice against a throwaway API server and applies examples/ with kubectl.
// It exits 0 only if every step has the outcome that it announces.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-gate/sluice/test/sandbox"
)

func main() {
	webhook := flag.String("webhook", "bin/webhook", "the Sluice binary to run")
	keep := flag.Bool("keep", false, "leave everything up until interrupted")
	flag.Parse()
	log.SetLogger(logr.Discard())
	if err := run(*webhook, *keep); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(webhook string, keep bool) (err error) {
	// The control plane runs in process groups of its own, so only a clean exit ends it.
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer cancel()

	fmt.Println("Starting etcd, kube-apiserver and Sluice. This cluster has no node, so no Pod runs.")
	box, err := sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Stop()) }()

	logPath := filepath.Join(box.Dir, "sluice.log")
	stop, err := startSluice(box, webhook, logPath)
	if err != nil {
		return err
	}
	defer stop()

	if err := play(ctx, box); err != nil {
		logs, _ := os.ReadFile(logPath) // a help only: err is what matters
		return fmt.Errorf("%w\n\nSluice's log:\n%s", err, logs)
	}
	fmt.Println("\nEvery step had the outcome that it announced.")
	if keep {
		fmt.Printf("\nThe cluster stays up until you press Ctrl-C. Sluice logs to %s. In another shell:\n\n", logPath)
		fmt.Printf("  export KUBECONFIG=%q PATH=%q:$PATH\n", box.Admin.Kubeconfig, filepath.Dir(box.Kubectl))
		<-ctx.Done()
	}
	return nil
}

func startSluice(box *sandbox.Sandbox, webhook, logPath string) (stop func(), err error) {
	logs, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer logs.Close() // the process has its own copy
	sluice := exec.Command(webhook,
		"--kubeconfig="+box.Sluice.Kubeconfig,
		"--webhook-bind-address="+box.WebhookAddress,
		"--cert-dir="+box.CertDir,
		"--metrics-bind-address=0",
		"--health-probe-bind-address=0")
	sluice.Stdout, sluice.Stderr = logs, logs
	if err := sluice.Start(); err != nil {
		return nil, fmt.Errorf("start Sluice: %w", err)
	}
	return func() {
		// Its state goes with the cluster, so there is nothing to shut down with care.
		_ = sluice.Process.Kill()
		_ = sluice.Wait()
	}, nil
}

// retry calls try until it succeeds, and returns its last error after a minute.
func retry(ctx context.Context, try func() error) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if err := try(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
