package gate

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestANodeFillsWithPodsOfAnIgnoredNamespaceAndEmptiesAgain(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Object("v1", "Node", "small, labels: {size: small}", ""))
	node := &corev1.Node{}
	ns.UpdateStatus("small", node, func() { node.Status.Allocatable = corev1.ResourceList{"memory": resource.MustParse("8Gi")} })
	const asks = "resources: {requests: {memory: 5Gi}}"
	web := fixture.Workload{Kind: "Deployment", Name: "web", Container: asks, PodSpec: "nodeSelector: {size: small}"}.String()
	harness.Eventually(t, says(ns, web, ""))

	harness.Must(t, suite.KubectlWithInput(fixture.Object("v1", "ServiceAccount", "default", "")+
		fixture.Workload{Kind: "Pod", Name: "agent", Container: asks, PodSpec: "nodeName: small"}.String(),
		"apply", "--namespace=kube-system", "--filename=-").Err)
	harness.Eventually(t, says(ns, web, "each Pod requests 5Gi of memory, but the nodes that it may use have no room for it"))

	harness.Must(t, suite.Kubectl("patch", "pod/agent", "--namespace=kube-system", "--subresource=status",
		`--patch={"status": {"phase": "Succeeded"}}`).Err)
	harness.Eventually(t, says(ns, web, ""))
}
