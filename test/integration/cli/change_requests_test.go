package cli_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// throughProxy returns a kubeconfig whose requests reach the API server as an administrator's, unless intercept answers them.
func throughProxy(t *testing.T, intercept func(http.ResponseWriter, *http.Request) (answered bool)) string {
	target, err := url.Parse(suite.Config.Host)
	harness.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(suite.Config)
	harness.Must(t, err)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // A check that fails cancels its other requests.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return kubeconfigFor(t, server.URL)
}

func kubeconfigFor(t *testing.T, server string) string {
	file := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Must(t, os.WriteFile(file, fmt.Appendf(nil, "{apiVersion: v1, kind: Config, current-context: c, "+
		"contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server), 0o600))
	return file
}

// busyChange stores some objects, and returns an input that leads to each kind of request.
func busyChange(t *testing.T) (ns *harness.Namespace, input string) {
	ns = suite.Namespace(t, "warn")
	ns.MustApply(fixture.ConfigMap("app", "old") + readsKey("web", "app", "old") + readsKey("worker", "app", "old") +
		fixture.Object("v1", "ConfigMap", "pruned, labels: {of: shop}", ""))
	return ns, fixture.ConfigMap("app", "new") + readsKey("web", "app", "new") + serviceTo("gone", "80") + operation("load", "") +
		strings.Replace(statefulSet("1Gi"), "replicas: 0", "replicas: 1", 1) +
		deploy{Kind: "Job", Container: "envFrom: [{secretRef: {name: absent}}]"}.String()
}

func TestCheckingAChangeWritesNothingAndStaysInItsNamespace(t *testing.T) {
	t.Parallel()
	ns, input := busyChange(t)
	stored := func() string {
		return ns.MustKubectl("get", "all,configmaps,secrets,pvc,events,sluice", "--output=jsonpath={..metadata.resourceVersion}")
	}
	before := stored()
	for _, as := range []string{"--as=", asViewer(t)} {
		var mu sync.Mutex
		var dryRuns int
		kubeconfig := throughProxy(t, func(_ http.ResponseWriter, r *http.Request) bool {
			mu.Lock()
			defer mu.Unlock()
			if r.Method != http.MethodGet {
				if dryRuns++; r.URL.Query().Get("dryRun") != "All" {
					t.Errorf("%s %s is no dry run", r.Method, r.URL)
				}
			}
			_, namespace, namespaced := strings.Cut(r.URL.Path, "/namespaces/")
			if namespaced && !strings.HasPrefix(namespace, ns.Name) ||
				!namespaced && slices.Contains([]string{"pods", "deployments", "configmaps", "services"}, filepath.Base(r.URL.Path)) {
				t.Errorf("%s %s is outside the namespace", r.Method, r.URL)
			}
			return false
		})
		got := sluiceAt(t, kubeconfig, input, "check", "--live", "-f", "-", "-n", ns.Name, "--prune", "-l", "of=shop", as)
		if got.Code != 0 || !strings.Contains(got.Stdout, "deployment/worker") || dryRuns == 0 {
			t.Errorf("%s: after %d dry runs: %+v", as, dryRuns, got)
		}
	}
	if after := stored(); after != before {
		t.Errorf("the resource versions have gone from %s to %s", before, after)
	}
}

func TestAClusterThatCannotBeReadIsNoCleanResult(t *testing.T) {
	t.Parallel()
	ns, input := busyChange(t)
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	for _, as := range []string{"--as=", asViewer(t)} {
		fails := func(kubeconfig, cause string, args ...string) {
			t.Helper()
			got := sluiceAt(t, kubeconfig, input, append([]string{"check", "--live", "-f", "-", "-n", ns.Name, as}, args...)...)
			if got.Code != 2 || got.Stdout != "" || !strings.Contains(got.Stderr, cause) {
				t.Errorf("%s: want %q, got %+v", as, cause, got)
			}
		}
		fails(kubeconfigFor(t, closed.URL), "connection refused")
		fails(suite.Kubeconfig, `context "nowhere" does not exist`, "--context=nowhere")
		fails(suite.Kubeconfig, `User "nobody" cannot list`, "--as=nobody")

		// The login expires at each point of a check in turn.
		var requests, last atomic.Int32
		expiring := throughProxy(t, func(w http.ResponseWriter, _ *http.Request) bool {
			expired := requests.Add(1) >= last.Load()
			if expired {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return expired
		})
		for last.Store(1); ; last.Add(1) {
			requests.Store(0)
			got := sluiceAt(t, expiring, input, "check", "--live", "-f", "-", "-n", ns.Name, as)
			if requests.Load() < last.Load() {
				break // This check has ended in time.
			}
			if got.Code != 2 || got.Stdout != "" || !strings.Contains(got.Stderr, "credentials") {
				t.Errorf("%s: a login that expires at request %d gives %+v", as, last.Load(), got)
			}
		}
		if last.Load() < 20 {
			t.Errorf("%s: a whole check has made only %d requests", as, last.Load())
		}
	}
}
