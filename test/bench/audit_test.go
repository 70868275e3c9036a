//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkAudit audits namespaces of 100 Deployments each. One namespace in ten lacks a ConfigMap that all its Deployments need.
func BenchmarkAudit(b *testing.B) {
	startCluster(b)
	removeWebhooks(b)
	const perNamespace = 100
	namespaces := 0
	for _, count := range []int{1000, 10000} {
		for ; namespaces < count/perNamespace; namespaces++ {
			ns, first := suite.Namespace(b), 0
			if namespaces%10 == 0 {
				first = 1
			}
			createConfigMaps(b, ns, first, 3)
			inParallel(b, 0, perNamespace, func(i int) error { return ns.Client.Create(b.Context(), deployment(fmt.Sprint("app-", i))) })
		}
		b.Run(fmt.Sprint("workloads=", count), func(b *testing.B) {
			without := startReady(b, nil, "--audit-interval=0")
			time.Sleep(2 * time.Second) // for the reconcilers' first pass
			base := without.peak(b)
			without.stop()

			s, start := startReady(b, nil, "--audit-interval=1s"), time.Now()
			s.awaitAudits(b, 1)
			atMost(b, time.Since(start).Seconds(), 30, "first-audit-s")
			const writes = `rest_client_requests_total\{[^}]*method="(?:POST|PUT|PATCH|DELETE)"\}`
			first := s.metric(b, writes)
			s.awaitAudits(b, 2)
			report(b, first, "first-writes")
			atMost(b, s.metric(b, writes)-first, 0, "second-writes")
			atMost(b, s.peak(b)-base, 32, "added-MiB")
			if findings := s.metric(b, "sluice_standing_findings"); findings != float64(count/10) {
				b.Errorf("the audit has %.0f findings, want %d", findings, count/10)
			}
		})
	}
}
