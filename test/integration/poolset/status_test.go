package poolset

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

func image(name string) string {
	return "template: {spec: {containers: [{name: c, image: " + name + "}]}}"
}

// failToPull waits for a StatefulSet to have an image, and replaces its first Pod with one that cannot pull it.
func failToPull(t *testing.T, ns *harness.Namespace, name, want string) {
	t.Helper()
	harness.Eventually(t, is(want, func() string { return statefulSet(t, ns, name).Spec.Template.Spec.Containers[0].Image }))
	ns.RemovePod(name + "-0")
	pod := ns.StatefulSetPod(name, 0)
	ns.UpdateStatus(pod.Name, pod, func() {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{
			{Name: "c", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}},
		}
	})
}

func TestPoolsStartInOrder(t *testing.T) {
	ns, _ := start(t)
	ns.MustApply(job("init") + poolSet("db", "name: fe, replicas: 2, after: [pool/meta, job/init]", "name: meta"))
	statefulSet(t, ns, "db-meta")
	ns.CompleteJob("init")
	ns.Delete("init", &batchv1.Job{}) // as a TTL of zero does
	harness.Eventually(t, condition(ns, "db", "Reconciling", true, "pool fe: it waits for pool/meta, which is not ready. "))
	harness.Must(t, ns.Gone("db-fe", &appsv1.StatefulSet{})())
	harness.Must(t, counts(ns, "db", 3, 0, 0)())

	bringUp(t, ns, "db-meta")
	bringUp(t, ns, "db-fe")
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	harness.Must(t, counts(ns, "db", 3, 3, 3)())

	// A pool that has started waits no more, even to get its StatefulSet back.
	ns.RemovePod("db-meta-0")
	harness.Eventually(t, counts(ns, "db", 3, 2, 2))
	ns.Delete("db-fe", &appsv1.StatefulSet{})
	statefulSet(t, ns, "db-fe")
}

func TestLostPodsShowWithNoEdit(t *testing.T) {
	ns, _ := start(t)
	ns.MustApply(poolSet("db", "name: fe, replicas: 3", "name: idle, replicas: 0"))
	bringUp(t, ns, "db-fe")
	ns.RollOutStatefulSet("db-fe")
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	harness.Must(t, counts(ns, "db", 3, 3, 3)())

	ns.Delete("db-fe-0", &corev1.Pod{}) // it stays, terminating and ready
	ns.RemovePod("db-fe-1")
	ns.RemovePod("db-fe-2")
	harness.Eventually(t, counts(ns, "db", 3, 0, 0))
	harness.Must(t, condition(ns, "db", "Ready", false, "pool fe: ")())
	harness.Must(t, condition(ns, "db", "Available", false, "pool fe has no ready Pod", "pool idle is scaled to zero")())
	pools := harness.Get[v1alpha1.PoolSet](ns, "db").Status.Pools
	if pools[0].Available || pools[1].Available || pools[0].Phase != v1alpha1.PoolCreating || pools[1].Phase != v1alpha1.PoolReady {
		t.Errorf("got the pools %+v, want fe Creating, idle Ready, and neither available", pools)
	}
}

func TestCorrectionDoesNotWait(t *testing.T) {
	ns, _ := start(t)
	images := func(fe, be string) string {
		return poolSet("db", "name: fe, after: [pool/be], "+image(fe), "name: be, "+image(be))
	}
	ns.MustApply(images("good", "good"))
	bringUp(t, ns, "db-be")
	bringUp(t, ns, "db-fe")
	ns.MustApply(images("bad", "good"))
	failToPull(t, ns, "db-fe", "bad")
	harness.Eventually(t, condition(ns, "db", "Stalled", true, "pool fe: pod/db-fe-0 cannot pull the image of container c"))
	if fe := harness.Get[v1alpha1.PoolSet](ns, "db").Status.Pools[0]; fe.Phase != v1alpha1.PoolFailed || fe.Failed != 1 {
		t.Errorf("got the pool %+v, want it Failed with one failed Pod", fe)
	}

	ns.MustApply(images("better", "bad"))
	harness.Eventually(t, generation(ns, "db-fe", 3))
	// Flux and Helm give up on Stalled, so the Pod that the correction replaces must not cause it.
	harness.Eventually(t, condition(ns, "db", "Reconciling", true))
	failToPull(t, ns, "db-be", "bad")
	bringUp(t, ns, "db-fe")
	harness.Eventually(t, is("pool be: pod/db-be-0 cannot pull the image of container c", func() string {
		return meta.FindStatusCondition(harness.Get[v1alpha1.PoolSet](ns, "db").Status.Conditions, "Ready").Message
	}))
	harness.Must(t, condition(ns, "db", "Ready", false)())
}

func TestPoolSetIsATarget(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"poolset", "hold"}})
	ns.MustApply(poolSet("db", "name: fe, replicas: 0") + `---
apiVersion: v1
kind: Pod
metadata: {name: app, annotations: {sluice.dev/after: pset/db}}
spec: {containers: [{name: c, image: busybox}]}`)
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	harness.Eventually(t, ns.Held("app", "poolset/db", "is not available"))
	ns.MustApply(poolSet("db", "name: fe, replicas: 2"))
	harness.Eventually(t, generation(ns, "db-fe", 2))
	ns.ReadyPod(ns.StatefulSetPod("db-fe", 0).Name)
	harness.Eventually(t, condition(ns, "db", "Available", true))
	harness.Eventually(t, ns.Held("app", "poolset/db", "is not ready"))
	ns.ReadyPod(ns.StatefulSetPod("db-fe", 1).Name)
	harness.Eventually(t, ns.Released("app"))
}

func TestFailedWriteIsReportedAndStopsNoOtherPool(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	var mended atomic.Bool
	suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"poolset"}, Wrap: func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/statefulsets/db-fe") && !mended.Load() {
				return nil, http.ErrHandlerTimeout
			}
			return next.RoundTrip(r)
		})
	}})
	ns.MustApply(poolSet("db", "name: fe", "name: be"))
	statefulSet(t, ns, "db-be")
	ns.MustApply(poolSet("db", "name: fe, replicas: 2", "name: be, replicas: 2"))
	harness.Eventually(t, generation(ns, "db-be", 2))
	harness.Eventually(t, condition(ns, "db", "Reconciling", true, "pool fe: write statefulset/db-fe"))
	mended.Store(true)
	harness.Eventually(t, generation(ns, "db-fe", 2))
}
