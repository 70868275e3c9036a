package operation_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

func TestGetShowsTheLastAndNextRunAndAWaitForALock(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a, annotations: {sluice.dev/run: now}", `runPolicy: Cron, schedule: "0 0 29 2 *", writes: [absent]`))
	r.JobPod(r.job("a", "1", 1).Name)
	next := r.await("a", v1alpha1.OperationPending, "WaitingForLock").Status.NextScheduleTime
	want := `LAST RUN +NEXT RUN +AGE\na +Cron +Pending +WaitingForLock +1 +\S+ +` + next.UTC().Format(time.RFC3339)
	if got := r.MustKubectl("get", "operation", "a"); !regexp.MustCompile(want).MatchString(got) {
		t.Errorf("kubectl get prints\n%s\nwant %s", got, want)
	}
}
