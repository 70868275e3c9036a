package cli_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestWhyFollowsAChainToItsRootWithNoReconciler(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(service("Deployment", "web", "sluice.dev/after: job/migrate", plainPod) + job("migrate", "sluice.dev/after: svc/db") +
		service("StatefulSet", "db", "sluice.dev/after: cm/conf", plainPod) +
		"---\n{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 1}]}}")
	ns.DeploymentPod("web")
	ns.DeploymentPod("web")
	ns.JobPod("migrate")
	ns.StatefulSetPod("db", 0)
	const chain = `deployment/web has 2 held Pods
└── job/migrate has not completed
    └── service/db has no ready endpoint
        └── statefulset/db is rolling out
            └── `
	expect(t, sluice(t, ns, "why", "deploy", "web"), result{Stdout: chain + `configmap/conf does not exist

Root cause: configmap/conf does not exist
Way out:    create configmap/conf, or remove the reference to it
`})
	expect(t, sluice(t, ns, "graph"), result{Stdout: `deployment/web has 2 held Pods
└── after (waiting): job/migrate has 1 held Pod
    └── after (waiting): service/db has no ready endpoint
statefulset/db has 1 held Pod
└── after (waiting): configmap/conf does not exist
`})

	ns.MustApply(conf)
	expect(t, sluice(t, ns, "why", "deploy/web"), result{Stdout: chain + `pod/db-0 has nothing left to wait for, but Sluice has not released it

Root cause: pod/db-0 has nothing left to wait for, but Sluice has not released it
Way out:    if this lasts, look for a ReleaseRefused Event, and see that Sluice runs ` +
		`(kubectl get pods -A -l app.kubernetes.io/name=sluice); in an emergency, run kubectl sluice unhold statefulset/db
`})

	expect(t, sluice(t, ns, "unhold", "sts/db"), result{Stdout: "pod/db-0 released\n"})
	var db corev1.Pod
	ns.UpdateStatus("db-0", &db, func() {
		db.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "c", State: corev1.ContainerState{
			Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "no\n\x1b[2Jimage"},
		}}}
	})
	if got := sluice(t, ns, "why", "deploy/web"); !strings.Contains(got.Stdout,
		`Root cause: pod/db-0 has its container c in ErrImagePull: no\n\x1b[2Jimage`+"\n") {
		t.Errorf("past the gate: %+v", got)
	}
	expect(t, sluice(t, ns, "why", "cm/conf"), result{Stdout: "configmap/conf is ready, and waits for nothing\n"})
	expect(t, sluice(t, ns, "why", "job/typo"), result{Code: 2, Stderr: "error: job/typo in namespace " + ns.Name + " does not exist\n"})
}

func TestWhyNamesACycleAFailureAndAVersion(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "warn")
	ns.MustApply(job("a", "sluice.dev/after: job/b job/bad job/old@2") + job("b", "sluice.dev/after: job/a") + job("bad", "") + job("old", ""))
	ns.JobPod("a")
	ns.JobPod("b")
	ns.FailJob("bad")
	const failed = "job/bad has failed (BackoffLimitExceeded: Job has reached the specified backoff limit)"
	expect(t, sluice(t, ns, "why", "job/a"), result{Stdout: `job/a has 1 held Pod
├── job/b has not completed
│   └── job/a has not completed (see above)
├── ` + failed + `
└── job/old@2 has no app.kubernetes.io/version label

Root cause: job/a -> job/b -> job/a is a cycle
Way out:    remove one of these dependencies or locks, or start one of them with kubectl sluice unhold

Root cause: ` + failed + `
Way out:    mend job/bad and create it again, or remove the reference to it

Root cause: job/old@2 has no app.kubernetes.io/version label
Way out:    apply job/old with the label app.kubernetes.io/version=2, or change the reference
`})
}

func TestWhyDoesNotAdviseWaitingForWhatWillNotCome(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(conf + strings.Replace(job("paused", ""), "spec: {", "spec: {suspend: true, ", 1) +
		operation("idle", "runPolicy: OnEvent, triggers: [cm/conf]") + operation("stopped", "suspend: true") +
		"---\n{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: typo}, ports: [{port: 1}]}}\n" +
		pod("p", "sluice.dev/after: job/paused operation/idle operation/stopped svc/db widget.example.com/w", plainPod))
	got := sluice(t, ns, "why", "pod/p")
	for _, want := range []string{
		"job/paused is suspended\nWay out:    set spec.suspend of job/paused to false\n",
		"Way out:    wait for its next run, or start one with kubectl sluice run idle\n",
		"Way out:    set spec.suspend of operation/stopped to false\n",
		"the selector app=typo matches no Pod and no pod template\nWay out:    correct the selector, or create the workload\n",
		"has no CRD in this cluster\nWay out:    correct or remove the reference, or install the kind's CRD if it has none\n",
	} {
		if !strings.Contains(got.Stdout, want) {
			t.Errorf("no %q in %+v", want, got)
		}
	}
}

func TestWhyNamesARefusedPodUntilALaterOneExists(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(service("Deployment", "web", "", plainPod) + job("other", ""))
	first := ns.DeploymentPod("web")
	ns.Delete(first.Name, first)
	set := metav1.GetControllerOf(first)
	for message, age := range map[string]time.Duration{"no-quota": time.Minute, "earlier": time.Hour} {
		harness.Must(t, ns.Client.Create(t.Context(), &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: ns.Name, Name: message},
			InvolvedObject: corev1.ObjectReference{APIVersion: set.APIVersion, Kind: set.Kind, Namespace: ns.Name, Name: set.Name, UID: set.UID},
			Type:           corev1.EventTypeWarning, Reason: "FailedCreate", Message: message, LastTimestamp: metav1.NewTime(time.Now().Add(-age)),
		}))
	}
	refused := func(object string) bool {
		return strings.Contains(sluice(t, ns, "why", object).Stdout, "Root cause: replicaset/"+set.Name+" was refused at T: no-quota\n")
	}
	if !refused("deploy/web") || refused("job/other") {
		t.Errorf("got %+v and %+v", sluice(t, ns, "why", "deploy/web"), sluice(t, ns, "why", "job/other"))
	}
	var later corev1.Pod
	ns.UpdateStatus(ns.DeploymentPod("web").Name, &later, func() { later.Status.Phase = corev1.PodFailed })
	if refused("deploy/web") {
		t.Error("an Event from before the last Pod is given as the cause")
	}
}

func TestAUsersMissingRightIsNotTakenForSluices(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(pod("p", "sluice.dev/after: leases.coordination.k8s.io/x", plainPod))
	ns.User(rbacv1.PolicyRule{
		APIGroups: []string{"", "apps", "batch", v1alpha1.Group}, Resources: []string{"*"}, Verbs: []string{"get", "list"},
	})
	var roles rbacv1.RoleList
	harness.Must(t, ns.Client.List(t.Context(), &roles))
	for _, line := range []string{"why pod/p", "graph", "check --live"} {
		got := sluice(t, ns, append(strings.Fields(line), "--as", roles.Items[0].Name)...)
		if text := got.Stdout + got.Stderr; !strings.Contains(text, `cannot get resource "leases"`) ||
			strings.Contains(text, "Sluice may not read") {
			t.Errorf("%s: %+v", line, got)
		}
	}
}

// queue lets job/first take dataset/raw, queues two more writers, and stops the reconcilers.
func queue(t *testing.T, ns *harness.Namespace) (second, third *corev1.Pod) {
	t.Helper()
	reconcilers := suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"hold", "dataset"}})
	const writes = "sluice.dev/writes: raw"
	ns.MustApply(dataset("raw", "") + job("first", writes) + job("second", writes) + job("third", writes))
	first := ns.JobPod("first")
	harness.Eventually(t, ns.Released(first.Name))
	ns.RunPod(first.Name)
	second = ns.JobPod("second")
	harness.Eventually(t, ns.Held(second.Name, "job/first"))
	third = ns.JobPod("third")
	harness.Eventually(t, ns.Held(third.Name, "job/second"))
	reconcilers.Stop()
	return second, third
}

func TestWhyAndGraphShowALockQueue(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	_, third := queue(t, ns)
	const cause = `
Root cause: job/first has not completed
Way out:    wait for it to end, or delete it
`
	said := harness.Get[corev1.Pod](ns, third.Name).Annotations[v1alpha1.AnnotationWaitingFor]
	expect(t, sluice(t, ns, "why", "job/third"), result{
		Stdout: "job/third has 1 held Pod\n└── " + timestamp.ReplaceAllString(said, "T") +
			"\n    └── job/first has not completed\n" + cause,
	})
	expect(t, sluice(t, ns, "why", "dataset/raw"), result{Stdout: `dataset/raw is being written by job/first since T
├── job/second waits to write
│   └── dataset/raw is being written by job/first since T
│       └── job/first has not completed
└── job/third waits to write
    └── dataset/raw is being written by job/first since T, and job/second is ahead in the queue
        └── job/first has not completed
` + cause})
	expect(t, sluice(t, ns, "graph"), result{Stdout: `job/first has not completed
└── writes (holding): dataset/raw is locked by a writer
job/second has 1 held Pod
└── writes (waiting): dataset/raw is locked by a writer
job/third has 1 held Pod
└── writes (waiting): dataset/raw is locked by a writer
`})
}

func TestWhyNamesAServiceThatKeepsAWriterOut(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"hold", "dataset"}})
	ns.MustApply(dataset("raw", "") + service("Deployment", "web", "sluice.dev/reads: raw", plainPod) +
		job("restore", "sluice.dev/writes: raw"))
	harness.Eventually(t, ns.Released(ns.DeploymentPod("web").Name))
	ns.JobPod("restore")
	if got := sluice(t, ns, "why", "job/restore"); !strings.HasSuffix(got.Stdout,
		"Way out:    scale it to zero (kubectl scale deployment/web --replicas=0), or remove its lock\n") {
		t.Errorf("got %+v", got)
	}
}

func TestCompletionOffersTheClustersNames(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(dataset("raw", "") + dataset("clean", "") + job("load", ""))
	for line, want := range map[string]string{"lock r": "raw\n:4\n", "why jobs/": "jobs/load\n:4\n", "unhold dep": "deployment/\n:6\n"} {
		command, typed, _ := strings.Cut(line, " ")
		if got := sluiceAt(t, suite.Kubeconfig, "", "__complete", command, "-n", ns.Name, typed); got.Stdout != want {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}

func TestWhyNamesTheHeldPodsThatUseUpTheirDependencysQuota(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(job("migrate", "") + service("Deployment", "web", "sluice.dev/after: job/migrate", plainPod))
	ns.DeploymentPod("web")
	refused := harness.Get[batchv1.Job](ns, "migrate")
	harness.Must(t, ns.Client.Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: ns.Name, Name: "refused"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "batch/v1", Kind: "Job", Namespace: ns.Name, Name: refused.Name, UID: refused.UID},
		Type:           corev1.EventTypeWarning, Reason: "FailedCreate", LastTimestamp: metav1.Now(),
		Message: `pods "migrate-x" is forbidden: exceeded quota: team, requested: pods=1, used: pods=1, limited: pods=1`,
	}))
	if got := sluice(t, ns, "why", "deploy/web"); !strings.Contains(got.Stdout, "the quota also counts 1 held Pod of deployment/web") {
		t.Errorf("got %+v", got)
	}
}

func TestWhyExplainsRoutesAndAutoscalers(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ingress := func(name, service string) string {
		return fixture.Object("networking.k8s.io/v1", "Ingress", name, "spec: {defaultBackend: {service: {name: "+service+
			", port: {number: 80}}}}")
	}
	autoscaler := func(target string) string {
		return fixture.Object("autoscaling/v2", "HorizontalPodAutoscaler", target,
			"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "+target+"}}")
	}
	ns.MustApply(fixture.Object("v1", "Service", "db", "spec: {type: ExternalName, externalName: db.example.com}") + ingress("sound", "db") +
		fixture.Workload{Kind: "Deployment", Name: "idle", Spec: "replicas: 0", Container: "resources: {requests: {cpu: 1}}"}.String() +
		autoscaler("idle"))
	if got := sluice(t, ns, "why"); !strings.HasPrefix(got.Stdout, "Nothing is unhealthy") {
		t.Errorf("of sound objects, it says %+v", got)
	}
	ns.MustApply(ingress("shop", "gone") + autoscaler("web"))
	for object, want := range map[string]string{
		"ing/shop": "[route-broken]", "ingress.networking.k8s.io/shop": "[route-broken]",
		"hpa/web": "[autoscaler-broken]", "horizontalpodautoscaler/web": "[autoscaler-broken]",
	} {
		for _, got := range []result{sluice(t, ns, "why", object), sluice(t, ns, "why")} {
			if !strings.Contains(got.Stdout, "Root cause: "+want) {
				t.Errorf("for %s, it says %+v", object, got)
			}
		}
	}
}

func TestWhyPrintsJSONAndLooksAtEveryNamespace(t *testing.T) {
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "web", ""))
	pod := ns.ObservedDeploymentPod("web").Name
	ns.CrashPod(pod, 3, time.Now())
	ns.RestartPod(pod, time.Now())
	ns.RollOutDeployment("web") // A crash loop is ready for a moment at each start.
	var got struct {
		Objects []struct {
			Namespace, Object string
			Unhealthy         bool
			Causes            []struct{ Cause, Outlook string }
		}
	}
	harness.Must(t, json.Unmarshal([]byte(sluice(t, ns, "why", "-o", "json").Stdout), &got))
	if len(got.Objects) != 1 || got.Objects[0].Namespace != ns.Name || got.Objects[0].Object != "deployment/web" ||
		!got.Objects[0].Unhealthy || got.Objects[0].Causes[0].Outlook != "lasting" {
		t.Errorf("got %+v", got)
	}
	if all := sluiceAt(t, suite.Kubeconfig, "", "why", "-A"); !strings.Contains(all.Stdout,
		"== namespace "+ns.Name+"\n\ndeployment/web is ready, but not sound\n") {
		t.Errorf("got %+v", all)
	}
}

func TestWhyCallsNothingHealthyThatIsNot(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Workload{Kind: "DaemonSet", Name: "agent", PodSpec: "nodeSelector: {kubernetes.io/os: windows}"}.String() +
		fixture.Workload{Kind: "Deployment", Name: "api", Spec: "replicas: 0", Container: "resources: {requests: {cpu: 1}}"}.String() +
		fixture.Object("autoscaling/v2", "HorizontalPodAutoscaler", "api",
			"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}}"))
	set, scaler := &appsv1.DaemonSet{}, &autoscalingv2.HorizontalPodAutoscaler{}
	ns.UpdateStatus("agent", set, func() { set.Status.ObservedGeneration = set.Generation })
	ns.UpdateStatus("api", scaler, func() {
		scaler.Status.Conditions = []autoscalingv2.HorizontalPodAutoscalerCondition{
			{Type: autoscalingv2.ScalingActive, Status: corev1.ConditionFalse, Reason: "FailedGetResourceMetric", Message: "no metrics"},
		}
	})
	got := sluice(t, ns, "why").Stdout
	for _, want := range []string{"Root cause: daemonset/agent matches no node", "ScalingActive=False (FailedGetResourceMetric): no metrics"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	// Neither keeps anything from running.
	expect(t, result{Code: sluice(t, ns, "wait", "ds/agent", "hpa/api").Code}, result{})
}

func TestWhyNamesTheRevisionThatServesBeforeTheHeldOne(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	web := func(configMap, annotations string) string {
		return fixture.ConfigMap(configMap) + fixture.Workload{
			Kind: "Deployment", Name: "web", Annotations: annotations, Container: "envFrom: [{configMapRef: {name: " + configMap + "}}]",
		}.String()
	}
	ns.MustApply(web("v1", "") + job("migrate", ""))
	old := ns.ObservedDeploymentPod("web").Name
	ns.MustApply(web("v2", "after: job/migrate"))
	ns.ObservedDeploymentPod("web")
	ns.Delete("v1", &corev1.ConfigMap{})
	ns.BlockPod(old, "CreateContainerConfigError", `configmap "v1" not found`)
	const want = "the Pods of the previous revision must serve while the new ones are held, but cannot start, " +
		"since configmap/v1 does not exist"
	_, causes, _ := strings.Cut(sluice(t, ns, "why", "deploy/web").Stdout, "Root cause: ")
	if first, rest, _ := strings.Cut(causes, "\n"); !strings.HasSuffix(first, want) || !strings.Contains(rest, "job/migrate") {
		t.Errorf("got %s", causes)
	}
	if got := sluice(t, ns, "check", "--live"); !strings.Contains(got.Stdout, want) {
		t.Errorf("got %+v", got)
	}
}
