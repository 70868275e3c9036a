package statuscheck

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestBadStatusCodeIsDenied(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "disabled")
	for _, code := range []string{"400-200", "200-", "2000", "ok"} {
		denied(t, ns.Apply(manifest("api", fmt.Sprintf("http: {service: api, port: 80, statusCode: %q}", code))),
			fmt.Sprintf("[invalid] spec.http.statusCode: %q is not a status code", code))
	}
}

func TestSpecIsImmutable(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(manifest("api", `http: {service: api, port: http, body: "", headers: []}`))
	var check v1alpha1.StatusCheck
	// A Go client's update must not count as a change by dropping the empty fields.
	harness.Must(t, ns.Update("api", &check, func() { check.Labels = map[string]string{"team": "a"} }).Err)
	denied(t, ns.TryPatch("api", &check, "spec: {intervalSeconds: 5}"), "[invalid] the spec is immutable")
}

func TestURLIsProbedOnlyIfItsHostIsAllowed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s := serve(t, answer(http.StatusOK))
	denied(t, f.Apply(manifest("by-name", fmt.Sprintf("http: {url: 'http://localhost:%d'}", s.port))),
		fmt.Sprintf("[invalid] spec.http.url: localhost:%d is not in Sluice's --check-allow-hosts", s.port))

	denied(t, f.Apply(`
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata: {name: load}
spec:
  checks: [{name: api, spec: {http: {url: "http://localhost"}}}]
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
`), "[invalid] spec.checks[0].spec.http.url: localhost is not in Sluice's --check-allow-hosts")

	// The host is taken off the list after admission.
	spec := fmt.Sprintf("http: {url: %q}, timeoutSeconds: 60", s.URL)
	f.MustApply(manifest("refused", spec))
	strict := suite.StartReconcilers(f.Namespace, harness.Reconcilers{
		Controllers: []string{"statuscheck"}, Tune: func(o *manager.Options) { o.CheckAllowHosts = nil },
	})
	reason, message := f.await("refused", v1alpha1.CheckFailed, 0).Verdict()
	if reason != "HostNotAllowed" || !strings.Contains(message, "--check-allow-hosts") {
		t.Errorf("the verdict is %s: %s", reason, message)
	}
	strict.Stop()
	harness.Must(t, s.got(0)())

	f.start()
	f.MustApply(manifest("allowed", spec))
	f.await("allowed", v1alpha1.CheckPassed, 1)
	harness.Must(t, s.got(1)())
}
