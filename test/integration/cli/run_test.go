package cli_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestRunWaitsForItsOwnRunAndGivesItsResult(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"operation"}})
	ns.MustApply(operation("backup", "runPolicy: Cron, schedule: '0 0 29 2 *'"))
	const requested = "operation/backup: run requested\n"
	last := ""
	for _, c := range []struct {
		end  func(job string)
		want result
	}{
		{ns.CompleteJob, result{Stdout: requested + "operation/backup: run succeeded\n"}},
		{
			ns.FailJob, result{
				Code: 1, Stdout: requested +
					"operation/backup: run failed (BackoffLimitExceeded: JOB failed: Job has reached the specified backoff limit)\n",
			},
		},
	} {
		done := make(chan result, 1)
		go func() { done <- sluice(t, ns, "run", "backup", "--wait", "--timeout=3m") }()
		harness.Eventually(t, func() error {
			status := harness.Get[v1alpha1.Operation](ns, "backup").Status
			if status.JobName == last || status.JobName == "" {
				return errors.New("there is no new Job")
			}
			return ns.Read(status.JobName, &batchv1.Job{})
		})
		last = harness.Get[v1alpha1.Operation](ns, "backup").Status.JobName
		c.end(last)
		c.want.Stdout = strings.Replace(c.want.Stdout, "JOB", "job/"+last, 1)
		expect(t, <-done, c.want)
	}
	expect(t, sluice(t, ns, "run", "op/backup", "--wait", "--timeout=1s"), result{
		Code: 2, Stdout: requested, Stderr: "error: the run has not ended after 1s; see kubectl sluice why operation/backup\n",
	})
	expect(t, sluice(t, ns, "run", "job/backup"), result{
		Code: 2, Stderr: "error: \"job/backup\" is not an Operation; write name or operation/name\n",
	})
}

func TestRunLeavesTheAnnotationOfAManifestAlone(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	manifest := operation("backup, annotations: {sluice.dev/run: declared}", "runPolicy: Cron, schedule: '0 0 29 2 *'")
	ns.MustApply(manifest)
	expect(t, sluice(t, ns, "run", "backup"), result{Stdout: "operation/backup: run requested\n"})
	requested := harness.Get[v1alpha1.Operation](ns, "backup").Annotations
	ns.MustApply(manifest)
	applied := harness.Get[v1alpha1.Operation](ns, "backup").Annotations
	if applied[v1alpha1.AnnotationRunRequest] == "" || !maps.Equal(requested, applied) {
		t.Errorf("a forced apply turns the annotations %v into %v, want the request in both and no change", requested, applied)
	}
}
