package harness_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

var suite harness.Suite

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

const workloads = `
---
{apiVersion: batch/v1, kind: Job, metadata: {name: good},
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: bad},
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: i}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: c, image: i}]}}}
---
`

func TestStandInsSatisfyKubectl(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(workloads)

	var owners []string
	for _, pod := range []*corev1.Pod{ns.JobPod("good"), ns.DeploymentPod("web"), ns.StatefulSetPod("db", 0), ns.DaemonSetPod("agent")} {
		owners = append(owners, metav1.GetControllerOf(pod).Kind)
		ns.ReadyPod(pod.Name)
	}
	if diff := cmp.Diff([]string{"Job", "ReplicaSet", "StatefulSet", "DaemonSet"}, owners); diff != "" {
		t.Errorf("owners (-want +got):\n%s", diff)
	}
	ns.MustKubectl("wait", "--for=condition=Ready", "pods", "--all")

	ns.CompleteJob("good")
	ns.FailJob("bad")
	ns.RollOutDeployment("web")
	ns.RollOutStatefulSet("db")
	ns.MustKubectl("wait", "--for=condition=Complete", "job/good")
	ns.MustKubectl("wait", "--for=condition=Failed", "job/bad")
	ns.MustKubectl("rollout", "status", "--timeout=1m", "deployment/web", "statefulset/db")

	ns.Delete("db-0", &corev1.Pod{})
	harness.Must(t, ns.Exists("db-0", &corev1.Pod{})())
	ns.RemovePod("db-0")
	ns.Delete("good", &batchv1.Job{})
	harness.Must(t, ns.Gone("db-0", &corev1.Pod{})())
	harness.Must(t, ns.Gone("good", &batchv1.Job{})())
}

func TestRollbackReusesTheReplicaSet(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(workloads)
	first := ns.ReplicaSet("web")
	var web appsv1.Deployment
	harness.Must(t, ns.Update("web", &web, func() { web.Spec.Template.Spec.Containers[0].Image = "j" }).Err)
	if ns.ReplicaSet("web").UID == first.UID {
		t.Fatal("a new image made no new ReplicaSet")
	}
	ns.MustKubectl("rollout", "undo", "deployment/web")
	if got := ns.ReplicaSet("web"); got.UID != first.UID {
		t.Errorf("after the rollback the ReplicaSet is %s, want %s", got.Name, first.Name)
	}
}

func TestResultHasSluicesWarnings(t *testing.T) {
	t.Parallel()
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {sluice.dev/after: job/absent}}, ` +
		`spec: {containers: [{name: c, image: i}]}}`
	ns := suite.Namespace(t)
	result := ns.User().DryRun(pod)
	if result.Err != nil || len(result.Warnings) != 1 || !strings.HasPrefix(result.Warnings[0], "[dependency-missing]") {
		t.Errorf("got %q and %v, want one dependency-missing warning", result.Warnings, result.Err)
	}
	harness.Must(t, ns.Gone("p", &corev1.Pod{})())
}

func TestUsersHaveOnlyTheirRights(t *testing.T) {
	t.Parallel()
	const configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: b}}`
	ns := suite.Namespace(t)
	ns.SetMode("warn")
	user := ns.User(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "create", "update"}})
	harness.Must(t, user.Create(configMap).Err)
	harness.Must(t, user.Replace(configMap).Err)
	if err := user.Create(workloads).Err; !apierrors.IsForbidden(err) {
		t.Errorf("creating a Job: got %v, want Forbidden", err)
	}
	if out := ns.As(sandbox.SluiceUser).Kubectl("auth", "can-i", "get", "secrets"); out.Stdout != "no\n" {
		t.Errorf("may Sluice get Secrets? got %+v, want no", out)
	}
}

func TestLagHoldsBackTheEventsOfAWatch(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	lag := &harness.Lag{Resources: []string{"configmaps"}}
	config := rest.CopyConfig(suite.Config)
	config.Wrap(lag.Wrap)
	c, err := client.NewWithWatch(config, client.Options{})
	harness.Must(t, err)
	// From any version: with an old etcd, a watch from the latest one can time out.
	watch, err := c.Watch(t.Context(), &corev1.ConfigMapList{}, &client.ListOptions{
		Namespace: ns.Name, Raw: &metav1.ListOptions{ResourceVersion: "0"},
	})
	harness.Must(t, err)
	defer watch.Stop()

	lag.Pause()
	ns.MustApply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}`)
	harness.Must(t, c.Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: "c"}, &corev1.ConfigMap{}))
	select {
	case event := <-watch.ResultChan():
		t.Fatalf("got %v during the pause", event)
	case <-time.After(time.Second):
	}
	lag.Resume()
	if event := <-watch.ResultChan(); event.Type != "ADDED" {
		t.Errorf("got %v after the pause, want the new ConfigMap", event)
	}
}
