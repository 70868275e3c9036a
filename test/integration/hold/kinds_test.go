package hold

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// standIn defines a kind with no schema, in the place of another operator's.
func standIn(group, version, kind string) string {
	return fmt.Sprintf(`
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions:
    - {name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, version, kind, strings.ToLower(kind)+"s")
}

func TestEveryWorkloadKindIsJudgedAndHoldsItsLock(t *testing.T) {
	t.Parallel()
	const template = "template: {metadata: {labels: {app: w}}, " +
		"spec: {containers: [{name: c, image: i, resources: {limits: {memory: MEMORY}}}]}}"
	suite.Namespace(t).MustApply(standIn("argoproj.io", "v1alpha1", "Rollout") + standIn("jobset.x-k8s.io", "v1alpha2", "JobSet"))
	for _, c := range []struct{ version, kind, spec, between string }{
		{"apps/v1", "ReplicaSet", "selector: {matchLabels: {app: w}}, " + template, ""},
		{"v1", "ReplicationController", template, ""},
		{"argoproj.io/v1alpha1", "Rollout", template, "ReplicaSet"},
		{"jobset.x-k8s.io/v1alpha2", "JobSet", "replicatedJobs: [{name: a, template: {spec: {" + template + "}}}]", "Job"},
	} {
		t.Run(c.kind, func(t *testing.T) {
			t.Parallel()
			ns := suite.Namespace(t)
			suite.StartReconcilers(ns, harness.Reconcilers{})
			ns.MustApply(fixture.Dataset("data", ""))
			withMemory := func(limit string) string {
				return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: w, annotations: {sluice.dev/writes: data}}, spec: {%s}}",
					c.version, c.kind, strings.Replace(c.spec, "MEMORY", limit, 1))
			}
			harness.Eventually(t, func() error { return ns.DryRun(withMemory("1Gi")).Err })
			if err := ns.Apply(withMemory("512m")).Err; err == nil || !strings.Contains(err.Error(), "[container-broken]") {
				t.Errorf("got %v, want the denial container-broken", err)
			}
			owner := ns.MustApply(withMemory("1Gi")).Objects[0]
			if copies := strings.Count(fmt.Sprint(owner.Object["spec"]), "sluice.dev/writes:data"); copies != 1 {
				t.Errorf("the templates have %d copies of the annotation: %v", copies, owner.Object["spec"])
			}
			create := func(kind, name string, owner client.Object) client.Object {
				gvk := owner.GetObjectKind().GroupVersionKind()
				return ns.MustApply(fixture.Workload{Kind: kind, Name: name, Annotations: "writes: data", Metadata: fmt.Sprintf(
					"ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}]",
					gvk.GroupVersion(), gvk.Kind, owner.GetName(), owner.GetUID()),
				}.String()).Objects[0]
			}
			// The Pods of two ReplicaSets or Jobs of one workload share its lock, and keep a stranger out.
			for _, name := range []string{"one", "two"} {
				var controller client.Object = owner
				if c.between != "" {
					controller = create(c.between, name, owner)
				}
				create("Pod", name, controller)
				harness.Eventually(t, ns.Released(name))
			}
			ns.MustApply(fixture.Of("Pod", "stranger", "writes: data"))
			harness.Eventually(t, ns.Held("stranger", strings.ToLower(c.kind), "/w"))
		})
	}
}
