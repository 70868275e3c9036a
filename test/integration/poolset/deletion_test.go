package poolset

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

func objects(t *testing.T, ns *harness.Namespace, want ...string) func() error {
	return is(want, func() []string { return slices.Sorted(maps.Keys(versions(t, ns))) })
}

// twoPools brings up the PoolSet db, whose pool fe is after meta.
func twoPools(t *testing.T, ns *harness.Namespace) {
	t.Helper()
	ns.MustApply(poolSet("db", "name: meta", "name: fe, after: [pool/meta]"))
	bringUp(t, ns, "db-meta")
	bringUp(t, ns, "db-fe")
	harness.Eventually(t, condition(ns, "db", "Ready", true))
}

var metaObjects = []string{"service/db-meta", "service/db-meta-headless", "statefulset/db-meta"}

func TestRemovedPoolLosesItsObjects(t *testing.T) {
	ns, _ := start(t)
	twoPools(t, ns)
	wantClean(t, ns.Replace(poolSet("db", "name: meta")))
	harness.Eventually(t, objects(t, ns, metaObjects...))
	harness.Eventually(t, counts(ns, "db", 1, 1, 1))
	harness.Must(t, is([]string{v1alpha1.Finalizer}, func() []string { return harness.Get[v1alpha1.PoolSet](ns, "db").Finalizers })())
}

func TestDeletionGoesInReverseOrder(t *testing.T) {
	ns, _ := start(t)
	twoPools(t, ns)
	ns.Delete("db", &v1alpha1.PoolSet{})
	harness.Eventually(t, objects(t, ns, metaObjects...))
	ns.Delete("db-fe-0", &corev1.Pod{})
	harness.Eventually(t, condition(ns, "db", "Ready", false, "pool meta: it is deleted once the Pods of pool/fe have gone"))
	harness.Consistently(t, objects(t, ns, metaObjects...))
	ns.RemovePod("db-fe-0")
	gone(t, ns, "db", &v1alpha1.PoolSet{})
	harness.Must(t, objects(t, ns)())
}

func TestOrphaningDeletesNothing(t *testing.T) {
	ns, _ := start(t)
	twoPools(t, ns)
	same := untouched(t, ns)
	ns.Delete("db", &v1alpha1.PoolSet{}, client.PropagationPolicy(metav1.DeletePropagationOrphan))
	harness.Eventually(t, is([]string{metav1.FinalizerOrphanDependents}, func() []string {
		return harness.Get[v1alpha1.PoolSet](ns, "db").Finalizers
	}))
	harness.Consistently(t, same)
	// No garbage collector runs here, and the finalizer would hold up a later test's deletion of the CRD.
	ns.Patch("db", &v1alpha1.PoolSet{}, "metadata: {finalizers: null}")
}

func TestOrphaningDeletesNothingOnAStaleCache(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	lag := &harness.Lag{Resources: []string{"statefulsets", "services"}}
	sluice := suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"poolset"}, Wrap: lag.Wrap})
	ns.MustApply(poolSet("db", "name: fe"))
	bringUp(t, ns, "db-fe")
	harness.Eventually(t, condition(ns, "db", "Ready", true))

	// To a cache that lags, an orphaning that the garbage collector has finished looks like a plain deletion.
	lag.Pause()
	orphan(ns, "db-fe")
	same := untouched(t, ns)
	ns.Delete("db", &v1alpha1.PoolSet{})
	harness.Eventually(t, is(true, func() bool { return len(sluice.Writes("DELETE")) >= 3 }))
	lag.Resume()
	gone(t, ns, "db", &v1alpha1.PoolSet{})
	harness.Must(t, same())
}

func orphan(ns *harness.Namespace, name string) {
	const patch = "metadata: {ownerReferences: null}"
	ns.Patch(name, &appsv1.StatefulSet{}, patch)
	ns.Patch(name, &corev1.Service{}, patch)
	ns.Patch(name+"-headless", &corev1.Service{}, patch)
}

func TestDeletedNamespaceIsNotHeldUp(t *testing.T) {
	ns, _ := start(t)
	twoPools(t, ns)
	ns.Delete("db", &v1alpha1.PoolSet{})
	harness.Eventually(t, objects(t, ns, metaObjects...))
	ns.Delete(ns.Name, &corev1.Namespace{})
	gone(t, ns, "db", &v1alpha1.PoolSet{})
}

func TestReinstallAdoptsNothingAndRollsNothing(t *testing.T) {
	ns, first := start(t)
	twoPools(t, ns)
	first.Stop()
	want := statefulSet(t, ns, "db-fe").Spec
	orphan(ns, "db-meta")
	orphan(ns, "db-fe")
	ns.Patch("db", &v1alpha1.PoolSet{}, "metadata: {finalizers: null}")
	same := untouched(t, ns)

	reconcilers(ns)
	harness.Eventually(t, condition(ns, "db", "Stalled", true, "pool fe: ", "pool meta: ", "statefulset/db-fe", "--cascade=orphan"))
	harness.Must(t, same())
	ns.Delete("db-fe", &appsv1.StatefulSet{})
	ns.Delete("db-fe", &corev1.Service{})
	ns.Delete("db-fe-headless", &corev1.Service{})
	harness.Must(t, is(want, func() appsv1.StatefulSetSpec { return statefulSet(t, ns, "db-fe").Spec })())
}

func TestUsersServiceIsNeverTouched(t *testing.T) {
	ns, _ := start(t)
	ns.MustApply("apiVersion: v1\nkind: Service\nmetadata: {name: db-fe, labels: {sluice.dev/poolset: db, sluice.dev/pool: fe}}\nspec: " +
		"{ports: [{port: 80}]}")
	same := untouched(t, ns)
	ns.MustApply(poolSet("db", "name: fe, ports: [{name: query, port: 9030}]"))
	harness.Eventually(t, condition(ns, "db", "Ready", false, "does not own service/db-fe;"))
	ns.Delete("db", &v1alpha1.PoolSet{})
	gone(t, ns, "db", &v1alpha1.PoolSet{})
	harness.Must(t, same())

	ns.MustApply(poolSet("db", "name: fe, ports: [{name: query, port: 9030}]"))
	harness.Eventually(t, condition(ns, "db", "Stalled", true))
	ns.Delete("db-fe", &corev1.Service{})
	harness.Eventually(t, port(ns, "db-fe", 9030))
}

func TestRunningPoolIsTakenBackWithoutWaiting(t *testing.T) {
	ns, _ := start(t)
	ns.MustApply(poolSet("db", "name: fe, after: [job/gone]"))
	harness.Eventually(t, condition(ns, "db", "Reconciling", true, "job/gone"))
	ns.MustApply(`{apiVersion: v1, kind: Pod, metadata: {name: db-fe-0, labels: {sluice.dev/poolset: db, sluice.dev/pool: fe}},
  spec: {containers: [{name: c, image: busybox}]}}`)
	statefulSet(t, ns, "db-fe")
}

func TestRemovalThatFailsIsReported(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	var mended atomic.Bool
	suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"poolset"}, Wrap: func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/statefulsets/db-fe") && !mended.Load() {
				return nil, http.ErrHandlerTimeout
			}
			return next.RoundTrip(r)
		})
	}})
	twoPools(t, ns)
	ns.MustApply(poolSet("db", "name: meta"))
	harness.Eventually(t, condition(ns, "db", "Ready", false, "delete statefulset/db-fe: "))
	mended.Store(true)
	nudge(ns, "db", 1)
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	harness.Must(t, objects(t, ns, metaObjects...)())
}
