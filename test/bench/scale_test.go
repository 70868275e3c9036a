//go:build bench

package bench

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/test/harness"
)

// size counts the objects of a cluster. Each Deployment has three ReplicaSets.
type size struct{ pods, deployments, configMaps, nodes int }

// part returns the given part of the largest cluster that Kubernetes supports.
func part(divisor int) size {
	return size{150000 / divisor, 10000 / divisor, 10000 / divisor, 5000 / divisor}
}

// population is objects that ask nothing of Sluice.
type population struct {
	size
	ns   *harness.Namespace
	sets []*appsv1.ReplicaSet
}

func (p *population) grow(b *testing.B, to size) {
	b.Helper()
	createConfigMaps(b, p.ns, p.configMaps, to.configMaps)
	inParallel(b, p.nodes, to.nodes, func(i int) error { return suite.Client.Create(b.Context(), node(i)) })
	p.sets = append(p.sets, make([]*appsv1.ReplicaSet, to.deployments-p.deployments)...)
	inParallel(b, p.deployments, to.deployments, func(i int) (err error) {
		p.sets[i], err = createDeployment(b.Context(), p.ns.Client, fmt.Sprint("app-", i))
		return err
	})
	inParallel(b, p.pods, to.pods, func(i int) error { return createRunningPod(b.Context(), p.ns.Client, p.sets[i%len(p.sets)], i) })
	p.size = to
}

// footprint is in MiB.
type footprint struct{ peak, live float64 }

// measure starts Sluice three times, and has it answer reviews for a moment, so that its heap grows as far as it will.
func measure(b *testing.B, source *reviews, env ...string) footprint {
	b.Helper()
	var peaks, lives []float64
	for range 3 {
		s, c := startSluice(b, env, noDryRun), newCaller(b)
		for range 4 {
			load(b, c, sluiceURL("/validate"), source)
			lives = append(lives, s.metric(b, "go_gc_heap_live_bytes")/(1<<20))
		}
		peaks = append(peaks, s.peak(b))
		c.CloseIdleConnections()
		s.stop()
	}
	// What a collection finds alive includes the reviews of that moment, so the least is nearest to what is kept.
	return footprint{quantile(peaks, 0.5), slices.Min(lives)}
}

// BenchmarkScale measures memory at a fiftieth and a fifth of the largest cluster, and draws the line on to the whole.
func BenchmarkScale(b *testing.B) {
	startCluster(b)
	removeWebhooks(b)
	p := &population{ns: suite.Namespace(b)}
	source := newReviews(b, p.ns, false, unchanged)
	const inPages = "KUBE_FEATURE_WatchListClient=false"
	report(b, measure(b, newReviews(b, p.ns, false, func(t *corev1.PodTemplateSpec) {
		t.Spec = corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}
	})).peak, "empty-MiB")

	p.grow(b, part(50))
	small, smallInPages := measure(b, source), measure(b, source, inPages)
	fewPods := part(5)
	fewPods.pods = p.pods
	p.grow(b, fewPods)
	before := measure(b, source)
	p.grow(b, part(5))
	large, largeInPages := measure(b, source), measure(b, source, inPages)

	whole := func(fiftieth, fifth footprint) float64 {
		return fifth.peak + (fifth.peak-fiftieth.peak)*(1-0.2)/(0.2-0.02)
	}
	report(b, small.peak, "fiftieth-MiB")
	report(b, before.peak, "fifth-with-few-pods-MiB")
	report(b, large.peak, "fifth-MiB")
	report(b, smallInPages.peak, "fiftieth-in-pages-MiB")
	report(b, largeInPages.peak, "fifth-in-pages-MiB")
	atMost(b, whole(small, large), 256, "whole-MiB")
	atMost(b, whole(smallInPages, largeInPages), 256, "whole-in-pages-MiB")
	atMost(b, (large.live-before.live)*(1<<20)/float64(p.pods-fewPods.pods), 200, "live-bytes/pod")
}
