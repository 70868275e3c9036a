//go:build bench

package statuscheck

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

// BenchmarkIntervals starts 500 checks at the same moment, with the default interval, and reports by how much the
// gaps between one check's probes differ from it, as the target sees them. Every tenth check times out.
func BenchmarkIntervals(b *testing.B) {
	const checks, probes = 500, 5
	f := newFixture(b)
	var mu sync.Mutex
	arrivals := map[string][]time.Time{}
	s := serve(b, func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		arrivals[r.URL.Path] = append(arrivals[r.URL.Path], time.Now())
		mu.Unlock()
		if i, _ := strconv.Atoi(r.URL.Path[1:]); i%10 == 0 {
			<-r.Context().Done()
		}
	})
	f.expose("api", s, false)
	for i := range checks {
		f.MustApply(manifest("c"+strconv.Itoa(i),
			fmt.Sprintf("mode: Continuous, failureThreshold: 100, http: {service: api, port: 80, path: /%d}", i)))
	}
	sluice := suite.StartReconcilers(f.Namespace, harness.Reconcilers{Controllers: []string{"statuscheck"}})
	time.Sleep((probes - 1) * interval)
	harness.Eventually(b, func() error {
		var list v1alpha1.StatusCheckList
		harness.Must(b, f.Client.List(b.Context(), &list))
		if i := slices.IndexFunc(list.Items, func(c v1alpha1.StatusCheck) bool { return len(c.Status.Records) < probes }); i >= 0 {
			return fmt.Errorf("%s has too few records", client.ObjectKeyFromObject(&list.Items[i]))
		}
		return nil
	})
	sluice.Stop()

	mu.Lock()
	defer mu.Unlock()
	var off []time.Duration
	for _, times := range arrivals {
		for i := 1; i < len(times); i++ {
			off = append(off, (times[i].Sub(times[i-1]) - interval).Abs())
		}
	}
	slices.Sort(off)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(off)), "gaps")
	for name, share := range map[string]float64{"p50": 0.5, "p99": 0.99, "max": 1} {
		b.ReportMetric(off[int(share*float64(len(off)-1))].Seconds()*1000, name+"-ms-off")
	}
}
