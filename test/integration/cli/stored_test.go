package cli_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"gomodules.xyz/jsonpatch/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// These tests give stored objects to the audit and to the plugin.

// audit runs one audit of a namespace, and returns its findings as check would print them, and the requests that it took.
func audit(t *testing.T, ns *harness.Namespace) (lines, requests []string) {
	t.Helper()
	auditor := suite.StartReconcilers(ns, harness.Reconcilers{
		Controllers: []string{"statuscheck"}, Tune: func(o *manager.Options) { o.AuditInterval, o.Patience = time.Hour, time.Nanosecond },
	})
	harness.Eventually(t, func() error {
		if !strings.Contains(auditor.Logs(), "Audited the cluster") {
			return errors.New("no audit is complete")
		}
		return nil
	})
	auditor.Stop()
	var events corev1.EventList
	harness.Must(t, ns.Client.List(t.Context(), &events, client.HasLabels{"sluice.dev/rule"}))
	for _, e := range events.Items {
		lines = append(lines, e.InvolvedObject.Kind+"/"+e.InvolvedObject.Name+" "+e.Message)
	}
	slices.Sort(lines)
	return lines, auditor.Requests()
}

func checkLive(t *testing.T, ns *harness.Namespace) (lines []string) {
	t.Helper()
	for _, f := range findings(t, sluice(t, ns, "check", "--live", "-o", "json")) {
		lines = append(lines, fmt.Sprintf("%s/%s [%s] %s: %s", f.Kind, f.Name, f.Rule, f.Field, f.Message))
	}
	slices.Sort(lines)
	return lines
}

// agree wants the same findings from the audit and from check --live, each with the given start.
func agree(t *testing.T, ns *harness.Namespace, want ...string) []string {
	t.Helper()
	got, _ := audit(t, ns)
	if diff := cmp.Diff(got, checkLive(t, ns)); diff != "" {
		t.Errorf("(-audit +check --live):\n%s", diff)
	}
	startWith(t, got, want...)
	return got
}

func startWith(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// replicaSet makes the ReplicaSet of a Deployment's template, and reports it as the Deployment's controller does.
func replicaSet(ns *harness.Namespace, name string) *appsv1.ReplicaSet {
	const revision = "deployment.kubernetes.io/revision"
	set := ns.ReplicaSet(name)
	var d appsv1.Deployment
	ns.Patch(name, &d, fmt.Sprintf("metadata: {annotations: {%s: %q}}", revision, set.Annotations[revision]))
	ns.UpdateStatus(name, &d, func() {
		d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: 1, UpdatedReplicas: 1}
	})
	return set
}

// mutatedPod makes a Pod of a Deployment, as a webhook would leave it.
func mutatedPod(t *testing.T, ns *harness.Namespace, deployment string, mutate func(*corev1.PodSpec)) string {
	t.Helper()
	set := replicaSet(ns, deployment)
	pod := &corev1.Pod{Spec: set.Spec.Template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: set.Name, Labels: set.Spec.Template.Labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))},
	}}
	mutate(&pod.Spec)
	harness.Must(t, ns.Client.Create(t.Context(), pod))
	return pod.Name
}

func unchanged(*corev1.PodSpec) {}

func markUnschedulable(ns *harness.Namespace, name string) {
	var pod corev1.Pod
	ns.UpdateStatus(name, &pod, func() {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: "False", Reason: corev1.PodReasonUnschedulable}}
	})
}

func failedCreate(t *testing.T, ns *harness.Namespace, kind string, about client.Object, at time.Time, message string) {
	t.Helper()
	harness.Must(t, ns.Client.Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "refused-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "apps/v1", Kind: kind, Namespace: ns.Name, Name: about.GetName(), UID: about.GetUID()},
		Type:           corev1.EventTypeWarning, Reason: "FailedCreate", Message: message, LastTimestamp: metav1.NewTime(at),
	}))
}

type manifest = fixture.Workload

func TestAControllersRefusalIsAFindingUntilALaterPod(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	const limit = `pods "x" is forbidden: maximum cpu usage per Container is 2, but limit is 4`
	ns.MustApply(fixture.Of("Deployment", "refused", "") + fixture.Of("Deployment", "mended", "") + fixture.Of("Deployment", "recovered", "") +
		fixture.Of("StatefulSet", "db", ""))
	failedCreate(t, ns, "ReplicaSet", replicaSet(ns, "refused"), time.Now(), "Error creating: "+limit)
	failedCreate(t, ns, "StatefulSet", ns.ObserveStatefulSet("db"), time.Now(),
		`create Pod db-0 in StatefulSet db failed error: admission webhook "policy" denied the request: no`)

	failedCreate(t, ns, "ReplicaSet", replicaSet(ns, "mended"), time.Now(), "Error creating: "+limit)
	ns.MustApply(manifest{Kind: "Deployment", Name: "mended", Image: "busybox:2"}.String())
	replicaSet(ns, "mended")

	failedCreate(t, ns, "ReplicaSet", replicaSet(ns, "recovered"), time.Now().Add(-time.Minute), "Error creating: "+limit)
	mutatedPod(t, ns, "recovered", unchanged)

	const refused = " [pod-refused] spec.template: the API server will refuse the Pods: "
	agree(t, ns, "Deployment/refused"+refused+"maximum cpu usage per Container is 2, but limit is 4;",
		"StatefulSet/db"+refused+`admission webhook "policy" denied the request: no;`)
}

func TestANewQuotaThatWantsRequestsIsFoundWhileThePodsStillRun(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "plain", "") + fixture.Of("Deployment", "given", ""))
	mutatedPod(t, ns, "plain", unchanged)
	mutatedPod(t, ns, "given", func(spec *corev1.PodSpec) {
		spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
	})
	ns.RollOutDeployment("plain")
	ns.RollOutDeployment("given")
	ns.MustApply(fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {requests.cpu: 4}}"))
	var quota corev1.ResourceQuota
	ns.UpdateStatus("q", &quota, func() {
		quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{"requests.cpu": resource.MustParse("1")}}
	})
	harness.Eventually(t, func() error {
		if ns.DryRun(fixture.Of("Pod", "probe", "")).Err == nil {
			return errors.New("the API server does not know of the quota yet")
		}
		return nil
	})
	agree(t, ns, "Deployment/plain [pod-refused] spec.template.spec.containers[0]: the API server will refuse the Pods: resourcequota/q")

	ns.MustApply(fixture.Object("v1", "LimitRange", "l", "spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}"))
	agree(t, ns)
}

func TestAPodOfTheCurrentRevisionIsJudgedInPlaceOfTheTemplate(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "disabled")
	const elsewhere = "nodeSelector: {pool: absent}"
	ns.MustApply(manifest{Kind: "Deployment", Name: "placed", PodSpec: elsewhere}.String() +
		manifest{Kind: "Deployment", Name: "pending", PodSpec: elsewhere}.String() +
		manifest{Kind: "CronJob", Name: "later", PodSpec: elsewhere}.String() +
		manifest{Kind: "Deployment", Name: "rewritten", Image: "${GATEWAY}"}.String() +
		manifest{Kind: "Deployment", Name: "hardened", PodSpec: "hostPID: true"}.String() +
		fixture.Of("Deployment", "injected", "") + fixture.Of("Deployment", "edited", ""))
	ns.RunPod(mutatedPod(t, ns, "placed", unchanged))
	markUnschedulable(ns, mutatedPod(t, ns, "pending", unchanged))
	mutatedPod(t, ns, "rewritten", func(spec *corev1.PodSpec) { spec.Containers[0].Image = "gateway" })
	mutatedPod(t, ns, "hardened", func(spec *corev1.PodSpec) { spec.HostPID = false })
	mutatedPod(t, ns, "injected", func(spec *corev1.PodSpec) {
		spec.Containers = slices.Insert(spec.Containers, 0, corev1.Container{Name: "proxy", Image: "proxy", EnvFrom: []corev1.EnvFromSource{{
			ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "mesh"}},
		}}})
	})
	mutatedPod(t, ns, "edited", unchanged)
	ns.MustApply(manifest{Kind: "Deployment", Name: "edited", Container: "envFrom: [{configMapRef: {name: absent}}]"}.String())
	replicaSet(ns, "edited")
	ns.Patch(ns.Name, &corev1.Namespace{}, "metadata: {labels: {sluice.dev/mode: enforce, pod-security.kubernetes.io/enforce: baseline}}")

	agree(t, ns, "Deployment/edited [reference-missing] spec.template.spec.containers[0].envFrom[0]",
		"Deployment/injected [reference-missing] spec.template.spec: once a webhook or a LimitRange has changed the Pods, configmap/mesh",
		"Deployment/pending [unschedulable] spec.template.spec.nodeSelector")
}

func TestTheAuditLetsADryRunOverruleAForecast(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(manifest{Kind: "CronJob", Name: "report", PodSpec: "hostPID: true"}.String())
	ns.Patch(ns.Name, &corev1.Namespace{}, "metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}")
	harness.Eventually(t, func() error {
		if ns.DryRun(manifest{Kind: "Pod", Name: "probe", PodSpec: "hostPID: true"}.String()).Err == nil {
			return errors.New("the API server does not enforce the level yet")
		}
		return nil
	})
	agree(t, ns, "CronJob/report [pod-refused] spec.jobTemplate.spec.template.spec: the API server will refuse the Pods, which violate")

	harness.MutatePods(t, ns, func(admission.Request) admission.Response {
		return admission.Patched("", jsonpatch.NewOperation("add", "/spec/hostPID", false))
	})
	got, _ := audit(t, ns)
	startWith(t, got)
}

func TestWhatHasFinishedOrOnlyWaitsItsTurnIsNoFinding(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "warn")
	const needy = "envFrom: [{configMapRef: {name: gone}}]"
	ns.MustApply(manifest{Kind: "Job", Name: "done", Container: needy}.String() + manifest{Kind: "Pod", Name: "started",
		Container: needy}.String() +
		dataset("frozen", "manualLock: {}") + job("writer", "sluice.dev/writes: frozen") +
		fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {pods: 5}}"))
	ns.CompleteJob("done")
	ns.RunPod("started")
	agree(t, ns)
}

func TestAnAuditMakesNoRequestForEachWorkload(t *testing.T) {
	t.Parallel()
	requests := func(workloads int, quota string) int {
		ns := suite.Namespace(t, "disabled")
		for i := range workloads {
			name := fmt.Sprint("web-", i)
			ns.MustApply(manifest{Kind: "Deployment", Name: name, Spec: "replicas: 2"}.String() +
				fixture.Object("v1", "Service", name, "spec: {clusterIP: None, selector: {app: "+name+"}}") +
				fixture.Object("autoscaling/v2", "HorizontalPodAutoscaler", name,
					"spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "+name+"}}"))
			mutatedPod(t, ns, name, unchanged)
		}
		ns.MustApply(quota)
		ns.SetMode("enforce")
		got, all := audit(t, ns)
		if unscalable := strings.Count(fmt.Sprint(got), "[autoscaler-broken]"); unscalable != workloads {
			t.Errorf("%d autoscalers lack a request, but the findings are %q", workloads, got)
		}
		perWorkload := regexp.MustCompile("/namespaces/" + ns.Name + "/(pods|replicasets|deployments|services|endpointslices|events\\?)")
		return len(slices.DeleteFunc(all, func(request string) bool { return !perWorkload.MatchString(request) }))
	}
	for _, quota := range []string{"", fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {pods: 1}}")} {
		if few, many := requests(6, quota), requests(14, quota); few != many {
			t.Errorf("with the quota %q, an audit of 6 workloads took %d requests, and one of 14 took %d", quota, few, many)
		}
	}
}

func TestAnExportedManifestIsJudgedAsNew(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Object("v1", "Service", "web", "spec: {selector: {app: web}, ports: [{port: 80}]}"))
	exported := ns.MustKubectl("get", "service/web", "--output=yaml")
	if got := brief(t, sluiceAt(t, "", exported, "check", "-f", "-", "-o", "json")); got != nil {
		t.Errorf("got %q", got)
	}
}
