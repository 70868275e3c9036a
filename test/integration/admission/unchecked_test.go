package admission

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/transport"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

func isDryRun(r *http.Request) bool { return r.URL.Query().Has("dryRun") }

func readsSecret(r *http.Request) bool { return strings.Contains(r.URL.Path, "/secrets/") }

// withSecrets returns a Deployment that needs two Secrets.
func withSecrets(first, second string) string {
	return manifest{
		Kind: "Deployment", Name: "web", Container: "envFrom: [{secretRef: {name: " + first + "}}, {secretRef: {name: " + second + "}}]",
	}.String()
}

// failing gives the chosen requests of Sluice's to a fault.
func failing(chosen func(*http.Request) bool, fault harness.RoundTripFunc) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if chosen(r) {
				return fault(r)
			}
			return next.RoundTrip(r)
		})
	}
}

func status(code int, message string) harness.RoundTripFunc {
	return func(*http.Request) (*http.Response, error) {
		answer := httptest.NewRecorder()
		answer.Header().Set("Content-Type", "application/json")
		answer.WriteHeader(code)
		fmt.Fprintf(answer, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": %q}`, code, message)
		return answer.Result(), nil
	}
}

func TestADryRunWithNoAnswerSaysSo(t *testing.T) {
	unchecked := []string{"[unchecked] metadata.name: the dry run of a Pod got no answer"}
	for name, c := range map[string]struct {
		fault harness.RoundTripFunc
		want  []string
	}{
		"never answered": {func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}, unchecked},
		"throttled":   {status(http.StatusTooManyRequests, "too many requests"), unchecked},
		"broken":      {status(http.StatusInternalServerError, "etcdserver: leader changed"), unchecked},
		"a new quota": {status(http.StatusForbidden, `pods "web" is forbidden: status unknown for quota: q, resources: pods`), unchecked},
		// An install that lacks the right can never check this, which is no news on each apply.
		"no right": {status(http.StatusForbidden, fmt.Sprintf("pods is forbidden: User %q cannot create resource", sandbox.SluiceUser)), nil},
	} {
		t.Run(name, func(t *testing.T) {
			start := suite.StartAdmission
			if name == "never answered" {
				start = suite.StartHurriedAdmission
			}
			start(t, failing(isDryRun, c.fault))
			// The call for an annotated workload fails closed, so a late answer would be a refusal.
			ns := suite.Namespace(t, "strict")
			ns.MustApply(fixture.ConfigMap("a"))
			admitted(t, ns.Apply(fixture.Of("Deployment", "sound", "after: configmap/a")), c.want...)
			admitted(t, ns.Apply(manifest{Kind: "Deployment", Name: "web", Annotations: "after: configmap/a", Image: "Web"}.String()),
				append([]string{"[container-broken]"}, c.want...)...)
			if c.want != nil {
				// A webhook may add the port, set another user and rename the ConfigMap.
				admitted(t, ns.Apply(manifest{Kind: "Deployment", Name: "rewritten", Container: "readinessProbe: {httpGet: {port: admin}}, " +
					"securityContext: {runAsUser: 0, runAsNonRoot: true}, envFrom: [{configMapRef: {name: absent}}]"}.String()),
					"[container-broken]", "[container-broken]", "[reference-missing]", c.want[0])
			}
		})
	}
}

func TestADryRunWaitsForItsTurn(t *testing.T) {
	const reviews, turns = 40, 32
	ns := suite.Namespace(t)
	ns.MustApply(maxCPU)
	eventually(t, ns, limited("big", "2"), "maximum cpu usage")

	// The first dry runs keep their turns until all turns are taken, and a moment longer.
	var started atomic.Int32
	full := make(chan struct{})
	suite.StartAdmission(t, func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if isDryRun(r) {
				if started.Add(1) == turns {
					time.AfterFunc(100*time.Millisecond, func() { close(full) })
				}
				<-full
			}
			return next.RoundTrip(r)
		})
	})
	results := make([]harness.Result, reviews)
	var applies sync.WaitGroup
	for i := range results {
		applies.Go(func() { results[i] = ns.DryRun(limited(fmt.Sprint("big-", i), "2")) })
	}
	applies.Wait()
	for _, result := range results {
		admitted(t, result, "maximum cpu usage")
	}
}

func TestTheDryRunAndTheSecretsAreAskedForAtOnce(t *testing.T) {
	ns := suite.Namespace(t)
	// No request passes until all three have been sent.
	var sent atomic.Int32
	all := make(chan struct{})
	suite.StartAdmission(t, func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if isDryRun(r) || readsSecret(r) {
				if sent.Add(1) == 3 {
					close(all)
				}
				select {
				case <-all:
				case <-r.Context().Done():
				}
			}
			return next.RoundTrip(r)
		})
	})
	admitted(t, ns.Apply(withSecrets("a", "b")), "secret/a and secret/b do not exist")
}

func TestAnOldObjectWithNoAnswerIsTakenToHaveHadTheFault(t *testing.T) {
	ns := suite.Namespace(t)
	web := manifest{Kind: "Deployment", Name: "web", Image: "busybox ", Annotations: "ignore: pod-refused"}
	ns.MustApply(web.String())
	var dryRuns atomic.Int32
	suite.StartAdmission(t, failing(func(r *http.Request) bool { return isDryRun(r) && dryRuns.Add(1) > 1 },
		status(http.StatusInternalServerError, "injected fault")))
	web.Annotations, web.Container = "", "env: [{name: A, value: b}]"
	admitted(t, ns.Apply(web.String()), "[pod-refused]")
}

func TestAPanicBesideAReviewEndsOnlyThatReview(t *testing.T) {
	ns := suite.Namespace(t)
	ns.MustApply(fixture.ConfigMap("app"))
	suite.StartAdmission(t, failing(func(r *http.Request) bool { return isDryRun(r) || readsSecret(r) },
		func(*http.Request) (*http.Response, error) { panic("injected fault") }))
	admitted(t, ns.DryRun(fixture.Of("Deployment", "web", "")))
	if err := ns.DryRun(fixture.Of("Deployment", "held", "after: configmap/app")).Err; err == nil {
		t.Error("a call that fails closed was admitted")
	}
	admitted(t, ns.DryRun(withSecrets("a", "b"))) // Each of these is read in a goroutine of its own.
	denied(t, ns.Apply(manifest{Kind: "Pod", Name: "p", Container: "resources: {limits: {memory: 1}}"}.String()), "[container-broken]")
}

func TestUncheckedNamesNoQuotaAndNoAddress(t *testing.T) {
	const job = "spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: busybox}]}}}}}"
	for message, code := range map[string]int{
		`jobs.batch "x" is forbidden: status unknown for quota: acme, resources: pods`:                    http.StatusForbidden,
		`jobs "x" is forbidden: exceeded quota: acme, requested: count/jobs.batch=1`:                      http.StatusForbidden,
		`Internal error occurred: failed calling webhook "policy": Post "https://hook.acme.svc": refused`: http.StatusInternalServerError,
	} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			suite.StartAdmission(t, failing(func(r *http.Request) bool { return isDryRun(r) && strings.HasSuffix(r.URL.Path, "/jobs") },
				status(code, message)))
			result := suite.Namespace(t).MustApply(fixture.Object("sluice.dev/v1alpha1", "Operation", "o", job))
			if got := fmt.Sprint(result.Warnings); !strings.Contains(got, "[unchecked]") || strings.Contains(got, "acme") {
				t.Errorf("got %s", got)
			}
		})
	}
}
