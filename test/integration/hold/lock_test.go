package hold

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

var data = fixture.Dataset("d", "")

func TestTwoReconcilersOnAStaleDatasetLetOneWriterIn(t *testing.T) {
	t.Parallel()
	s := &scene{Namespace: suite.Namespace(t), T: t}
	s.MustApply(data)
	lags := []*harness.Lag{{Resources: []string{"datasets"}}, {Resources: []string{"datasets"}}}
	for _, lag := range lags {
		sluice := suite.StartReconcilers(s.Namespace, harness.Reconcilers{Wrap: lag.Wrap})
		s.await(func() error {
			if !strings.Contains(sluice.Logs(), `"Starting workers" "controller"="dataset"`) {
				return errors.New("not started")
			}
			return nil
		})
	}
	s.shows("d", "Available [] waiting 0 revision 0")
	for _, lag := range lags {
		lag.Pause()
	}
	for i := range 10 {
		s.job(fmt.Sprint("w", i), "writes: d")
	}
	for turn := range 10 {
		lags[turn%2].Resume()
		var running []corev1.Pod
		s.await(func() error {
			var pods corev1.PodList
			harness.Must(t, s.Client.List(t.Context(), &pods))
			running = slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return harness.Gated(&p) || lock.Finished(&p) })
			if len(running) == 0 {
				return errors.New("no writer runs")
			}
			return nil
		})
		if want := fmt.Sprint("w", turn); len(running) > 1 || running[0].OwnerReferences[0].Name != want {
			t.Fatalf("%d Pods run, the first being %s; want only that of %s", len(running), running[0].Name, want)
		}
		lags[turn%2].Pause()
		s.succeed(running[0].OwnerReferences[0].Name, running[0].Name)
	}
	lags[0].Resume()
	s.shows("d", "Available [] waiting 0 revision 10")
}

func TestARecordedPodIsReleasedAfterARestart(t *testing.T) {
	t.Parallel()
	s := &scene{Namespace: suite.Namespace(t), T: t}
	s.MustApply(data)
	s.sluice = suite.StartReconcilers(s.Namespace, harness.Reconcilers{Controllers: []string{"dataset"}})
	first := s.job("first", "writes: d")
	s.shows("d", "Locked [first] waiting 0 revision 0")
	s.sluice.Stop()
	harness.Must(t, s.Held(first)())
	second := s.job("second", "writes: d")
	s.start()
	s.await(s.Released(first))
	s.staysHeld(second, "dataset/d is being written by job/first since")
}

func TestTheLockOutlastsADeletedJobsPod(t *testing.T) {
	for name, leave := range map[string]func(s *scene, pod string){
		"terminating": func(s *scene, pod string) { s.Delete(pod, &corev1.Pod{}) },
		"orphaned":    func(s *scene, pod string) { s.Patch(pod, &corev1.Pod{}, "metadata: {ownerReferences: null}") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, data)
			first, second := s.runs(s.job("first", "writes: d")), s.job("second", "writes: d")
			s.Delete("first", &batchv1.Job{})
			leave(s, first)
			s.staysHeld(second, "job/first")
			s.shows("d", "Locked [first] waiting 1 revision 0")
			s.RemovePod(first)
			s.await(s.Released(second))
			if last := harness.Get[v1alpha1.Dataset](s.Namespace, "d").Status.LastWrite; last.Name != "first" || last.Result != v1alpha1.Stopped {
				t.Errorf("lastWrite is %v", last)
			}
		})
	}
}

func TestAJobKeepsItsLockBetweenRetries(t *testing.T) {
	s := newScene(t, data)
	attempt, queued := s.runs(s.job("load", "writes: d")), s.job("queued", "writes: d")
	s.FailPod(attempt)
	s.staysHeld(queued, "job/load")
	s.succeed("load", s.runs(s.JobPod("load").Name))
	s.shows("d", "Locked [queued] waiting 0 revision 1")
	s.hears("Dataset/d Normal Unlocked job/load no longer has Write access: Succeeded")
	s.restart()
	s.FailPod(s.runs(queued))
	s.FailJob("queued")
	s.hears("Dataset/d Warning Unlocked job/queued no longer has Write access: Failed")
	s.shows("d", "Available [] waiting 0 revision 1")
}

func TestAWriteCountsThoughATTLOfZeroRemovesItsJob(t *testing.T) {
	s := newScene(t, data)
	pod := s.runs(s.job("load", "writes: d"))
	s.CompleteJob("load")
	s.Delete("load", &batchv1.Job{})
	s.staysHeld(s.job("next", "writes: d"), "job/load")
	s.RemovePod(pod)
	s.shows("d", "Locked [next] waiting 0 revision 1")
}

func TestAJobOfTheSameNameInheritsNothing(t *testing.T) {
	s := newScene(t, data)
	old := s.runs(s.job("a", "writes: d"))
	s.sluice.Stop()
	s.Delete("a", &batchv1.Job{})
	s.RemovePod(old)
	queued, namesake := s.job("z", "writes: d"), s.job("a", "writes: d")
	s.start()
	s.await(s.Released(queued))
	s.staysHeld(namesake, "job/z")
	s.shows("d", "Locked [z] waiting 1 revision 0")
}

func TestAJobThatStopsWaitingGivesUpWhatItHas(t *testing.T) {
	for name, stop := range map[string]func(*scene){
		"deleted":   func(s *scene) { s.Delete("both", &batchv1.Job{}) },
		"suspended": func(s *scene) { s.Patch("both", &batchv1.Job{}, "spec: {suspend: true}") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, fixture.Dataset("a", ""), fixture.Dataset("b", ""))
			s.runs(s.job("has-b", "writes: b"))
			both := s.job("both", "writes: b, a")
			s.shows("a", "Locked [both] waiting 0 revision 0")
			wantsA, wantsB := s.job("wants-a", "writes: a"), s.job("wants-b", "writes: b")
			s.shows("b", "Locked [has-b] waiting 2 revision 0")
			s.await(s.Held(wantsB, "job/both is ahead in the queue"))
			stop(s)
			s.RemovePod(both)
			s.await(s.Released(wantsA))
			s.shows("a", "Locked [wants-a] waiting 0 revision 0")
			s.shows("b", "Locked [has-b] waiting 1 revision 0")
		})
	}
}

func TestReadersOvertakeOnlyAWriterThatWaitsForAService(t *testing.T) {
	t.Run("behind a Job", func(t *testing.T) {
		s := newScene(t, data)
		first := s.runs(s.job("first", "reads: d"))
		writer, second := s.job("writer", "writes: d"), s.job("second", "reads: d")
		s.staysHeld(second, "the writer job/writer, which came first")
		s.succeed("first", first)
		s.succeed("writer", s.runs(writer))
		s.await(s.Released(second))
	})
	t.Run("behind a Deployment", func(t *testing.T) {
		s := newScene(t, data)
		s.runs(s.deployment("first", "reads: d"))
		s.await(s.Held(s.job("writer", "writes: d"), "is being read by deployment/first"))
		s.await(s.Released(s.job("second", "reads: d")))
		s.shows("d", "Shared [first second] waiting 1 revision 0")
	})
}

func TestADeletedDatasetGoesWithItsLastHolder(t *testing.T) {
	s := newScene(t, data)
	s.succeed("earlier", s.runs(s.job("earlier", "writes: d")))
	holder, queued := s.runs(s.job("holder", "writes: d")), s.job("queued", "writes: d")
	s.Delete("d", &v1alpha1.Dataset{})
	s.staysHeld(queued, "is being deleted")
	s.succeed("holder", holder)
	s.await(s.Gone("d", &v1alpha1.Dataset{}))
	s.staysHeld(queued, "dataset/d does not exist")
}

func TestScalingToZeroLetsARestoreIn(t *testing.T) {
	s := newScene(t, data)
	old, restore := s.runs(s.deployment("db", "writes: d")), s.job("restore", "writes: d")
	s.Delete(old, &corev1.Pod{})
	replacement := s.DeploymentPod("db").Name
	s.staysHeld(replacement, "pod/"+old+", which is terminating")
	s.RemovePod(old)
	s.RemovePod(s.runs(replacement))
	s.staysHeld(restore, "deployment/db")

	s.Patch("db", &appsv1.Deployment{}, "spec: {replicas: 0}")
	s.runs(restore)
	s.Patch("db", &appsv1.Deployment{}, "spec: {replicas: 1}")
	back := s.DeploymentPod("db").Name
	s.staysHeld(back, "job/restore")
	s.succeed("restore", restore)
	s.await(s.Released(back))
}

func TestAReaderThatTurnsWriterWaitsForTheOthers(t *testing.T) {
	s := newScene(t, data)
	s.runs(s.deployment("web", "reads: d"))
	other := s.runs(s.job("other", "reads: d"))
	writing := s.deployment("web", "writes: d")
	s.staysHeld(writing, "is being read by job/other")
	s.succeed("other", other)
	s.runs(writing)
	s.shows("d", "Locked [web] waiting 0 revision 0")
	s.runs(s.deployment("web", "reads: d"))
	s.RemovePod(writing)
	s.shows("d", "Shared [web] waiting 0 revision 0")
}

func TestACycleThroughALockIsReported(t *testing.T) {
	s := newScene(t, data)
	s.runs(s.deployment("web", "reads: d"))
	migrate, rollout := s.job("migrate", "writes: d"), s.deployment("web", "reads: d; after: job/migrate")
	s.await(s.Held(migrate, "cycle: job/migrate -> deployment/web -> job/migrate"))
	s.await(s.Held(rollout, "cycle: deployment/web -> job/migrate -> deployment/web"))
}

func TestAManualLockHoldsQueuedWritersOnly(t *testing.T) {
	s := newScene(t, data, fixture.Of("Job", "queued", "writes: d"),
		fixture.Dataset("d", "spec: {manualLock: {reason: audit, except: [cronjob/restore]}}"),
		fixture.Of("CronJob", "restore", "writes: d"))
	queued := s.JobPod("queued").Name
	s.staysHeld(queued, `dataset/d is locked by hand ("audit") since`)
	s.succeed("reader", s.runs(s.job("reader", "reads: d")))
	s.MustKubectl("create", "job", "restore-1", "--from=cronjob/restore")
	s.succeed("restore-1", s.runs(s.JobPod("restore-1").Name))
	s.shows("d", "Locked [] waiting 1 revision 1")
	if result, err := status.Compute(s.MustApply(fixture.Dataset("d",
		"spec: {manualLock: {reason: audit, except: [cronjob/restore]}}")).Objects[0]); err != nil || result.Status != status.CurrentStatus {
		t.Errorf("kstatus says %v, %v", result, err)
	}
	s.MustApply(data)
	s.await(s.Released(queued))
}

func TestAPodReleasedByHandBecomesAHolder(t *testing.T) {
	s := newScene(t, data)
	first, forced := s.runs(s.job("first", "writes: d")), s.job("forced", "writes: d")
	s.Patch(forced, &corev1.Pod{}, "spec: {schedulingGates: null}")
	s.shows("d", "Locked [first forced] waiting 0 revision 0")
	s.succeed("first", first)
	s.staysHeld(s.job("next", "writes: d"), "job/forced")
}

func TestAWaiterWhoseDependencyIsNotReadyKeepsNobodyOut(t *testing.T) {
	s := newScene(t, data)
	s.await(s.Held(s.job("early", "writes: d; after: cm/absent"), "configmap/absent"))
	s.await(s.Held(s.job("greedy", "writes: d, missing"), "dataset/missing does not exist"))
	s.await(s.Released(s.job("late", "writes: d")))
}

func TestALateDatasetsAffinityNarrowsAHeldPod(t *testing.T) {
	const zone = "{matchExpressions: [{key: zone, operator: Exists}]}"
	required := func(terms string) string {
		return "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}"
	}
	pod := func(dataset string) string {
		return manifest{Kind: "Pod", Name: dataset, Annotations: "reads: " + dataset, PodSpec: "affinity: {" + required(zone) + "}"}.String()
	}
	const ssd, nvme = "{matchExpressions: [{key: ssd, operator: Exists}]}", "{matchExpressions: [{key: nvme, operator: Exists}]}"
	s := newScene(t, pod("narrow"), pod("wide"),
		fixture.Dataset("narrow", "spec: {"+required(ssd)+"}"), fixture.Dataset("wide", "spec: {"+required(ssd+", "+nvme)+"}"))
	s.await(s.Released("narrow"))
	terms := harness.Get[corev1.Pod](s.Namespace,
		"narrow").Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	if len(terms) != 1 || len(terms[0].MatchExpressions) != 2 || terms[0].MatchExpressions[1].Key != "ssd" {
		t.Errorf("the terms are %v", terms)
	}
	s.staysHeld("wide", "needs more terms than this Pod can take")
	s.shows("wide", "Available [] waiting 0 revision 0")
}

func TestASettledNamespaceCausesNoWrite(t *testing.T) {
	s := newScene(t, data, fixture.ConfigMap("conf"))
	s.runs(s.deployment("web", "after: cm/conf; reads: d"))
	s.staysHeld(s.job("writer", "writes: d"), "deployment/web")
	s.shows("d", "Shared [web] waiting 1 revision 0")
	s.restart()
	s.MustApply(fixture.Of("Pod", "probe", "after: cm/conf"))
	s.await(s.Released("probe"))
	harness.Consistently(t, func() error {
		if writes := slices.DeleteFunc(s.sluice.Writes(), func(w string) bool { return strings.Contains(w, "/pods/probe") }); len(writes) > 0 {
			return fmt.Errorf("Sluice sent %q", writes)
		}
		return nil
	})
}

func TestTheFinalizerIsRestoredAfterAReplace(t *testing.T) {
	s := newScene(t, data)
	harness.Must(t, s.Replace(data).Err)
	s.await(func() error {
		if got := harness.Get[v1alpha1.Dataset](s.Namespace, "d").Finalizers; !slices.Equal(got, []string{v1alpha1.Finalizer}) {
			return fmt.Errorf("the finalizers are %v", got)
		}
		return nil
	})
}

func TestAWorkloadThatAdoptsItsPodsTakesOverTheirHold(t *testing.T) {
	s := newScene(t, fixture.Dataset("d", "spec: {whenLocked: Deny}"), fixture.Of("StatefulSet", "db", "writes: d"))
	s.runs(s.StatefulSetPod("db", 0).Name)
	s.Patch("db-0", &corev1.Pod{}, "metadata: {ownerReferences: null}")
	s.Delete("db", &appsv1.StatefulSet{})
	uid := s.MustApply(fixture.Of("StatefulSet", "db", "writes: d")).Objects[0].GetUID()
	s.Patch("db-0", &corev1.Pod{},
		fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: %s, controller: true}]}", uid))
	s.await(s.Released(s.StatefulSetPod("db", 1).Name))
	s.shows("d", "Locked [db] waiting 0 revision 0")
}

func TestABarredWriterTakesNoOtherDataset(t *testing.T) {
	s := newScene(t, fixture.Dataset("a", ""), fixture.Of("Job", "nightly", "writes: a, b"),
		fixture.Dataset("b", "spec: {manualLock: {except: [job/restore]}}"))
	s.staysHeld(s.JobPod("nightly").Name, "dataset/b is locked by hand")
	s.await(s.Released(s.job("restore", "writes: a, b")))
}

func TestATargetThatCannotBeReadHoldsOnlyItsOwnPods(t *testing.T) {
	t.Parallel()
	s := &scene{Namespace: suite.Namespace(t), T: t}
	var broken atomic.Bool
	broken.Store(true)
	s.MustApply(data + fixture.ConfigMap("broken") + fixture.ConfigMap("fine") + fixture.Of("Pod", "unlucky", "after: cm/broken; reads: d") +
		fixture.Of("Pod", "alone", "after: cm/broken") + fixture.Of("Pod", "other", "after: cm/fine; reads: d"))
	suite.StartReconcilers(s.Namespace, harness.Reconcilers{Wrap: func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if broken.Load() && strings.HasSuffix(r.URL.Path, "/configmaps/broken") {
				return nil, errors.New("injected fault")
			}
			return next.RoundTrip(r)
		})
	}})
	s.await(s.Released("other"))
	s.staysHeld("alone", "configmap/broken could not be looked up")
	broken.Store(false)
	s.await(s.Released("alone"))
	s.await(s.Released("unlucky"))
}
