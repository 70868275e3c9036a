//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

// store is the PoolSet of the example, in a namespace of its own.
type store struct {
	*harness.Namespace
	t *testing.T
}

func startStore(t *testing.T) store {
	t.Helper()
	t.Parallel()
	s := store{cluster.Namespace(t), t}
	example, err := os.ReadFile(sandbox.Path("examples", "poolset", "store.yaml"))
	harness.Must(t, err)
	if out := s.KubectlWithInput(string(example), "apply", "--filename=-"); out.Err != nil || out.Stderr != "" {
		t.Fatalf("got the error %v and the warnings %q, want neither", out.Err, out.Stderr)
	}
	s.await(v1alpha1.ConditionReady, 3, 3)
	return s
}

// await waits until a condition is True, with the given provisioned and healthy instances out of three.
func (s store) await(condition string, provisioned, healthy int32) *v1alpha1.PoolSet {
	s.t.Helper()
	var set *v1alpha1.PoolSet
	harness.EventuallyWithin(s.t, 3*time.Minute, func() error {
		set = harness.Get[v1alpha1.PoolSet](s.Namespace, "store")
		if got := set.Status; got.ObservedGeneration != set.Generation || !meta.IsStatusConditionTrue(got.Conditions, condition) ||
			got.DesiredInstances != 3 || got.ProvisionedInstances != provisioned || got.HealthyInstances != healthy {
			return fmt.Errorf("got the status %+v, want %s with %d provisioned and %d healthy", got, condition, provisioned, healthy)
		}
		return nil
	})
	return set
}

// answers has a Pod fetch a page from fe's Service.
func (s store) answers(port int) {
	s.t.Helper()
	name, address := fmt.Sprint("client-", port), harness.Get[corev1.Service](s.Namespace, "store-fe").Spec.ClusterIP
	s.MustApply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %s}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  containers:
  - name: c
    image: busybox:latest
    imagePullPolicy: IfNotPresent
    command: [sh, -c, "until timeout 3 wget -qO- http://%s:%d/ | grep store-fe-; do sleep 1; done"]`, name, address, port))
	s.MustKubectl("wait", "pod/"+name, "--for=jsonpath={.status.phase}=Succeeded", "--timeout=90s")
	s.Delete(name, &corev1.Pod{})
}

func (s store) setImage(image string) {
	s.MustKubectl("patch", "pset/store", "--type=json",
		`--patch=[{"op": "replace", "path": "/spec/pools/1/template/spec/containers/0/image", "value": "`+image+`"}]`)
}

func (s store) awaitRemoval() {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		if left := s.MustKubectl("get", "poolsets,statefulsets,services,pods,controllerrevisions", "--output=name"); left != "" {
			return fmt.Errorf("these are left:\n%s", left)
		}
		return nil
	})
}

func (s store) podUIDs() string {
	return s.MustKubectl("get", "pods", "--selector=sluice.dev/poolset=store", "--output=jsonpath={.items[*].metadata.uid}")
}

func (s store) watch(list client.ObjectList) <-chan watch.Event {
	s.t.Helper()
	// A watch without a resourceVersion times out where etcd is too old to report its progress.
	harness.Must(s.t, s.Client.List(s.t.Context(), list))
	w, err := cluster.Client.Watch(s.t.Context(), list, &client.ListOptions{
		Namespace: s.Name, Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()},
	})
	harness.Must(s.t, err)
	s.t.Cleanup(w.Stop)
	return w.ResultChan()
}

// until reads a watch until done says so.
func (s store) until(events <-chan watch.Event, what string, done func(watch.Event) bool) {
	s.t.Helper()
	for limit := time.After(2 * time.Minute); ; {
		select {
		case event, open := <-events:
			if !open {
				s.t.Fatalf("the watch ended before %s", what)
			}
			if done(event) {
				return
			}
		case <-limit:
			s.t.Fatalf("the watch never showed %s", what)
		}
	}
}

func TestPoolSetExample(t *testing.T) {
	s := startStore(t)
	conditions := harness.Get[corev1.Pod](s.Namespace, "store-meta-0").Status.Conditions
	readyAt := conditions[slices.IndexFunc(conditions,
		func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })].LastTransitionTime
	if madeAt := harness.Get[appsv1.StatefulSet](s.Namespace, "store-fe").CreationTimestamp; madeAt.Before(&readyAt) {
		t.Errorf("fe was made at %v, before meta was ready at %v", madeAt, readyAt)
	}
	s.answers(9031)

	statuses := s.watch(&v1alpha1.PoolSetList{})
	s.Delete("store-fe-0", &corev1.Pod{})
	for _, want := range [][2]int32{{2, 2}, {3, 2}, {3, 3}} {
		s.until(statuses, fmt.Sprint("the provisioned and healthy instances ", want), func(e watch.Event) bool {
			set, ok := e.Object.(*v1alpha1.PoolSet)
			return ok && [2]int32{set.Status.ProvisionedInstances, set.Status.HealthyInstances} == want
		})
	}

	s.setImage("localhost/absent:1")
	status := s.await(v1alpha1.ConditionStalled, 3, 2).Status
	if fe := status.Pools[1]; fe.Phase != v1alpha1.PoolFailed || fe.Failed != 1 || fe.Ready != 1 ||
		!strings.Contains(fe.Message, "cannot pull") ||
		!meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionAvailable) {
		t.Errorf("got the status %+v, want fe Failed but available, with one Pod that cannot pull its image", status)
	}
	s.setImage("busybox:latest")
	s.await(v1alpha1.ConditionReady, 3, 3)

	s.Patch("fe-conf", &corev1.ConfigMap{}, "data: {fe.conf: query_port = 9032}")
	s.await(v1alpha1.ConditionReconciling, 3, 2)
	s.await(v1alpha1.ConditionReady, 3, 3)
	s.answers(9032)

	pods, feLeft := s.watch(&corev1.PodList{}), 2
	s.MustKubectl("delete", "pset/store")
	s.until(pods, "meta stopping", func(e watch.Event) bool {
		pod, ok := e.Object.(*corev1.Pod)
		if ok && e.Type == watch.Deleted && strings.HasPrefix(pod.Name, "store-fe-") {
			feLeft--
		}
		return ok && pod.Name == "store-meta-0" && pod.DeletionTimestamp != nil
	})
	if feLeft != 0 {
		t.Errorf("meta began to stop while fe had %d Pods", feLeft)
	}
	s.awaitRemoval()
}

func TestPoolSetCountsACrashLoop(t *testing.T) {
	s := startStore(t)
	s.MustKubectl("patch", "pset/store", "--type=json",
		`--patch=[{"op": "replace", "path": "/spec/pools/0/template/spec/containers/0/args", "value": ["exit 1"]}]`)
	if meta := s.await(v1alpha1.ConditionStalled, 3, 2).Status.Pools[0]; meta.Failed != 1 || meta.Available ||
		!strings.Contains(meta.Message, "crash-loops") {
		t.Errorf("got the pool %+v, want one Pod that crash-loops", meta)
	}
	s.Delete("store", &v1alpha1.PoolSet{}, client.PropagationPolicy(metav1.DeletePropagationForeground))
	s.awaitRemoval()
}

func TestOrphanedPoolsKeepTheirPodsAndCanBeTakenBack(t *testing.T) {
	s := startStore(t)
	before, spec := s.podUIDs(), harness.Get[v1alpha1.PoolSet](s.Namespace, "store").Spec
	s.MustKubectl("delete", "pset/store", "--cascade=orphan")
	spec.Pools[0].After = []string{"job/removed-by-its-ttl"}
	harness.Must(t, s.Client.Create(t.Context(), &v1alpha1.PoolSet{ObjectMeta: metav1.ObjectMeta{Name: "store"}, Spec: spec}))
	s.await(v1alpha1.ConditionStalled, 0, 0)
	// Sluice makes them again at once, and a kubectl that waits can take a new object for the old one.
	s.MustKubectl("delete", "statefulsets,services", "--selector=sluice.dev/poolset=store", "--cascade=orphan", "--wait=false")
	s.await(v1alpha1.ConditionReady, 3, 3)
	if after := s.podUIDs(); after != before {
		t.Errorf("the Pods were %s, and are now %s", before, after)
	}
}

func TestNamespaceWithAPoolSetGoes(t *testing.T) {
	s := startStore(t)
	s.Delete(s.Name, &corev1.Namespace{})
	harness.EventuallyWithin(t, 3*time.Minute, s.Gone(s.Name, &corev1.Namespace{}))
}
