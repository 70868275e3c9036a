//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/sluice-gate/sluice/test/harness"
)

// reserveVolumes stands in for a provisioner, which the cluster may lack: it makes a volume for each of the claims to come.
func reserveVolumes(t *testing.T, ns *harness.Namespace, claims ...string) {
	t.Helper()
	for _, claim := range claims {
		volume := fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s-%[2]s}, spec: {
  claimRef: {namespace: %[1]s, name: %[2]s}, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce, ReadWriteMany],
  hostPath: {path: /tmp/%[1]s-%[2]s, type: DirectoryOrCreate}}}`, ns.Name, claim)
		harness.Must(t, ns.KubectlWithInput("---\n"+volume, "apply", "--filename=-").Err)
		t.Cleanup(func() { harness.Must(t, cluster.Kubectl("delete", "pv", ns.Name+"-"+claim, "--wait=false").Err) })
	}
}
