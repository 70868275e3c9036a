package operation

import (
	"testing"
	"time"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

func TestPluginRequestAndDeclaredRunDoNotDisturbEachOther(t *testing.T) {
	s := newStory(t, "")
	s.annotate(v1alpha1.AnnotationRun, "declared")
	s.settle()
	s.succeed()
	s.annotate(v1alpha1.AnnotationRunRequest, "by hand")
	s.expect("Running Running [Reconciling] 2")
	s.succeed()

	// A tool replaces the object with its manifest, and a backup then brings the request back.
	s.op.Annotations = map[string]string{v1alpha1.AnnotationRun: "declared"}
	s.expect("Complete Succeeded [Ready Complete] 2")
	s.annotate(v1alpha1.AnnotationRunRequest, "by hand")
	s.expect("Complete Succeeded [Ready Complete] 2")

	s.annotate(v1alpha1.AnnotationRun, "declared again")
	s.annotate(v1alpha1.AnnotationRunRequest, "by hand again")
	s.settle()
	s.succeed()
	s.expect("Complete Succeeded [Ready Complete] 3")
}

func TestNextScheduleTimeStaysAhead(t *testing.T) {
	s := newStory(t, hourly)
	for _, step := range []struct {
		name string
		do   func()
		want string
	}{
		{"before the first run", func() {}, "01:00"},
		{"during a run", func() { s.wait(time.Hour) }, "02:00"},
		{"during a run that outlasts two times", func() { s.wait(2 * time.Hour) }, "04:00"},
		{"suspended", func() { s.edit("suspend: true") }, ""},
		{"resumed", func() { s.edit("suspend: false") }, "04:00"},
		{"deleted", s.delete, ""},
	} {
		step.do()
		s.settle()
		got := ""
		if next := s.last.outcome(nil).Status.NextScheduleTime; next != nil {
			if got = next.UTC().Format("15:04"); s.last.wake.IsZero() || s.last.wake.After(next.Time) {
				t.Errorf("%s: the next pass is at %v, which leaves %s out of date", step.name, s.last.wake, got)
			}
		}
		if got != step.want {
			t.Errorf("%s: the next time is %q, want %q", step.name, got, step.want)
		}
	}
}

func TestEditedScheduleCatchesUpAtOnce(t *testing.T) {
	s := newStory(t, `runPolicy: Cron, schedule: "0 23 * * *"`)
	s.wait(5 * time.Hour)
	s.expect("Pending Idle [Ready] 0")
	s.edit(`schedule: "0 4 * * *"`)
	s.expect("Running Running [Reconciling] 1")
}

func TestTimeThatDaylightSavingSkipsGivesNoRun(t *testing.T) {
	s := newStory(t, `runPolicy: Cron, schedule: "30 2 * * *", timeZone: Europe/Paris`)
	s.now = time.Date(2026, time.March, 28, 12, 0, 0, 0, time.UTC)
	s.op.CreationTimestamp.Time = s.now
	s.wait(24 * time.Hour)
	s.expect("Pending Idle [Ready] 0")
	s.wait(24 * time.Hour)
	s.expect("Running Running [Reconciling] 1")
}
