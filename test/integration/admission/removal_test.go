package admission

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func warningsOf(out harness.Output) harness.Result {
	return harness.Result{Err: out.Err, Warnings: slices.Collect(strings.Lines(out.Stderr))}
}

// deletionSays repeats the dry run of a deletion until it has the given warnings, since a watch tells Sluice who needs what.
func deletionSays(t *testing.T, ns *harness.Namespace, object string, want ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		got := warningsOf(ns.Kubectl("delete", object, "--dry-run=server"))
		if got.Err == nil && !slices.EqualFunc(got.Warnings, want, strings.Contains) {
			return fmt.Errorf("deleting %s gives %q, want %q", object, got.Warnings, want)
		}
		return got.Err
	})
}

func TestRemovingWhatAWorkloadNeeds(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	remove := func(object string, want ...string) {
		t.Helper()
		deletionSays(t, ns, object, want...)
	}
	ns.MustApply(fixture.ConfigMap("app", "url", "unused") + fixture.ConfigMap("extra") + fixture.ConfigMap("done") +
		fixture.Object("v1", "Secret", "token", "") + fixture.Object("v1", "ServiceAccount", "robot", "") +
		manifest{
			Kind: "Deployment", Name: "web", PodSpec: "serviceAccountName: robot",
			Container: "env: [{name: U, valueFrom: {configMapKeyRef: {name: app, key: url}}}], " +
				"envFrom: [{secretRef: {name: token}}, {configMapRef: {name: extra, optional: true}}]",
		}.String() +
		manifest{Kind: "CronJob", Name: "report", Container: "envFrom: [{configMapRef: {name: app}}]"}.String() +
		manifest{Kind: "Pod", Name: "once", PodSpec: "restartPolicy: Never", Container: "envFrom: [{configMapRef: {name: done}}]"}.String())
	var pod corev1.Pod
	ns.UpdateStatus("once", &pod, func() { pod.Status.Phase = corev1.PodSucceeded })

	remove("configmap/app", "[still-used] metadata.name: configmap/app is still needed by cronjob/report and deployment/web")
	remove("secret/token", "secret/token is still needed by deployment/web")
	remove("serviceaccount/robot", "serviceaccount/robot is still needed by deployment/web")
	remove("configmap/extra")
	remove("configmap/done")
	admitted(t, ns.TryPatch("app", &corev1.ConfigMap{}, "data: {unused: null}"))
	admitted(t, ns.TryPatch("app", &corev1.ConfigMap{}, "data: {url: null}"),
		"the key url of configmap/app is still needed by deployment/web,")

	ns.Patch("web", &appsv1.Deployment{}, "metadata: {finalizers: [example.com/keep]}")
	ns.Delete("web", &appsv1.Deployment{})
	remove("secret/token")
}

func TestAnOldReplicaSetWithPodsStillNeedsItsConfigMap(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	web := ns.MustApply(fixture.ConfigMap("v1") + fixture.Of("Deployment", "web", "")).Objects[1]
	ns.MustApply(manifest{
		Kind: "ReplicaSet", Name: "web-1", Container: "envFrom: [{configMapRef: {name: v1}}]",
		Metadata: fmt.Sprintf("ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: %s, controller: true}]", web.GetUID()),
	}.String())
	deletionSays(t, ns, "configmap/v1", "still needed by deployment/web")
	ns.Patch("web-1", &appsv1.ReplicaSet{}, "spec: {replicas: 0}")
	if out := ns.Kubectl("delete", "configmap/v1"); out.Stderr != "" {
		t.Errorf("got %q once it has none", out.Stderr)
	}
}

func TestDeletingANamespaceNamesTheTeardownsThatWillBeSkipped(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	const job = "{spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}"
	operation := func(metadata, teardown string, started bool) {
		op := ns.MustApply(fixture.Object("sluice.dev/v1alpha1", "Operation", metadata, "spec: {jobTemplate: "+job+teardown+"}")).Objects[0]
		var typed v1alpha1.Operation
		ns.UpdateStatus(op.GetName(), &typed, func() { typed.Status.Started = started })
	}
	remove := func() harness.Output { return ns.Kubectl("delete", "namespace", ns.Name, "--dry-run=server") }
	operation("plain", "", true)
	operation("unstarted", ", teardownTemplate: "+job, false)
	operation(`skipping, annotations: {sluice.dev/skip-teardown: "true"}`, ", teardownTemplate: "+job, true)
	if out := remove(); out.Err != nil || strings.Contains(out.Stderr, "[") {
		t.Errorf("with no teardown to run, got %+v", out)
	}
	operation("preview", ", teardownTemplate: "+job, true)
	harness.Eventually(t, func() error {
		if out := remove(); out.Err != nil ||
			!strings.Contains(out.Stderr, "[still-used] metadata.name: the teardown of operation/preview will be skipped") {
			return fmt.Errorf("got %+v", out)
		}
		return nil
	})
}

func TestDeletingAWholeManifestGivesOneLineForEachWorkload(t *testing.T) {
	ns := suite.Namespace(t)
	const needs = "envFrom: [{configMapRef: {name: a}}, {configMapRef: {name: b}}, {secretRef: {name: c}}]"
	all := fixture.Object("v1", "ServiceAccount", "robot", "") + fixture.ConfigMap("a") + fixture.ConfigMap("b") +
		fixture.Object("v1", "Secret", "c", "") +
		manifest{Kind: "Deployment", Name: "web", PodSpec: "serviceAccountName: robot", Container: needs}.String() +
		manifest{Kind: "StatefulSet", Name: "db", Container: needs}.String()
	ns.MustApply(all)
	// The caches see none of the deletions.
	lag := &harness.Lag{}
	suite.StartAdmission(t, lag.Wrap)
	lag.Pause()
	defer lag.Resume()
	admitted(t, warningsOf(ns.KubectlWithInput(all, "delete", "--filename=-")),
		"serviceaccount/robot is still needed by deployment/web,", "configmap/a is still needed by statefulset/db,")
}

func TestPruningTheLastHashOfAGeneratedConfigMap(t *testing.T) {
	ns := suite.Namespace(t)
	const old, current = "conf-7g2h9k4tbm", "conf-5d8f7c9b64"
	uses := func(name string) string { return "envFrom: [{configMapRef: {name: " + name + "}}]" }
	web := ns.MustApply(fixture.ConfigMap(old) + fixture.ConfigMap(current) +
		manifest{Kind: "Deployment", Name: "web", Container: uses(current)}.String()).Objects[2]
	ns.MustApply(manifest{
		Kind: "ReplicaSet", Name: "web-1", Container: uses(old),
		Metadata: fmt.Sprintf("ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: %s, controller: true}]", web.GetUID()),
	}.String())
	suite.StartAdmission(t, nil) // The index then has the ReplicaSet for sure.
	deletionSays(t, ns, "configmap/"+current, "still needed by deployment/web")
	deletionSays(t, ns, "configmap/"+old)
}

func needing(kind, name string) string {
	return manifest{Kind: kind, Name: name, Container: "env: [{name: U, valueFrom: {configMapKeyRef: {name: app, key: url}}}]"}.String()
}

func TestABarePodAndARolloutStillNeedTheirConfigMap(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	harness.InstallStandIn(t, ns, "argoproj.io", "v1alpha1", "Rollout")
	rollout := strings.NewReplacer("apps/v1", "argoproj.io/v1alpha1", "Deployment", "Rollout").Replace(needing("Deployment", "web"))
	ns.MustApply(fixture.ConfigMap("app", "url") + needing("Pod", "bare") + rollout)
	deletionSays(t, ns, "configmap/app", "configmap/app is still needed by pod/bare and rollout.argoproj.io/web, whose next Pod")
	ns.MustKubectl("delete", "rollout/web")
	deletionSays(t, ns, "configmap/app", "configmap/app is still needed by pod/bare, whose containers will not start")
}

func TestARemovalCostsOneReadHoweverManyNeedTheObject(t *testing.T) {
	ns := suite.Namespace(t, "disabled")
	for i := range 101 {
		ns.MustApply(needing("Deployment", fmt.Sprint("web-", i)))
	}
	ns.MustApply(fixture.ConfigMap("app", "url") + fixture.ConfigMap("spare"))
	ns.SetMode("enforce")
	suite.StartAdmission(t, nil) // The index then comes from a list, and not from events.
	reads := func() int {
		return len(slices.DeleteFunc(suite.Admission.Requests(), func(r string) bool { return !strings.Contains(r, "/namespaces/"+ns.Name+"/") }))
	}
	admitted(t, warningsOf(ns.Kubectl("delete", "configmap/spare")))
	if reads() != 0 {
		t.Errorf("an object that nothing needs has cost %d requests", reads())
	}
	admitted(t, warningsOf(ns.Kubectl("delete", "configmap/app")), "configmap/app is still needed by more than 100 workloads")
	if reads() != 1 {
		t.Errorf("an object that many need has cost %d requests", reads())
	}
}

// denyingRemovals returns a namespace in which a Deployment needs a key, and the removal of such a key is denied.
func denyingRemovals(t *testing.T) *harness.Namespace {
	t.Helper()
	ns := suite.Namespace(t)
	harness.Must(t, suite.Kubectl("annotate", "namespace", ns.Name, v1alpha1.AnnotationRules+"=still-used=deny").Err)
	ns.MustApply(fixture.ConfigMap("app", "url") + needing("Deployment", "web") + needing("Deployment", "worker"))
	return ns
}

func TestAWatchThatLagsCausesNoDenial(t *testing.T) {
	ns, lag := denyingRemovals(t), &harness.Lag{Resources: []string{"deployments"}}
	suite.StartAdmission(t, lag.Wrap)
	lag.Pause()
	defer lag.Resume()
	ns.Delete("worker", &appsv1.Deployment{})
	denied(t, ns.TryPatch("app", &corev1.ConfigMap{}, "data: {url: null}"), "is still needed by deployment/web")
	ns.MustApply(fixture.Of("Deployment", "web", ""))
	admitted(t, ns.TryPatch("app", &corev1.ConfigMap{}, "data: {url: null}"))
}

func TestANewListReplacesWhatAWatchHasMissed(t *testing.T) {
	ns := denyingRemovals(t)
	var broken atomic.Bool
	connection, cut := context.WithCancel(t.Context())
	defer cut()
	suite.StartAdmission(t, func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			switch {
			case r.URL.Path != "/apis/apps/v1/deployments":
			case broken.Load():
				return status(http.StatusGone, "injected fault")(r)
			case connection.Err() == nil:
				r = r.WithContext(connection)
			}
			return next.RoundTrip(r)
		})
	})
	broken.Store(true)
	cut()
	ns.MustKubectl("delete", "deployment/web", "deployment/worker")
	ns.MustApply(needing("Deployment", "new"))
	broken.Store(false)
	deletionSays(t, ns, "configmap/app", "is still needed by deployment/new,")
	for range 10 { // Each review confirms one workload, and would name any other that the index had kept.
		admitted(t, warningsOf(ns.Kubectl("delete", "configmap/app", "--dry-run=server")), "is still needed by deployment/new,")
	}
}

func TestAWorkloadThatCannotBeConfirmedCausesNoDenial(t *testing.T) {
	ns := denyingRemovals(t)
	suite.StartAdmission(t, failing(func(r *http.Request) bool { return strings.Contains(r.URL.Path, ns.Name+"/deployments/") },
		status(http.StatusInternalServerError, "injected fault")))
	admitted(t, ns.TryPatch("app", &corev1.ConfigMap{}, "data: {url: null}"), "[still-used]", "[unchecked]")
}

func TestARemovalWhoseWorkloadsCannotBeWatchedSaysSo(t *testing.T) {
	ns := suite.Namespace(t)
	harness.InstallStandIn(t, ns, "argoproj.io", "v1alpha1", "Rollout")
	ns.MustApply(fixture.ConfigMap("app", "url"))
	suite.StartAdmission(t, failing(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/rollouts") },
		status(http.StatusForbidden, "injected fault")))
	admitted(t, warningsOf(ns.Kubectl("delete", "configmap/app")), "[unchecked]")
}
