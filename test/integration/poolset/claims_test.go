package poolset

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

func claims(size, class string) string {
	return fmt.Sprintf("volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: %s, accessModes: [ReadWriteOnce], "+
		"resources: {requests: {storage: %s}}}}]", class, size)
}

// storageClass makes one that has the namespace's name.
func storageClass(t *testing.T, ns *harness.Namespace, expandable bool) {
	t.Helper()
	harness.Must(t, suite.Client.Create(t.Context(), &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: ns.Name}, Provisioner: "example.com/none", AllowVolumeExpansion: &expandable,
	}))
}

// boundClaim does the work of the StatefulSet's controller and of a provisioner.
func boundClaim(t *testing.T, ns *harness.Namespace, name string) {
	t.Helper()
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: statefulSet(t, ns, "db-fe").Spec.VolumeClaimTemplates[0].Spec,
	}
	harness.Must(t, ns.Client.Create(t.Context(), claim))
	ns.UpdateStatus(name, claim, func() {
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: claim.Spec.Resources.Requests}
	})
}

func requests(ns *harness.Namespace, claim, want string) func() error {
	return is(want, func() string {
		return harness.Get[corev1.PersistentVolumeClaim](ns, claim).Spec.Resources.Requests.Storage().String()
	})
}

func TestClaimsOnlyGrow(t *testing.T) {
	ns, sluice := start(t)
	storageClass(t, ns, true)
	sized := func(size string) string { return poolSet("db", "name: fe, replicas: 2, "+claims(size, ns.Name)) }
	ns.MustApply(sized("1Gi"))
	bringUp(t, ns, "db-fe")
	boundClaim(t, ns, "data-db-fe-0")
	boundClaim(t, ns, "data-db-fe-backup")
	same := untouched(t, ns)

	wantClean(t, ns.Apply(sized("1024Mi")))
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	if writes := sluice.Writes("/persistentvolumeclaims/"); len(writes) > 0 {
		t.Errorf("got the writes %q for the same size, want none", writes)
	}

	wantClean(t, ns.Apply(sized("2Gi")))
	harness.Eventually(t, requests(ns, "data-db-fe-0", "2Gi"))
	boundClaim(t, ns, "data-db-fe-1")
	harness.Eventually(t, requests(ns, "data-db-fe-1", "2Gi"))
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	written := len(sluice.Writes("/persistentvolumeclaims/"))
	harness.Consistently(t, is(written, func() int { return len(sluice.Writes("/persistentvolumeclaims/")) }))
	harness.Must(t, same())
	harness.Must(t, requests(ns, "data-db-fe-backup", "1Gi")())

	wantDenied(t, ns.Apply(sized("1Gi")),
		"[invalid] spec.pools[0].volumeClaimTemplates[0].spec.resources.requests.storage: a claim cannot shrink from 2Gi to 1Gi")
	wantDenied(t, ns.Apply(poolSet("db", "name: fe, replicas: 2, "+claims("2Gi", "other"))),
		"[invalid] spec.pools[0].volumeClaimTemplates[0]: ")

	ns.Delete("db", &v1alpha1.PoolSet{})
	gone(t, ns, "db", &v1alpha1.PoolSet{})
	if claim := harness.Get[corev1.PersistentVolumeClaim](ns, "data-db-fe-0"); claim.DeletionTimestamp != nil {
		t.Error("the claim is being deleted with its PoolSet")
	}
}

func TestSizeThatCannotBeGivenIsReportedAndCanBeTakenBack(t *testing.T) {
	ns, sluice := start(t)
	storageClass(t, ns, false)
	sized := func(size string) string { return poolSet("db", "name: fe, "+claims(size, ns.Name)) }
	ns.MustApply(sized("1Gi"))
	bringUp(t, ns, "db-fe")
	boundClaim(t, ns, "data-db-fe-0")

	ns.MustApply(sized("2Gi"))
	harness.Eventually(t, condition(ns, "db", "Stalled", true, "persistentvolumeclaim/data-db-fe-0 cannot grow to 2Gi",
		"set the size back to 1Gi"))
	if writes := sluice.Writes("/persistentvolumeclaims/"); len(writes) > 0 {
		t.Errorf("got the writes %q, want none that is sure to be refused", writes)
	}
	wantDenied(t, ns.Apply(sized("512Mi")), "cannot shrink")
	wantClean(t, ns.Apply(sized("1Gi")))
	harness.Eventually(t, condition(ns, "db", "Ready", true))

	ns.MustApply(sized("3Gi"))
	harness.Eventually(t, condition(ns, "db", "Stalled", true))
	ns.Patch(ns.Name, &storagev1.StorageClass{}, "allowVolumeExpansion: true")
	harness.Eventually(t, requests(ns, "data-db-fe-0", "3Gi"))
	harness.Eventually(t, condition(ns, "db", "Ready", true))
}

func TestSizeCanBeTakenBackWhenOnlySomeClaimsGrew(t *testing.T) {
	ns, _ := start(t)
	storageClass(t, ns, true)
	sized := func(size string) string { return poolSet("db", "name: fe, replicas: 2, "+claims(size, ns.Name)) }
	ns.MustApply(sized("1Gi"))
	bringUp(t, ns, "db-fe")
	boundClaim(t, ns, "data-db-fe-0")
	ns.MustApply(sized("2Gi"))
	harness.Eventually(t, requests(ns, "data-db-fe-0", "2Gi"))
	ns.Patch(ns.Name, &storagev1.StorageClass{}, "allowVolumeExpansion: false")
	boundClaim(t, ns, "data-db-fe-1")
	harness.Eventually(t, condition(ns, "db", "Stalled", true, "data-db-fe-1 cannot grow", "set the size back to 1Gi"))
	harness.Eventually(t, func() error { return ns.Apply(sized("1Gi")).Err })
	harness.Eventually(t, condition(ns, "db", "Ready", true))
}

func TestClaimTemplatesCanChangeUntilThePoolStarts(t *testing.T) {
	ns, _ := start(t)
	waiting := func(size, class string) string {
		return poolSet("db", "name: fe, after: [job/init], "+claims(size, class))
	}
	ns.MustApply(job("init") + waiting("100Gi", "standrd"))
	harness.Eventually(t, condition(ns, "db", "Reconciling", true, "job/init"))
	storageClass(t, ns, false)
	wantClean(t, ns.Apply(waiting("1Gi", ns.Name)))
	harness.Eventually(t, condition(ns, "db", "Reconciling", true, "job/init"))
	ns.CompleteJob("init")
	if class := *statefulSet(t, ns, "db-fe").Spec.VolumeClaimTemplates[0].Spec.StorageClassName; class != ns.Name {
		t.Errorf("got the class %s, want %s", class, ns.Name)
	}
	wantDenied(t, ns.Apply(waiting("1Gi", "other")), "a claim template cannot change")
}
