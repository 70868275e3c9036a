//go:build bench

package bench

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/harness"
)

// BenchmarkFailures has 2,000 Deployments in 40 namespaces run well, and then all begin to crash at once.
func BenchmarkFailures(b *testing.B) {
	startCluster(b)
	removeWebhooks(b)
	const count, perNamespace = 2000, 50
	var namespaces []*harness.Namespace
	for range count / perNamespace {
		namespaces = append(namespaces, suite.Namespace(b))
		createConfigMaps(b, namespaces[len(namespaces)-1], 0, 3)
	}
	name := func(i int) string { return fmt.Sprint("app-", i) }
	of := func(i int) client.Client { return namespaces[i/perNamespace].Client }
	pods := make([]string, count)
	inParallel(b, 0, count, func(i int) error {
		set, err := createDeployment(b.Context(), of(i), name(i))
		if err != nil {
			return err
		}
		pods[i] = podOf(set, i).Name
		revision := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"deployment.kubernetes.io/revision": "3"}}}`))
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name(i)}}
		return errors.Join(of(i).Status().Patch(b.Context(), d, revision), of(i).Patch(b.Context(), set, revision),
			createRunningPod(b.Context(), of(i), set, i))
	})
	s := startSluice(b, nil, "--audit-interval=1h")
	time.Sleep(3 * time.Second) // for the reconcilers' first pass

	timePlugin(b, "wait-for-one-s", "wait", "--namespace", namespaces[0].Name, "deployment/app-0")
	timePlugin(b, "wait-for-all-s", "wait", "--all-namespaces", "--selector=app.kubernetes.io/managed-by=Helm")

	// A tenth of the workloads are scaled, and have their Pods a moment later.
	before := s.apiCalls(b)
	inParallel(b, 0, count/10, func(i int) error {
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name(i * 10)}}
		err := of(i*10).Patch(b.Context(), d, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 4}}`)))
		for _, available := range []int32{3, 4} {
			d.Status.ObservedGeneration, d.Status.Replicas, d.Status.UpdatedReplicas = d.Generation, 4, 4
			d.Status.ReadyReplicas, d.Status.AvailableReplicas = available, available
			err = errors.Join(err, of(i*10).Status().Update(b.Context(), d))
		}
		return err
	})
	time.Sleep(time.Minute)
	atMost(b, s.apiCalls(b)-before, 0, "requests-while-sound")

	crash := func(restarts int) {
		now := time.Now().UTC().Format(time.RFC3339)
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Ready", "status": "False"}],
			"containerStatuses": [{"name": "app", "image": "app", "imageID": "", "ready": false, "restartCount": %d,
			"state": {"waiting": {"reason": "CrashLoopBackOff"}},
			"lastState": {"terminated": {"exitCode": 1, "startedAt": %[2]q, "finishedAt": %[2]q}}}]}}`, restarts, now))
		inParallel(b, 0, count, func(i int) error {
			return of(i).Status().Patch(b.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: pods[i]}}, patch)
		})
	}
	before, began, peak, stop := s.apiCalls(b), time.Now(), make(chan float64), make(chan struct{})
	go func() { peak <- s.peakRate(b, stop) }()
	crash(2)
	harness.EventuallyWithin(b, 5*time.Minute, func() error {
		if events := failingEvents(b); len(events) < count {
			return fmt.Errorf("there are %d Events", len(events))
		}
		return nil
	})
	close(stop)
	report(b, time.Since(began).Seconds(), "last-event-s")
	atMost(b, <-peak, 60, "requests/s")
	report(b, (s.apiCalls(b)-before)/count, "requests/workload")

	time.Sleep(15 * time.Second)
	before = s.apiCalls(b)
	crash(3)
	time.Sleep(15 * time.Second)
	atMost(b, s.apiCalls(b)-before, 0, "requests-for-a-further-crash")
	writes := 0
	for _, event := range failingEvents(b) {
		writes += int(event.Count)
	}
	atMost(b, float64(writes)/count, 1, "event-writes/workload")
	atMost(b, s.peak(b), 128, "MiB")
	timePlugin(b, "why-one-s", "why", "--namespace", namespaces[0].Name, "deployment/app-0")
	timePlugin(b, "why-all-s", "why", "--all-namespaces")
}

// timePlugin reports how long a command takes, without its build.
func timePlugin(b *testing.B, unit string, args ...string) {
	b.Helper()
	plugin, began := suite.Build(b, "cmd/kubectl-sluice"), time.Now()
	harness.Must(b, suite.Exec("", plugin, args...).Err)
	report(b, time.Since(began).Seconds(), unit)
}

func failingEvents(b *testing.B) []corev1.Event {
	b.Helper()
	var events corev1.EventList
	harness.Must(b, suite.Client.List(b.Context(), &events, client.HasLabels{"sluice.dev/rule"}))
	for _, event := range events.Items {
		if !strings.Contains(event.Message, "crashes with exit code 1") {
			b.Fatalf("there is the Event %q", event.Message)
		}
	}
	return events.Items
}

// peakRate returns the most requests a second over any ten seconds, until stop is closed.
func (s sluice) peakRate(b *testing.B, stop chan struct{}) (peak float64) {
	const window = 10
	var calls []float64
	var times []time.Time
	for ticks := time.Tick(time.Second); ; {
		calls, times = append(calls, s.apiCalls(b)), append(times, time.Now())
		if last := len(calls) - 1; last >= window {
			peak = max(peak, (calls[last]-calls[last-window])/times[last].Sub(times[last-window]).Seconds())
		}
		select {
		case <-stop:
			return peak
		case <-ticks:
		}
	}
}
