//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// meter counts the requests of one Sluice, and the bytes of their bodies and answers, watches included.
type meter struct{ requests, bytes atomic.Int64 }

func (m *meter) wrap(next http.RoundTripper) http.RoundTripper {
	return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
		m.requests.Add(1)
		m.bytes.Add(r.ContentLength)
		response, err := next.RoundTrip(r)
		if err == nil {
			response.Body = meteredBody{response.Body, m}
		}
		return response, err
	})
}

type meteredBody struct {
	io.ReadCloser
	*meter
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.bytes.Add(int64(n))
	return n, err
}

// settle waits until nothing more is sent or received, and returns the counts since its last call.
func (m *meter) settle() (requests, bytes float64) {
	for last := int64(-1); last != m.bytes.Load(); time.Sleep(300 * time.Millisecond) {
		last = m.bytes.Load()
	}
	return float64(m.requests.Swap(0)), float64(m.bytes.Swap(0))
}

// A step prepares its n-th run in a namespace, and returns what causes it and a check that it has happened.
type step func(b *testing.B, ns *harness.Namespace, n int) (cause func(), done func() error)

func handOver(b *testing.B, ns *harness.Namespace, n int) (cause func(), done func() error) {
	dataset := fmt.Sprint("data-", n)
	first, second := "first-"+dataset, "second-"+dataset
	ns.MustApply(fixture.Dataset(dataset, "") + fixture.Of("Job", first, "writes: "+dataset) + fixture.Of("Job", second, "writes: "+dataset))
	holder := ns.JobPod(first).Name
	harness.Eventually(b, ns.Released(holder))
	waiter := ns.JobPod(second).Name
	harness.Eventually(b, ns.Held(waiter, first))
	ns.CompleteJob(first)
	ns.ReadyPod(holder)
	return func() { ns.SucceedPod(holder) }, ns.Released(waiter)
}

func operationStart(_ *testing.B, ns *harness.Namespace, n int) (cause func(), done func() error) {
	name := fmt.Sprint("task-", n)
	manifest := fixture.Object("sluice.dev/v1alpha1", "Operation", name,
		"spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}}")
	return func() { ns.MustApply(manifest) }, func() error {
		if status := harness.Get[v1alpha1.Operation](ns, name).Status; status.Phase != v1alpha1.OperationRunning {
			return fmt.Errorf("the phase is %q", status.Phase)
		}
		return nil
	}
}

// BenchmarkNeighbours counts what a step costs in namespaces with more and more Pods that ask nothing of Sluice, in turns.
func BenchmarkNeighbours(b *testing.B) {
	startCluster(b)
	sizes := []int{0, 500, 5000}
	namespaces, meters := make([]*harness.Namespace, len(sizes)), make([]meter, len(sizes))
	restore := removeWebhooks(b)
	for i, pods := range sizes {
		namespaces[i] = suite.Namespace(b)
		(&population{ns: namespaces[i]}).grow(b, size{pods: pods, deployments: pods / 15})
		suite.StartReconcilers(namespaces[i], harness.Reconcilers{Wrap: meters[i].wrap})
	}
	restore()
	suite.StartAdmission(b, nil)
	for name, prepare := range map[string]step{"hand-over": handOver, "operation start": operationStart} {
		b.Run(name, func(b *testing.B) {
			requests, bytes := make([][]float64, len(sizes)), make([][]float64, len(sizes))
			for n := range 9 {
				for i, ns := range namespaces {
					cause, done := prepare(b, ns, n)
					meters[i].settle()
					cause()
					harness.Eventually(b, done)
					r, y := meters[i].settle()
					requests[i], bytes[i] = append(requests[i], r), append(bytes[i], y)
				}
			}
			// A pass that meets a stale cache is repeated, by chance, so the cheapest runs are compared. Resource versions grow longer.
			for i, pods := range sizes {
				atMost(b, slices.Min(requests[i]), slices.Min(requests[0]), fmt.Sprint("requests-among-", pods))
				atMost(b, slices.Min(bytes[i]), 1.02*slices.Min(bytes[0]), fmt.Sprint("bytes-among-", pods))
				atMost(b, slices.Max(bytes[i]), 3*slices.Min(bytes[0]), fmt.Sprint("most-bytes-among-", pods))
			}
		})
	}
}
