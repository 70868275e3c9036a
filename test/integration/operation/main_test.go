// Package operation_test tests Operations on a real API server. The tests do the work of the Job controller and the kubelet.
package operation_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/transport"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/reconcile"
	"github.com/sluice-gate/sluice/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

const (
	template = `{spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`
	teardown = "teardownTemplate: " + template
	probe    = "http: {service: api, port: 80}"
)

// operation returns a manifest with the given spec fields, and a jobTemplate unless they have one.
func operation(name string, fields ...string) string {
	if !strings.Contains(strings.Join(fields, ""), "jobTemplate:") {
		fields = append(fields, "jobTemplate: "+template)
	}
	return fmt.Sprintf("---\n{apiVersion: sluice.dev/v1alpha1, kind: Operation, metadata: {name: %s}, spec: {%s}}\n", name,
		strings.Join(fields, ", "))
}

func dataset(name string) string {
	return "---\n{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: " + name + "}}\n"
}

func plainJob(name string) string {
	return "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: " + name + "}, " + template[1:] + "\n"
}

// rig is a namespace with reconcilers on a fake clock. That for StatusCheck is off: tests write the verdicts.
type rig struct {
	*harness.Namespace
	t      testing.TB
	clock  *clocktesting.FakeClock
	wrap   transport.WrapperFunc
	sluice *harness.Instance
	// created counts the requests to create a Job, over all restarts.
	created atomic.Int32
}

func newRig(t testing.TB, wraps ...transport.WrapperFunc) *rig {
	t.Helper()
	r := &rig{Namespace: suite.Namespace(t), t: t, clock: clocktesting.NewFakeClock(time.Now().Truncate(time.Second))}
	count := func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(request *http.Request) (*http.Response, error) {
			if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/jobs") {
				r.created.Add(1)
			}
			return next.RoundTrip(request)
		})
	}
	r.wrap = transport.Wrappers(append(wraps, count)...)
	r.start()
	return r
}

func (r *rig) start() {
	r.sluice = suite.StartReconcilers(r.Namespace, harness.Reconcilers{
		Controllers: []string{"operation", "hold", "dataset"}, Clock: r.clock, Wrap: r.wrap,
	})
}

// restart returns once the new reconcilers are at work, so that a test can then assert that they do nothing.
func (r *rig) restart() {
	r.t.Helper()
	r.sluice.Stop()
	r.start()
	const canary = "canary"
	r.MustApply(operation(canary, "suspend: true"))
	r.await(canary, v1alpha1.OperationPending, "Suspended")
	r.Delete(canary, &v1alpha1.Operation{})
	harness.Eventually(r.t, r.Gone(canary, &v1alpha1.Operation{}))
}

// failing makes the requests fail for which when is true.
func failing(when func(*http.Request) bool) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(request *http.Request) (*http.Response, error) {
			if when(request) {
				return nil, errors.New("injected fault")
			}
			return next.RoundTrip(request)
		})
	}
}

func savesStatus(request *http.Request) bool {
	return strings.Contains(request.URL.Path, "/operations/") && strings.HasSuffix(request.URL.Path, "/status")
}

func (r *rig) op(name string) *v1alpha1.Operation {
	r.t.Helper()
	return harness.Get[v1alpha1.Operation](r.Namespace, name)
}

// is checks that an Operation's status is current, and has the phase and, on its Ready condition, the reason and message parts.
func (r *rig) is(name string, phase v1alpha1.OperationPhase, reason string, parts ...string) func() error {
	return func() error {
		op := r.op(name)
		c := meta.FindStatusCondition(op.Status.Conditions, v1alpha1.ConditionReady)
		if op.Status.ObservedGeneration != op.Generation || op.Status.Phase != phase || c.Reason != reason ||
			slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(c.Message, part) }) {
			return fmt.Errorf("operation %s is %s with %+v; want %s, %s, %q", name, op.Status.Phase, c, phase, reason, parts)
		}
		return nil
	}
}

func (r *rig) await(name string, phase v1alpha1.OperationPhase, reason string, parts ...string) *v1alpha1.Operation {
	r.t.Helper()
	harness.Eventually(r.t, r.is(name, phase, reason, parts...))
	return r.op(name)
}

// job waits until the status names the Job of a run ("1", "teardown") and attempt, and returns it.
func (r *rig) job(name, run string, attempt int) *batchv1.Job {
	r.t.Helper()
	job := &batchv1.Job{}
	harness.Eventually(r.t, func() error {
		status := r.op(name).Status
		*job = batchv1.Job{}
		if err := r.Read(status.JobName, job); err != nil || job.Labels[v1alpha1.LabelRun] != run ||
			job.Labels[v1alpha1.LabelAttempt] != fmt.Sprint(attempt) {
			return fmt.Errorf("operation %s is not at run %s, attempt %d: %+v", name, run, attempt, status)
		}
		return nil
	})
	return job
}

// complete lets a run succeed with its first Job.
func (r *rig) complete(name string, run int64) *v1alpha1.Operation {
	r.t.Helper()
	r.CompleteJob(r.job(name, fmt.Sprint(run), 1).Name)
	harness.Eventually(r.t, func() error {
		if status := r.op(name).Status; status.LastSuccessfulRun != run {
			return fmt.Errorf("run %d of %s has not succeeded: %+v", run, name, status)
		}
		return nil
	})
	return r.op(name)
}

func (r *rig) request(name, value string) {
	r.t.Helper()
	r.Patch(name, &v1alpha1.Operation{}, fmt.Sprintf("metadata: {annotations: {sluice.dev/run: %q}}", value))
}

// made checks how many Jobs the reconcilers have asked for in all.
func (r *rig) made(want int32) func() error {
	return func() error {
		if got := r.created.Load(); got != want {
			return fmt.Errorf("%d Jobs were made, want %d", got, want)
		}
		return nil
	}
}

// has checks how many objects of a list's kind the namespace has.
func (r *rig) has(want int, list client.ObjectList) func() error {
	return func() error {
		if err := r.Client.List(r.t.Context(), list); err != nil || meta.LenList(list) == want {
			return err
		}
		return fmt.Errorf("%T has %d items, want %d", list, meta.LenList(list), want)
	}
}

// check waits for the namespace's only StatusCheck of a run.
func (r *rig) check(run string) string {
	r.t.Helper()
	var list v1alpha1.StatusCheckList
	harness.Eventually(r.t, func() error {
		if err := r.Client.List(r.t.Context(), &list, client.MatchingLabels{v1alpha1.LabelRun: run}); err != nil || len(list.Items) == 1 {
			return err
		}
		return fmt.Errorf("run %s has %d checks, want 1", run, len(list.Items))
	})
	return list.Items[0].Name
}

// report sets a check's phase. Unless that is Failed, the check has had a success.
func (r *rig) report(name string, phase v1alpha1.CheckPhase) {
	r.t.Helper()
	var check v1alpha1.StatusCheck
	r.UpdateStatus(name, &check, func() {
		summary := reconcile.Stalled("ThresholdReached", "status 503")
		if check.Status.Phase = phase; phase != v1alpha1.CheckFailed {
			summary, check.Status.LastSuccessfulTime = reconcile.Ready("Succeeding", "status 200"), new(metav1.Now())
		}
		reconcile.Summarize(&check.Status.CommonStatus, check.Generation, time.Now(), summary)
	})
}

// holds asserts which of an Operation's conditions are True, and that all are current.
func (r *rig) holds(name string, want ...string) {
	r.t.Helper()
	op := r.op(name)
	var got []string
	for _, c := range op.Status.Conditions {
		if c.Status == metav1.ConditionTrue {
			got = append(got, c.Type)
		}
		if c.ObservedGeneration != op.Generation {
			r.t.Errorf("condition %s is of generation %d, want %d", c.Type, c.ObservedGeneration, op.Generation)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("operation %s has the conditions %q, want %q", name, got, want)
	}
}

// recorded checks that an Event about an Operation is stored.
func (r *rig) recorded(kind, reason string) func() error {
	return func() error {
		var events eventsv1.EventList
		if err := r.Client.List(r.t.Context(), &events); err != nil {
			return err
		}
		if !slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool {
			return e.Regarding.Kind == "Operation" && e.Type == kind && e.Reason == reason
		}) {
			return fmt.Errorf("no %s Event %s among %d", kind, reason, len(events.Items))
		}
		return nil
	}
}

// runPod makes a Pod of a Job, and runs it once it is past its gate.
func (r *rig) runPod(job string) *corev1.Pod {
	r.t.Helper()
	pod := r.JobPod(job)
	harness.Eventually(r.t, r.Released(pod.Name))
	r.RunPod(pod.Name)
	return pod
}
