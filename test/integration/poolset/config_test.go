package poolset

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

func configured(conf string) string {
	return "name: fe, configMaps: [{name: " + conf + "}], configFile: fe.conf, ports: [{name: query, fromConfig: query_port, port: 9030}]"
}

func generation(ns *harness.Namespace, name string, want int64) func() error {
	return is(want, func() int64 { return harness.Get[appsv1.StatefulSet](ns, name).Generation })
}

func TestAwkwardConfigMapNamesGetDistinctVolumes(t *testing.T) {
	ns, _ := start(t)
	long := strings.Repeat("a", 99)
	var mounts []string
	for _, name := range []string{"app.conf", "app-conf", long + "1", long + "2"} {
		ns.MustApply(configMap(name, "k", "v"))
		mounts = append(mounts, "{name: "+name+", mountPath: /conf/"+name+"}")
	}
	wantClean(t, ns.Apply(poolSet("db", "name: fe, configMaps: ["+strings.Join(mounts, ", ")+"]")))
	bringUp(t, ns, "db-fe") // the API server refuses a Pod whose volume names are invalid or repeated
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	if pod := harness.Get[corev1.Pod](ns, "db-fe-0"); len(pod.Spec.Volumes) != 4 || len(pod.Spec.Containers[0].VolumeMounts) != 4 {
		t.Errorf("the Pod has the spec %+v, want four volumes and four mounts", pod.Spec)
	}
	same := untouched(t, ns)
	nudge(ns, "db", 1)
	harness.Consistently(t, same)
}

func TestEachPoolSetGetsItsOwnPort(t *testing.T) {
	ns, _ := start(t)
	ns.MustApply(configMap("one", "fe.conf", "query_port=9031") + configMap("two", "fe.conf", "home=${home}") +
		poolSet("one", configured("one")) + poolSet("two", configured("two")))
	statefulSet(t, ns, "one-fe")
	statefulSet(t, ns, "two-fe")
	same := untouched(t, ns)
	for i := range 10 {
		nudge(ns, "one", i)
		nudge(ns, "two", i)
	}
	harness.Consistently(t, same)
	harness.Must(t, port(ns, "one-fe", 9031)())
	harness.Must(t, port(ns, "two-fe", 9030)())
}

func TestFailedReadRollsNothing(t *testing.T) {
	ns, first := start(t)
	ns.MustApply(configMap("conf", "fe.conf", "query_port=9031") + poolSet("db", configured("conf")))
	bringUp(t, ns, "db-fe")
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	same := untouched(t, ns)
	first.Stop()

	var mended atomic.Bool
	second := suite.StartReconcilers(ns,
		harness.Reconcilers{Controllers: []string{"poolset"}, Wrap: func(next http.RoundTripper) http.RoundTripper {
			return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
				if strings.HasSuffix(r.URL.Path, "/configmaps/conf") && !mended.Load() {
					return nil, context.DeadlineExceeded
				}
				return next.RoundTrip(r)
			})
		}})
	harness.Eventually(t, condition(ns, "db", "Reconciling", true, "configmap/conf"))
	harness.Must(t, condition(ns, "db", "Available", true)())
	mended.Store(true)
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	harness.Must(t, same())
	if writes := slices.Concat(second.Writes("/statefulsets"), second.Writes("/services")); len(writes) > 0 {
		t.Errorf("got the writes %q, want none", writes)
	}
}

func TestBadOrMissingConfigChangesNothingThatRuns(t *testing.T) {
	ns, _ := start(t)
	ns.MustApply(poolSet("db", configured("conf")+", restartOnConfigChange: true"))
	harness.Eventually(t, condition(ns, "db", "Ready", false, "pool fe: configmap/conf does not exist"))
	good := configMap("conf", "fe.conf", "\ufeff# ports\r\nquery_port : 9031 \r\n")
	ns.MustApply(good)
	bringUp(t, ns, "db-fe")
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	harness.Must(t, port(ns, "db-fe", 9031)())
	same := untouched(t, ns)

	ns.MustApply(configMap("conf", "fe.conf", "query_port=ninety"))
	harness.Eventually(t, condition(ns, "db", "Stalled", true, `in fe.conf of configmap/conf, query_port is "ninety", which is not a number`))
	ns.MustApply(configMap("conf", "fe.conf", "query_port=65536"))
	harness.Eventually(t, condition(ns, "db", "Stalled", true, "query_port is 65536, which is out of range"))
	ns.MustApply(configMap("conf", "other.conf", ""))
	harness.Eventually(t, condition(ns, "db", "Ready", false, `has the key "fe.conf"`))
	ns.Delete("conf", &corev1.ConfigMap{})
	harness.Eventually(t, condition(ns, "db", "Ready", false, "configmap/conf does not exist"))
	harness.Must(t, condition(ns, "db", "Available", true)())
	harness.Must(t, counts(ns, "db", 1, 1, 1)())
	ns.MustApply(good)
	harness.Eventually(t, condition(ns, "db", "Ready", true))
	harness.Must(t, same())
	harness.Eventually(t, is(true, func() bool {
		return strings.Contains(ns.MustKubectl("get", "events", "--field-selector=type=Warning,reason=ConfigInvalid"), "query_port")
	}))
}

func TestWhatRollsThePods(t *testing.T) {
	ns, _ := start(t)
	ns.MustApply(configMap("conf", "fe.conf", "query_port=9031") + poolSet("calm", configured("conf")) +
		poolSet("eager", configured("conf")+", restartOnConfigChange: true"))
	statefulSet(t, ns, "calm-fe")
	statefulSet(t, ns, "eager-fe")

	ns.Patch("conf", &corev1.ConfigMap{}, "metadata: {labels: {a: b}}")
	ns.MustApply(configMap("conf", "fe.conf", "query_port=9031\nheap=2g"))
	harness.Eventually(t, generation(ns, "eager-fe", 2))
	harness.Consistently(t, generation(ns, "calm-fe", 1))

	ns.MustApply(configMap("conf", "fe.conf", "query_port=9032\nheap=2g"))
	harness.Eventually(t, generation(ns, "calm-fe", 2))
	harness.Eventually(t, generation(ns, "eager-fe", 3))
	harness.Must(t, port(ns, "calm-fe", 9032)())
	harness.Must(t, port(ns, "calm-fe-headless", 9032)())
	if set := harness.Get[appsv1.StatefulSet](ns, "calm-fe"); set.Spec.Template.Spec.Containers[0].Ports[0].ContainerPort != 9032 ||
		set.Spec.Template.Annotations[v1alpha1.AnnotationConfigHash] == "" {
		t.Errorf("got the template %+v, want the new port and a config hash", set.Spec.Template)
	}
}
