//go:build e2e && shared

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/harness"
)

// reports returns the files in cases/reports that match a pattern. Each reproduces a fault that users have reported.
func reports(t *testing.T, pattern string) []string {
	t.Helper()
	if os.Getenv("SLUICE_SHARED") == "" {
		t.Skip("SLUICE_SHARED is not set")
	}
	files, err := filepath.Glob(harness.Shared(t, "cases", "reports", pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no report that matches %s: %v", pattern, err)
	}
	return files
}

// A script makes its own namespace. It exits with 0 whatever its verdict, and prints that last.
func TestReportedScriptsPass(t *testing.T) {
	t.Parallel()
	scripts := reports(t, "*.sh")
	path := filepath.Dir(cluster.Build(t, "cmd/kubectl-sluice")) + string(filepath.ListSeparator) + os.Getenv("PATH")
	for _, script := range scripts {
		t.Run(filepath.Base(script), func(t *testing.T) {
			t.Parallel()
			out := cluster.Exec("", "env", "PATH="+path, "bash", script)
			if out.Err != nil || !strings.HasSuffix("\n"+out.Stdout, "\nPASS\n") {
				t.Errorf("got the error %v and this output, want it to end with PASS:\n%s\n%s", out.Err, out.Stdout, out.Stderr)
			}
		})
	}
}

func TestReportedManifestsCanBeAppliedTwice(t *testing.T) {
	t.Parallel()
	for _, file := range reports(t, "*.yaml") {
		for _, serverSide := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/server-side=%t", filepath.Base(file), serverSide), func(t *testing.T) {
				ns := cluster.Namespace(t)
				for _, which := range []string{"first", "second"} {
					if out := ns.Kubectl("apply", fmt.Sprint("--server-side=", serverSide), "--filename", file); out.Err != nil {
						t.Fatalf("the %s apply failed: %v", which, out.Err)
					}
				}
			})
		}
	}
}

func TestReportedPoolGetsThePortThatItsInitContainerDeclares(t *testing.T) {
	t.Parallel()
	file := reports(t, "pool-init-port.yaml")[0]
	ns := cluster.Namespace(t)
	ns.MustKubectl("apply", "--filename", file)
	ns.MustKubectl("wait", "--for=condition=Ready", "--timeout=3m", "poolset/ip")
	harness.Eventually(t, func() error {
		var list discoveryv1.EndpointSliceList
		if err := ns.Client.List(t.Context(), &list, client.MatchingLabels{discoveryv1.LabelServiceName: "ip-a"}); err != nil {
			return err
		}
		for _, slice := range list.Items {
			if len(slice.Endpoints) == 1 && len(slice.Ports) == 1 && *slice.Ports[0].Port == 8080 {
				return nil
			}
		}
		return fmt.Errorf("service/ip-a has no endpoint with port 8080 in %v", list.Items)
	})
}
