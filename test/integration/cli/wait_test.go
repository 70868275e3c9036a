package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/sluice-gate/sluice/internal/cli"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// waiting is a wait that runs in the background.
type waiting struct {
	t         *testing.T
	interrupt context.CancelFunc
	code      chan int

	mu     sync.Mutex
	output strings.Builder
}

func startWait(t *testing.T, kubeconfig string, ns *harness.Namespace, stdin string, args ...string) *waiting {
	ctx, cancel := context.WithCancel(t.Context())
	w := &waiting{t: t, interrupt: cancel, code: make(chan int, 1)}
	line := slices.Concat([]string{"kubectl-sluice", "--kubeconfig", kubeconfig, "-n", ns.Name, "wait"}, args)
	go func() { w.code <- cli.Run(ctx, line, strings.NewReader(stdin), w, w) }()
	return w
}

func (w *waiting) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.output.Write(p)
}

func (w *waiting) says(part string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !strings.Contains(w.output.String(), part) {
			return fmt.Errorf("no %q in:\n%s", part, &w.output)
		}
		return nil
	})
}

func (w *waiting) goesOn() {
	w.t.Helper()
	select {
	case code := <-w.code:
		w.t.Fatalf("wait has exited with %d:\n%s", code, &w.output)
	case <-time.After(1500 * time.Millisecond):
	}
}

func (w *waiting) ends(code int, part string) {
	w.t.Helper()
	w.says(part)
	if got := <-w.code; got != code {
		w.t.Errorf("wait has exited with %d:\n%s", got, &w.output)
	}
}

func TestWaitEndsWhenAllOfTheFilesIsReady(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	manifests := conf + fixture.Of("Deployment", "web", "") + fixture.Of("Job", "migrate", "") + fixture.Of("CronJob", "nightly", "") +
		fixture.Workload{Kind: "Deployment", Name: "idle", Spec: "replicas: 0"}.String()
	ns.MustApply(manifests)
	ns.ObserveDeployment("idle")
	hook := fixture.Workload{Kind: "Job", Name: "hook", Metadata: "annotations: {helm.sh/hook: pre-install}"}.String()
	w := startWait(t, suite.Kubeconfig, ns, manifests+hook, "-f", "-")
	w.says("job/migrate has not completed\n")
	ns.CompleteJob("migrate")
	ns.Delete("migrate", &batchv1.Job{}) // as a TTL of 0 does
	w.says("job/migrate has completed\n")
	w.goesOn()
	ns.RollOutDeployment("web")
	w.ends(0, "deployment/web is ready\nReady: 4 objects.\n")
}

func TestWaitFailsAtTheThirdCrashOfTheCurrentRevision(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Workload{Kind: "Deployment", Name: "web", Image: "web:1"}.String())
	ns.CrashPod(ns.ObservedDeploymentPod("web").Name, 9, time.Now())
	ns.MustApply(fixture.Workload{Kind: "Deployment", Name: "web", Image: "web:2"}.String())
	w := startWait(t, suite.Kubeconfig, ns, "", "deploy/web")
	w.says("deployment/web waits for its controller to see the last change")
	pod := ns.ObservedDeploymentPod("web").Name
	ns.CrashPod(pod, 2, time.Now())
	w.goesOn()
	ns.CrashPod(pod, 3, time.Now())
	w.ends(1, "Root cause: pod/"+pod+" is in a crash loop")
}

func TestWaitGivesACrashLoopOneMoreTryWhileItsDatabaseStarts(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "web", "") + fixture.Of("Deployment", "db", ""))
	db := ns.ObservedDeploymentPod("db").Name
	ns.RunPod(db)
	pod := ns.ObservedDeploymentPod("web").Name
	w := startWait(t, suite.Kubeconfig, ns, "", "deploy", "web", "db")
	w.says("deployment/db")
	ns.CrashPod(pod, 3, time.Now())
	w.says("crashes with exit code 1")
	w.goesOn()
	ns.ReadyPod(db)
	ns.RollOutDeployment("db")
	w.goesOn() // Its last try was before the database was ready.
	ns.CrashPod(pod, 4, time.Now())
	w.ends(1, "error: deployment/web will not get ready by waiting")
}

func TestWaitUnderstandsHoldsAndSluicesKinds(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	suite.StartReconcilers(ns, harness.Reconcilers{})
	ns.MustApply(dataset("raw", "") + operation("nightly", `runPolicy: Cron, schedule: "0 4 1 1 *"`) + operation("seed", "") +
		job("migrate", "") + service("Deployment", "web", "sluice.dev/after: job/migrate", plainPod))
	ns.ObservedDeploymentPod("web")
	startWait(t, suite.Kubeconfig, ns, "", "dataset/raw", "op/nightly").ends(0, "Ready: 2 objects.")

	seed, web := startWait(t, suite.Kubeconfig, ns, "", "op/seed"), startWait(t, suite.Kubeconfig, ns, "", "deploy/web")
	seed.says("operation/seed is running")
	web.says("deployment/web has 1 held Pod: job/migrate has not completed")
	web.goesOn()
	ns.CompleteJob(ns.MustKubectl("get", "op/seed", "--output=jsonpath={.status.jobName}"))
	seed.ends(0, "Ready: 1 object.")
	ns.FailJob("migrate")
	web.ends(1, "Root cause: job/migrate has failed")
}

func TestWaitEndsAtItsTimeoutAnInterruptOrADeletion(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "web", ""))
	ns.RunPod(ns.ObservedDeploymentPod("web").Name)
	timed := startWait(t, suite.Kubeconfig, ns, "", "-l", "app=web", "--timeout=2s")
	timed.ends(1, "error: deployment/web did not get ready within 2s")
	timed.says("Root cause: pod/web-")

	interrupted, deleted := startWait(t, suite.Kubeconfig, ns, "", "deploy/web"), startWait(t, suite.Kubeconfig, ns, "", "deploy/web")
	interrupted.says("deployment/web")
	deleted.says("deployment/web")
	interrupted.interrupt()
	interrupted.ends(130, "Interrupted.")
	ns.Delete("web", &appsv1.Deployment{})
	deleted.ends(1, "Root cause: deployment/web has been deleted")
}

func TestWaitSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "web", ""))
	ns.User(rbacv1.PolicyRule{APIGroups: []string{"", "apps"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}})
	var roles rbacv1.RoleList
	harness.Must(t, ns.Client.List(t.Context(), &roles))
	for line, want := range map[string]string{
		"":                                       "wait takes either objects",
		"deploy/webb":                            "does not exist (the nearest name is web)",
		"-l app=none":                            `has the labels "app=none"`,
		"-l a=b=c":                               "--selector",
		"pdb/web":                                "a PodDisruptionBudget is not a kind that Sluice explains",
		"deploy/web --timeout=-1s":               "cannot be negative",
		"-f absent.yaml":                         "absent.yaml",
		"deploy/web --as " + roles.Items[0].Name: `cannot watch resource "deployments"`,
		"deploy/web --server=https://127.0.0.1:1": "connection refused",
	} {
		if got := sluice(t, ns, append([]string{"wait"}, strings.Fields(line)...)...); got.Code != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("wait %s: got %+v", line, got)
		}
	}
}

func TestWaitWatchesAndGoesOnThroughALostConnection(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.Of("Deployment", "web", ""))
	pod := ns.ObservedDeploymentPod("web").Name
	ns.RunPod(pod)
	target, err := url.Parse(suite.Config.Host)
	harness.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(suite.Config)
	harness.Must(t, err)
	var requests atomic.Int32
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); down.Load() {
			http.Error(w, "away", http.StatusBadGateway)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"c": {Server: server.URL}}, CurrentContext: "c",
		Contexts: map[string]*clientcmdapi.Context{"c": {Cluster: "c"}},
	}, kubeconfig))

	w := startWait(t, kubeconfig, ns, "", "deploy/web")
	defer w.interrupt()
	w.says("a Pod is not ready")
	before := requests.Load()
	for i := range 5 {
		ns.MustKubectl("label", "pod", pod, fmt.Sprint("change=", i), "--overwrite")
	}
	if w.goesOn(); requests.Load() != before {
		t.Errorf("it has made %d requests while it waited", requests.Load()-before)
	}
	down.Store(true)
	server.CloseClientConnections()
	w.says("Warning: still waiting")
	ns.RemovePod(pod)
	ns.RollOutDeployment("web")
	down.Store(false)
	w.ends(0, "Ready: 1 object.")
}

func TestWaitIsNotMisledByWhatIsOver(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(conf + fixture.Of("Deployment", "web", ""))
	evicted, pod := ns.ObservedDeploymentPod("web"), ns.DeploymentPod("web")
	ns.UpdateStatus(evicted.Name, evicted, func() {
		evicted.Status.Phase, evicted.Status.Reason = corev1.PodFailed, "Evicted"
		evicted.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}
	})
	ns.BlockPod(pod.Name, "CreateContainerConfigError", `configmap "conf" not found`)
	ns.UpdateStatus(pod.Name, pod, func() { pod.Status.StartTime = new(metav1.NewTime(time.Now().Add(-time.Minute))) })
	w := startWait(t, suite.Kubeconfig, ns, "", "deploy/web")
	w.says("cannot be created")
	w.goesOn() // The ConfigMap has come since the kubelet's last try.
	ns.Delete("conf", &corev1.ConfigMap{})
	ns.MustKubectl("label", "pod", pod.Name, "tried=again")
	w.ends(1, `configmap "conf" not found`)
}
