package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// These tests put a second Pod webhook beside Sluice, which acts as one that clusters really have.

func podOf(t *testing.T, req admission.Request) *corev1.Pod {
	var pod corev1.Pod
	if err := json.Unmarshal(req.Object.Raw, &pod); err != nil {
		t.Error(err)
	}
	return &pod
}

// refusing returns a webhook that refuses a Pod with whatever the function says of it, unless that is "".
func refusing(t *testing.T, reason func(*corev1.Pod) string) func(admission.Request) admission.Response {
	return func(req admission.Request) admission.Response {
		message := reason(podOf(t, req))
		return admission.ValidationResponse(message == "", message)
	}
}

var maxCPU = fixture.Object("v1", "LimitRange", "l", "spec: {limits: [{type: Container, max: {cpu: 1}}]}")

func limited(name, cpu string) string {
	return manifest{Kind: "Deployment", Name: name, Container: "resources: {limits: {cpu: " + cpu + "}}"}.String()
}

func TestAWebhookThatLooksTheOwnerUpRefusesNoDraft(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	harness.MutatePods(t, ns, refusing(t, func(pod *corev1.Pod) string {
		return map[bool]string{true: "workload owner not found"}[len(pod.OwnerReferences) > 0]
	}))
	admitted(t, ns.Apply(fixture.Of("Deployment", "web", "")+fixture.Of("Job", "load", "")+fixture.Of("StatefulSet", "db", "")))
	ns.MustApply(maxCPU)
	eventually(t, ns, limited("big", "2"), "maximum cpu usage per Container is 1")
}

func TestAPolicyAgainstBarePodsRefusesNoDraft(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	harness.MutatePods(t, ns, refusing(t, func(pod *corev1.Pod) (reasons string) {
		if len(pod.OwnerReferences) == 0 {
			reasons = "bare Pods are not allowed. "
		}
		if pod.Labels["app"] == "unnamed" {
			reasons += "the label team is required"
		}
		return reasons
	}))
	admitted(t, ns.Apply(fixture.Of("Deployment", "web", "")))
	admitted(t, ns.DryRun(fixture.Of("Deployment", "unnamed", "")), "denied the request: the label team is required;")
	ns.MustApply(maxCPU)
	eventually(t, ns, limited("big", "2"), "maximum cpu usage per Container is 1")
}

func TestADraftIsLabelledAndReachesNoWebhookOfSluices(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	harness.MutatePods(t, ns, refusing(t, func(pod *corev1.Pod) string {
		return map[bool]string{false: "this is no draft"}[pod.Labels["sluice.dev/draft"] == "true"]
	}))
	admitted(t, ns.Apply(fixture.Of("Deployment", "web", "")))

	other := suite.Namespace(t)
	broken := manifest{Kind: "Pod", Name: "p", Metadata: `labels: {sluice.dev/draft: "true"}`, Container: "resources: {limits: {memory: 1}}"}
	admitted(t, other.DryRun(broken.String()))
	denied(t, other.Create(broken.String()), "[container-broken]")
}

func TestARefusalThatNamesTheRequesterIsPassedOnAndNeverDenies(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	harness.MutatePods(t, ns, func(req admission.Request) admission.Response {
		return admission.Denied("capability NET_ADMIN not allowed. Requested by user: '" + req.UserInfo.Username + "'")
	})
	admitted(t, ns.Apply(fixture.Of("Deployment", "web", "")), "[pod-refused] spec.template: the API server will refuse the Pods: "+
		`admission webhook "mesh.example.com" denied the request: capability NET_ADMIN not allowed`)
}

func TestAWebhookThatIsDownIsNamed(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	harness.MutatePods(t, ns, func(admission.Request) admission.Response { return admission.Allowed("") })
	harness.Must(t, suite.Kubectl("patch", "mutatingwebhookconfiguration", ns.Name, "--type=json", "--patch",
		`[{"op": "replace", "path": "/webhooks/0/clientConfig/url", "value": "https://127.0.0.1:1/mesh-system"}]`).Err)
	const want = `[pod-refused] spec.template: the API server will refuse the Pods: the webhook "mesh.example.com" does not answer;`
	eventually(t, ns, fixture.Of("Deployment", "web", ""), want)
	admitted(t, ns.Apply(fixture.Of("Deployment", "web", "")), want)
}

func TestASidecarsFaultIsNotBlamedOnTheUsersContainer(t *testing.T) {
	t.Parallel()
	cpu := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
	}
	const added = " spec.template.spec: once a webhook or a LimitRange has changed the Pods, "
	for name, c := range map[string]struct {
		proxy corev1.Container
		want  string
	}{
		"a request above its limit": {
			corev1.Container{Image: "proxy", Resources: corev1.ResourceRequirements{Requests: cpu("2"), Limits: cpu("1")}},
			"[pod-refused] spec.template.spec.containers: the API server will refuse the Pods",
		},
		"a mount of no volume": {
			corev1.Container{Image: "proxy", VolumeMounts: []corev1.VolumeMount{{Name: "certs", MountPath: "/certs"}}},
			"[pod-refused] spec.template.spec.containers: the API server will refuse the Pods",
		},
		"no image":    {corev1.Container{}, "[pod-refused] spec.template.spec.containers: the API server will refuse the Pods"},
		"a bad image": {corev1.Container{Image: "Proxy"}, "[container-broken]" + added + `"Proxy" is not a valid image name`},
		"an absent ConfigMap": {
			corev1.Container{Image: "proxy", EnvFrom: []corev1.EnvFromSource{{
				ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "mesh"}},
			}}},
			"[reference-missing]" + added + "configmap/mesh does not exist",
		},
		"a clash of mounts": {
			corev1.Container{Image: "proxy", VolumeMounts: []corev1.VolumeMount{{Name: "a", MountPath: "/c"}, {Name: "b", MountPath: "/c/"}}},
			"[mount-repeated]" + added + `"b" would hide "a" at /c`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := suite.Namespace(t)
			c.proxy.Name = "proxy"
			harness.MutatePods(t, ns, patching("add", "/spec/containers/0", c.proxy))
			admitted(t, ns.Apply(manifest{
				Kind: "Deployment", Name: "web", PodSpec: "volumes: [{name: a, emptyDir: {}}, {name: b, emptyDir: {}}]",
				Container: "resources: {requests: {cpu: 1}, limits: {cpu: 1}}, volumeMounts: [{name: a, mountPath: /a}]",
			}.String()), c.want)
		})
	}
}

func TestTheUsersOwnFaultIsFoundBehindASidecar(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	harness.MutatePods(t, ns, patching("add", "/spec/containers/0", corev1.Container{Name: "proxy", Image: "proxy"}))
	denied(t, ns.Apply(manifest{Kind: "Deployment", Name: "web", Image: "busybox "}.String()),
		"[pod-refused] spec.template.spec.containers[0].image")
	admitted(t, ns.Apply(manifest{Kind: "Deployment", Name: "web", Container: "envFrom: [{configMapRef: {name: absent}}]"}.String()),
		"[reference-missing] spec.template.spec.containers[0].envFrom[0]")
}

func TestWhatOnlyAWebhookBreaksDeniesNoUpdate(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	web := manifest{Kind: "Deployment", Name: "web", Container: "securityContext: {runAsUser: 0}"}
	admitted(t, ns.Apply(web.String()))
	harness.MutatePods(t, ns, patching("add", "/spec/securityContext", corev1.PodSecurityContext{RunAsNonRoot: new(true)}))
	web.Container += ", env: [{name: A, value: b}]"
	admitted(t, ns.Apply(web.String()), `container "app" would run as user 0`)
}

func TestAScaleUpIsJudgedByThePodThatTheClusterAdmits(t *testing.T) {
	ns := suite.Namespace(t)
	node := ns.MustApply(fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %[1]s, labels: {pool: %[1]s}}, "+
		"spec: {taints: [{key: dedicated, effect: NoSchedule}]}}", ns.Name)).Objects[0]
	t.Cleanup(func() { harness.Must(t, suite.Client.Delete(context.Background(), node)) })
	web := manifest{Kind: "Deployment", Name: "web", PodSpec: "nodeSelector: {pool: " + ns.Name + "}"}
	eventually(t, ns, web.String(), "add a toleration")
	harness.MutatePods(t, ns,
		patching("add", "/spec/tolerations", []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}))
	for _, web.Spec = range []string{"", "replicas: 2", "replicas: 2, strategy: {rollingUpdate: {maxSurge: 2}}"} {
		admitted(t, ns.Apply(web.String()))
	}
}

func TestASidecarThatExceedsThePodsResourcesDeniesNothing(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	cpu := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("100m")}}
	harness.MutatePods(t, ns, patching("add", "/spec/containers/0", corev1.Container{Name: "proxy", Image: "proxy", Resources: cpu}))
	const requests = "resources: {requests: {cpu: 500m}}"
	admitted(t, ns.Apply(manifest{Kind: "Deployment", Name: "web", PodSpec: requests, Container: requests}.String()),
		"aggregate container requests of 600m")
}

func TestARolloutWithAWorkloadRefGetsADryRun(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	harness.InstallStandIn(t, ns, "argoproj.io", "v1alpha1", "Rollout")
	ns.MustApply(manifest{Kind: "Deployment", Name: "web", Spec: "replicas: 0"}.String())
	harness.MutatePods(t, ns, refusing(t, func(*corev1.Pod) string { return "no Pods today" }))
	eventually(t, ns, fixture.Object("argoproj.io/v1alpha1", "Rollout", "web",
		"spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}"), "no Pods today")
}
