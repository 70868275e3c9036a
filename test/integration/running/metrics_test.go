package running

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestOnlyAnAuthorizedScraperLearnsWhichNamespacesHaveFindings(t *testing.T) {
	ns, plain := suite.Namespace(t), freeAddress(t)
	ns.MustApply(fixture.Object("v1", "Service", "lonely", "spec: {selector: {app: gone}, ports: [{port: 80}]}") +
		fixture.Object("v1", "ServiceAccount", "tenant", ""))
	suite.StartAdmissionWith(t, manager.Options{
		MetricsAddress: plain, AuditInterval: time.Hour, Patience: time.Nanosecond, Namespace: ns.Name,
	})

	harness.Eventually(t, func() error {
		text, err := body(http.Get("http://" + plain + "/metrics"))
		if strings.Contains(text, ns.Name) {
			t.Fatal("the plain endpoint names the namespace")
		}
		if want := `sluice_standing_findings{rule="service-unmatched"} 1`; err == nil && !strings.Contains(text, want) {
			return fmt.Errorf("no %s", want)
		}
		return err
	})

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(suite.Sandbox.CABundle())
	scraper := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	defer scraper.CloseIdleConnections()
	shipped := suite.Kubectl("create", "token", "sluice-metrics", "--namespace=sluice-system")
	harness.Must(t, shipped.Err)
	for who, c := range map[string]struct{ token, want string }{
		"no token":            {"", "401"},
		"a made-up token":     {"made-up", "401"},
		"an ordinary account": {ns.MustKubectl("create", "token", "tenant"), "403"},
		"the alerts' account": {shipped.Stdout, fmt.Sprintf(`sluice_standing_findings{namespace=%q,rule="service-unmatched"} 1`, ns.Name)},
	} {
		request, err := http.NewRequest(http.MethodGet, "https://"+suite.Sandbox.WebhookAddress+"/metrics", nil)
		harness.Must(t, err)
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(c.token))
		text, err := body(scraper.Do(request))
		if err != nil {
			text = err.Error()
		}
		if !strings.Contains(text, c.want) || err != nil && strings.Contains(text, ns.Name) {
			t.Errorf("%s: got %.300q, want %s", who, text, c.want)
		}
	}
}
