//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestStatusCheckProbesRealPods(t *testing.T) {
	t.Parallel()
	ns := cluster.Namespace(t)
	ns.MustKubectl("apply", "-f", "examples/statuscheck")
	ns.MustKubectl("wait", "--for=condition=Ready", "check/web", "--timeout=3m")
	ns.MustKubectl("wait", "--for=condition=Complete", "job/announce", "--timeout=3m")

	ns.MustApply(`
apiVersion: sluice.dev/v1alpha1
kind: StatusCheck
metadata: {name: wrong-path}
spec: {http: {service: web, port: 80, path: /absent}, timeoutSeconds: 10, failureThreshold: 1}
---
apiVersion: sluice.dev/v1alpha1
kind: StatusCheck
metadata: {name: steady}
spec: {mode: Continuous, http: {service: web, port: 80, path: /healthz}, intervalSeconds: 1, timeoutSeconds: 10}
`)
	fails := func(name string) string {
		ns.MustKubectl("wait", "--for=condition=Stalled", "check/"+name, "--timeout=3m")
		_, message := harness.Get[v1alpha1.StatusCheck](ns, name).Status.Verdict()
		return message
	}
	if message := fails("wrong-path"); !strings.HasSuffix(message, "status 404, not 200-299") {
		t.Errorf("wrong-path failed with %q", message)
	}
	ns.MustKubectl("wait", "--for=condition=Ready", "check/steady", "--timeout=3m")
	ns.MustKubectl("scale", "deployment/web", "--replicas=0")
	if message := fails("steady"); !strings.HasSuffix(message, "service/web has no ready Pod") {
		t.Errorf("steady failed with %q", message)
	}
}
