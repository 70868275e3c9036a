package cli_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

// fluxPass does to dataset/raw what Flux does: it takes over the fields of every manager whose name starts with "kubectl", and
// then applies the manifest. It returns the manual lock that is left.
func fluxPass(t *testing.T, ns *harness.Namespace) *v1alpha1.ManualLock {
	t.Helper()
	stored, managers := harness.Get[v1alpha1.Dataset](ns, "raw"), sets.New[string]()
	for _, entry := range stored.ManagedFields {
		if strings.HasPrefix(entry.Manager, "kubectl") {
			managers.Insert(entry.Manager)
		}
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(stored, managers, "test")
	harness.Must(t, err)
	if patch != nil {
		harness.Must(t, ns.Client.Patch(t.Context(), stored, client.RawPatch(types.JSONPatchType, patch)))
	}
	ns.MustApply(dataset("raw", ""))
	return harness.Get[v1alpha1.Dataset](ns, "raw").Spec.ManualLock
}

func TestAManualLockSurvivesFlux(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(dataset("raw", ""))
	lockAsOldPlugin := func() {
		ns.MustKubectl("patch", "dset", "raw", "--field-manager=kubectl-sluice", "--type=merge",
			`--patch={"spec":{"manualLock":{"reason":"old"}}}`)
	}
	lockOutlivesFlux := func(reason string) {
		t.Helper()
		expect(t, sluice(t, ns, "lock", "raw", "--overwrite", "--reason", reason), result{Stdout: "dataset/raw locked\n"})
		if diff := cmp.Diff(&v1alpha1.ManualLock{Reason: reason}, fluxPass(t, ns)); diff != "" {
			t.Errorf("the lock for %q (-want +got):\n%s", reason, diff)
		}
		expect(t, sluice(t, ns, "unlock", "raw"), result{Stdout: "dataset/raw unlocked (the reason was \"" + reason + "\")\n"})
	}

	lockAsOldPlugin()
	if left := fluxPass(t, ns); left != nil {
		t.Fatalf("the pass left %v, so it does not act as Flux does", left)
	}
	lockOutlivesFlux("audit")
	for _, reason := range []string{"old", "new"} {
		lockAsOldPlugin()
		lockOutlivesFlux(reason)
	}

	lockAsOldPlugin()
	expect(t, sluice(t, ns, "unlock", "raw"), result{Stdout: "dataset/raw unlocked (the reason was \"old\")\n"})
	if left := harness.Get[v1alpha1.Dataset](ns, "raw").Spec.ManualLock; left != nil {
		t.Errorf("unlock left %v", left)
	}
}
