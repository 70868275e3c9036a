//go:build bench

package bench

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"
)

const (
	clients   = 16
	rounds    = 15
	roundTime = 500 * time.Millisecond
)

// BenchmarkAdmission sends reviews to Sluice and to a webhook that does nothing, in alternating rounds.
func BenchmarkAdmission(b *testing.B) {
	startCluster(b)
	ns := suite.Namespace(b)
	removeWebhooks(b)
	noopAddress := freeAddress(b)
	_, port, _ := net.SplitHostPort(noopAddress)
	run(b, "test/bench/noop", nil, "--port="+port, "--cert-dir="+suite.Sandbox.CertDir)
	sources := map[string]*reviews{"6kB": newReviews(b, ns, false, unchanged), "1.5kB": smallReviews(b, ns)}

	have := 0
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint("configmaps=", count), func(b *testing.B) {
			createConfigMaps(b, ns, have, count)
			have = count
			s := startSluice(b, nil, noDryRun)
			for _, path := range []string{"/validate", "/mutate"} {
				for _, size := range []string{"6kB", "1.5kB"} {
					b.Run(path[1:]+"/"+size, func(b *testing.B) {
						calls, start := s.apiCalls(b), time.Now()
						compare(b, sluiceURL(path), "https://"+noopAddress+path, sources[size])
						// The mutating webhook asks every 10 s whether the cluster has Karpenter.
						atMost(b, s.apiCalls(b)-calls, map[string]float64{"/mutate": time.Since(start).Seconds()/10 + 1}[path], "API-calls")
						atMost(b, s.peak(b), 80, "peak-MiB")
					})
				}
			}
		})
	}
}

func compare(b *testing.B, sluiceURL, noopURL string, source *reviews) {
	c := newCaller(b)
	load(b, c, sluiceURL, source)
	load(b, c, noopURL, source)
	var rates, tails []float64
	var ours, theirs int
	for range rounds {
		s, n := load(b, c, sluiceURL, source), load(b, c, noopURL, source)
		rates, tails = append(rates, float64(len(s))/float64(len(n))), append(tails, float64(quantile(s, 0.99))/float64(quantile(n, 0.99)))
		ours, theirs = ours+len(s), theirs+len(n)
	}
	atLeast(b, quantile(rates, 0.5), 0.5, "rate-ratio")
	report(b, quantile(tails, 0.5), "p99-ratio")
	report(b, float64(ours)/(rounds*roundTime.Seconds()), "reviews/s")
	report(b, float64(theirs)/(rounds*roundTime.Seconds()), "noop-reviews/s")
	report(b, float64(len(source.template)), "review-bytes")
}

// load returns the latency of each review that is answered in one round. Each must be admitted without a word.
func load(b *testing.B, c caller, url string, source *reviews) []time.Duration {
	b.Helper()
	latencies := make([][]time.Duration, clients)
	end := time.Now().Add(roundTime)
	inParallel(b, 0, clients, func(i int) error {
		for start := time.Now(); start.Before(end); start = time.Now() {
			if err := c.admit(url, source.next(), ""); err != nil {
				return err
			}
			latencies[i] = append(latencies[i], time.Since(start))
		}
		return nil
	})
	return slices.Concat(latencies...)
}
