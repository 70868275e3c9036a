package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

const conf = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {app.conf: x, other.conf: z}}\n"

func mounting(mounts string) string {
	return "containers: [{name: c, image: i, volumeMounts: [" + mounts + "]}], " +
		"volumes: [{name: conf, configMap: {name: conf}}, {name: tmp, emptyDir: {}}]"
}

var clash = mounting("{name: conf, mountPath: /c}, {name: tmp, mountPath: /c/}")

var finding = regexp.MustCompile(`\[[a-z-]+\] .*`)

func TestCheckAndTheWebhookGiveTheSameFindings(t *testing.T) {
	t.Parallel()
	const claimUser = "containers: [{name: c, image: i, volumeMounts: [{name: d, mountPath: /d}]}], volumes: [{name: d, " +
		"persistentVolumeClaim: {claimName: data}}]"
	around := conf + dataset("frozen", "manualLock: {reason: audit}") + dataset("guarded", "claimName: data, undeclaredAccess: Deny") +
		job("first", "sluice.dev/after: job/second, sluice.dev/ignore: dependency-missing")
	objects := []string{
		service("Deployment", "clean", "sluice.dev/after: cm/conf", mounting("{name: conf, mountPath: /c}")),
		service("Deployment", "clash", "sluice.dev/after: job/nowhere", clash),
		service("DaemonSet", "waived", "sluice.dev/ignore: mount-repeated", clash),
		service("StatefulSet", "nested", "", mounting("{name: conf, mountPath: /c}, {name: conf, mountPath: /c/new.conf, subPath: app.conf}")),
		pod("hidden", "", mounting("{name: conf, mountPath: /c}, {name: tmp, mountPath: /c/app.conf}")),
		pod("misspelt", "", mounting("{name: conf, mountPath: /c/app.conf, subPath: ap.conf}")),
		pod("undeclared", "", claimUser),
		job("typo", "sluice.dev/afer: job/first, sluice.dev/after: first"),
		job("second", "sluice.dev/after: job/first"),
		job("writer", "sluice.dev/writes: frozen nowhere"),
		"{apiVersion: batch/v1, kind: CronJob, metadata: {name: piles, annotations: {sluice.dev/reads: frozen}}, " +
			"spec: {schedule: '0 * * * *', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, " + plainPod + "}}}}}}",
		service("StatefulSet", strings.Repeat("a", 60), "", plainPod),
		service("Deployment", "tiny", "", "containers: [{name: c, image: i, resources: {limits: {memory: 512}}}]"),
		dataset("twin", "claimName: data"),
		"{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: lost}, " +
			"spec: {defaultBackend: {service: {name: nowhere, port: {number: 80}}}}}",
		"{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: lost}, " +
			"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: nowhere}}}",
		operation("plain", ""),
		strings.Replace(operation("hook", ""), "name: hook", "name: hook, annotations: {helm.sh/hook: pre-install}", 1),
		"{apiVersion: sluice.dev/v1alpha1, kind: PoolSet, metadata: {name: db}, spec: {pools: [{name: a, restartOnConfigChange: true, " +
			"template: {spec: {" + mounting("{name: conf, mountPath: /c}") + "}}}]}}",
		operation("never", "runPolicy: Cron, schedule: '0 0 30 2 *', after: [operation/never, job/nowhere]"),
	}
	rules := map[string]bool{}
	for _, mode := range []string{"disabled", "warn", "enforce", "strict"} {
		ns := suite.Namespace(t, mode)
		ns.MustApply(around)
		for _, object := range objects {
			// Strict mode lets a dry run pass on what is absent.
			answer := ns.Create(object)
			var want, got []string
			if answer.Err != nil {
				for _, line := range finding.FindAllString(answer.Err.Error(), -1) {
					want = append(want, "error "+line)
				}
			}
			for _, line := range answer.Warnings {
				want = append(want, "warning "+line)
			}
			for _, created := range answer.Objects {
				harness.Must(t, ns.Client.Patch(t.Context(), created,
					client.RawPatch("application/merge-patch+json", []byte(`{"metadata": {"finalizers": null}}`))))
				ns.Delete(created.GetName(), created)
			}
			for _, f := range findings(t, sluiceAt(t, "", around+"---\n"+object, "check", "-n", ns.Name, "-f", "-", "--mode", mode, "-o", "json")) {
				if f.Line > strings.Count(around, "\n") {
					got, rules[f.Rule] = append(got, fmt.Sprintf("%s [%s] %s: %s", f.Level, f.Rule, f.Field, f.Message)), true
				}
			}
			// The webhook puts what matters most first.
			slices.Sort(want)
			slices.Sort(got)
			if diff := cmp.Diff(want, got); diff != "" || answer.Err != nil && len(want) == 0 {
				t.Errorf("%s, %s\n%v (-webhook +check):\n%s", mode, object, answer.Err, diff)
			}
		}
	}
	// These need a status, nodes, a registry, a stored object, another operator or a fault.
	others := []string{
		validate.DependencyFailed, validate.Unschedulable, validate.ClaimUnbindable, validate.RolloutStuck, validate.ServiceUnmatched,
		validate.StillUsed, validate.SpecBroken, validate.Unchecked, validate.ImageUnusable, validate.Failing,
	}
	for _, rule := range validate.Rules.Names() {
		if !rules[rule] && !slices.Contains(others, rule) {
			t.Errorf("no object has a finding of %s", rule)
		}
	}
}

func brief(t *testing.T, r result) (lines []string) {
	t.Helper()
	for _, f := range findings(t, r) {
		lines = append(lines, fmt.Sprint(f.Level, " ", f.Rule, " ", f.Kind, "/", f.Name))
	}
	return lines
}

func TestLiveCheckShowsWhatEnforcingWouldRefuseAndEachFaultOnce(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "warn")
	ns.MustApply(conf + service("Deployment", "web", "", clash) + service("StatefulSet", "db", "", clash) + pod("bare", "", clash) +
		job("failed", "") + job("waits", "sluice.dev/after: job/failed") + job("third", ""))
	ns.FailJob("failed")
	ns.DeploymentPod("web")
	ns.StatefulSetPod("db", 0)
	ns.JobPod("waits")

	got := sluice(t, ns, "check", "--live", "--chunk-size=1", "-o", "json")
	want := []string{
		"error mount-repeated Deployment/web", "error mount-repeated StatefulSet/db", "warning dependency-failed Job/waits",
		"error mount-repeated Pod/bare",
	}
	if diff := cmp.Diff(want, brief(t, got)); diff != "" || got.Code != 1 || got.Stderr != "" {
		t.Errorf("exit code %d, %s (-want +got):\n%s", got.Code, got.Stderr, diff)
	}
	if got := sluice(t, ns, "check", "--live", "--mode=warn"); got.Code != 0 ||
		!strings.HasSuffix(got.Stdout, "5 objects checked, 0 denied: 0 errors, 4 warnings; not checked: images of docker.io, without "+
			"--images\n") {
		t.Errorf("with --mode: %+v", got)
	}
}

func TestLiveCheckSaysWhatItMayNotRead(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "warn")
	ns.MustApply(conf + pod("bare", "", clash))
	ns.User(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}})
	var roles rbacv1.RoleList
	harness.Must(t, ns.Client.List(t.Context(), &roles))

	got := sluice(t, ns, "check", "--live", "-o", "json", "--as", roles.Items[0].Name)
	want := []string{"error mount-repeated Pod/bare", "warning unchecked Pod/bare"}
	if diff := cmp.Diff(want, brief(t, got)); diff != "" || got.Code != 2 ||
		!strings.Contains(got.Stderr, "error: list deployment: deployments.apps is forbidden") {
		t.Errorf("exit code %d, %s (-want +got):\n%s", got.Code, got.Stderr, diff)
	}
}

func TestLiveCheckNeedsNoPartOfSluice(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	env := &envtest.Environment{
		UseExistingCluster: new(false), BinaryAssetsDirectory: filepath.Dir(suite.Sandbox.Kubectl), ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout: time.Minute,
	}
	config, err := env.Start()
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, env.Stop()) })
	kubeconfig := filepath.Join(dir, "kubeconfig")
	harness.Must(t, os.WriteFile(kubeconfig, env.KubeConfig, 0o600))
	c, err := client.New(config, client.Options{Scheme: sandbox.Scheme})
	harness.Must(t, err)
	harness.Must(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}))
	const secretUser = "containers: [{name: c, image: i, envFrom: [{secretRef: {name: token}}]}]"
	for _, namespace := range []string{"shop", "kube-system"} {
		manifests := conf + service("Deployment", "web", "", clash) + job("load", "sluice.dev/writes: raw") + pod("secretive", "", secretUser)
		harness.Must(t, suite.KubectlWithInput(manifests, "--kubeconfig", kubeconfig, "-n", namespace, "create", "-f", "-").Err)
	}

	// The Job's template lacks the annotation, as no webhook has copied it.
	want := []string{"error mount-repeated Deployment/web", "warning dataset-missing Job/load", "warning hold-risk Job/load"}
	got := sluiceAt(t, kubeconfig, "", "check", "--live", "-A", "-o", "json")
	if diff := cmp.Diff(want, brief(t, got)); diff != "" || got.Code != 1 || got.Stderr != "" {
		t.Errorf("exit code %d, %s (-want +got):\n%s", got.Code, got.Stderr, diff)
	}
	secretReads := func() (lines []string) {
		metrics := suite.Kubectl("--kubeconfig", kubeconfig, "get", "--raw", "/metrics")
		harness.Must(t, metrics.Err)
		return regexp.MustCompile(
			`(?m)^apiserver_request_total\{.*resource="secrets",scope="(resource|namespace)".*`).FindAllString(metrics.Stdout, -1)
	}
	if reads := secretReads(); len(reads) > 0 {
		t.Errorf("Secrets were read: %q", reads)
	}
	got = sluiceAt(t, kubeconfig, "", "check", "--live", "-n", "shop", "--secrets", "-o", "json")
	if diff := cmp.Diff(append(want, "warning reference-missing Pod/secretive"), brief(t, got)); diff != "" || len(secretReads()) == 0 {
		t.Errorf("with --secrets (-want +got):\n%s", diff)
	}
	expect(t, sluiceAt(t, kubeconfig, "", "check", "--live", "-n", "shp"), result{
		Code: 2, Stderr: "error: read namespace shp: namespaces \"shp\" not found\n",
	})
	expect(t, sluiceAt(t, kubeconfig, "", "unlock", "raw"), result{
		Code: 2, Stderr: "error: this cluster has no CRD for Dataset; install Sluice first\n",
	})
}

// viewer returns a user who has the built-in role view in a namespace, without Sluice's kinds, as in the gate profile.
func viewer(t *testing.T, ns *harness.Namespace) string {
	t.Helper()
	read := []string{"get", "list"}
	ns.User(rbacv1.PolicyRule{APIGroups: []string{"apps", "batch"}, Resources: []string{"*"}, Verbs: read},
		rbacv1.PolicyRule{APIGroups: []string{"", "discovery.k8s.io"}, Verbs: read, Resources: []string{
			"pods", "services", "configmaps", "persistentvolumeclaims", "serviceaccounts", "resourcequotas", "limitranges", "events",
			"namespaces", "replicationcontrollers", "endpointslices",
		}})
	var roles rbacv1.RoleList
	harness.Must(t, ns.Client.List(t.Context(), &roles))
	return roles.Items[0].Name
}

func TestTheLastLineSaysWhatWasNotChecked(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	const needs = "priorityClassName: high, containers: [{name: c, image: i, envFrom: [{secretRef: {name: token}}]}]"
	web := service("DaemonSet", "web", "", needs)
	ns.MustApply(web)
	user := viewer(t, ns)
	lastLine := func(r result) string {
		if lines := strings.Split(strings.TrimSpace(r.Stdout), "\n"); r.Code == 0 && r.Stderr == "" {
			// Other tests install Fluid's CRDs.
			return regexp.MustCompile(`\w+\.data\.fluid\.io, `).ReplaceAllString(lines[len(lines)-1], "")
		}
		return fmt.Sprintf("%+v", r)
	}
	const unread = "horizontalpodautoscalers, ingresses.networking.k8s.io, nodes, operations, poolsets, priorityclasses"
	const images = "images of docker.io, without --images"
	for _, c := range []struct{ got, want string }{
		{lastLine(sluice(t, ns, "check", "--live", "--as", user)), "1 object checked, 0 denied: 0 errors, 0 warnings; not checked: datasets, " +
			unread + " and statuschecks, which you may not read; " + images + "; secrets, without --secrets"},
		{lastLine(sluice(t, ns, "why", "daemonset/web", "--as", user)),
			"Not checked: nodes and priorityclasses, which you may not read; secrets, without --secrets."},
		{lastLine(sluice(t, ns, "why")), "Not checked: secrets, without --secrets."},
		{lastLine(sluice(t, ns, "check", "--live", "--secrets")), "1 object checked, 0 denied: 0 errors, 2 warnings; not checked: " + images},
	} {
		if c.got != c.want {
			t.Errorf("got  %s\nwant %s", c.got, c.want)
		}
	}
}

func TestLiveCheckGoesByTheProfile(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(job("waits", "sluice.dev/after: job/absent"))
	for _, args := range [][]string{nil, {"--as", viewer(t, ns)}} {
		const want = "warning dependency-missing Job/waits"
		if got := brief(t, sluice(t, ns, append([]string{"check", "--live", "-o", "json"}, args...)...)); !slices.Equal(got, []string{want}) {
			t.Errorf("with %q: got %q, want %q", args, got, want)
		}
	}
	if got := sluice(t, ns, "check", "--live", "--as", viewer(t, ns)).Stderr; !strings.HasPrefix(got, "Judged for the full profile") {
		t.Errorf("a viewer is told %q", got)
	}
	typo := job("typo", "sluice.dev/afer: job/a")
	if full, gate := sluiceAt(t, "", typo, "check", "-f", "-"), sluiceAt(t, "", typo, "check", "-f", "-", "--profile=gate"); full.Code != 1 ||
		gate.Code != 0 {
		t.Errorf("got %+v, and in the gate profile %+v", full, gate)
	}
}
