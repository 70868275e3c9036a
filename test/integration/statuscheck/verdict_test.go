package statuscheck

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

const interval = 10 * time.Second

func TestVerdictSurvivesTheRecordLimitAndARestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	up, down := serve(t, answer(http.StatusOK)), serve(t, answer(http.StatusBadGateway))
	f.expose("up", up, false)
	f.expose("down", down, false)
	f.MustApply(manifest("up", to("up")+"recordsHistoryLimit: 1, successThreshold: 3"))
	f.MustApply(manifest("down", to("down")+"recordsHistoryLimit: 1, failureThreshold: 3"))
	first := f.start()
	f.await("up", v1alpha1.CheckRunning, 1)
	f.await("down", v1alpha1.CheckRunning, -1)
	f.clock.Step(interval)
	f.await("up", v1alpha1.CheckRunning, 2)
	f.await("down", v1alpha1.CheckRunning, -2)
	f.wantKstatus("up", kstatus.InProgressStatus)
	first.Stop()

	second := f.start()
	harness.Consistently(t, up.got(2))
	f.clock.Step(interval)
	passed, failed := f.await("up", v1alpha1.CheckPassed, 3), f.await("down", v1alpha1.CheckFailed, -3)
	if len(passed.Records) != 1 || len(failed.Records) != 1 || failed.Records[0].Message != "pod/down: status 502, not 200-299" {
		t.Errorf("the records are %+v and %+v, want one each", passed.Records, failed.Records)
	}
	f.wantKstatus("up", kstatus.CurrentStatus)
	f.wantKstatus("down", kstatus.FailedStatus)
	harness.Eventually(t, f.hasEvent("up", "Normal SuccessThresholdReached"))
	harness.Eventually(t, f.hasEvent("down", "Warning FailureThresholdReached"))

	writes := len(second.Writes("statuschecks"))
	f.clock.Step(time.Hour)
	harness.Consistently(t, func() error { return errors.Join(up.got(3)(), down.got(3)()) })
	if later := second.Writes("statuschecks")[writes:]; len(later) > 0 {
		t.Errorf("checks that have ended are written to: %v", later)
	}
}

func (f fixture) wantKstatus(name string, want kstatus.Status) {
	f.t.Helper()
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("StatusCheck"))
	harness.Must(f.t, f.Read(name, u))
	if got, err := kstatus.Compute(u); err != nil || got.Status != want {
		f.t.Errorf("kstatus of %s is %+v (%v), want %s", name, got, err, want)
	}
}

func (f fixture) hasEvent(name, want string) func() error {
	return func() error {
		var events corev1.EventList
		harness.Must(f.t, f.Client.List(f.t.Context(), &events))
		for _, e := range events.Items {
			if e.InvolvedObject.Name == name && e.Type+" "+e.Reason == want {
				return nil
			}
		}
		return fmt.Errorf("%s has no Event %s", name, want)
	}
}

func TestEditsCauseNoProbes(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	recovery := f.clock.Now().Add(5 * time.Second)
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if f.clock.Now().Before(recovery) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	f.expose("api", s, false)
	f.MustApply(manifest("api", to("api")+"mode: Continuous, intervalSeconds: 10, failureThreshold: 3"))
	f.start()
	f.await("api", v1alpha1.CheckRunning, -1)
	for i := range 20 {
		f.Patch("api", &v1alpha1.StatusCheck{}, "metadata: {labels: {edit: '"+strconv.Itoa(i)+"'}}")
		f.clock.Step(250 * time.Millisecond)
	}
	harness.Consistently(t, s.got(1))
	f.clock.Step(5 * time.Second)
	if records := f.await("api", v1alpha1.CheckRunning, 1).Records; len(records) != 2 || records[0].Outcome != v1alpha1.ProbeFailure {
		t.Errorf("the records are %+v, want a failure and a success", records)
	}
	harness.Must(t, s.got(2)())
}

func TestDurationEndsBothModes(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.expose("api", serve(t, answer(http.StatusOK)), false)
	f.MustApply(manifest("steady", to("api")+"mode: Continuous, durationSeconds: 5"))
	f.MustApply(manifest("absent", to("absent")+"durationSeconds: 5"))
	f.start()
	f.await("steady", v1alpha1.CheckRunning, 1)
	f.await("absent", v1alpha1.CheckRunning, -1)
	f.wantKstatus("steady", kstatus.CurrentStatus)
	f.clock.Step(5 * time.Second)
	f.await("steady", v1alpha1.CheckPassed, 1)
	if _, message := f.await("absent", v1alpha1.CheckFailed, -1).Verdict(); !strings.HasSuffix(message, "service/absent does not exist") {
		t.Errorf("the verdict is %q", message)
	}
}

func TestNoProbeIsLostOrRepeatedWhileTheStatusLags(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s := serve(t, answer(http.StatusOK))
	f.expose("api", s, false)
	f.MustApply(manifest("api", to("api")+"successThreshold: 4"))
	lag := harness.Lag{Resources: []string{"statuschecks"}}
	var broken atomic.Bool
	suite.StartReconcilers(f.Namespace, harness.Reconcilers{
		Controllers: []string{"statuscheck"}, Clock: f.clock,
		Wrap: func(next http.RoundTripper) http.RoundTripper {
			return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
				if r.Method == http.MethodPatch && broken.Load() {
					return nil, errors.New("injected fault")
				}
				return lag.Wrap(next).RoundTrip(r)
			})
		},
	})
	f.await("api", v1alpha1.CheckRunning, 1)
	lag.Pause()
	for probes := int32(2); probes <= 4; probes++ {
		broken.Store(probes == 3)
		f.clock.Step(interval)
		harness.Eventually(t, s.got(probes))
	}
	lag.Resume()
	if records := f.await("api", v1alpha1.CheckPassed, 4).Records; len(records) != 4 {
		t.Errorf("the records are %+v, want four", records)
	}
	harness.Must(t, s.got(4)())
}

func TestProbeThatSluiceCutsShortDoesNotCount(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var calls atomic.Int32
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if calls.Add(1) <= 2 {
			<-r.Context().Done()
		}
	})
	f.expose("api", s, false)
	check := manifest("api", to("api")+"failureThreshold: 1")
	f.MustApply(check)
	first := f.start()
	harness.Eventually(t, s.got(1))
	first.Stop()

	f.start()
	harness.Eventually(t, s.got(2))
	f.Delete("api", &v1alpha1.StatusCheck{})
	f.MustApply(check)
	if records := f.await("api", v1alpha1.CheckPassed, 1).Records; len(records) != 1 {
		t.Errorf("the records are %+v, want one", records)
	}
}
