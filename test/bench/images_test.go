//go:build bench

package bench

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/registries"
)

// BenchmarkImages times reviews, one at a time, among 1,000 nodes and with a registry on loopback.
func BenchmarkImages(b *testing.B) {
	startCluster(b)
	removeWebhooks(b)
	on, off := suite.Namespace(b), suite.Namespace(b)
	off.Patch(off.Name, &corev1.Namespace{}, "metadata: {annotations: {sluice.dev/rules: image-unusable=off}}")
	createConfigMaps(b, on, 0, 3)
	createConfigMaps(b, off, 0, 3)
	inParallel(b, 0, 1000, func(i int) error { return suite.Client.Create(b.Context(), node(i)) })
	r := registries.Start(b)
	of := func(ns *harness.Namespace, image string) *reviews {
		return newReviews(b, ns, false, func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Image = image })
	}
	warm, fresh := r.Push("warm:1", registries.Image{}), r.Push("fresh:1", registries.Image{})
	with, without, burst, unanswered := of(on, warm), of(off, warm), of(on, fresh), of(on, r.Host+"/warm:"+serial)
	startSluice(b, nil, noDryRun, "--registry="+r.Host, "--registry-ca="+r.CAFile)
	c := newCaller(b)
	timed := func(b *testing.B, source *reviews) time.Duration {
		body, start := source.next(), time.Now()
		harness.Must(b, c.admit(sluiceURL("/validate"), body, ""))
		return time.Since(start)
	}

	b.Run("a warm cache", func(b *testing.B) {
		var withRule, withoutRule []time.Duration
		for range 1001 {
			withRule, withoutRule = append(withRule, timed(b, with)), append(withoutRule, timed(b, without))
		}
		atLeast(b, float64(len(r.Requests("HEAD /v2/warm/"))), 1, "HEADs")
		atMost(b, milliseconds(quantile(withRule, 0.5)-quantile(withoutRule, 0.5)), 0.5, "added-ms")
	})
	b.Run("100 applies of a new image", func(b *testing.B) {
		inParallel(b, 0, 100, func(int) error { return c.admit(sluiceURL("/validate"), burst.next(), "") })
		atMost(b, float64(len(r.Requests("HEAD /v2/fresh/"))), 1, "HEADs")
		atMost(b, float64(len(r.Requests("GET /v2/fresh/manifests/"))), 1, "pulls")
	})
	b.Run("a registry that hangs", func(b *testing.B) {
		r.Intercept(registries.Hang)
		atMost(b, milliseconds(timed(b, unanswered)), 2000, "first-ms")
		// They go on until the first look-up has timed out, and past that.
		var slowest time.Duration
		for range 120 {
			slowest = max(slowest, timed(b, unanswered))
			time.Sleep(100 * time.Millisecond)
		}
		atMost(b, milliseconds(slowest), 100, "slowest-later-ms")
	})
}
