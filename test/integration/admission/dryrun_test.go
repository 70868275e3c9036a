package admission

import (
	"fmt"
	"strings"
	"testing"

	"gomodules.xyz/jsonpatch/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

func patching(operation, path string, value any) func(admission.Request) admission.Response {
	return func(admission.Request) admission.Response {
		return admission.Patched("", jsonpatch.NewOperation(operation, path, value))
	}
}

// eventually repeats a dry run until its only warning has the given part, since the API server reads policies from caches.
func eventually(t *testing.T, ns *harness.Namespace, manifest, part string) {
	t.Helper()
	harness.Eventually(t, func() error {
		result := ns.DryRun(manifest)
		if result.Err == nil && (len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], part)) {
			return fmt.Errorf("got %q, want %q", result.Warnings, part)
		}
		return result.Err
	})
}

func TestAnInjectedSidecarCounts(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	web := manifest{
		Kind: "Deployment", Name: "web",
		Container: "env: [{name: E, valueFrom: {resourceFieldRef: {containerName: proxy, resource: limits.cpu}}}]",
	}.String()
	denied(t, ns.DryRun(web), "[container-broken] spec.template.spec.containers[0].env[0]")
	harness.MutatePods(t, ns, patching("add", "/spec/containers/0", corev1.Container{
		Name: "proxy", Image: "proxy", Ports: []corev1.ContainerPort{{Name: "metrics", ContainerPort: 9090}},
	}))
	ns.MustApply(fixture.Object("v1", "Service", "web", "spec: {selector: {app: web}, ports: [{port: 80, targetPort: metrics}]}"))
	admitted(t, ns.Apply(web))
}

func TestARewrittenImageCounts(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	web := manifest{Kind: "Deployment", Name: "web", Image: "${GATEWAY}"}.String()
	denied(t, ns.DryRun(web), "[container-broken] spec.template.spec.containers[0].image")
	harness.MutatePods(t, ns, patching("replace", "/spec/containers/0/image", "gateway:1"))
	admitted(t, ns.Apply(web))
}

func TestARefusalByAnotherWebhookIsPassedOn(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	harness.MutatePods(t, ns, func(admission.Request) admission.Response { return admission.Denied("the label team is required") })
	admitted(t, ns.Apply(fixture.Of("CronJob", "report", "")), "the label team is required")
}

func TestTheDefaultsOfALimitRangeCount(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	requesting := func(resources string) string {
		return manifest{Kind: "Deployment", Name: "web", Container: "resources: {" + resources + "}"}.String()
	}
	ns.MustApply(fixture.Object("v1", "LimitRange", "l", "spec: {limits: [{type: Container, default: {cpu: 200m}, max: {cpu: 1}}]}"))
	// The Pod is invalid, but through no fault of the template, so this is no denial.
	eventually(t, ns, requesting("requests: {cpu: 500m}"), "a LimitRange or a webhook may have set this one")
	eventually(t, ns, requesting("limits: {cpu: 2}"), "maximum cpu usage per Container is 1")

	ns.MustApply(fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {limits.cpu: 1}}"))
	var quota corev1.ResourceQuota
	ns.UpdateStatus("q", &quota, func() {
		quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{corev1.ResourceLimitsCPU: {}}}
	})
	eventually(t, ns, manifest{Kind: "Deployment", Name: "web", Spec: "replicas: 6"}.String(), "resourcequota/q has 1 of its limits.cpu left")
	admitted(t, ns.Apply(manifest{Kind: "Deployment", Name: "web", Spec: "replicas: 5"}.String()))
}

func TestPodSecurityAndAnInvalidPod(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	denied(t, ns.Apply(fixture.Of("StatefulSet", strings.Repeat("a", 60), "")), "[pod-refused] metadata.name")
	ns.Patch(ns.Name, &corev1.Namespace{}, "metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, "+
		"pod-security.kubernetes.io/warn: privileged}}")
	eventually(t, ns, manifest{Kind: "DaemonSet", Name: "agent", PodSpec: "hostPID: true"}.String(), "violates PodSecurity")
}

func TestOnlyANewTemplateOrMoreReplicasAreDryRun(t *testing.T) {
	ns := suite.Namespace(t)
	dryRuns := func() int { return len(suite.Admission.Writes(ns.Name, "dryRun=All")) }
	web := manifest{Kind: "Deployment", Name: "web"}
	for _, step := range []struct {
		edit func()
		want int
	}{
		{func() {}, 1},
		{func() { web.Spec = "strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 2}}" }, 1},
		{func() { web.Spec += ", replicas: 2" }, 2},
		{func() { web.Image = "busybox:2" }, 3},
		{func() {
			ns.Patch(ns.Name, &corev1.Namespace{}, `metadata: {annotations: {sluice.dev/rules: "pod-refused=off, nonsense=off"}}`)
			eventually(t, ns, manifest{Kind: "Pod", Name: "probe"}.String(), `there is no rule "nonsense"`)
			web.Image = "busybox:3"
		}, 3},
	} {
		step.edit()
		if ns.MustApply(web.String()); dryRuns() != step.want {
			t.Fatalf("after %s, got the dry runs %q, want %d", web, suite.Admission.Writes(ns.Name, "dryRun=All"), step.want)
		}
		// The API server repeats the admission of an update that it began on a stale copy. This read waits for its cache.
		latest := &metav1.GetOptions{ResourceVersion: harness.Get[appsv1.Deployment](ns, "web").ResourceVersion}
		harness.Must(t, ns.Client.Get(t.Context(), client.ObjectKey{Name: "web"}, &appsv1.Deployment{}, &client.GetOptions{Raw: latest}))
	}
}

func TestSluiceCannotCreateARealPod(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	self := ns.As(sandbox.SluiceUser)
	claim := fixture.Object("v1", "PersistentVolumeClaim", "real",
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	for _, manifest := range []string{fixture.Of("Pod", "real", ""), claim} {
		denied(t, self.Create(manifest), "Sluice may create Pods and claims only in a dry run")
	}
	harness.Must(t, ns.Gone("real", &corev1.Pod{})())
}

func TestALimitRangesMistakeDeniesNoWorkload(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Object("v1", "LimitRange", "team", "spec: {limits: [{type: Container, default: {memory: 512m}}]}"))
	eventually(t, ns, fixture.Of("Deployment", "web", ""), "once a webhook or a LimitRange has changed the Pods, no runtime can start")
	admitted(t, ns.Apply(fixture.Of("Deployment", "web", "")), "[container-broken]")
}
