//go:build bench

package operation_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

// BenchmarkSteps walks a chain of Operations forward and tears it down again. Each step is timed from just before
// the request that causes it until a watch shows the next Job.
func BenchmarkSteps(b *testing.B) {
	const length = 50
	steps := map[string][]time.Duration{}
	for b.Loop() {
		r := newRig(b)
		name := func(i int) string { return fmt.Sprint("link-", i) }
		r.MustApply(operation(name(0), teardown, "suspend: true"))
		for i := 1; i < length; i++ {
			r.MustApply(operation(name(i), teardown, "after: [operation/"+name(i-1)+"]"))
		}
		r.await(name(length-1), pending, "WaitingForDependency")

		// A watch from the latest version times out while no Job changes, as the API server's cache then never reaches it.
		jobs, err := suite.Client.Watch(b.Context(), &batchv1.JobList{}, client.InNamespace(r.Name), &client.ListOptions{
			Raw: &metav1.ListOptions{ResourceVersion: "0"},
		})
		harness.Must(b, err)
		next := func(step string, cause func()) string {
			start := time.Now()
			cause()
			for event := range jobs.ResultChan() {
				if job, ok := event.Object.(*batchv1.Job); ok && event.Type == watch.Added {
					steps[step] = append(steps[step], time.Since(start))
					return job.Name
				}
			}
			b.Fatal("the watch has ended")
			return ""
		}
		job := next("run", func() { r.Patch(name(0), &v1alpha1.Operation{}, "spec: {suspend: false}") })
		for range length - 1 {
			job = next("run", func() { r.CompleteJob(job) })
		}
		r.complete(name(length-1), 1)

		r.sluice.Stop()
		for i := range length {
			r.Delete(name(i), &v1alpha1.Operation{})
		}
		job = next("start", r.start)
		for range length - 1 {
			job = next("teardown", func() { r.CompleteJob(job) })
		}
		jobs.Stop()
	}
	for _, step := range []string{"run", "teardown"} {
		times := slices.Sorted(slices.Values(steps[step]))
		b.ReportMetric(float64(times[len(times)/2].Milliseconds()), step+"-median-ms")
		b.ReportMetric(float64(times[len(times)-1].Milliseconds()), step+"-max-ms")
	}
}
