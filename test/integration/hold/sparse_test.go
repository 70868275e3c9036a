package hold

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// withoutStreamingLists answers as an API server does that cannot stream a list.
func withoutStreamingLists(next http.RoundTripper) http.RoundTripper {
	return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
		if r.URL.Query().Has("sendInitialEvents") {
			return &http.Response{StatusCode: http.StatusUnprocessableEntity, Body: http.NoBody, Request: r}, nil
		}
		return next.RoundTrip(r)
	})
}

// ungate lifts a Pod's gates by hand, which leaves it as one from before the install is.
func (s *scene) ungate(pod string) { s.Patch(pod, &corev1.Pod{}, "spec: {schedulingGates: null}") }

// Release 4578c91 put no label on a Pod, and recorded only its UID in a Dataset.
func TestPodsFromBeforeTheUpgradeOrTheInstallAreFound(t *testing.T) {
	t.Parallel()
	for name, r := range map[string]harness.Reconcilers{"streamed": {}, "in pages": {Wrap: withoutStreamingLists}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &scene{Namespace: suite.Namespace(t), T: t}
			s.MustApply(data + fixture.Dataset("other", "") + fixture.ConfigMap("go") + fixture.Of("Pod", "holder", "writes: d") +
				fixture.Of("Pod", "waiter", "writes: d") + fixture.Of("Pod", "gated", "after: configmap/go"))
			s.ungate("holder")
			s.ReadyPod("holder")
			uid, dataset := harness.Get[corev1.Pod](s.Namespace, "holder").UID, &v1alpha1.Dataset{}
			s.UpdateStatus("d", dataset, func() {
				dataset.Status.Holders = []v1alpha1.Holder{
					{Kind: "Pod", Name: "holder", UID: uid, Access: v1alpha1.Write, Since: metav1.Now(), Pods: []types.UID{uid}},
				}
			})
			early := s.deployment("early", "reads: other")
			s.ungate(early)

			suite.StartReconcilers(s.Namespace, r)
			s.await(s.Released("gated"))
			s.shows("other", "Shared [early] waiting 0 revision 0")
			s.staysHeld("waiter", "dataset/d is being written by pod/holder")
			s.SucceedPod("holder")
			s.await(s.Released("waiter"))
		})
	}
}

func TestAPlainPodIsFollowedAsATarget(t *testing.T) {
	s := newScene(t, fixture.Of("Pod", "client", "after: pod/server"))
	s.staysHeld("client", "pod/server does not exist")
	s.MustApply(fixture.Of("Pod", "server", ""))
	s.RunPod("server")
	s.staysHeld("client", "pod/server", "not ready")
	s.RemovePod("server")
	s.staysHeld("client", "pod/server does not exist")
	s.MustApply(fixture.Of("Pod", "server", ""))
	s.ReadyPod("server")
	s.await(s.Released("client"))
}

func TestAPodThatIsAnnotatedLaterIsFound(t *testing.T) {
	s := newScene(t, data)
	pod := s.deployment("web", "")
	s.ReadyPod(pod)
	// The rules would refuse this of a user.
	s.As("system:serviceaccount:kube-system:replicaset-controller").
		Patch(pod, &corev1.Pod{}, "metadata: {annotations: {sluice.dev/reads: d}}")
	s.shows("d", "Shared [web] waiting 0 revision 0")
}

// podLists returns the lists of unfinished Pods, which leaves out those of the cache.
func (s *scene) podLists() []string {
	return slices.DeleteFunc(s.sluice.Requests(), func(r string) bool { return !strings.Contains(r, "/pods?fieldSelector=status.phase") })
}

func TestAHandOverListsNoPods(t *testing.T) {
	s := newScene(t, data)
	first := s.runs(s.job("first", "writes: d"))
	second := s.job("second", "writes: d")
	s.await(s.Held(second, "job/first"))
	s.succeed("first", first)
	s.runs(second)
	s.shows("d", "Locked [second] waiting 0 revision 1")
	if lists := s.podLists(); len(lists) > 1 { // One is made at the start, for the watch of all Pods.
		t.Errorf("got the lists %q", lists)
	}
}

// A new leader's cache may not have a Pod that the last leader has recorded.
func TestARecordedPodThatTheCacheLacksKeepsItsLock(t *testing.T) {
	t.Parallel()
	s := &scene{Namespace: suite.Namespace(t), T: t}
	s.MustApply(data + fixture.Of("Pod", "probe", "after: configmap/absent"))
	lag := &harness.Lag{Resources: []string{"pods"}}
	s.sluice = suite.StartReconcilers(s.Namespace, harness.Reconcilers{Wrap: lag.Wrap})
	s.await(s.Held("probe", "configmap/absent"))
	lag.Pause()
	other := suite.StartReconcilers(s.Namespace, harness.Reconcilers{})
	s.runs(s.job("first", "writes: d"))
	other.Stop()

	lists := len(s.podLists())
	s.Delete("first", &batchv1.Job{})
	s.Patch("d", &v1alpha1.Dataset{}, "metadata: {labels: {touched: again}}")
	s.await(func() error {
		if len(s.podLists()) == lists {
			return errors.New("the Pods have not been listed")
		}
		return nil
	})
	harness.ConsistentlyFor(t, time.Second, func() error {
		if holders := harness.Get[v1alpha1.Dataset](s.Namespace, "d").Status.Holders; len(holders) != 1 || len(holders[0].Pods) != 1 {
			return fmt.Errorf("the holders are %v", holders)
		}
		return nil
	})
}

func TestAStaleCacheGrantsNoLockToAPodThatHasGone(t *testing.T) {
	t.Parallel()
	s := &scene{Namespace: suite.Namespace(t), T: t}
	s.MustApply(data)
	lag := &harness.Lag{Resources: []string{"pods"}}
	s.sluice = suite.StartReconcilers(s.Namespace, harness.Reconcilers{Wrap: lag.Wrap})
	s.MustApply(fixture.Of("Job", "gone", "writes: d"))
	s.Patch("d", &v1alpha1.Dataset{}, "spec: {manualLock: {reason: repair}}")
	s.shows("d", "Locked [] waiting 0 revision 0")
	pod := s.JobPod("gone").Name
	s.shows("d", "Locked [] waiting 1 revision 0")
	lag.Pause()
	s.RemovePod(pod)
	s.Patch("d", &v1alpha1.Dataset{}, "spec: {manualLock: null}")
	s.shows("d", "Available [] waiting 0 revision 0")
}

func TestAReleaseIsOneWriteThoughTheCacheLags(t *testing.T) {
	t.Parallel()
	s := &scene{Namespace: suite.Namespace(t), T: t}
	s.MustApply(fixture.Of("Pod", "first", "after: configmap/first") + fixture.Of("Pod", "second", "after: configmap/second"))
	lag := &harness.Lag{Resources: []string{"pods"}}
	s.sluice = suite.StartReconcilers(s.Namespace, harness.Reconcilers{Wrap: lag.Wrap})
	s.staysHeld("first", "configmap/first")
	s.staysHeld("second", "configmap/second")
	before := len(s.sluice.Writes("/pods/first"))
	lag.Pause()
	for _, name := range []string{"first", "second"} {
		s.MustApply(fixture.ConfigMap(name))
		s.await(s.Released(name))
	}
	if writes := s.sluice.Writes("/pods/first")[before:]; len(writes) != 1 {
		t.Errorf("got the writes %q", writes)
	}
}
