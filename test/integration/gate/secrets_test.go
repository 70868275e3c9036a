package gate

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func mountsSecret(name, metadata string) string {
	return fixture.Workload{
		Kind: "Deployment", Name: "web", Metadata: metadata,
		Container: "volumeMounts: [{name: s, mountPath: /s}]", PodSpec: "volumes: [{name: s, secret: {secretName: " + name + "}}]",
	}.String()
}

// says is a check that a dry run gets one warning with the given text, or none for "".
func says(ns *harness.Namespace, manifest, want string) func() error {
	return func() error {
		got := ns.DryRun(manifest)
		if got.Err != nil || len(got.Warnings) != min(len(want), 1) || !strings.Contains(fmt.Sprint(got.Warnings), want) {
			return fmt.Errorf("got %+v, want the warning %q", got, want)
		}
		return nil
	}
}

func TestSluiceCanNeitherReadNorCreateASecret(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Object("v1", "Secret", "token", "stringData: {a: b}"))
	sluice := ns.As("system:serviceaccount:sluice-system:sluice")
	for _, verb := range []string{"get", "list", "watch", "update", "patch", "delete"} {
		if got := sluice.Kubectl("auth", "can-i", verb, "secrets").Stdout; got != "no\n" {
			t.Errorf("may it %s? %s", verb, got)
		}
	}
	if err := sluice.Read("token", &corev1.Secret{}); !apierrors.IsForbidden(err) {
		t.Errorf("reading one gives %v", err)
	}
	harness.Eventually(t, func() error { // The API server loads a policy a moment after the suite has created it.
		made := sluice.Create("{apiVersion: v1, kind: Secret, metadata: {generateName: s-}}")
		if !strings.Contains(fmt.Sprint(made.Err), "Secrets only in a dry run") {
			return fmt.Errorf("creating one gives %w", made.Err)
		}
		return nil
	})
}

func TestAnAbsentSecretIsFoundAllTheSame(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Object("v1", "Secret", "token", ""))
	harness.Must(t, says(ns, mountsSecret("token", ""), "")())
	harness.Must(t, says(ns, mountsSecret("serving-tls", ""), "secret.secretName: secret/serving-tls does not exist")())
	pulls := fixture.Workload{Kind: "Job", Name: "j", PodSpec: "imagePullSecrets: [{name: login}]"}.String()
	harness.Must(t, says(ns, pulls, "imagePullSecrets[0].name: secret/login does not exist")())
	key := fixture.Workload{Kind: "Job", Name: "j", Container: "env: [{name: A, valueFrom: {secretKeyRef: {name: token, key: unknown}}}]"}
	harness.Must(t, says(ns, key.String(), "")())
	synced := fixture.Workload{Kind: "Job", Name: "j", PodSpec: "volumes: [{name: v, csi: {driver: secrets-store.csi.k8s.io}}]",
		Container: "volumeMounts: [{name: v, mountPath: /v}], envFrom: [{secretRef: {name: db}}]"}
	if got := ns.DryRun(synced.String()); got.Err != nil || strings.Contains(fmt.Sprint(got.Warnings), "secret/db") {
		t.Errorf("a Secret that its driver makes gets %+v", got)
	}
	harness.Must(t, ns.Gone("serving-tls", &corev1.Secret{})())

	ns.Delete("token", &corev1.Secret{})
	harness.Must(t, says(ns, mountsSecret("token", ""), "secret/token does not exist")())
	deployer := ns.User(rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"create", "patch"}})
	harness.Must(t, says(deployer, mountsSecret("token", ""), "")())

	// Any answer but a success proves nothing.
	ns.MustApply(fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {secrets: 0}}"))
	quota := &corev1.ResourceQuota{}
	ns.UpdateStatus("q", quota, func() { quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: quota.Spec.Hard} })
	harness.Eventually(t, says(ns, mountsSecret("token", ""), ""))
}

func TestASecretThatTheInstallWillMake(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	const ofHelm = "labels: {app.kubernetes.io/managed-by: Helm}"
	harness.Must(t, says(ns, mountsSecret("serving-cert", ofHelm), "")())
	harness.Must(t, says(ns, mountsSecret("password", ofHelm), "does not exist")())

	harness.InstallStandIn(t, ns, "external-secrets.io", "v1", "ExternalSecret")
	ns.MustApply(fixture.Object("external-secrets.io/v1", "ExternalSecret", "e", "spec: {target: {name: fetched}}"))
	harness.Eventually(t, says(ns, mountsSecret("fetched", ""), ""))

	ns.MustApply(fixture.Object("v1", "ServiceAccount", "init", ""))
	harness.Must(t, says(ns, mountsSecret("password", ""), "does not exist")())
	ns.MustKubectl("create", "role", "init", "--verb=create", "--resource=secrets")
	ns.MustKubectl("create", "rolebinding", "init", "--role=init", "--serviceaccount="+ns.Name+":init")
	harness.Eventually(t, says(ns, mountsSecret("password", ""), ""))
}
