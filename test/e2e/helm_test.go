//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func isGate(ns *harness.Namespace) func() error {
	return func() error {
		if got := ns.DryRun(idler("Pod", "probe", "after: job/a", "")); !strings.Contains(fmt.Sprint(got.Warnings), "nothing will hold") {
			return errors.Join(got.Err, fmt.Errorf("got the warnings %q", got.Warnings))
		}
		return nil
	}
}

// wantHoldsAtOnce fails the test unless the very next requests are answered by the full profile.
func wantHoldsAtOnce(t *testing.T, ns *harness.Namespace) {
	t.Helper()
	for range 20 {
		got := ns.DryRun(idler("Pod", "probe", "after: job/a", ""))
		if harness.Must(t, got.Err); !strings.Contains(fmt.Sprint(got.Objects[0]), "sluice.dev/hold") || isGate(ns)() == nil {
			t.Fatalf("a replica of the gate still answers, with the warnings %q", got.Warnings)
		}
	}
}

// A queue is a locked Dataset with a held writer and a held reader, and a Pod that is held for something else.
type queue struct {
	*harness.Namespace
	t *testing.T
}

func lockAndQueue(t *testing.T) queue {
	t.Helper()
	harness.Eventually(t, cluster.Answers)
	q := queue{cluster.Namespace(t), t}
	q.MustApply(fixture.Dataset("d", "") + idler("Deployment", "holder", "writes: d", ""))
	q.MustKubectl("rollout", "status", "deployment/holder", "--timeout=2m")
	q.MustApply(idler("Pod", "writer", "writes: d", "") + idler("Pod", "reader", "reads: d", "") + idler("Pod", "patient", "after: job/a", ""))
	q.wantHeld()
	return q
}

// conflicts are what a removal that stops must print.
func (q queue) conflicts(wayOut string) []string {
	const line = "in namespace %s, pod/%s would %s dataset/d, which is in use by deployment/holder"
	return []string{fmt.Sprintf(line, q.Name, "writer", "write"), fmt.Sprintf(line, q.Name, "reader", "read"), wayOut}
}

func (q queue) wantHeld() {
	q.t.Helper()
	for _, pod := range []string{"writer", "reader", "patient"} {
		harness.Eventually(q.t, q.Held(pod, "/"))
	}
}

func (q queue) resolve() { q.MustKubectl("delete", "pod/writer", "pod/reader") }

func (q queue) wantNothingStuck() {
	q.t.Helper()
	q.MustKubectl("wait", "--for=condition=Ready", "--timeout=2m", "pods", "--all")
	q.MustKubectl("delete", "dataset/d", "--timeout=30s")
}

func TestAHelmReleaseFromInstallToUninstall(t *testing.T) {
	for _, tool := range []string{"helm", "helm3"} {
		t.Run(tool, func(t *testing.T) {
			// The release has neither the name nor the namespace of the manifests.
			r, ns := newRelease(t, tool, "guard", "platform"), cluster.Namespace(t)
			r.installsTheGate(ns)

			r.helm(r.upgradeTo(thisBuild(), "--set=profile=full")...)
			wantHoldsAtOnce(t, ns)
			r.rollsBackOnlyWithoutConflicts(ns)

			// Helm 3 cannot roll back to a revision whose CRDs were kept.
			if tool == "helm" {
				r.helm("rollback", r.name, "2")
			} else {
				r.helm(r.upgradeTo(thisBuild(), "--set=profile=full")...)
			}
			wantHoldsAtOnce(t, ns)
			r.downgradesOnlyOnPurpose(ns)

			r.stops(r.upgradeTo(thisBuild(), "--reuse-values", "--set=profile=full"), "--set downgrade=false")
			r.helm(r.upgradeTo(thisBuild(), "--reuse-values", "--set=profile=full,downgrade=false")...)
			r.uninstallsOnlyWithoutConflicts()
		})
	}
}

func (r release) installsTheGate(ns *harness.Namespace) {
	t := r.t
	ns.MustApply(fixture.Object("v1", "Service", "lonely", "spec: {selector: {app: gone}, ports: [{port: 80}]}"))
	r.helm(r.upgradeTo(thisBuild(), "--set=patience=5s")...)
	harness.Eventually(t, isGate(ns))
	wantNone(t, "mutatingwebhookconfiguration", "sluice")
	harness.Eventually(t, func() error {
		if got := ns.MustKubectl("describe", "service/lonely"); !strings.Contains(got, "[service-unmatched]") {
			return fmt.Errorf("no standing finding in:\n%s", got)
		}
		return nil
	})
	sluice := ns.As("system:serviceaccount:platform:guard-sluice")
	if got := sluice.MustKubectl("auth", "can-i", "--list"); regexp.MustCompile(
		`(?m)^(pods|\w+\.apps|\w+\.batch) .*(patch|update|delete)|^\w+\.(apps|batch) .*create`).MatchString(got) {
		t.Errorf("the gate can change a workload:\n%s", got)
	}
	if err := sluice.Create(idler("Pod", "real", "", "")).Err; err == nil || !strings.Contains(err.Error(), "only in a dry run") {
		t.Errorf("creating a Pod as Sluice gives %v", err)
	}
	if out := cluster.Exec("", cluster.Build(t, "cmd/kubectl-sluice"), "uninstall"); out.Err == nil ||
		!strings.Contains(out.Stderr, "helm uninstall guard --namespace platform") {
		t.Errorf("the plugin does not refer to Helm: %+v", out)
	}
}

func (r release) rollsBackOnlyWithoutConflicts(ns *harness.Namespace) {
	q := lockAndQueue(r.t)
	const cancel = "delete secret --namespace platform --selector owner=helm,name=guard,status=pending-rollback"
	r.stops([]string{"rollback", r.name, "1"}, q.conflicts(cancel)...)
	harness.Must(r.t, cluster.Kubectl(strings.Fields(cancel)...).Err)
	r.helm("upgrade", r.name, "charts/sluice", "--reuse-values")
	q.wantHeld()

	// Helm takes the revision of a stopped rollback for the current one, and so deletes nothing in the next.
	r.stops([]string{"rollback", r.name, "1"})
	q.resolve()
	r.helm("rollback", r.name, "1")
	q.wantNothingStuck()
	harness.Eventually(r.t, isGate(ns))
	wantNone(r.t, "mutatingwebhookconfiguration", "sluice")
	wantNone(r.t, "clusterrole,clusterrolebinding", "sluice-reconciler")

	ns.MustKubectl("create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer")
	harness.Eventually(r.t, func() error { return ns.As("viewer").Kubectl("get", "sluice").Err })
}

func (r release) downgradesOnlyOnPurpose(ns *harness.Namespace) {
	q := lockAndQueue(r.t)
	r.stops(r.upgradeTo(thisBuild()), "--reset-then-reuse-values", "--set downgrade=true")
	r.stops(r.upgradeTo(thisBuild(), "--set=downgrade=true"), q.conflicts("downgrade=force")...)
	q.wantHeld()

	r.helm(r.upgradeTo(thisBuild(), "--set=downgrade=force")...)
	q.wantNothingStuck()
	harness.Eventually(r.t, isGate(ns))
}

func (r release) uninstallsOnlyWithoutConflicts() {
	q := lockAndQueue(r.t)
	r.stops([]string{"uninstall", r.name}, q.conflicts("helm uninstall guard --namespace platform --no-hooks")...)
	q.wantHeld()

	q.resolve()
	r.helm("uninstall", r.name)
	q.wantNothingStuck()
	wantNone(r.t, clusterWideKinds, "guard-sluice")
	harness.Must(r.t, cluster.Kubectl("get", "crd", "datasets.sluice.dev").Err)
}

// Unlike the plain gate, this one has a mutating webhook configuration of its own, which Helm 3 patches over the full profile's.
func TestASecondRollbackToTheGateWithDefaultSpreadLeavesNothingOfTheFullProfile(t *testing.T) {
	r := newRelease(t, "helm3", "guard", "platform")
	r.helm(r.upgradeTo(thisBuild(), "--set=defaultSpread=true")...)
	r.helm(r.upgradeTo(thisBuild(), "--set=profile=full")...)
	q := lockAndQueue(t)
	r.stops([]string{"rollback", r.name, "1"})
	q.resolve()
	r.helm("rollback", r.name, "1")

	q.MustApply(idler("Pod", "later", "after: job/a", ""))
	q.wantNothingStuck()
	wantNone(t, "clusterrole,clusterrolebinding", "sluice-reconciler")
	harness.Must(t, cluster.Kubectl("get", "mutatingwebhookconfiguration", "guard-sluice").Err)
}

func TestAnUninstallAfterAStoppedDowngradeLeavesNothingOfTheFullProfile(t *testing.T) {
	r := newRelease(t, "helm", "guard", "platform")
	r.helm(r.upgradeTo(thisBuild(), "--set=profile=full")...)
	q := lockAndQueue(t)
	r.stops(r.upgradeTo(thisBuild(), "--set=downgrade=true"), q.conflicts("downgrade=force")...)
	r.stops([]string{"uninstall", r.name}, q.conflicts("--no-hooks")...)
	q.resolve()
	r.helm("uninstall", r.name)
	q.wantNothingStuck()
	wantNone(t, clusterWideKinds, "guard-sluice")
}

func TestHelmsEquivalentOfForceLeavesNothingStuck(t *testing.T) {
	r := newRelease(t, "helm", "guard", "platform")
	r.helm(r.upgradeTo(thisBuild(), "--set=profile=full")...)
	q := lockAndQueue(t)

	// Argo CD renders the chart with no look-ups, and runs the hooks for an upgrade before it syncs. kubectl apply runs all hooks at once.
	hooks := cluster.Exec("", r.program, append([]string{"template", "--api-versions=sluice.dev/v1alpha1", "--kube-version=1.31.0",
		"--namespace=" + r.namespace, "--show-only=templates/hooks.yaml"}, r.chart(thisBuild())...)...)
	harness.Must(t, hooks.Err)
	harness.Must(t, cluster.KubectlWithInput(hooks.Stdout, "apply", "--filename=-").Err)
	for _, hook := range []struct{ name, end, says string }{
		{"before-downgrade", "Failed", "set downgrade=true"}, {"clean-up", "Complete", "every hold stays"},
	} {
		job, namespace := "job/guard-sluice-"+hook.name, "--namespace="+r.namespace
		harness.Must(t, cluster.Kubectl("wait", "--for=condition="+hook.end, "--timeout=2m", job, namespace).Err)
		if log := cluster.Kubectl("logs", job, namespace); !strings.Contains(log.Stdout, hook.says) {
			t.Errorf("%s says %+v", job, log)
		}
	}
	q.wantHeld()
	wantHoldsAtOnce(t, q.Namespace)
	harness.Must(t, cluster.KubectlWithInput(hooks.Stdout, "delete", "--filename=-").Err)

	r.helm("uninstall", r.name, "--no-hooks")
	harness.Must(t, cluster.Exec("", cluster.Build(t, "cmd/kubectl-sluice"), "uninstall", "--force").Err)
	q.wantNothingStuck()
	wantNone(t, clusterWideKinds, "guard-sluice")
}
