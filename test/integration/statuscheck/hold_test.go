package statuscheck

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

func podAfter(name, check string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: " + name + ", annotations: {sluice.dev/after: check/" + check + "}}\n" +
		"spec: {containers: [{name: c, image: i}]}"
}

func TestPodWaitsForACheckToPassAndNotJustToEnd(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.expose("up", serve(t, answer(http.StatusOK)), false)
	f.expose("down", serve(t, answer(http.StatusBadGateway)), false)
	f.MustApply(manifest("up", to("up")+"successThreshold: 2"))
	f.MustApply(manifest("down", to("down")+"failureThreshold: 2"))
	f.MustApply(podAfter("after-up", "up"))
	f.MustApply(podAfter("after-down", "down"))
	suite.StartReconcilers(f.Namespace, harness.Reconcilers{Controllers: []string{"statuscheck", "hold"}, Clock: f.clock})
	f.await("up", v1alpha1.CheckRunning, 1)
	harness.Eventually(t, f.Held("after-up", "statuscheck/up has not passed yet"))
	harness.Eventually(t, f.Held("after-down", "statuscheck/down has not passed yet (status 502, not 200-299)"))

	f.clock.Step(interval)
	harness.Eventually(t, f.Released("after-up"))
	harness.Eventually(t, f.Held("after-down", "statuscheck/down has failed (FailureThresholdReached"))
	harness.Consistently(t, f.Held("after-down"))
	harness.Eventually(t, func() error {
		result := f.DryRun(podAfter("late", "down"))
		if !strings.Contains(strings.Join(result.Warnings, "\n"), "[dependency-failed]") {
			return fmt.Errorf("no dependency-failed in %+v", result)
		}
		return nil
	})
}
