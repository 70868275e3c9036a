package hold

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestASuccessOutlivesItsJob(t *testing.T) {
	s := newScene(t, fixture.Of("Job", "migrate", ""))
	first := s.deployment("web", "after: job/migrate")
	s.staysHeld(first, "job/migrate has not completed")
	s.hears("Deployment/web Normal Held Waiting: job/migrate has not completed")
	s.CompleteJob("migrate")
	s.runs(first)
	s.hears("Deployment/web Normal Released")

	s.RemovePod(first)
	s.Delete("migrate", &batchv1.Job{})
	s.restart()
	s.await(s.Released(s.DeploymentPod("web").Name))
	s.MustApply(manifest{Kind: "Deployment", Name: "web", Annotations: "after: job/migrate", Image: "v2"}.String())
	s.await(s.Released(s.DeploymentPod("web").Name))
	s.staysHeld(s.deployment("newcomer", "after: job/migrate"), "job/migrate does not exist")
}

func TestASuccessIsSeenThoughATTLOfZeroRemovesItsJob(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	lag := &harness.Lag{Resources: []string{"jobs"}}
	suite.StartReconcilers(ns, harness.Reconcilers{Wrap: lag.Wrap})
	ns.MustApply(fixture.Of("Job", "migrate", "") + fixture.Of("Pod", "p", "after: job/migrate, cm/late"))
	harness.Eventually(t, ns.Held("p", "job/migrate has not completed"))
	lag.Pause()
	ns.CompleteJob("migrate")
	ns.Delete("migrate", &batchv1.Job{})
	lag.Resume()
	ns.MustApply(fixture.ConfigMap("late"))
	harness.Eventually(t, ns.Released("p"))
}

func TestAStaleCacheReleasesNothing(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Job", "migrate", "") + fixture.Of("Pod", "first", "after: job/migrate"))
	ns.CompleteJob("migrate")
	lag := &harness.Lag{Resources: []string{"jobs"}}
	suite.StartReconcilers(ns, harness.Reconcilers{Wrap: lag.Wrap})
	harness.Eventually(t, ns.Released("first"))
	lag.Pause()
	ns.Delete("migrate", &batchv1.Job{})
	ns.MustApply(fixture.Of("Job", "migrate", "") + fixture.Of("Pod", "second", "after: job/migrate"))
	harness.Eventually(t, ns.Held("second", "job/migrate has not completed"))
}

func TestOnlyConditionCompleteReleases(t *testing.T) {
	s := newScene(t, manifest{Kind: "Job", Name: "load", Spec: "completions: 3"}.String(), fixture.Of("Pod", "p", "after: job/load"))
	var job batchv1.Job
	for _, step := range []func(){
		func() { job.Status.StartTime, job.Status.Succeeded = new(metav1.Now()), 1 },
		func() { job.Status.Failed = 1 },
		func() {
			job.Status.Succeeded = 3
			job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}}
		},
	} {
		s.UpdateStatus("load", &job, step)
		s.staysHeld("p", "job/load has not completed")
	}
	s.CompleteJob("load")
	s.await(s.Released("p"))
}

func TestAnEarlierVersionsSuccessDoesNotCount(t *testing.T) {
	migrate := func(version string) string {
		return manifest{Kind: "Job", Name: "migrate", Metadata: fmt.Sprintf("labels: {%s: %q}", v1alpha1.LabelVersion, version)}.String()
	}
	s := newScene(t, migrate("1"))
	s.CompleteJob("migrate")
	s.runs(s.deployment("web", "after: job/migrate@1"))
	pod := s.deployment("web", "after: job/migrate@2")
	s.staysHeld(pod, "job/migrate@2 is at version 1")
	s.Delete("migrate", &batchv1.Job{})
	s.staysHeld(pod, "job/migrate@2 does not exist")
	s.MustApply(migrate("2"))
	s.staysHeld(pod, "has not completed")
	s.CompleteJob("migrate")
	s.await(s.Released(pod))
}

func TestAStatefulSetThatOnlyLooksHealthyIsNotReady(t *testing.T) {
	s := newScene(t, fixture.Of("StatefulSet", "edited", ""), manifest{Kind: "StatefulSet", Name: "zero", Spec: "replicas: 0"}.String(),
		manifest{Kind: "StatefulSet", Name: "going", Metadata: "finalizers: [example.com/keep]"}.String())
	causes := map[string]string{"edited": "has a status from before its last change", "zero": "is scaled to zero", "going": "is being deleted"}
	for name := range causes {
		s.RollOutStatefulSet(name)
	}
	s.MustApply(manifest{Kind: "StatefulSet", Name: "edited", Image: "v2"}.String())
	s.Delete("going", &appsv1.StatefulSet{})
	for name, cause := range causes {
		s.MustApply(fixture.Of("Pod", name, "after: sts/"+name))
		s.staysHeld(name, "statefulset/"+name+" "+cause)
	}
}

func TestAGatedPodOfAnOutdatedRevisionIsReplaced(t *testing.T) {
	s := newScene(t, fixture.Of("Job", "migrate", ""), fixture.Of("StatefulSet", "db", "after: job/migrat"))
	s.CompleteJob("migrate")
	s.StatefulSetPod("db", 0)
	s.staysHeld("db-0", "job/migrat does not exist")
	s.MustApply(fixture.Of("StatefulSet", "db", "after: job/migrate"))
	s.ObserveStatefulSet("db")
	s.await(s.Gone("db-0", &corev1.Pod{}))
	s.await(s.Released(s.StatefulSetPod("db", 0).Name))

	s.MustApply(fixture.Of("StatefulSet", "db", "after: job/other"))
	s.ObserveStatefulSet("db")
	harness.Consistently(t, s.Released("db-0"))
}

// The release names no field of the spec but the gate, which is what keeps one that this build does not know.
func TestAReleaseTakesOnlySluicesGate(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	bodies := make(chan string, 100)
	suite.StartReconcilers(ns, harness.Reconcilers{Wrap: func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet && strings.HasSuffix(r.URL.Path, "/pods/p") {
				reader, _ := r.GetBody()
				body, _ := io.ReadAll(reader)
				bodies <- r.Method + " " + string(body)
			}
			return next.RoundTrip(r)
		})
	}})
	ns.MustApply(manifest{
		Kind: "Pod", Name: "p", Annotations: "after: cm/conf", PodSpec: "schedulingGates: [{name: example.com/first}], hostname: kept",
	}.String())
	harness.Eventually(t, ns.Held("p", "configmap/conf"))
	want := harness.Get[corev1.Pod](ns, "p").Spec
	want.SchedulingGates = want.SchedulingGates[:1]
	ns.MustApply(fixture.ConfigMap("conf"))
	harness.Eventually(t, ns.Released("p"))
	if diff := cmp.Diff(want, harness.Get[corev1.Pod](ns, "p").Spec); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	var last string
	for len(bodies) > 0 {
		last = <-bodies
	}
	if !strings.HasPrefix(last, "PATCH") ||
		!strings.HasSuffix(last, `"spec":{"schedulingGates":[{"$patch":"delete","name":"sluice.dev/hold"}]}}`) {
		t.Errorf("the release was %s", last)
	}
}

// The waiver stands in for two creates that do not see each other.
func TestACycleThatSlippedPastAdmissionIsReported(t *testing.T) {
	s := newScene(t)
	a := s.deployment("a", "after: deploy/b")
	b := s.deployment("b", "after: deploy/a; ignore: dependency-cycle")
	s.staysHeld(a, "cycle: deployment/a -> deployment/b -> deployment/a")
	s.staysHeld(b, "cycle: deployment/b -> deployment/a -> deployment/b")
	s.hears("Deployment/a Warning Cycle Waiting: cycle: deployment/a -> deployment/b -> deployment/a")
}

func TestWaitingForOnesOwnServiceIsACycle(t *testing.T) {
	s := newScene(t, fixture.Object("v1", "Service", "web", "spec: {selector: {app: web}, clusterIP: None}"))
	s.staysHeld(s.deployment("web", "after: svc/web"), "cycle: deployment/web -> service/web -> deployment/web")
}

func crd(kind string) string {
	return fixture.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", strings.ToLower(kind)+"s.example.com", fmt.Sprintf(`spec:
  {group: example.com, scope: Namespaced, names: {kind: %s, plural: %ss},
   versions: [{name: v1, served: true, storage: true,
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`,
		kind, strings.ToLower(kind)))
}

func TestAMissingCRDOrRightIsNamedAndThenFollowed(t *testing.T) {
	s := newScene(t, crd("Gadget"), fixture.Of("Job", "done", ""))
	s.CompleteJob("done")
	s.MustApply(fixture.Of("Pod", "no-crd", "after: widget.example.com/x") + fixture.Of("Pod", "no-right", "after: gadgets.example.com/x") +
		fixture.Of("Pod", "free", "after: job/done"))
	s.await(s.Released("free"))
	s.staysHeld("no-crd", "has no CRD")
	s.staysHeld("no-right", "may not read")

	s.MustApply(crd("Widget") + `---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: example-reader, labels: {sluice.dev/aggregate-to-reader: "true"}}
rules: [{apiGroups: [example.com], resources: ["*"], verbs: [get, list, watch]}]`)
	harness.Must(t, suite.Sandbox.AggregateRoles(t.Context()))
	for pod, kind := range map[string]string{"no-crd": "Widget", "no-right": "Gadget"} {
		s.await(s.Held(pod, "does not exist"))
		s.MustApply(fixture.Object("example.com/v1", kind, "x", `status: {conditions: [{type: Ready, status: "False", reason: Busy}]}`))
		s.await(s.Held(pod, "is not ready (Busy)"))
		s.MustApply(fixture.Object("example.com/v1", kind, "x", `status: {conditions: [{type: Ready, status: "True"}]}`))
		s.await(s.Released(pod))
	}
}

func TestAReleasedRevisionNeverWaitsAgain(t *testing.T) {
	s := newScene(t, fixture.ConfigMap("one"), fixture.ConfigMap("two"))
	first := s.runs(s.deployment("web", "after: cm/one"))
	firstSet := s.ReplicaSet("web")
	second := s.runs(s.deployment("web", "after: cm/two"))
	s.Delete("one", &corev1.ConfigMap{})
	s.Delete("two", &corev1.ConfigMap{})
	s.RemovePod(first)
	s.RemovePod(second)
	s.await(s.Released(s.DeploymentPod("web").Name))

	s.MustKubectl("rollout", "undo", "deployment/web")
	if got := s.ReplicaSet("web"); got.UID != firstSet.UID {
		t.Errorf("the rollback made a new template (-first +now):\n%s", cmp.Diff(firstSet.Spec.Template, got.Spec.Template))
	}
	s.await(s.Released(s.DeploymentPod("web").Name))
	s.staysHeld(s.deployment("web", "after: cm/one, cm/two"), "configmap/one does not exist; configmap/two does not exist")
}

func TestEachJobOfACronJobWaitsButRemembersSuccesses(t *testing.T) {
	s := newScene(t, fixture.ConfigMap("conf"), fixture.Of("Job", "migrate", ""),
		fixture.Of("CronJob", "nightly", "after: job/migrate, cm/conf"))
	s.CompleteJob("migrate")
	s.MustKubectl("create", "job", "first", "--from=cronjob/nightly")
	s.runs(s.JobPod("first").Name)
	s.Delete("migrate", &batchv1.Job{})
	s.Delete("conf", &corev1.ConfigMap{})
	s.MustKubectl("create", "job", "second", "--from=cronjob/nightly")
	pod := s.JobPod("second").Name
	s.staysHeld(pod, "configmap/conf does not exist")
	s.MustApply(fixture.ConfigMap("conf"))
	s.await(s.Released(pod))
}

func TestServicesAndClaimsFollowWhatTheyRestOn(t *testing.T) {
	s := newScene(t, fixture.Object("v1", "Service", "db", "spec: {clusterIP: None}"),
		fixture.Object("v1", "PersistentVolumeClaim", "data",
			"spec: {storageClassName: lazy, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
		fixture.Of("Pod", "client", "after: svc/db"), fixture.Of("Pod", "consumer", "after: pvc/data"))
	s.staysHeld("client", "service/db has no ready endpoint")
	s.staysHeld("consumer", "persistentvolumeclaim/data is not bound")
	s.MustApply(fixture.Object("storage.k8s.io/v1", "StorageClass", "lazy",
		"provisioner: example.com/p\nvolumeBindingMode: WaitForFirstConsumer") + `---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db-1, labels: {kubernetes.io/service-name: db}}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}}]`)
	s.await(s.Released("client"))
	s.await(s.Released("consumer"))
}
