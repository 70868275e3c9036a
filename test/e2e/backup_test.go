//go:build e2e

package e2e

import (
	"testing"

	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

// The steps are those of docs/dataset.md.
func TestTheBackupExampleRunsWithNoWarning(t *testing.T) {
	t.Parallel()
	ns := cluster.Namespace(t)
	reserveVolumes(t, ns, "db", "db-backups")
	kubectl := func(args ...string) string {
		t.Helper()
		out := ns.Kubectl(args...)
		harness.Must(t, out.Err)
		if out.Stderr != "" {
			t.Errorf("kubectl %q: %s", args, out.Stderr)
		}
		return out.Stdout
	}
	database := "--filename=" + sandbox.Path("examples", "backup", "database.yaml")
	kubectl("apply", database)
	kubectl("rollout", "status", "statefulset/db", "--timeout=3m")
	kubectl("create", "job", "first", "--from=cronjob/backup")
	kubectl("wait", "job/first", "--for=condition=Complete", "--timeout=3m")
	kubectl("apply", database)
	kubectl("exec", "db-0", "--", "sh", "-c", "echo damaged >/data/rows")

	kubectl("scale", "statefulset/db", "--replicas=0")
	kubectl("wait", "dset/db", "dset/db-backups", "--for=jsonpath={.status.phase}=Available", "--timeout=2m")
	kubectl("apply", "--filename="+sandbox.Path("examples", "backup", "restore.yaml"))
	kubectl("wait", "job/restore", "--for=condition=Complete", "--timeout=3m")
	kubectl("scale", "statefulset/db", "--replicas=1")
	kubectl("rollout", "status", "statefulset/db", "--timeout=3m")
	if rows := kubectl("exec", "db-0", "--", "cat", "/data/rows"); rows != "first\n" {
		t.Errorf("the restored database has %q", rows)
	}
}
