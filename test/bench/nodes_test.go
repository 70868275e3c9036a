//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/test/harness"
)

// BenchmarkNodes times reviews, one at a time, as the cluster grows. All but the first have to look at every node.
func BenchmarkNodes(b *testing.B) {
	startCluster(b)
	ns := suite.Namespace(b)
	removeWebhooks(b)
	createConfigMaps(b, ns, 0, 3)
	harness.Must(b, suite.Client.DeleteAllOf(b.Context(), &corev1.Node{})) // The harness's own has no size, and so fits every Pod.
	apart := func(t *corev1.PodTemplateSpec) {
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: t.Labels}},
			},
		}}
	}
	cases := []struct {
		name, warning string
		source        *reviews
	}{
		{"plain", "", newReviews(b, ns, false, unchanged)},
		{"no node has the label", "no node has", newReviews(b, ns, false, func(t *corev1.PodTemplateSpec) {
			t.Spec.NodeSelector = map[string]string{"cloud.example.com/pool": "gpu"}
		})},
		{"no node has the memory", "add a larger node", newReviews(b, ns, false, func(t *corev1.PodTemplateSpec) {
			t.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: amounts("1", "1Ti")}
		})},
		{"host port", "", newReviews(b, ns, false, func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Ports[0].HostPort = 8080 })},
		{"required anti-affinity", "", newReviews(b, ns, false, apart)},
		{"rollout with required anti-affinity", "", newReviews(b, ns, true, apart)},
	}
	have, few := 0, map[string]time.Duration{}
	for _, count := range []int{5, 500, 5000} {
		b.Run(fmt.Sprint("nodes=", count), func(b *testing.B) {
			inParallel(b, have, count, func(i int) error { return suite.Client.Create(b.Context(), node(i)) })
			have = count
			startSluice(b, nil, noDryRun)
			c := newCaller(b)
			for _, each := range cases {
				b.Run(each.name, func(b *testing.B) {
					times := make([]time.Duration, 201)
					for i := range times {
						start := time.Now()
						harness.Must(b, c.admit(sluiceURL("/validate"), each.source.next(), each.warning))
						times[i] = time.Since(start)
					}
					median := quantile(times, 0.5)
					few[each.name] = cmp.Or(few[each.name], median)
					report(b, milliseconds(median), "ms")
					atMost(b, milliseconds(median-few[each.name]), 5, "added-ms")
				})
			}
		})
	}
}
