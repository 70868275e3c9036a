// Package admission tests the webhooks behind a real API server, with the shipped configuration.
package admission

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

var suite = harness.Suite{Components: []string{"secrets"}, Options: manager.Options{WatchSecrets: true}}

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

type manifest = fixture.Workload

// admitted wants one warning for each of the parts, in order.
func admitted(t *testing.T, result harness.Result, warnings ...string) {
	t.Helper()
	harness.Must(t, result.Err)
	match(t, result.Warnings, warnings)
}

// denied wants one finding for each of the parts, in order.
func denied(t *testing.T, result harness.Result, findings ...string) {
	t.Helper()
	if result.Err == nil {
		t.Fatalf("admitted with %q, want a denial", result.Warnings)
	}
	match(t, strings.Split(result.Err.Error(), "\n"), findings)
}

func match(t *testing.T, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || !strings.Contains(got[i], want[i]) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

// post sends a body straight to the webhook, for what the API server would never send.
func post(t *testing.T, path string, body []byte) *admissionv1.AdmissionResponse {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(suite.Sandbox.CABundle())
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	defer client.CloseIdleConnections()
	response, err := client.Post("https://"+suite.Sandbox.WebhookAddress+path, "application/json", bytes.NewReader(body))
	harness.Must(t, err)
	defer response.Body.Close()
	var review admissionv1.AdmissionReview
	harness.Must(t, json.NewDecoder(response.Body).Decode(&review))
	return review.Response
}

func createReview(t *testing.T, namespace, group, kind string, object []byte) []byte {
	t.Helper()
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Operation: admissionv1.Create, Namespace: namespace,
			Kind: metav1.GroupVersionKind{Group: group, Version: "v1", Kind: kind}, Object: runtime.RawExtension{Raw: object},
		},
	})
	harness.Must(t, err)
	return body
}
