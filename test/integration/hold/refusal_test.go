package hold

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestARefusedReleaseShowsOnThePodAndInAnEvent(t *testing.T) {
	s := newScene(t)
	policy := fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}]
  validations: [{expression: "has(object.spec.schedulingGates)", message: starts are frozen}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, s.Name)
	harness.Must(t, suite.KubectlWithInput(policy, "apply", "-f", "-").Err)
	pod := s.job("first", "after: configmap/go")
	s.await(func() error {
		if s.Kubectl("patch", "pod", pod, "--dry-run=server", "-p", `{"spec": {"schedulingGates": null}}`).Err == nil {
			return errors.New("the policy is not in force yet")
		}
		return nil
	})

	s.MustApply(fixture.ConfigMap("go"))
	s.staysHeld(pod, "refuses to lift its gate", "starts are frozen")
	s.hears("Job/first Warning ReleaseRefused")

	harness.Must(t, suite.KubectlWithInput(policy, "delete", "-f", "-").Err)
	harness.EventuallyWithin(t, time.Minute, s.Released(pod))
}

func TestReadersPassAWriterThatWaitsForPodsWhichAlwaysRestart(t *testing.T) {
	s := newScene(t, fixture.Dataset("data", ""), fixture.Of("Pod", "old", "reads: data"))
	s.runs("old")
	s.staysHeld(s.job("writer", "writes: data"), "pod/old")
	s.MustApply(fixture.Of("Pod", "new", "reads: data"))
	s.runs("new")
}
