//go:build e2e && shared

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/harness"
)

// wantPass runs one of the scripts that reproduce a fault, with some folders ahead of the PATH.
func wantPass(t *testing.T, name string, folders ...string) {
	t.Helper()
	path := strings.Join(append(folders, os.Getenv("PATH")), string(filepath.ListSeparator))
	out := cluster.Exec("", "env", "PATH="+path, "bash", harness.Shared(t, "cases", "faults", name))
	if out.Err != nil || !strings.HasSuffix(out.Stdout, "\nPASS\n") {
		t.Errorf("%s: got the error %v and this output, want it to end with PASS:\n%s\n%s", name, out.Err, out.Stdout, out.Stderr)
	}
}

func TestAnotherPodWebhookThatIsDownOrSlowGivesAWarning(t *testing.T) {
	for _, script := range []string{"pod-webhook-down.sh", "slow-pod-webhook.sh"} {
		wantPass(t, script)
	}
}

func TestAnUpgradeThatDropsTheProfileStartsNoWriter(t *testing.T) {
	r := newRelease(t, "helm", "sluice", system)
	r.helm(r.upgradeTo(thisBuild(), "--set=profile=full")...)
	harness.Eventually(t, cluster.Answers)
	wantPass(t, "upgrade-drops-profile.sh", filepath.Dir(r.program))
}

func TestWhyNamesTheLostNodeOfALocksHolder(t *testing.T) {
	harness.Eventually(t, cluster.Answers)
	wantPass(t, "why-lost-node.sh", filepath.Dir(cluster.Build(t, "cmd/kubectl-sluice")))
}
