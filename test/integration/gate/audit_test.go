package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/transport"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

const interval = 5 * time.Minute

// auditor is a leader that audits one namespace each time that its clock is stepped.
type auditor struct {
	*harness.Instance
	t       *testing.T
	clock   *clocktesting.FakeClock
	metrics string
	ended   int
}

// startAuditor returns once the first audit has ended. A test that reads the gauge must not be parallel, as a process has only one.
func startAuditor(t *testing.T, ns *harness.Namespace, wrap transport.WrapperFunc) *auditor {
	t.Helper()
	address, err := sandbox.FreeAddress()
	harness.Must(t, err)
	a := &auditor{t: t, clock: clocktesting.NewFakeClock(time.Now()), metrics: address}
	a.Instance = suite.StartReconcilers(ns, harness.Reconcilers{Clock: a.clock, Wrap: wrap, Tune: func(o *manager.Options) {
		o.AuditInterval, o.MetricsAddress, o.ReportOwner = interval, address, "sluice"
	}})
	a.await()
	return a
}

func (a *auditor) await() {
	a.t.Helper()
	a.ended++
	harness.Eventually(a.t, func() error {
		if ended := strings.Count(a.Logs(), "Audited the cluster") + strings.Count(a.Logs(), "The audit is incomplete"); ended < a.ended {
			return fmt.Errorf("%d audits have ended, and not %d", ended, a.ended)
		}
		return nil
	})
}

// again runs another audit, and returns what it has written.
func (a *auditor) again() []string {
	a.t.Helper()
	before := len(a.Writes())
	a.clock.Step(interval)
	a.await()
	return a.Writes()[before:]
}

// until audits again until the check passes, since the auditor's caches lag.
func (a *auditor) until(check func() error) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		a.again()
		return check()
	})
}

func (a *auditor) gauge() string {
	a.t.Helper()
	response, err := http.Get("http://" + a.metrics + "/metrics")
	harness.Must(a.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Must(a.t, err)
	return strings.Join(regexp.MustCompile(`(?m)^sluice_standing_findings.*`).FindAllString(string(text), -1), "\n")
}

// hasEvents is a check that the namespace has just these Events, each as "Reason Kind/name".
func hasEvents(t *testing.T, ns *harness.Namespace, want ...string) func() error {
	return func() error {
		var events corev1.EventList
		harness.Must(t, ns.Client.List(t.Context(), &events))
		var got []string
		for _, e := range events.Items {
			if e.Type == corev1.EventTypeWarning {
				got = append(got, e.Reason+" "+e.InvolvedObject.Kind+"/"+e.InvolvedObject.Name)
			}
		}
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" {
			return fmt.Errorf("the Events (-want +got):\n%s", diff)
		}
		return nil
	}
}

var lonelyService = fixture.Object("v1", "Service", "lonely", "spec: {selector: {app: gone}, ports: [{port: 80}]}")

func TestFindingsComeAndGoWithTheirCause(t *testing.T) {
	ns := suite.Namespace(t)
	ns.MustApply(fixture.ConfigMap("conf", "a") + uses("Deployment", "web", "conf") + lonelyService)
	a := startAuditor(t, ns, nil)
	harness.Must(t, hasEvents(t, ns)()) // The Service's workload may still come.
	a.until(hasEvents(t, ns, "ServiceUnmatched Service/lonely"))

	ns.Delete("conf", &corev1.ConfigMap{})
	a.until(hasEvents(t, ns, "ReferenceMissing Deployment/web", "ServiceUnmatched Service/lonely"))
	if got := ns.MustKubectl("describe", "deployment/web"); !strings.Contains(got, "configmap/conf does not exist") {
		t.Errorf("kubectl describe does not show the finding:\n%s", got)
	}
	series := func(rule string) string {
		return fmt.Sprintf("sluice_standing_findings{rule=%q} 1", rule)
	}
	if got, want := a.gauge(), series("reference-missing")+"\n"+series("service-unmatched"); got != want {
		t.Errorf("got the gauge\n%s\nwant\n%s", got, want)
	}

	ns.MustApply(fixture.ConfigMap("conf", "a"))
	ns.Delete("lonely", &corev1.Service{})
	a.until(hasEvents(t, ns))
	if got := a.gauge(); got != "" {
		t.Errorf("the gauge still has %s", got)
	}
}

func TestAnAuditWritesOnlyToRenewAnEvent(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(uses("Deployment", "web", "absent"))
	startAuditor(t, ns, nil).Stop()

	next := startAuditor(t, ns, nil)
	if writes := next.Writes(); len(writes) > 0 {
		t.Errorf("the next leader has written %q", writes)
	}
	// The API server removes an Event an hour after its last write.
	var renewals []time.Duration
	for passed := interval; passed <= time.Hour; passed += interval {
		for range next.again() {
			renewals = append(renewals, passed)
		}
	}
	if len(renewals) != 1 || renewals[0] < 45*time.Minute || renewals[0] == time.Hour {
		t.Errorf("the Event was written after %v", renewals)
	}
	harness.Must(t, hasEvents(t, ns, "ReferenceMissing Deployment/web")())
}

func TestAFailedListLeavesTheLastFindingsStanding(t *testing.T) {
	ns := suite.Namespace(t)
	ns.MustApply(uses("Deployment", "web", "absent") + uses("StatefulSet", "db", "absent"))
	var failing atomic.Bool
	wrap := func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			// The caches' own lists have a selector.
			if failing.Load() && strings.HasSuffix(r.URL.Path, "/deployments") && !r.URL.Query().Has("fieldSelector") {
				return nil, errors.New("injected fault")
			}
			return next.RoundTrip(r)
		})
	}
	first := startAuditor(t, ns, wrap)
	failing.Store(true)
	ns.Delete("db", &appsv1.StatefulSet{})
	first.until(hasEvents(t, ns, "ReferenceMissing Deployment/web"))
	first.Stop()

	next := startAuditor(t, ns, wrap)
	harness.Must(t, hasEvents(t, ns, "ReferenceMissing Deployment/web")())
	if got := next.gauge(); !strings.HasSuffix(got, `rule="reference-missing"} 1`) || !strings.Contains(next.Logs(), "injected fault") {
		t.Errorf("the next leader reports %q", got)
	}
}

func TestTheAuditIsSilentAboutWhatWillStartNoPodOrIsWaived(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(uses("Deployment", "web", "absent") + uses("Job", "done", "absent") + uses("Pod", "running", "absent") +
		uses("Pod", "pending", "absent") + lonelyService + fixture.Workload{
		Kind: "Deployment", Name: "waived", Annotations: "ignore: reference-missing", Container: "envFrom: [{configMapRef: {name: absent}}]",
	}.String())
	ns.DeploymentPod("web")
	ns.CompleteJob("done")
	ns.RunPod("running")
	ns.Patch(ns.Name, &corev1.Namespace{}, "metadata: {annotations: {sluice.dev/rules: service-unmatched=off}}")
	startAuditor(t, ns, nil)
	harness.Must(t, hasEvents(t, ns, "ReferenceMissing Deployment/web", "ReferenceMissing Pod/pending")())
}

func TestAnEventNamesNoNodeTaintOrKey(t *testing.T) {
	ns := suite.Namespace(t)
	node := ns.MustApply(fixture.Object("v1", "Node", "acme-7, labels: {pool: reserved}",
		"spec: {taints: [{key: tenant, value: acme-bank, effect: NoSchedule}]}")).Objects[0]
	t.Cleanup(func() { harness.Must(t, suite.Client.Delete(context.Background(), node)) })
	ns.MustApply(fixture.ConfigMap("conf", "acme-name") + fixture.Workload{
		Kind: "Pod", Name: "web", PodSpec: "nodeSelector: {pool: reserved}",
		Container: "env: [{name: A, valueFrom: {configMapKeyRef: {name: conf, key: acm-name}}}]",
	}.String())
	var pod corev1.Pod
	ns.UpdateStatus("web", &pod, func() {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: "False", Reason: corev1.PodReasonUnschedulable}}
	})
	startAuditor(t, ns, nil)
	harness.Must(t, hasEvents(t, ns, "ReferenceMissing Pod/web", "Unschedulable Pod/web")())
	if events := ns.MustKubectl("get", "events"); strings.Contains(events, "acme") {
		t.Errorf("got\n%s", events)
	}
}

func TestAnObjectThatCouldNotBeJudgedSaysSo(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "web", ""))
	var mended atomic.Bool
	a := startAuditor(t, ns, func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if !mended.Load() && strings.Contains(r.URL.RawQuery, "FailedCreate") {
				return nil, errors.New("injected fault")
			}
			return next.RoundTrip(r)
		})
	})
	harness.Must(t, hasEvents(t, ns, "Unchecked Deployment/web")())
	if !strings.Contains(a.Logs(), "The audit is incomplete") {
		t.Error("the audit counts as complete")
	}
	mended.Store(true)
	a.again()
	harness.Must(t, hasEvents(t, ns)())
}

func TestTheNextAuditWritesADeletedEventAgain(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(uses("Deployment", "web", "absent"))
	a := startAuditor(t, ns, nil)
	ns.MustKubectl("delete", "events", "--all")
	a.again()
	harness.Must(t, hasEvents(t, ns, "ReferenceMissing Deployment/web")())
}

func TestFindingsGoToOpenReportsWhereThatIsServed(t *testing.T) {
	ns := suite.Namespace(t)
	harness.InstallStandIn(t, ns, "openreports.io", "v1alpha1", "Report")
	t.Cleanup(func() { harness.Must(t, suite.Kubectl("delete", "crd", "reports.openreports.io").Err) })
	ns.MustApply(uses("Deployment", "web", "absent"))
	a := startAuditor(t, ns, nil)
	report := func() string {
		return ns.MustKubectl("get", "reports.openreports.io", "--output=jsonpath={.items[*].results[*].rule}")
	}
	if got := report(); got != "reference-missing" {
		t.Errorf("the report has %q", got)
	}
	ns.Delete("web", &appsv1.Deployment{})
	if a.again(); report() != "" {
		t.Error("the report has outlived its finding")
	}
}

// The gate caches no EndpointSlice.
func TestAnAuditMakesNoRequestForEachService(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	for i := range 8 {
		name := fmt.Sprint("web-", i)
		ns.MustApply(fixture.Of("Deployment", name, "") +
			fixture.Object("v1", "Service", name, "spec: {clusterIP: None, selector: {app: web-0}}"))
	}
	lists := slices.DeleteFunc(startAuditor(t, ns, nil).Requests(), func(r string) bool { return !strings.Contains(r, "/endpointslices") })
	if len(lists) > 1 {
		t.Errorf("got the requests %q", lists)
	}
}
