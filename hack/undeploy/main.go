// Undeploy is kubectl sluice uninstall, for a checkout that has no plugin installed.
package main

import (
	"context"
	"os"
	"slices"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-gate/sluice/internal/cli"
)

func main() {
	log.SetLogger(logr.Discard())
	os.Exit(cli.Run(context.Background(), slices.Insert(os.Args, 1, "uninstall"), os.Stdin, os.Stdout, os.Stderr))
}
