package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// pass moves the clock on in steps, and leaves the leader time to see each.
func (a *auditor) pass(d time.Duration) {
	const step = 2 * time.Second
	time.Sleep(500 * time.Millisecond) // for the watches
	for ; d > 0; d -= step {
		a.clock.Step(step)
		time.Sleep(20 * time.Millisecond)
	}
}

// soon lets up to half a minute pass, and waits for a check.
func (a *auditor) soon(check func() error) {
	a.t.Helper()
	for range 15 {
		if a.pass(2 * time.Second); check() == nil {
			return
		}
	}
	harness.Eventually(a.t, check)
}

// requestsBeyondWatches returns those that the leader has sent, without the watches that it renews.
func (a *auditor) requestsBeyondWatches() []string {
	return slices.DeleteFunc(a.Requests(), func(r string) bool { return strings.Contains(r, "watch=true") })
}

func onlyEvent(t *testing.T, ns *harness.Namespace) corev1.Event {
	t.Helper()
	var events corev1.EventList
	if harness.Must(t, ns.Client.List(t.Context(), &events)); len(events.Items) != 1 {
		t.Fatalf("got the Events %v", events.Items)
	}
	return events.Items[0]
}

func TestACrashLoopHasOneEventWithNoLogUntilItRecovers(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "web", ""))
	pod := ns.ObservedDeploymentPod("web").Name
	a := startAuditor(t, ns, nil)
	ns.CrashPod(pod, 2, a.clock.Now())
	a.pass(30 * time.Second)
	harness.Must(t, hasEvents(t, ns)())

	ns.CrashPod(pod, 3, a.clock.Now())
	a.soon(hasEvents(t, ns, "Failing Deployment/web"))
	a.pass(20 * time.Second)
	requests := len(a.requestsBeyondWatches())
	for crashes := int32(4); crashes < 7; crashes++ {
		ns.RestartPod(pod, a.clock.Now())
		ns.RollOutDeployment("web")
		a.pass(4 * time.Second)
		ns.CrashPod(pod, crashes, a.clock.Now())
		ns.ObserveDeployment("web")
		a.pass(20 * time.Second)
	}
	if more := a.requestsBeyondWatches()[requests:]; len(more) > 0 {
		t.Errorf("the restarts have cost %q", more)
	}
	const want = `[failing] status: container "app" crashes with exit code 1; for the details and the way out, run kubectl sluice why -n `
	if event := onlyEvent(t, ns); event.Count != 1 || event.Message != want+ns.Name+" deployment/web" {
		t.Errorf("got %q, written %d times", event.Message, event.Count)
	}
	a.again()
	a.pass(20 * time.Second)
	harness.Must(t, hasEvents(t, ns, "Failing Deployment/web")())

	ns.RestartPod(pod, a.clock.Now())
	ns.RollOutDeployment("web")
	a.soon(hasEvents(t, ns))
}

func TestWhatMayOnlyBeSlowWaitsForThePatience(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "web", "") + fixture.Of("Deployment", "waived", "ignore: failing") + lonelyService +
		fixture.Object("v1", "Service", "web", "spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}"))
	ns.RunPod(ns.ObservedDeploymentPod("web").Name)
	ns.RunPod(ns.ObservedDeploymentPod("waived").Name)
	a := startAuditor(t, ns, nil)
	a.pass(interval - time.Minute)
	harness.Must(t, hasEvents(t, ns)())
	a.pass(time.Minute)
	a.soon(hasEvents(t, ns, "Failing Deployment/web", "Failing Service/web", "ServiceUnmatched Service/lonely"))

	ns.Delete("web", &appsv1.Deployment{})
	service := &corev1.Service{}
	ns.UpdateStatus("web", service, func() { service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.1"}} })
	a.soon(hasEvents(t, ns, "ServiceUnmatched Service/lonely"))
}

func TestARolloutThatGoesWellCostsNoRequest(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "web", ""))
	ns.ReadyPod(ns.ObservedDeploymentPod("web").Name)
	ns.RollOutDeployment("web")
	a := startAuditor(t, ns, nil)
	requests := len(a.requestsBeyondWatches())
	ns.MustApply(fixture.Workload{Kind: "Deployment", Name: "web", Image: "web:2"}.String())
	pod := ns.ObservedDeploymentPod("web").Name
	a.pass(4 * time.Second)
	ns.RunPod(pod)
	a.pass(20 * time.Second)
	ns.ReadyPod(pod)
	ns.RollOutDeployment("web")
	a.pass(2 * time.Minute)
	if more := a.requestsBeyondWatches()[requests:]; len(more) > 0 {
		t.Errorf("it has cost %q", more)
	}
}

func TestARuleThatExplainsAFailureTakesThePlaceOfFailing(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.ConfigMap("conf") + uses("Deployment", "web", "conf"))
	a := startAuditor(t, ns, nil)
	ns.Delete("conf", &corev1.ConfigMap{})
	ns.BlockPod(ns.ObservedDeploymentPod("web").Name, "CreateContainerConfigError", `configmap "conf" not found`)
	a.soon(hasEvents(t, ns, "ReferenceMissing Deployment/web"))
	a.again()
	a.pass(20 * time.Second)
	harness.Must(t, hasEvents(t, ns, "ReferenceMissing Deployment/web")())
}

func TestAFailedJobIsNewsForAnHourAndANewLeaderKeepsItsEvent(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Job", "migrate", ""))
	a := startAuditor(t, ns, nil)
	ns.FailJob("migrate")
	a.soon(hasEvents(t, ns, "Failing Job/migrate"))
	a.Stop()

	next := startAuditor(t, ns, nil)
	next.pass(20 * time.Second)
	if writes := next.Writes(); len(writes) > 0 {
		t.Errorf("the next leader has written %q", writes)
	}
	next.clock.Step(time.Hour)
	next.soon(hasEvents(t, ns))
}

func TestAPodOnALostNodeIsAFailureOnlyIfNoOtherServes(t *testing.T) {
	ns, name := suite.Namespace(t), suite.Node(t, nil)
	node := &corev1.Node{}
	defer ns.Delete(name, &corev1.Node{})
	ns.UpdateStatus(name, node, func() {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	})
	ns.MustApply(fixture.Of("Deployment", "alone", "") + fixture.Workload{Kind: "Deployment", Name: "pair", Spec: "replicas: 2"}.String())
	ns.ReadyPod(ns.ObservedDeploymentPod("pair").Name)
	for _, workload := range []string{"alone", "pair"} {
		pod := ns.ObservedDeploymentPod(workload).Name
		ns.BindPod(pod, name)
		ns.RunPod(pod)
	}
	a := startAuditor(t, ns, nil)
	a.pass(interval)
	a.soon(hasEvents(t, ns, "Failing Deployment/alone"))
	if message := onlyEvent(t, ns).Message; !strings.Contains(message, "a node that is not ready") || strings.Contains(message, name) {
		t.Errorf("got %q", message)
	}
}

func TestTheServerMayReadNoLog(t *testing.T) {
	t.Parallel()
	out := suite.Kubectl("auth", "can-i", "get", "pods", "--subresource=log", "--as=system:serviceaccount:sluice-system:sluice")
	if out.Stdout != "no\n" {
		t.Error(errors.Join(fmt.Errorf("can-i says %q", out.Stdout), out.Err))
	}
}

func TestThePatienceForAnAddressRunsFromTheEditThatAsksForOne(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Object("v1", "Service", "web", "spec: {ports: [{port: 80}]}"))
	a := startAuditor(t, ns, nil)
	a.again()
	a.again()
	ns.MustApply(fixture.Object("v1", "Service", "web", "spec: {type: LoadBalancer, ports: [{port: 80}]}"))
	a.pass(interval - time.Minute)
	harness.Must(t, hasEvents(t, ns)())
	a.pass(time.Minute)
	a.soon(hasEvents(t, ns, "Failing Service/web"))
}
