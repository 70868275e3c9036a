//go:build bench

package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/test/harness"
)

// BenchmarkBurst sends very large reviews all at once: each is an update of a Deployment that is nearly as large as etcd takes.
func BenchmarkBurst(b *testing.B) {
	startCluster(b)
	ns := suite.Namespace(b)
	removeWebhooks(b)
	createConfigMaps(b, ns, 0, 3)
	source := newReviews(b, ns, true, func(t *corev1.PodTemplateSpec) {
		c := &t.Spec.Containers[0]
		for i := range 5000 {
			c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("v", 200)})
		}
	})
	for _, count := range []int{10, 100} {
		b.Run(fmt.Sprint("reviews=", count), func(b *testing.B) {
			s, c := startSluice(b, nil, noDryRun), newCaller(b)
			bodies, errs, times := make([][]byte, count), make([]error, count), make([]time.Duration, count)
			for i := range bodies {
				bodies[i] = source.next()
			}
			var group sync.WaitGroup
			start := time.Now()
			for i, body := range bodies {
				group.Go(func() {
					errs[i] = c.admit(sluiceURL("/validate"), body, "")
					times[i] = time.Since(start)
				})
			}
			group.Wait()
			errs = slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, errBusy) })
			harness.Must(b, errors.Join(errs...))
			report(b, float64(len(source.template)), "review-bytes")
			report(b, float64(count-len(errs)), "refused")
			atMost(b, milliseconds(slices.Max(times)), 3000, "slowest-ms") // the webhooks' timeoutSeconds
			atMost(b, s.peak(b), 128, "peak-MiB")
		})
	}
}
