//go:build bench

package poolset

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

// BenchmarkStatusFollowsPod times the way from sending a Pod's change of readiness to a watcher's sight of the new count,
// in a PoolSet of two pools of 25.
func BenchmarkStatusFollowsPod(b *testing.B) {
	const changes = 200
	ns := suite.Namespace(b)
	reconcilers(ns)
	ns.MustApply(configMap("conf", "fe.conf", "query_port=9031") +
		poolSet("db", configured("conf")+", replicas: 25", "name: be, replicas: 25"))
	bringUp(b, ns, "db-fe")
	bringUp(b, ns, "db-be")
	harness.Eventually(b, condition(ns, "db", "Ready", true))
	watch, err := suite.Client.Watch(b.Context(), &v1alpha1.PoolSetList{}, client.InNamespace(ns.Name), &client.ListOptions{
		Raw: &metav1.ListOptions{ResourceVersion: "0"},
	})
	harness.Must(b, err)
	defer watch.Stop()

	pod := harness.Get[corev1.Pod](ns, "db-fe-0")
	ready := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	var lags []time.Duration
	for b.Loop() {
		for i := range changes {
			pod.Status.Conditions[ready].Status = []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionTrue}[i%2]
			sent := time.Now()
			harness.Must(b, ns.Client.Status().Update(b.Context(), pod))
			for healthy := int32(0); healthy != int32(49+i%2); {
				set, ok := (<-watch.ResultChan()).Object.(*v1alpha1.PoolSet)
				if !ok {
					b.Fatal("the watch has ended")
				}
				healthy = set.Status.HealthyInstances
			}
			lags = append(lags, time.Since(sent))
		}
	}
	slices.Sort(lags)
	for unit, lag := range map[string]time.Duration{
		"p50-ms": lags[len(lags)/2], "p99-ms": lags[len(lags)*99/100], "max-ms": lags[len(lags)-1],
	} {
		b.ReportMetric(lag.Seconds()*1000, unit)
	}
}
