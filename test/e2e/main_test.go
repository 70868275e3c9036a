//go:build e2e

// Package e2e tests a deployed Sluice on the real cluster of $E2E_KUBECONFIG. Run it with `make e2e`.
// A test that disturbs the installation is not parallel, and restores it before it ends.
package e2e

import (
	"os"
	"testing"

	"github.com/sluice-gate/sluice/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Run(m)) }
