// Package hold tests holds and dataset locks on a real API server.
package hold

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	eventsv1 "k8s.io/api/events/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

type manifest = fixture.Workload

// scene is a namespace with reconcilers of its own.
type scene struct {
	*harness.Namespace
	*testing.T
	sluice *harness.Instance
}

func newScene(t *testing.T, manifests ...string) *scene {
	t.Parallel()
	s := &scene{Namespace: suite.Namespace(t), T: t}
	s.MustApply(strings.Join(manifests, ""))
	s.start()
	return s
}

func (s *scene) start() { s.sluice = suite.StartReconcilers(s.Namespace, harness.Reconcilers{}) }

func (s *scene) restart() {
	s.sluice.Stop()
	s.start()
}

func (s *scene) await(check func() error) {
	s.Helper()
	harness.Eventually(s.T, check)
}

// staysHeld waits for the causes to show, and then sees that the Pod does not move.
func (s *scene) staysHeld(pod string, causes ...string) {
	s.Helper()
	s.await(s.Held(pod, causes...))
	harness.ConsistentlyFor(s.T, time.Second, s.Held(pod))
}

// job makes a Job and its Pod, and returns the Pod's name.
func (s *scene) job(name, annotations string) string {
	s.Helper()
	s.MustApply(fixture.Of("Job", name, annotations))
	return s.JobPod(name).Name
}

// deployment makes or changes a Deployment, makes a Pod of it, and returns the Pod's name.
func (s *scene) deployment(name, annotations string) string {
	s.Helper()
	s.MustApply(fixture.Of("Deployment", name, annotations))
	return s.DeploymentPod(name).Name
}

// runs waits for a Pod's release, starts it, and returns its name.
func (s *scene) runs(pod string) string {
	s.Helper()
	s.await(s.Released(pod))
	s.ReadyPod(pod)
	return pod
}

func (s *scene) succeed(job, pod string) {
	s.Helper()
	s.SucceedPod(pod)
	s.CompleteJob(job)
}

// shows waits for a Dataset's status, given as "Locked [a b] waiting 1 revision 0".
func (s *scene) shows(dataset, want string) {
	s.Helper()
	s.await(func() error {
		status := harness.Get[v1alpha1.Dataset](s.Namespace, dataset).Status
		var holders []string
		for _, h := range status.Holders {
			holders = append(holders, h.Name)
		}
		if got := fmt.Sprintf("%s %v waiting %d revision %d", status.Phase, holders, status.Waiting, status.Revision); got != want {
			return fmt.Errorf("dataset %s shows %q, want %q", dataset, got, want)
		}
		return nil
	})
}

// hears waits for an Event, given as the start of "Kind/name Type Reason note".
func (s *scene) hears(want string) {
	s.Helper()
	s.await(func() error {
		var events eventsv1.EventList
		harness.Must(s.T, s.Client.List(s.Context(), &events))
		var got []string
		for _, e := range events.Items {
			got = append(got, fmt.Sprintf("%s/%s %s %s %s", e.Regarding.Kind, e.Regarding.Name, e.Type, e.Reason, e.Note))
		}
		if !slices.ContainsFunc(got, func(e string) bool { return strings.HasPrefix(e, want) }) {
			return fmt.Errorf("the Events are %q, want %q", got, want)
		}
		return nil
	})
}
