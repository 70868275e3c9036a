package running

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := sandbox.FreeAddress()
	harness.Must(t, err)
	return address
}

// body returns an answer of 200 OK, and an error for any other.
func body(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, text)
	}
	return string(text), err
}

func TestASlowReplicaIsNotReadyAndDoesNotJudgeOnItsEmptyCache(t *testing.T) {
	ns := suite.Namespace(t, "strict")
	ns.MustApply(fixture.Object("v1", "PersistentVolumeClaim", "c",
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}") +
		fixture.Dataset("d", "spec: {claimName: c}"))
	hook, probes, synced := freeAddress(t), freeAddress(t), make(chan struct{})
	suite.StartReconcilers(ns, harness.Reconcilers{
		Tune: func(o *manager.Options) {
			o.WebhookAddress, o.CertDir, o.ProbeAddress, o.Controllers = hook, suite.Sandbox.CertDir, probes, nil
		},
		Wrap: func(next http.RoundTripper) http.RoundTripper {
			return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
				if strings.Contains(r.URL.RawQuery, "metadata.namespace") { // only informers select on it
					select {
					case <-synced:
					case <-r.Context().Done():
					}
				}
				return next.RoundTrip(r)
			})
		},
	})
	client := webhookClient()
	_, pod := fixture.JSON(t, fixture.Workload{
		Kind: "Pod", Name: "p", PodSpec: "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]",
		Container: "volumeMounts: [{name: v, mountPath: /v}]",
	}.String())
	review := fmt.Sprintf(`{"request": {"operation": "CREATE", "namespace": %q, "kind": {"version": "v1", "kind": "Pod"}, "object": %s}}`,
		ns.Name, pod)
	var answer string
	harness.Eventually(t, func() (err error) {
		answer, err = body(client.Post("https://"+hook+"/validate", "application/json", strings.NewReader(review)))
		return err
	})
	if !strings.Contains(answer, `"allowed":true`) || !strings.Contains(answer, "[dataset-undeclared]") {
		t.Errorf("got %s, want the claim and its Dataset to be found", answer)
	}
	ready := func() error {
		_, err := body(http.Get("http://" + probes + "/readyz"))
		return err
	}
	harness.Consistently(t, func() error {
		if ready() == nil {
			return errors.New("ready before its caches have synced")
		}
		return nil
	})
	close(synced)
	harness.Eventually(t, ready)
}

func TestAStoppingReplicaAnswersAndAsksCallersToHangUp(t *testing.T) {
	hook := freeAddress(t)
	replica := suite.StartReconcilers(suite.Namespace(t), harness.Reconcilers{Tune: func(o *manager.Options) {
		o.WebhookAddress, o.CertDir, o.Controllers, o.Drain = hook, suite.Sandbox.CertDir, nil, 5*time.Second
	}})
	client := webhookClient()
	hangsUp := func(want bool) func() error {
		return func() error {
			response, err := client.Post("https://"+hook+"/validate", "application/json", strings.NewReader(`{"request": {}}`))
			if _, err := body(response, err); err != nil || response.Close == want {
				return err
			}
			return fmt.Errorf("the answer closes the connection: %v", !want)
		}
	}
	harness.Eventually(t, hangsUp(false))
	go replica.Stop()
	harness.Eventually(t, hangsUp(true))
}

func webhookClient() *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(suite.Sandbox.CABundle())
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}
