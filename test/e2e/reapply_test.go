//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

func TestApplyingAgainKeepsTheCABundle(t *testing.T) {
	var secret corev1.Secret
	harness.Must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: "sluice-system", Name: "sluice-webhook-tls"}, &secret))
	var deployment appsv1.Deployment
	harness.Must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: "sluice-system", Name: "sluice"}, &deployment))
	render := append([]string{deployment.Spec.Template.Spec.Containers[0].Image}, strings.Fields(os.Getenv("COMPONENTS"))...)
	manifests := cluster.Exec("", sandbox.Path("hack", "render.sh"), render...)
	harness.Must(t, manifests.Err)

	// A generation that stays shows that the bundle was never gone, not even until the injector put it back.
	generations := func() []int64 {
		var mutating admissionv1.MutatingWebhookConfiguration
		var validating admissionv1.ValidatingWebhookConfiguration
		harness.Must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Name: "sluice"}, &mutating))
		harness.Must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Name: "sluice"}, &validating))
		check := func(name string, config admissionv1.WebhookClientConfig) {
			if len(config.CABundle) == 0 || !cmp.Equal(config.CABundle, secret.Data["ca.crt"]) {
				t.Errorf("webhook %s has the caBundle %q, want the CA of the serving certificate", name, config.CABundle)
			}
		}
		for _, webhook := range mutating.Webhooks {
			check(webhook.Name, webhook.ClientConfig)
		}
		for _, webhook := range validating.Webhooks {
			check(webhook.Name, webhook.ClientConfig)
		}
		return []int64{mutating.Generation, validating.Generation}
	}

	before := generations()
	stream := cluster.Namespace(t).AnnotatedCreates()
	stream.Await(5)
	harness.Must(t, cluster.KubectlWithInput(manifests.Stdout, "apply", "--filename=-").Err)
	stream.Await(10)
	if diff := cmp.Diff(before, generations()); diff != "" {
		t.Errorf("generations of the two configurations (-before +after):\n%s", diff)
	}
}
