package operation_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds/operation"
	"github.com/sluice-gate/sluice/test/fixture"
)

func TestScheduleGoesByItsZone(t *testing.T) {
	noon := time.Date(2026, time.July, 1, 12, 0, 0, 0, time.FixedZone("elsewhere", 5*3600))
	for zone, want := range map[string]string{"": "2026-07-02T04:00:00Z", "Europe/Paris": "2026-07-02T02:00:00Z"} {
		schedule, _ := operation.ParseSchedule(&v1alpha1.OperationSpec{Schedule: "0 4 * * *", TimeZone: zone})
		if got := schedule.Next(noon).UTC().Format(time.RFC3339); got != want {
			t.Errorf("in zone %q the next time is %s, want %s", zone, got, want)
		}
	}
}

func TestLatestAgreesWithCountingEveryTick(t *testing.T) {
	fixture.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		schedule, _ := operation.ParseSchedule(&v1alpha1.OperationSpec{
			Schedule: rapid.SampledFrom([]string{"* * * * *", "30 2 * * *", "*/7 9-17 * * 1-5", "@hourly", "@every 90s", "0 0 29 2 *"}).Draw(t,
				"schedule"),
			TimeZone: rapid.SampledFrom([]string{"", "Europe/Paris", "Asia/Kolkata"}).Draw(t, "zone"),
		})
		// The clocks of Paris change on both days.
		day := rapid.SampledFrom([]time.Time{
			time.Date(2026, time.March, 29, 0, 0, 0, 0, time.UTC), time.Date(2026, time.October, 25, 0, 0, 0, 0, time.UTC),
		}).Draw(t, "day")
		since := day.Add(-time.Duration(rapid.IntRange(0, 86400).Draw(t, "since")) * time.Second)
		now := since.Add(time.Duration(rapid.IntRange(-1000, 3*86400_000).Draw(t, "elapsed")) * time.Millisecond)
		var want time.Time
		for tick := schedule.Next(since); !tick.After(now); tick = schedule.Next(tick) {
			want = tick
		}
		if got := schedule.Latest(since, now); !got.Equal(want) {
			t.Fatalf("Latest(%v, %v) is %v, want %v", since, now, got, want)
		}
	})
}

func TestNoScheduleMakesTheParserPanic(t *testing.T) {
	fixture.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`(CRON_|TZ=|@every |@)?([0-9*?/,-]{0,4} ?){0,6}`).Draw(t, "schedule")
		if schedule, faults := operation.ParseSchedule(&v1alpha1.OperationSpec{Schedule: text}); (schedule == nil) == (len(faults) == 0) {
			t.Fatalf("%q gives %v and %v, want one of them", text, schedule, faults)
		}
	})
}
