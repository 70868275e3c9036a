package poolset

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/test/harness"
)

// These tests reach beyond one namespace, and so are not parallel.

func TestNamespacesAreApart(t *testing.T) {
	first, second := suite.Namespace(t), suite.Namespace(t)
	suite.StartReconcilers(first, harness.Reconcilers{Controllers: []string{"poolset"}, Tune: func(o *manager.Options) { o.Namespace = "" }})
	twoPools(t, first)
	twoPools(t, second)
	same := untouched(t, second)
	version := func() string { return harness.Get[v1alpha1.PoolSet](second, "db").ResourceVersion }
	sameStatus := is(version(), version)

	failToPull(t, first, "db-fe", "busybox")
	harness.Eventually(t, condition(first, "db", "Stalled", true))
	first.Delete("db", &v1alpha1.PoolSet{})
	first.RemovePod("db-fe-0")
	gone(t, first, "db", &v1alpha1.PoolSet{})
	harness.Consistently(t, same)
	harness.Must(t, sameStatus())
	second.Patch("db", &v1alpha1.PoolSet{}, "metadata: {finalizers: null}")
	second.Delete("db", &v1alpha1.PoolSet{})
}

func TestDeletedCRDIsNotHeldUp(t *testing.T) {
	ns := suite.Namespace(t)
	suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"poolset"}, Tune: func(o *manager.Options) { o.Namespace = "" }})
	twoPools(t, ns)
	// Deleting the CRD changes nothing of a PoolSet whose deletion already waits for a Pod.
	ns.MustApply(poolSet("early", "name: meta", "name: fe, after: [pool/meta]"))
	bringUp(t, ns, "early-meta")
	bringUp(t, ns, "early-fe")
	harness.Eventually(t, condition(ns, "early", "Ready", true))
	ns.Delete("early", &v1alpha1.PoolSet{})
	harness.Eventually(t, condition(ns, "early", "Ready", false, "it is deleted once"))
	harness.Consistently(t, ns.Exists("early-meta", &appsv1.StatefulSet{}))
	key, crd := client.ObjectKey{Name: "poolsets.sluice.dev"}, &apiextensionsv1.CustomResourceDefinition{}
	harness.Must(t, suite.Client.Get(t.Context(), key, crd))
	harness.Must(t, suite.Client.Delete(t.Context(), crd))
	gone(t, ns, key.Name, &apiextensionsv1.CustomResourceDefinition{})
	harness.Must(t, objects(t, ns)())

	harness.Must(t, suite.Client.Create(t.Context(), &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: key.Name}, Spec: crd.Spec,
	}))
	harness.Eventually(t, func() error { return ns.DryRun(poolSet("db", "name: fe")).Err })
	suite.StartAdmission(t, nil) // its watch may be backing off
}
