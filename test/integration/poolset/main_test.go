// Package poolset tests PoolSets on a real API server.
package poolset

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

const template = "template: {spec: {containers: [{name: c, image: busybox}]}}"

// poolSet returns a manifest. Each pool is the inside of a YAML flow mapping, and gets a template unless it has one.
func poolSet(name string, pools ...string) string {
	manifest := "---\napiVersion: sluice.dev/v1alpha1\nkind: PoolSet\nmetadata: {name: " + name + "}\nspec:\n  pools:\n"
	for _, pool := range pools {
		if !strings.Contains(pool, "template:") {
			pool += ", " + template
		}
		manifest += "  - {" + pool + "}\n"
	}
	return manifest
}

func configMap(name, key, content string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {%s: %q}\n", name, key, content)
}

func job(name string) string {
	return "---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: " + name +
		"}\nspec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: busybox}]}}}\n"
}

func reconcilers(ns *harness.Namespace) *harness.Instance {
	return suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"poolset"}})
}

func start(t *testing.T, mode ...string) (*harness.Namespace, *harness.Instance) {
	t.Helper()
	t.Parallel()
	ns := suite.Namespace(t, mode...)
	return ns, reconcilers(ns)
}

// condition is a check that a PoolSet's status is current, and that a condition has the value and says each of the parts.
func condition(ns *harness.Namespace, name, kind string, want bool, parts ...string) func() error {
	return func() error {
		var set v1alpha1.PoolSet
		if err := ns.Read(name, &set); err != nil {
			return err
		}
		c := meta.FindStatusCondition(set.Status.Conditions, kind)
		ok := c != nil && set.Status.ObservedGeneration == set.Generation && (c.Status == metav1.ConditionTrue) == want
		for _, part := range parts {
			ok = ok && strings.Contains(c.Message, part)
		}
		if !ok {
			return fmt.Errorf("poolset %s has the status %+v, want %s=%t with %q", name, set.Status, kind, want, parts)
		}
		return nil
	}
}

// is is a check that get returns want.
func is[T any](want T, get func() T) func() error {
	return func() error {
		if diff := cmp.Diff(want, get()); diff != "" {
			return fmt.Errorf("(-want +got):\n%s", diff)
		}
		return nil
	}
}

// counts is a check of the desired, provisioned and healthy instances.
func counts(ns *harness.Namespace, name string, want ...int32) func() error {
	return is(want, func() []int32 {
		s := harness.Get[v1alpha1.PoolSet](ns, name).Status
		return []int32{s.DesiredInstances, s.ProvisionedInstances, s.HealthyInstances}
	})
}

func statefulSet(t testing.TB, ns *harness.Namespace, name string) *appsv1.StatefulSet {
	t.Helper()
	var set appsv1.StatefulSet
	harness.Eventually(t, ns.Exists(name, &set))
	return &set
}

// bringUp waits for a StatefulSet, and gives it ready Pods of its current template in place of any that it has.
func bringUp(t testing.TB, ns *harness.Namespace, name string) {
	t.Helper()
	for i := range int(*statefulSet(t, ns, name).Spec.Replicas) {
		if pod := fmt.Sprintf("%s-%d", name, i); ns.Read(pod, &corev1.Pod{}) == nil {
			ns.RemovePod(pod)
		}
		ns.ReadyPod(ns.StatefulSetPod(name, i).Name)
	}
}

// versions returns the resource version of each StatefulSet and Service.
func versions(t testing.TB, ns *harness.Namespace) map[string]string {
	t.Helper()
	var sets appsv1.StatefulSetList
	var services corev1.ServiceList
	harness.Must(t, ns.Client.List(t.Context(), &sets))
	harness.Must(t, ns.Client.List(t.Context(), &services))
	all := map[string]string{}
	for _, set := range sets.Items {
		all["statefulset/"+set.Name] = set.ResourceVersion
	}
	for _, service := range services.Items {
		all["service/"+service.Name] = service.ResourceVersion
	}
	return all
}

// untouched is a check that no StatefulSet or Service has come, gone or changed since this call.
func untouched(t testing.TB, ns *harness.Namespace) func() error {
	t.Helper()
	return is(versions(t, ns), func() map[string]string { return versions(t, ns) })
}

func port(ns *harness.Namespace, service string, want int32) func() error {
	return func() error {
		var s corev1.Service
		if err := ns.Read(service, &s); err != nil {
			return err
		}
		if len(s.Spec.Ports) != 1 || s.Spec.Ports[0].Port != want {
			return fmt.Errorf("service %s has the ports %+v, want %d", service, s.Spec.Ports, want)
		}
		return nil
	}
}

// nudge causes a pass.
func nudge(ns *harness.Namespace, name string, n int) {
	ns.Patch(name, &v1alpha1.PoolSet{}, fmt.Sprintf("metadata: {labels: {nudge: n%d}}", n))
}

func gone(t testing.TB, ns *harness.Namespace, name string, kind client.Object) {
	t.Helper()
	harness.Eventually(t, ns.Gone(name, kind))
}

func wantDenied(t testing.TB, result harness.Result, parts ...string) {
	t.Helper()
	if result.Err == nil {
		t.Fatalf("admitted with the warnings %q, want a denial with %q", result.Warnings, parts)
	}
	for _, part := range parts {
		if !strings.Contains(result.Err.Error(), part) {
			t.Errorf("denied with %q, want that to contain %q", result.Err, part)
		}
	}
}

func wantClean(t testing.TB, result harness.Result) {
	t.Helper()
	if result.Err != nil || len(result.Warnings) > 0 {
		t.Fatalf("got the error %v and the warnings %q, want neither", result.Err, result.Warnings)
	}
}
