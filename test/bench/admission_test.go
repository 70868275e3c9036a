//go:build bench

package bench

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

const (
	connections = 8
	rounds      = 9
	roundTime   = time.Second
)

func deployment(name string) string {
	return fixture.Workload{Kind: "Deployment", Name: name, Spec: "replicas: 3", PodSpec: `
  volumes: [{name: conf, configMap: {name: conf-1}}, {name: extra, configMap: {name: conf-2}}, {name: tmp, emptyDir: {}}]`, Container: `
  ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /healthz, port: http}},
  resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}},
  env: [{name: MODE, value: production}, {name: CONF, valueFrom: {configMapKeyRef: {name: conf-3, key: app.conf}}}],
  volumeMounts: [{name: conf, mountPath: /etc/app}, {name: extra, mountPath: /etc/extra.conf, subPath: app.conf},
      {name: tmp, mountPath: /tmp}]`,
	}.String()
}

// BenchmarkAdmission sends the same review to Sluice and to a webhook that does nothing, in alternating rounds.
func BenchmarkAdmission(b *testing.B) {
	ns := suite.Namespace(b)
	suite.StopAdmission(b)
	noopAddress := freeAddress(b)
	_, port, _ := net.SplitHostPort(noopAddress)
	run(b, "test/bench/noop", nil, "--port="+port, "--cert-dir="+suite.Sandbox.CertDir)

	have := 0
	for _, count := range []int{100, 10000} {
		inParallel(b, have, count, func(i int) error {
			return ns.Client.Create(b.Context(), &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("conf-", i)}, Data: map[string]string{
					"app.conf": strings.Repeat(fmt.Sprintf("%08d", i), 512),
				},
			})
		})
		have = count
		s := startSluice(b)
		for _, path := range []string{"/validate", "/mutate"} {
			b.Run(fmt.Sprintf("configmaps=%d%s", count, path), func(b *testing.B) {
				body, calls := review(b, ns), s.apiCalls(b)
				compare(b, "https://"+suite.Sandbox.WebhookAddress+path, "https://"+noopAddress+path, body)
				b.ReportMetric(s.apiCalls(b)-calls, "API-calls")
				s.reportPeak(b)
			})
		}
		s.stop()
	}
	b.Run("configmaps=10000/start without streaming lists", func(b *testing.B) {
		startSluice(b, "KUBE_FEATURE_WatchListClient=false").reportPeak(b)
	})
}

// review wraps the Deployment as the API server has defaulted it, without Sluice's own default.
func review(b *testing.B, ns *harness.Namespace) []byte {
	b.Helper()
	var object *unstructured.Unstructured
	_, raw := fixture.JSON(b, deployment("web"))
	harness.Must(b, json.Unmarshal(raw, &object))
	harness.Must(b, ns.Client.Create(b.Context(), object, client.DryRunAll))
	unstructured.RemoveNestedField(object.Object, "spec", "template", "spec", "affinity")
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "7b0c1f52-5d0e-4b8e-9d55-3f1d4c2a9e10", Operation: admissionv1.Create, Namespace: ns.Name, Name: "web",
			Kind:     metav1.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"},
			Resource: metav1.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"},
			UserInfo: authenticationv1.UserInfo{Username: "user", Groups: []string{"system:authenticated"}},
			Object:   runtime.RawExtension{Object: object},
		},
	})
	harness.Must(b, err)
	b.ReportMetric(float64(len(body)), "review-bytes")
	return body
}

func compare(b *testing.B, sluiceURL, noopURL string, body []byte) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(suite.Sandbox.CABundle())
	// The API server, too, speaks HTTP/1.1 to a webhook's Service.
	c := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: connections}}
	defer c.CloseIdleConnections()
	load(b, c, sluiceURL, body)
	load(b, c, noopURL, body)
	var rates, tails []float64
	var ours, theirs []time.Duration
	for range rounds {
		s, n := load(b, c, sluiceURL, body), load(b, c, noopURL, body)
		rates, tails = append(rates, float64(len(s))/float64(len(n))), append(tails, float64(quantile(s, 0.99))/float64(quantile(n, 0.99)))
		ours, theirs = append(ours, s...), append(theirs, n...)
	}
	b.ReportMetric(quantile(rates, 0.5), "rate-ratio")
	b.ReportMetric(quantile(tails, 0.5), "p99-ratio")
	b.ReportMetric(float64(len(ours))/(rounds*roundTime.Seconds()), "reviews/s")
	b.ReportMetric(float64(len(theirs))/(rounds*roundTime.Seconds()), "noop-reviews/s")
	b.ReportMetric(0, "ns/op")
}

// load returns the latency of each review that is answered in one round. Each must be admitted without a word.
func load(b *testing.B, c *http.Client, url string, body []byte) []time.Duration {
	b.Helper()
	latencies := make([][]time.Duration, connections)
	end := time.Now().Add(roundTime)
	inParallel(b, 0, connections, func(i int) error {
		for start := time.Now(); start.Before(end); start = time.Now() {
			response, err := c.Post(url, "application/json", bytes.NewReader(body))
			if err != nil {
				return err
			}
			answer, err := io.ReadAll(response.Body)
			response.Body.Close()
			if err != nil || !bytes.Contains(answer, []byte(`"allowed":true`)) || bytes.Contains(answer, []byte("warnings")) {
				return fmt.Errorf("%s answers %s: %w", url, answer, err)
			}
			latencies[i] = append(latencies[i], time.Since(start))
		}
		return nil
	})
	return slices.Concat(latencies...)
}

// BenchmarkCreate times creates through the API server, one at a time, with and without the webhook configurations.
func BenchmarkCreate(b *testing.B) {
	ns := suite.Namespace(b)
	ns.MustApply(fixture.ConfigMap("conf-1", "app.conf") + fixture.ConfigMap("conf-2", "app.conf") + fixture.ConfigMap("conf-3", "app.conf") +
		fixture.Dataset("data", "") + fixture.Of("Job", "migrate", ""))
	suite.StopAdmission(b)
	startSluice(b)
	for name, manifest := range map[string]string{
		"plain Deployment": deployment("web"),
		"annotated Pod":    fixture.Of("Pod", "web", "after: job/migrate; reads: data"),
	} {
		b.Run(name, func(b *testing.B) {
			var with, without []time.Duration
			for range 5 {
				with = append(with, timeCreates(b, ns, manifest)...)
				restore := removeWebhooks(b)
				without = append(without, timeCreates(b, ns, manifest)...)
				restore()
			}
			b.ReportMetric(milliseconds(quantile(without, 0.5)), "without-ms")
			b.ReportMetric(milliseconds(quantile(with, 0.5)-quantile(without, 0.5)), "added-ms")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func timeCreates(b *testing.B, ns *harness.Namespace, manifest string) (latencies []time.Duration) {
	b.Helper()
	var object unstructured.Unstructured
	_, raw := fixture.JSON(b, manifest)
	harness.Must(b, object.UnmarshalJSON(raw))
	object.SetName("")
	object.SetGenerateName("bench-")
	time.Sleep(time.Second) // for the API server to see the change of configuration
	for range 100 {
		created, start := object.DeepCopy(), time.Now()
		harness.Must(b, ns.Client.Create(b.Context(), created))
		latencies = append(latencies, time.Since(start))
		time.Sleep(10 * time.Millisecond) // for the reconciler's own work on a new Pod
		harness.Must(b, ns.Client.Delete(b.Context(), created))
	}
	return latencies
}

func removeWebhooks(b *testing.B) (restore func()) {
	b.Helper()
	configurations := []client.Object{
		&admissionregistrationv1.MutatingWebhookConfiguration{}, &admissionregistrationv1.ValidatingWebhookConfiguration{},
	}
	for _, c := range configurations {
		harness.Must(b, suite.Client.Get(b.Context(), client.ObjectKey{Name: "sluice"}, c))
		harness.Must(b, suite.Client.Delete(b.Context(), c))
	}
	return func() {
		for _, c := range configurations {
			c.SetResourceVersion("")
			harness.Must(b, suite.Client.Create(b.Context(), c))
		}
	}
}
