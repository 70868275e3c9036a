package admission

import (
	"fmt"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// These tests hold the draft of a Pod or a claim to what its controller would send.

func TestABlankImageIsNeverDenied(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	const triggers = `annotations: {image.openshift.io/triggers: '[{"from": {"kind": "ImageStreamTag", "name": "web:latest"}}]'}`
	admitted(t, ns.Apply(manifest{Kind: "Deployment", Name: "triggered", Image: " ", Metadata: triggers}.String()))
	admitted(t, ns.Apply(manifest{Kind: "Deployment", Name: "blank", Image: " "}.String()),
		"[pod-refused] spec.template.spec.containers[0].image")

	ns.MustApply(maxCPU)
	eventually(t, ns,
		manifest{Kind: "Deployment", Name: "big", Image: " ", Metadata: triggers, Container: "resources: {limits: {cpu: 2}}"}.String(),
		"maximum cpu usage per Container is 1")
}

func TestAJobSetGetsTheVolumesThatItsControllerAdds(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	harness.InstallStandIn(t, ns, "jobset.x-k8s.io", "v1alpha2", "JobSet")
	jobSet := func(name, policies, container string) string {
		return fixture.Object("jobset.x-k8s.io/v1alpha2", "JobSet", name, "spec: {"+policies+"replicatedJobs: [{name: w, template: {spec: "+
			"{template: {spec: {containers: [{name: c, image: i, volumeMounts: [{name: scratch, mountPath: /s}], "+container+"}]}}}}}]}")
	}
	const policy = "volumeClaimPolicies: [{templates: [{metadata: {name: scratch}, " +
		"spec: {storageClassName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}], "
	admitted(t, ns.DryRun(jobSet("claims", policy, "")),
		"[reference-missing] spec.volumeClaimPolicies[0].templates[0].spec.storageClassName: storageclass/absent does not exist")
	admitted(t, ns.Apply(jobSet("unknown", "", "")))
	admitted(t, ns.Apply(jobSet("invalid", "", "ports: [{containerPort: 70000}]")), "[pod-refused]")
}

func TestAClaimHasTheLabelsOfItsStatefulSetsSelector(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims], operations: [CREATE]}]
  validations: [{expression: "object.metadata.?labels.app.orValue('') == 'db'", message: claims are for the database}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, ns.Name))
	set := func(name string) string {
		return manifest{
			Kind: "StatefulSet", Name: name, Annotations: "ignore: claim-unbindable",
			Spec: "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]",
		}.String()
	}
	eventually(t, ns, set("cache"), "claims are for the database")
	admitted(t, ns.Apply(set("db")))
}

func TestAStatefulSetThatShrinksIsDryRun(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(manifest{Kind: "StatefulSet", Name: "pair", Spec: "replicas: 2"}.String())
	ns.StatefulSetPod("pair", 0)
	ns.StatefulSetPod("pair", 1)
	denied(t, ns.Apply(manifest{Kind: "StatefulSet", Name: "pair", Spec: "replicas: 1", Image: "Busybox:"}.String()), "[container-broken]")
}

func TestAnUpdateIsDeniedOnlyForWhatTheOldObjectWouldNotHaveBeen(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	memory := func(limit string) string {
		return manifest{Kind: "Deployment", Name: "web", Container: "resources: {limits: {memory: " + limit + "}}"}.String()
	}
	admitted(t, ns.Apply(memory("2Mi")), "runc may fail")
	denied(t, ns.Apply(memory("512m")), "no runtime can start")

	stored := manifest{Kind: "Deployment", Name: "stored", Image: "Web", Annotations: "ignore: container-broken"}
	admitted(t, ns.Apply(stored.String()))
	stored.Annotations, stored.Container = "", "env: [{name: A, value: b}]"
	admitted(t, ns.Apply(stored.String()), "is not a valid image name")
}
