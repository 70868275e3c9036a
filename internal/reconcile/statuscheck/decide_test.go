package statuscheck

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }

func newCheck(t rapid.TB, spec string) *v1alpha1.StatusCheck {
	t.Helper()
	check := &v1alpha1.StatusCheck{}
	check.Generation = 1
	if err := yaml.UnmarshalStrict([]byte("{http: {service: api, port: 80}, "+spec+"}"), &check.Spec); err != nil {
		t.Fatal(err)
	}
	return check
}

// results turns each + into a success and each - into a failure, ten seconds apart.
func results(outcomes string) (all []result) {
	for i, outcome := range outcomes {
		r := result{start: at(10 * i), outcome: v1alpha1.ProbeSuccess, message: "status 200"}
		if outcome == '-' {
			r.outcome, r.message = v1alpha1.ProbeFailure, "status 503"
		}
		all = append(all, r)
	}
	return all
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		spec, outcomes string
		now            int
		want           string
	}{
		{"", "", 0, "Running Reconciling Probing: waiting for 1 probe to succeed"},
		{"", "+", 0, "Passed Ready SuccessThresholdReached: 1 probe succeeded"},
		{"", "-----", 40, "Running Reconciling Failing: status 503"},
		{"", "-", 599, "Running Reconciling Failing: status 503"},
		{"", "-", 600, "Failed Stalled DurationEnded: the check did not pass within 600 s; the last probe: status 503"},
		{"", "-+", 600, "Passed Ready SuccessThresholdReached: 1 probe succeeded"},
		{"successThreshold: 3", "++-++", 40, "Running Reconciling Probing: waiting for 3 probes in a row to succeed"},
		{"successThreshold: 3", "++-+++", 50, "Passed Ready SuccessThresholdReached: 3 probes in a row succeeded"},
		{"failureThreshold: 2", "--+", 20, "Failed Stalled FailureThresholdReached: 2 probes in a row failed; the last: status 503"},
		{"mode: Continuous", "+", 100000, "Running Ready Succeeding: status 200"},
		{"mode: Continuous", "+--+--", 50, "Running Reconciling Failing: status 503"},
		{"mode: Continuous", "+---", 30, "Failed Stalled FailureThresholdReached: 3 probes in a row failed; the last: status 503"},
		{"mode: Continuous, successThreshold: 2", "++-+", 30, "Running Reconciling Probing: waiting for 2 probes in a row to succeed"},
		{"mode: Continuous, durationSeconds: 15", "+-", 15, "Passed Ready DurationEnded: the check held for 15 s"},
		{"mode: Continuous, durationSeconds: 15", "--", 15, "Failed Stalled DurationEnded: no probe succeeded within 15 s; the last: status 503"},
		{"successThreshold: 61", "", 0, "Failed Stalled InvalidSpec: spec.successThreshold: the check can never pass, as 61 probes 10 s " +
			"apart do not fit in 600 s; raise durationSeconds, or lower this or intervalSeconds"},
	} {
		status := decide(newCheck(t, c.spec), progress{unsaved: results(c.outcomes)}, nil, at(c.now)).status
		got := string(status.Phase)
		for _, condition := range status.Conditions {
			if meta.IsStatusConditionTrue(status.Conditions, condition.Type) {
				got += " " + condition.Type
			}
		}
		reason, message := status.Verdict()
		if got += " " + reason + ": " + message; got != c.want {
			t.Errorf("{%s} after %q at %d s:\n got %s\nwant %s", c.spec, c.outcomes, c.now, got, c.want)
		}
		if (status.CompletionTime != nil) != status.Ended() {
			t.Errorf("{%s} after %q: phase %s with completionTime %v", c.spec, c.outcomes, status.Phase, status.CompletionTime)
		}
	}
}

func TestTiming(t *testing.T) {
	const never = -1
	for name, c := range map[string]struct {
		spec, saved string
		seen        progress
		now         int
		probe       bool
		wake        int
	}{
		"the first probe is immediate":      {probe: true, wake: 600},
		"a pass between probes starts none": {seen: progress{unsaved: results("-"), lastStart: at(0)}, now: 9, wake: 10},
		"a restart keeps the interval":      {saved: "--", now: 12, wake: 20},
		"an outage is made up by one probe": {saved: "--", now: 300, probe: true, wake: 600},
		"probes never overlap":              {saved: "-", seen: progress{busy: true, lastStart: at(10)}, now: 25, wake: 600},
		"the duration ends before the next": {spec: "durationSeconds: 15", saved: "--", now: 11, wake: 15},
		"the duration ends during a probe":  {spec: "durationSeconds: 15", seen: progress{busy: true, lastStart: at(0)}, now: 15, wake: never},
		"a verdict ends the probes":         {seen: progress{unsaved: results("+")}, now: 10, wake: never},
		"a check with no duration goes on":  {spec: "mode: Continuous", saved: "+", now: 1, wake: 10},
		"unsaved results do not pile up": {
			spec: "mode: Continuous", seen: progress{unsaved: slices.Repeat(results("+"), maxUnsaved)}, now: 50, wake: never,
		},
		"a stale cache repeats no old probe": {saved: "-", seen: progress{unsaved: results("--")[1:], lastStart: at(10)}, now: 11, wake: 20},
	} {
		check := newCheck(t, c.spec)
		if c.saved != "" {
			check.Status = decide(check, progress{unsaved: results(c.saved)}, nil, at(c.now)).status
		}
		want := time.Time{}
		if c.wake != never {
			want = at(c.wake)
		}
		if p := decide(check, c.seen, nil, at(c.now)); p.probe != c.probe || !p.wake.Equal(want) {
			t.Errorf("%s: probe %v and wake at %v, want %v and %v", name, p.probe, p.wake, c.probe, want)
		}
	}
}

func TestNeitherRecordLimitNorBatchingChangesTheVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := newCheck(t, rapid.SampledFrom([]string{"mode: Continuous", "mode: UntilPassed"}).Draw(t, "mode"))
		whole.Spec.SuccessThreshold, whole.Spec.FailureThreshold = new(rapid.Int32Range(1, 4).Draw(t, "s")),
			new(rapid.Int32Range(1, 4).Draw(t, "f"))
		stepped, limit := whole.DeepCopy(), rapid.Int32Range(0, 3).Draw(t, "limit")
		stepped.Spec.RecordsHistoryLimit = &limit
		all := results(rapid.StringMatching(`[+-]{1,20}`).Draw(t, "outcomes"))

		want := decide(whole, progress{unsaved: all}, nil, at(300)).status
		for i := 0; i < len(all) && !stepped.Status.Ended(); i++ {
			stepped.Status = decide(stepped, progress{unsaved: all[i : i+1]}, nil, at(300)).status
		}
		want.Records = want.Records[max(0, len(want.Records)-int(limit)):]
		if diff := cmp.Diff(want, stepped.Status); diff != "" {
			t.Fatalf("status (-at once +one by one):\n%s", diff)
		}
	})
}
