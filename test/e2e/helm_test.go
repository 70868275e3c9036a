//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// The release has neither the name nor the namespace of the manifests.
const (
	releaseName      = "guard"
	releaseNamespace = "platform"
)

type release struct {
	t       *testing.T
	program string
	image   []string
}

func (r release) helm(args ...string) {
	r.t.Helper()
	harness.Must(r.t, cluster.Exec("", r.program, append(args, "--namespace="+releaseNamespace, "--wait", "--timeout=4m")...).Err)
}

// apply installs or upgrades the release, and waits until no replica of the last revision is left.
func (r release) apply(command string, values ...string) {
	r.t.Helper()
	r.helm(slices.Concat([]string{command, releaseName, "charts/sluice", "--create-namespace"}, r.image, values)...)
	r.settle()
}

func (r release) settle() {
	r.t.Helper()
	harness.Must(r.t, cluster.Kubectl("rollout", "status", "deployment/guard-sluice", "--namespace="+releaseNamespace, "--timeout=3m").Err)
	harness.Eventually(r.t, func() error {
		var pods corev1.PodList
		err := cluster.Client.List(r.t.Context(), &pods, client.InNamespace(releaseNamespace))
		if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }) {
			return errors.New("a replica is still terminating")
		}
		return err
	})
}

func isGate(ns *harness.Namespace) func() error {
	return func() error {
		if got := ns.DryRun(idler("Pod", "probe", "after: job/a", "")); !strings.Contains(fmt.Sprint(got.Warnings), "nothing will hold") {
			return errors.Join(got.Err, fmt.Errorf("got the warnings %q", got.Warnings))
		}
		return nil
	}
}

// lockAndQueue leaves a locked Dataset and a held Pod, and returns a function that checks that neither is stuck any more.
func lockAndQueue(t *testing.T) (nothingIsStuck func()) {
	t.Helper()
	harness.Eventually(t, cluster.Answers)
	ns := cluster.Namespace(t)
	ns.MustApply(fixture.Dataset("d", "") + idler("Pod", "holder", "writes: d", "") + idler("Pod", "queued", "writes: d", ""))
	harness.Eventually(t, ns.Held("queued", "pod/holder"))
	return func() {
		t.Helper()
		ns.MustKubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/queued", "pod/holder")
		ns.MustKubectl("delete", "dataset/d", "--timeout=30s")
	}
}

func TestAHelmReleaseFromInstallToUninstall(t *testing.T) {
	image := replicas(t)[0].Spec.Containers[0].Image
	colon := strings.LastIndex(image, ":")
	r := release{t, harness.Tool(t, "helm"), []string{"--set-string=image.repository=" + image[:colon] + ",image.tag=" + image[colon+1:]}}
	t.Cleanup(func() {
		cluster.Exec("", r.program, "uninstall", releaseName, "--namespace="+releaseNamespace, "--ignore-not-found", "--wait")
		harness.Must(t, cluster.Exec("", "make", "deploy", "IMG="+image).Err)
		harness.Must(t, cluster.Kubectl("delete", "namespace", releaseNamespace, "--ignore-not-found", "--wait=false").Err)
	})
	harness.Must(t, cluster.Exec("", "make", "uninstall").Err)

	ns := cluster.Namespace(t)
	ns.MustApply(fixture.Object("v1", "Service", "lonely", "spec: {selector: {app: gone}, ports: [{port: 80}]}"))
	r.apply("install")
	harness.Eventually(t, isGate(ns))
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

	r.apply("upgrade", "--install", "--set=profile=full")
	nothingIsStuck := lockAndQueue(t)
	r.helm("rollback", releaseName, "1")
	r.settle()
	nothingIsStuck()
	harness.Eventually(t, isGate(ns))

	r.apply("upgrade", "--install", "--set=profile=full")
	nothingIsStuck = lockAndQueue(t)
	r.helm("uninstall", releaseName)
	nothingIsStuck()
	if left := cluster.Kubectl("get", "validatingwebhookconfiguration,mutatingwebhookconfiguration,clusterrole,clusterrolebinding,job",
		"--all-namespaces", "--output=name"); left.Err != nil || strings.Contains(left.Stdout, "guard-sluice") {
		t.Errorf("%v; something of the release is left in:\n%s", left.Err, left.Stdout)
	}
	harness.Must(t, cluster.Kubectl("get", "crd", "datasets.sluice.dev").Err)

	// Helm 3 installs it too, over the CRDs that were kept, and an upgrade to the gate is as safe as a rollback.
	r.program = harness.Tool(t, "helm3")
	r.apply("install", "--set=profile=full")
	nothingIsStuck = lockAndQueue(t)
	r.apply("upgrade", "--install", "--set=profile=gate")
	nothingIsStuck()
}
