package poolset

import (
	"os"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

func TestExampleIsAdmittedWithItsDefaults(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	example, err := os.ReadFile(sandbox.Path("examples", "poolset", "store.yaml"))
	harness.Must(t, err)
	wantClean(t, ns.User().Apply(string(example)))
	set := harness.Get[v1alpha1.PoolSet](ns, "store")
	pool := set.Spec.Pools[0]
	if !slices.Contains(set.Finalizers, v1alpha1.Finalizer) || set.Status.ObservedGeneration != -1 || *pool.Replicas != 1 ||
		pool.ConfigMaps[0].MountPath != "/etc/config" {
		t.Errorf("got %+v, want the finalizer, observedGeneration -1, one replica and the default path", set)
	}
}

func TestConfigMapsAtOnePathAreDenied(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	for manifest, field := range map[string]string{
		poolSet("db", "name: fe, configMaps: [{name: a}, {name: b}]"): "spec.pools[0].configMaps[1].mountPath",
		poolSet("db", "name: be", `name: fe, configMaps: [{name: a}], template: {spec: {volumes: [{name: v, emptyDir: {}}],
      containers: [{name: c, image: busybox,
          volumeMounts: [{name: v, mountPath: /etc/config/}]}]}}`): "spec.pools[1].configMaps[0].mountPath",
	} {
		result := ns.Apply(manifest)
		wantDenied(t, result, "[mount-repeated] "+field+": ", "at /etc/config;")
		if strings.Contains(result.Err.Error(), "[invalid]") {
			t.Errorf("denied with %q, want mount-repeated alone, which a mode or a waiver can lift", result.Err)
		}
	}
}

func TestNamesThatWouldNotFitAreDenied(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "disabled")
	wantClean(t, ns.DryRun(poolSet("db", "name: "+strings.Repeat("a", 49))))
	wantDenied(t, ns.Apply(poolSet("db", "name: "+strings.Repeat("a", 50))), "[invalid] spec.pools[0].name: ", "53 characters")
	wantDenied(t, ns.Apply(poolSet("db", "name: fe.v2")), "[invalid] spec.pools[0].name: ")
	wantDenied(t, ns.Apply(poolSet("db.v2", "name: fe")), "[invalid] metadata.name: ")
	wantDenied(t, ns.Apply(poolSet("1db", "name: fe")), "[invalid] metadata.name: ")
	wantDenied(t, ns.Apply(poolSet("db", "name: fe", "name: fe-headless")), "[invalid] spec.pools[1].name: service/db-fe-headless")
}

func TestTemplatesAreDryRun(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	wantDenied(t, ns.Apply(poolSet("db", "name: be", "name: fe, template: {spec: {containers: [{name: c, image: busybox, comand: [sh]}]}}")),
		"[invalid] spec.pools[1].template.spec.containers[0].comand: the API server has no such field")

	const unmounted = "template: {spec: {containers: [{name: c, image: busybox, volumeMounts: [{name: data, mountPath: /data}]}]}}"
	wantDenied(t, ns.Apply(poolSet("db", "name: be, configMaps: [{name: a}], "+unmounted, "name: fe, "+unmounted)),
		"[invalid] spec.pools[0].template.spec.containers[0].volumeMounts[0].name: ",
		"[invalid] spec.pools[1].template.spec.containers[0].volumeMounts[0].name: ")
	storageClass(t, ns, false)
	wantClean(t, ns.Apply(poolSet("db", "name: fe, "+unmounted+", "+claims("1Gi", ns.Name))))
}

func TestNobodyGainsARight(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	poolSets := rbacv1.PolicyRule{
		APIGroups: []string{v1alpha1.Group}, Resources: []string{"poolsets"}, Verbs: []string{"create", "get", "patch", "delete"},
	}
	statefulSets := rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"statefulsets"}, Verbs: []string{"create"}}
	services := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"services"}, Verbs: []string{"create"}}
	manifest, weak := poolSet("db", "name: fe"), ns.User(poolSets)

	wantDenied(t, weak.Apply(manifest), "[invalid] spec: ", "may not create statefulsets.apps", "may not create services")
	wantDenied(t, ns.User(poolSets, statefulSets).Apply(manifest), "may not create services")
	wantClean(t, ns.User(poolSets, statefulSets, services).Apply(manifest))

	wantDenied(t, weak.Apply(poolSet("db", "name: fe, replicas: 2")), "may not create statefulsets.apps")
	weak.Patch("db", &v1alpha1.PoolSet{}, "metadata: {labels: {team: a}}")
	weak.Delete("db", &v1alpha1.PoolSet{})
	wantDenied(t, weak.Apply(poolSet("db", "name: fe, replicas: 2")), "may not create statefulsets.apps")
	weak.Patch("db", &v1alpha1.PoolSet{}, "metadata: {finalizers: null}")
	gone(t, ns, "db", &v1alpha1.PoolSet{})
}

func TestCyclesAreDenied(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	wantDenied(t, ns.Apply(poolSet("db", "name: a, after: [pool/b]", "name: b, after: [service/db-a]")),
		"[dependency-cycle] spec.pools[0].after[0]: pool/a -> pool/b -> pool/a is a cycle")

	ns.MustApply(poolSet("db", "name: a", "name: b, after: [job/init]"))
	wantDenied(t, ns.Apply(strings.Replace(job("init"), "{name: init}", "{name: init, annotations: {sluice.dev/after: pset/db}}", 1)),
		"job/init -> poolset/db -> job/init")

	ns.MustApply(strings.Replace(job("seed"), "{name: seed}", "{name: seed, annotations: {sluice.dev/after: svc/store-fe}}", 1))
	wantDenied(t, ns.Apply(poolSet("store", "name: meta, after: [job/seed]", "name: fe, after: [pool/meta]")),
		"[dependency-cycle] spec.pools[0].after[0]: pool/meta -> job/seed -> pool/fe -> pool/meta is a cycle")
	wantClean(t, ns.Apply(poolSet("store", "name: meta, after: [job/seed]", "name: fe")))
}
