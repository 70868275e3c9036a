//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// BenchmarkRelease times the way from a dependency's becoming ready to the last gate's being lifted, as a watch sees it.
func BenchmarkRelease(b *testing.B) {
	suite.StopAdmission(b)
	startSluice(b)
	for _, c := range []struct{ pods, runs int }{{1, 9}, {50, 3}, {500, 3}} {
		b.Run(fmt.Sprint("pods=", c.pods), func(b *testing.B) {
			var times []time.Duration
			for range c.runs {
				times = append(times, timeRelease(b, c.pods))
			}
			median := milliseconds(quantile(times, 0.5))
			b.ReportMetric(median, "ms")
			b.ReportMetric(median/float64(c.pods), "ms/pod")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func timeRelease(b *testing.B, count int) time.Duration {
	b.Helper()
	ns := suite.Namespace(b)
	ns.MustApply(fixture.Of("Deployment", "web", "after: configmap/go"))
	set := ns.ReplicaSet("web")
	inParallel(b, 0, count, func(i int) error {
		pod := &corev1.Pod{ObjectMeta: *set.Spec.Template.ObjectMeta.DeepCopy(), Spec: *set.Spec.Template.Spec.DeepCopy()}
		pod.Name = fmt.Sprint("web-", i)
		pod.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: set.Name, UID: set.UID, Controller: new(true)},
		}
		return ns.Client.Create(b.Context(), pod)
	})
	var pods corev1.PodList
	harness.Eventually(b, func() error {
		harness.Must(b, ns.Client.List(b.Context(), &pods))
		for _, pod := range pods.Items {
			if pod.Annotations[v1alpha1.AnnotationWaitingFor] == "" {
				return fmt.Errorf("%s has no cause yet", pod.Name)
			}
		}
		return nil
	})
	watch, err := suite.Client.Watch(b.Context(), &corev1.PodList{}, &client.ListOptions{
		Namespace: ns.Name, Raw: &metav1.ListOptions{ResourceVersion: pods.ResourceVersion},
	})
	harness.Must(b, err)
	defer watch.Stop()

	start, released := time.Now(), map[string]bool{}
	ns.MustApply(fixture.ConfigMap("go"))
	for event := range watch.ResultChan() {
		if pod, ok := event.Object.(*corev1.Pod); ok && !harness.Gated(pod) {
			if released[pod.Name] = true; len(released) == count {
				return time.Since(start)
			}
		}
	}
	b.Fatal("the watch ended")
	return 0
}
