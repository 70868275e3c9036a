package operation_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

const (
	before = "checks: [{name: api, spec: {" + probe + "}}]"
	beside = "checks: [{name: api, spec: {mode: Continuous, " + probe + "}}]"
)

func wantVerdict(t *testing.T, op *v1alpha1.Operation, phase v1alpha1.CheckPhase, message string) {
	t.Helper()
	if diff := cmp.Diff([]v1alpha1.CheckVerdict{{Name: "api", Phase: phase, Message: message}}, op.Status.Checks); diff != "" {
		t.Errorf("verdicts (-want +got):\n%s", diff)
	}
}

func TestEndedIsNotPassed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", before, "retries: 1"))
	r.await("a", pending, "WaitingForCheck", "api")
	r.report(r.check("1"), v1alpha1.CheckFailed)
	wantVerdict(t, r.await("a", failed, "CheckFailed", "check api failed: status 503"), v1alpha1.CheckFailed, "status 503")
	harness.Eventually(t, r.has(0, &v1alpha1.StatusCheckList{}))
	r.clock.Step(time.Hour)
	harness.Consistently(t, r.made(0))
}

func TestAbortIsForGood(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", beside, "retries: 3"))
	r.job("a", "1", 1)
	r.report(r.check("1"), v1alpha1.CheckFailed)
	r.await("a", failed, "CheckFailed")
	nothing := func() error {
		return errors.Join(r.has(0, &batchv1.JobList{})(), r.has(0, &v1alpha1.StatusCheckList{})())
	}
	harness.Eventually(t, nothing)
	harness.Eventually(t, r.recorded("Warning", "RunAborted"))

	r.restart()
	r.clock.Step(time.Hour)
	harness.Consistently(t, nothing)
	r.holds("a", "Stalled", "Failed", "Aborted")
	wantVerdict(t, r.op("a"), v1alpha1.CheckFailed, "status 503")
}

func TestEachRunHasOneCheckOfItsOwn(t *testing.T) {
	t.Parallel()
	lag := &harness.Lag{Resources: []string{"statuschecks"}}
	r := newRig(t, lag.Wrap)
	r.MustApply(operation("a", before, `runPolicy: Cron, schedule: "@every 1h"`))
	r.await("a", pending, "Idle")
	lag.Pause()
	r.clock.Step(90 * time.Minute)
	first := r.check("1")
	for _, nudge := range []string{"one", "two", "three"} {
		r.Patch("a", &v1alpha1.Operation{}, "metadata: {labels: {nudge: "+nudge+"}}")
	}
	harness.Consistently(t, r.is("a", pending, "WaitingForCheck"))
	lag.Resume()
	r.report(first, v1alpha1.CheckPassed)
	wantVerdict(t, r.complete("a", 1), v1alpha1.CheckPassed, "status 200")

	r.clock.Step(time.Hour)
	second := r.check("2")
	harness.Consistently(t, r.made(1))
	if posts := r.sluice.Writes("POST", "/statuschecks"); second == first || len(posts) != 2 {
		t.Errorf("the checks %s and %s took the requests %q, want two of each", first, second, posts)
	}
}

func TestRecordOnlyNotesAFailure(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", "checks: [{name: api, onFailure: Record, spec: {"+probe+"}}]"))
	r.report(r.check("1"), v1alpha1.CheckFailed)
	wantVerdict(t, r.complete("a", 1), v1alpha1.CheckFailed, "status 503")
	r.holds("a", "Ready", "Complete")
	harness.Eventually(t, r.recorded("Warning", "CheckFailed"))
}

func TestContinuousCheckOutlastsAQuickJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", beside, "historyLimit: 0"))
	r.CompleteJob(r.job("a", "1", 1).Name)
	r.await("a", running, "WaitingForCheck", "first success")
	harness.Eventually(t, r.has(0, &batchv1.JobList{}))
	r.report(r.check("1"), v1alpha1.CheckRunning)
	wantVerdict(t, r.await("a", complete, "Succeeded"), v1alpha1.CheckPassed, "status 200")
	harness.Must(t, r.made(1)())
}

func TestCorrectedCheckReplacesOneWithoutAVerdict(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", strings.Replace(before, "service: api", "service: aip", 1)))
	misspelt := r.check("1")
	r.MustApply(operation("a", before))
	harness.Eventually(t, r.Gone(misspelt, &v1alpha1.StatusCheck{}))
	r.report(r.check("1"), v1alpha1.CheckPassed)
	wantVerdict(t, r.complete("a", 1), v1alpha1.CheckPassed, "status 200")
}

func TestOrphanedCheckIsRemoved(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", beside))
	job, check := r.job("a", "1", 1).Name, r.check("1")
	r.Patch(check, &v1alpha1.StatusCheck{}, "metadata: {ownerReferences: null}") // as the garbage collector would
	r.Delete("a", &v1alpha1.Operation{}, client.PropagationPolicy(metav1.DeletePropagationOrphan))
	harness.Eventually(t, r.left("a"))
	harness.Must(t, r.Gone(check, &v1alpha1.StatusCheck{})())
	if left := harness.Get[batchv1.Job](r.Namespace, job); left.DeletionTimestamp != nil || len(left.Finalizers) > 0 {
		t.Errorf("the Job is left as %+v, want it to run on with no finalizer", left.ObjectMeta)
	}
}
