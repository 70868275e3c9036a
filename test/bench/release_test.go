//go:build bench

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

// BenchmarkRelease times the way from a dependency's becoming ready to the last gate's being lifted, as a watch sees it.
// In turns with that, it lifts another controller's gate from as many Pods with one bare patch each.
func BenchmarkRelease(b *testing.B) {
	startCluster(b)
	s := startSluice(b, nil)
	harness.Eventually(b, suite.Answers)
	for _, count := range []int{1, 50, 500} {
		b.Run(fmt.Sprint("pods=", count), func(b *testing.B) {
			var ours, bare []time.Duration
			var ratios, patches []float64
			for i := range 5 {
				took, patched := timeRelease(b, s, count)
				ours, bare = append(ours, took), append(bare, timeBarePatches(b, count))
				ratios, patches = append(ratios, float64(ours[i])/float64(bare[i])), append(patches, patched)
			}
			report(b, milliseconds(quantile(ours, 0.5)), "ms")
			report(b, milliseconds(quantile(bare, 0.5)), "bare-ms")
			atMost(b, slices.Max(patches)/float64(count), 1, "patches/pod")
			if count == 500 {
				atMost(b, quantile(ratios, 0.5), 1.3, "ratio")
			}
		})
	}
}

// gatedPods creates a Deployment with the given change, and Pods of it.
func gatedPods(b *testing.B, count int, change func(*corev1.PodTemplateSpec)) *harness.Namespace {
	b.Helper()
	ns, d := suite.Namespace(b), deployment("web")
	change(&d.Spec.Template)
	harness.Must(b, ns.Client.Create(b.Context(), d))
	set := ns.ReplicaSet(d.Name)
	controller := ns.As("system:serviceaccount:kube-system:replicaset-controller")
	inParallel(b, 0, count, func(i int) error { return controller.Client.Create(b.Context(), podOf(set, i)) })
	return ns
}

func timeRelease(b *testing.B, s sluice, count int) (took time.Duration, patches float64) {
	b.Helper()
	ns := gatedPods(b, count, func(t *corev1.PodTemplateSpec) { t.Annotations[v1alpha1.AnnotationAfter] = "configmap/conf-0" })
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
	patched := func() float64 {
		time.Sleep(300 * time.Millisecond) // for the passes that follow the last patch
		return s.metric(b, `rest_client_requests_total\{[^}]*method="PATCH"\}`)
	}
	before := patched()
	took = timeLifting(b, ns, &pods, func() { createConfigMaps(b, ns, 0, 1) })
	return took, patched() - before
}

func timeBarePatches(b *testing.B, count int) time.Duration {
	b.Helper()
	ns := gatedPods(b, count, func(t *corev1.PodTemplateSpec) {
		t.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/hold"}}
	})
	var pods corev1.PodList
	harness.Must(b, ns.Client.List(b.Context(), &pods))
	patch := client.RawPatch(types.StrategicMergePatchType,
		[]byte(`{"spec":{"schedulingGates":[{"$patch":"delete","name":"example.com/hold"}]}}`))
	return timeLifting(b, ns, &pods, func() {
		inParallel(b, 0, count, func(i int) error { return ns.Client.Patch(b.Context(), &pods.Items[i], patch) })
	})
}

// timeLifting returns the time from the start of cause until a watch has shown each of the Pods without a gate.
func timeLifting(b *testing.B, ns *harness.Namespace, pods *corev1.PodList, cause func()) time.Duration {
	b.Helper()
	watch, err := suite.Client.Watch(b.Context(), &corev1.PodList{}, &client.ListOptions{
		Namespace: ns.Name, Raw: &metav1.ListOptions{ResourceVersion: pods.ResourceVersion},
	})
	harness.Must(b, err)
	defer watch.Stop()
	start, end := time.Now(), make(chan time.Time, 1)
	go func() {
		defer close(end)
		lifted := map[string]bool{}
		for event := range watch.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && len(pod.Spec.SchedulingGates) == 0 {
				if lifted[pod.Name] = true; len(lifted) == len(pods.Items) {
					end <- time.Now()
					return
				}
			}
		}
	}()
	cause()
	last, ok := <-end
	if !ok {
		b.Fatal("the watch ended")
	}
	return last.Sub(start)
}
