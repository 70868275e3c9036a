package operation_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

// left checks that Sluice has let go of an Operation. With no garbage collector, one deleted in the foreground stays.
func (r *rig) left(name string) func() error {
	return func() error {
		var op v1alpha1.Operation
		if err := r.Read(name, &op); err != nil {
			return client.IgnoreNotFound(err)
		}
		if strings.Contains(fmt.Sprint(op.Finalizers), v1alpha1.Finalizer) {
			return fmt.Errorf("operation %s has its finalizer: %+v", name, op.Status)
		}
		return nil
	}
}

const skips = "sluice_teardowns_skipped_total"

// counted reads a counter that has one label.
func counted(t *testing.T, name, label string) float64 {
	t.Helper()
	families, err := metrics.Registry.Gather()
	harness.Must(t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == name && series.GetLabel()[0].GetValue() == label {
				return series.GetCounter().GetValue()
			}
		}
	}
	return 0
}

// wantSkip waits for the log line and the metric of a skipped teardown.
func (r *rig) wantSkip(t *testing.T, reason string, before float64) {
	t.Helper()
	harness.Eventually(t, func() error {
		if logs := r.sluice.Logs(); !strings.Contains(logs, "Skipped the teardown") || counted(t, skips, reason) != before+1 {
			return fmt.Errorf("%v skips for the %s, and the log:\n%s", counted(t, skips, reason)-before, reason, logs)
		}
		return nil
	})
}

func TestChainIsTornDownInReverse(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("db", teardown) + operation("app", teardown, "after: [operation/db]"))
	r.complete("db", 1)
	run := r.job("app", "1", 1).Name
	pod := r.runPod(run)

	foreground := client.PropagationPolicy(metav1.DeletePropagationForeground)
	r.Delete("db", &v1alpha1.Operation{}, foreground)
	r.await("db", deleting, "WaitingForDependants", "in case operation/app is deleted too")
	r.Delete("app", &v1alpha1.Operation{}, foreground)
	harness.Eventually(t, r.Gone(run, &batchv1.Job{}))
	r.Delete(pod.Name, &corev1.Pod{})
	r.clock.Step(time.Hour)
	r.await("app", deleting, "WaitingForPods", pod.Name)
	harness.Consistently(t, r.made(2))

	r.RemovePod(pod.Name)
	job := r.job("app", "teardown", 1)
	if len(job.OwnerReferences) > 0 || job.Spec.Template.Annotations[v1alpha1.AnnotationTeardownOf] != "app" {
		t.Errorf("the teardown has the owners %v and the annotations %v", job.OwnerReferences, job.Spec.Template.Annotations)
	}
	harness.Consistently(t, r.made(3))
	r.CompleteJob(job.Name)
	harness.Eventually(t, r.left("app"))
	r.Patch("app", &v1alpha1.Operation{}, "metadata: {finalizers: null}") // as the garbage collector would

	last := r.job("db", "teardown", 1).Name
	r.CompleteJob(last)
	harness.Eventually(t, r.left("db"))
	harness.Must(t, r.Gone(job.Name, &batchv1.Job{})())
	harness.Must(t, r.Gone(last, &batchv1.Job{})())
	harness.Consistently(t, r.made(4))
}

func TestLongNamesStayValidAndDistinct(t *testing.T) {
	t.Parallel()
	for _, length := range []int{63, 253} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			seen := map[string]bool{}
			note := func(name string) string {
				if seen[name] || len(validation.IsDNS1123Label(name)) > 0 {
					t.Errorf("%s is repeated or invalid", name)
				}
				seen[name] = true
				return name
			}
			for _, last := range []string{"a", "b"} {
				name := strings.Repeat("x.y", 84)[:length-2] + "z" + last
				r.MustApply(operation(name, before, teardown))
				for _, run := range []string{"1", "2"} {
					r.report(note(r.check(run)), v1alpha1.CheckPassed)
					job := note(r.job(name, run, 1).Name)
					r.SucceedPod(r.JobPod(job).Name)
					r.CompleteJob(job)
					r.await(name, complete, "Succeeded")
					harness.Eventually(t, r.has(0, &v1alpha1.StatusCheckList{}))
					r.request(name, "again")
				}
				r.Delete(name, &v1alpha1.Operation{})
				r.CompleteJob(note(r.job(name, "teardown", 1).Name))
				harness.Eventually(t, r.left(name))
			}
		})
	}
}

func TestFailedTeardownIsRetriedUntilItIsSkipped(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", teardown))
	r.complete("a", 1)
	r.Delete("a", &v1alpha1.Operation{})
	r.FailJob(r.job("a", "teardown", 1).Name)
	r.await("a", deleting, "TeardownFailed", "backoff limit", "sluice.dev/skip-teardown")
	harness.Eventually(t, r.recorded("Warning", "TeardownFailed"))
	harness.Consistently(t, r.made(2))
	r.clock.Step(10 * time.Second)
	r.FailJob(r.job("a", "teardown", 2).Name)
	r.await("a", deleting, "TeardownFailed", "attempt 3 is due")

	r.Patch("a", &v1alpha1.Operation{}, "spec: {"+strings.Replace(teardown, "image: i", "image: j", 1)+"}")
	r.job("a", "teardown", 3)
	before := counted(t, skips, "annotation")
	r.Patch("a", &v1alpha1.Operation{}, `metadata: {annotations: {sluice.dev/skip-teardown: "true"}}`)
	harness.Eventually(t, r.left("a"))
	harness.Must(t, r.has(1, &batchv1.JobList{})()) // the run's, which is the garbage collector's to remove
	harness.Eventually(t, r.recorded("Warning", "TeardownSkipped"))
	r.wantSkip(t, "annotation", before)
}

func TestTeardownRunsOnceThoughTheFinalizerCannotBeDropped(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	r := newRig(t, failing(func(request *http.Request) bool {
		return broken.Load() && request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, "/operations/a")
	}))
	r.MustApply(operation("a", teardown))
	r.complete("a", 1)
	broken.Store(true)
	r.Delete("a", &v1alpha1.Operation{})
	job := r.job("a", "teardown", 1).Name
	r.CompleteJob(job)
	harness.Eventually(t, r.Gone(job, &batchv1.Job{}))
	r.restart()
	r.clock.Step(time.Hour)
	harness.Consistently(t, r.made(2))
	broken.Store(false)
	harness.Eventually(t, r.left("a"))
}

func TestTeardownTakesTheLocksOfADatasetThatIsGoing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(dataset("data") + operation("a", teardown, "writes: [data]") + operation("reader", "reads: [data]"))
	r.complete("a", 1)
	reader := r.job("reader", "1", 1).Name
	readerPod := r.runPod(reader)
	r.Delete("data", &v1alpha1.Dataset{})
	r.Delete("a", &v1alpha1.Operation{})
	pod := r.JobPod(r.job("a", "teardown", 1).Name)
	r.await("a", deleting, "WaitingForLock", reader)
	r.SucceedPod(readerPod.Name)
	r.CompleteJob(reader)
	harness.Eventually(t, r.Released(pod.Name))
}

func TestNothingIsTornDownIfNothingRan(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", teardown, "after: [job/absent]"))
	r.await("a", pending, "WaitingForDependency")
	r.Delete("a", &v1alpha1.Operation{})
	harness.Eventually(t, r.left("a"))
	harness.Must(t, r.made(0)())
}

func TestDeletedNamespaceSkipsTheTeardown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", teardown))
	job := r.job("a", "1", 1).Name
	r.runPod(job)
	before := counted(t, skips, "namespace")
	r.Delete(r.Name, &corev1.Namespace{})
	r.Delete(job, &batchv1.Job{}) // as the namespace controller would
	r.Delete("a", &v1alpha1.Operation{})
	harness.Eventually(t, r.left("a"))
	harness.Must(t, r.Gone(job, &batchv1.Job{})())
	r.wantSkip(t, "namespace", before)
}

func TestJobIsLetGoWhenItsOperationIsRemovedByForce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a"))
	job := r.job("a", "1", 1).Name
	r.sluice.Stop()
	r.Delete("a", &v1alpha1.Operation{})
	r.Patch("a", &v1alpha1.Operation{}, "metadata: {finalizers: null}")
	r.Delete(job, &batchv1.Job{})
	r.start()
	harness.Eventually(t, r.Gone(job, &batchv1.Job{}))
}

func TestJobThatLosesALabelIsNeitherRepeatedNorLeftStuck(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", teardown, "retries: 1"))
	lose := func(run string) string {
		job := r.job("a", run, 1).Name
		for _, label := range []string{v1alpha1.LabelOperation, v1alpha1.LabelRun, v1alpha1.LabelAttempt} {
			r.Patch(job, &batchv1.Job{}, "metadata: {labels: {"+label+": null}}")
		}
		return job
	}
	job := lose("1")
	r.complete("a", 1)
	r.Delete(job, &batchv1.Job{}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	harness.Eventually(t, r.Gone(job, &batchv1.Job{}))

	r.Delete("a", &v1alpha1.Operation{})
	r.job("a", "teardown", 1)
	r.sluice.Stop()
	job = lose("teardown")
	r.CompleteJob(job)
	r.start()
	harness.Eventually(t, r.left("a"))
	harness.Must(t, r.Gone(job, &batchv1.Job{})())
	harness.Must(t, r.made(2)())
}
