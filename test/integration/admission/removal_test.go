package admission

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestRemovingWhatAWorkloadNeeds(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	remove := func(object string, want ...string) {
		t.Helper()
		out := ns.Kubectl("delete", object, "--dry-run=server")
		admitted(t, harness.Result{Err: out.Err, Warnings: slices.Collect(strings.Lines(out.Stderr))}, want...)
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
	if out := ns.Kubectl("delete", "configmap/v1", "--dry-run=server"); !strings.Contains(out.Stderr, "still needed by deployment/web") {
		t.Errorf("got %q while the ReplicaSet has Pods", out.Stderr)
	}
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
	t.Parallel()
	ns := suite.Namespace(t)
	const needs = "envFrom: [{configMapRef: {name: a}}, {configMapRef: {name: b}}, {secretRef: {name: c}}]"
	all := fixture.Object("v1", "ServiceAccount", "robot", "") + fixture.ConfigMap("a") + fixture.ConfigMap("b") +
		fixture.Object("v1", "Secret", "c", "") +
		manifest{Kind: "Deployment", Name: "web", PodSpec: "serviceAccountName: robot", Container: needs}.String() +
		manifest{Kind: "StatefulSet", Name: "db", Container: needs}.String()
	ns.MustApply(all)
	out := ns.KubectlWithInput(all, "delete", "--filename=-")
	admitted(t, harness.Result{Err: out.Err, Warnings: slices.Collect(strings.Lines(out.Stderr))},
		"serviceaccount/robot is still needed by deployment/web,", "configmap/a is still needed by statefulset/db,")
}

func TestPruningTheLastHashOfAGeneratedConfigMap(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	const old, current = "conf-7g2h9k4tbm", "conf-5d8f7c9b64"
	uses := func(name string) string { return "envFrom: [{configMapRef: {name: " + name + "}}]" }
	web := ns.MustApply(fixture.ConfigMap(old) + fixture.ConfigMap(current) +
		manifest{Kind: "Deployment", Name: "web", Container: uses(current)}.String()).Objects[2]
	ns.MustApply(manifest{
		Kind: "ReplicaSet", Name: "web-1", Container: uses(old),
		Metadata: fmt.Sprintf("ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: %s, controller: true}]", web.GetUID()),
	}.String())
	for name, warns := range map[string]bool{old: false, current: true} {
		if out := ns.Kubectl("delete", "configmap/"+name, "--dry-run=server"); strings.Contains(out.Stderr, "still needed") != warns {
			t.Errorf("deleting %s gives %q", name, out.Stderr)
		}
	}
}
