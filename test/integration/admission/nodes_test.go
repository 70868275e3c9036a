package admission

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/test/harness"
)

func TestNodesComeAndGo(t *testing.T) {
	ns := suite.Namespace(t, "strict")
	node := harness.Get[corev1.Node](ns, harness.DefaultNode)
	trainer := manifest{Kind: "Job", Name: "train", PodSpec: "nodeSelector: {pool: gpu}"}
	silent := func() error {
		if result := ns.DryRun(trainer.String()); result.Err != nil || len(result.Warnings) > 0 {
			return fmt.Errorf("got %q and the error %v, want silence", result.Warnings, result.Err) //nolint:errorlint // It may be nil.
		}
		return nil
	}

	// A pool that has scaled to zero gets its node only once the Pod exists, so even strict must admit this.
	admitted(t, ns.Apply(manifest{Kind: "Job", Name: "first", PodSpec: trainer.PodSpec}.String()), "no node has the labels pool=gpu")

	ns.Delete(node.Name, &corev1.Node{})
	t.Cleanup(func() {
		node.ResourceVersion = ""
		harness.Must(t, suite.Client.Create(context.Background(), node))
	})
	harness.Eventually(t, silent)

	gpu := ns.MustApply("{apiVersion: v1, kind: Node, metadata: {name: gpu, labels: {pool: gpu}}, " +
		"spec: {taints: [{key: gpu, effect: NoSchedule}]}}").Objects[0]
	t.Cleanup(func() { harness.Must(t, suite.Client.Delete(context.Background(), gpu)) })
	eventually(t, ns, trainer.String(), "such as gpu:NoSchedule on gpu; add a toleration")
	trainer.PodSpec += ", tolerations: [{key: gpu, operator: Exists}]"
	harness.Eventually(t, silent)
}
