package admission

import (
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

// The cache trims a ConfigMap and has no ServiceAccounts, so this needs the real look-ups and the shipped rights.
func TestATeardownThatNeedsItsOwnHelmRelease(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	inRelease := func(version, kind, rest string) string {
		return fixture.Object(version, kind, "x, annotations: {meta.helm.sh/release-name: shop}", rest)
	}
	ns.MustApply(inRelease("v1", "ServiceAccount", "") + inRelease("v1", "ConfigMap", "binaryData: {blob: eA==}"))
	const job = "{spec: {template: {spec: {restartPolicy: Never, serviceAccountName: x, " +
		"containers: [{name: c, image: i, env: [{name: A, valueFrom: {configMapKeyRef: {name: x, key: blob}}}]}]}}}}"
	admitted(t, ns.DryRun(inRelease("sluice.dev/v1alpha1", "Operation", "spec: {jobTemplate: "+job+", teardownTemplate: "+job+"}")),
		`has the key "blob" in binaryData`, "helm uninstall deletes configmap/x before", "helm uninstall deletes serviceaccount/x before")
}
