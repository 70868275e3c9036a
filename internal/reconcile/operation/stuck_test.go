package operation

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/test/fixture"
)

func waitingContainer(reason string) string {
	return "phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: " + reason + "}}}]"
}

func (s *story) expect(want string) {
	if s.settle(); s.String() != want {
		s.t.Fatal("got ", s.String(), ", want ", want)
	}
}

func TestCorrectionReplacesAJobWhoseContainerCannotStart(t *testing.T) {
	for _, reason := range []string{"ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed", "CreateContainerError"} {
		t.Run(reason, func(t *testing.T) {
			s := newStory(t, "")
			s.settle()
			s.addPod(waitingContainer(reason))
			s.expect("Running PodCannotStart [Reconciling] 1")
			s.newImage()
			s.podsEnd()
			s.expect("Running Running [Reconciling] 2")
		})
	}
}

func TestNoCycleLeadsThroughATargetAtAnotherVersion(t *testing.T) {
	operation := func(name, after string) string {
		return fixture.Object("sluice.dev/v1alpha1", "Operation", name, "spec: {after: ["+after+"]}")
	}
	for _, c := range []struct{ bAfter, cAfter, want string }{
		{"op/c@2", "op/a", "Pending WaitingForDependency [Reconciling] 0"},
		{"op/c@1", "op/a", "Pending DependencyCycle [Stalled] 0"},
		{"op/c", "op/a@3", "Pending DependencyCycle [Stalled] 0"},
	} {
		s := newStory(t, "after: [op/b]")
		s.around = fixture.Snapshot(t, operation("b", c.bAfter), operation(`c, labels: {app.kubernetes.io/version: "1"}`, c.cAfter))
		s.cached = s.around
		s.expect(c.want)
	}
}

// podTemplate is a Job template whose container mounts the volume v.
func podTemplate(volume, container, pod string) string {
	return "{spec: {template: {spec: {volumes: [{name: v, " + volume + "}], " + pod +
		"containers: [{name: c, image: i, " + container + "volumeMounts: [{name: v, mountPath: /v}]}]}}}}"
}

func (s *story) addNewPod(status string) {
	s.addPod(status)
	s.pods[len(s.pods)-1].CreationTimestamp = metav1.NewTime(s.now)
}

func (s *story) expectMessage(parts ...string) {
	for _, part := range parts {
		if message := s.op.Status.Conditions[0].Message; !strings.Contains(message, part) {
			s.t.Fatal("the message lacks ", part, ": ", message)
		}
	}
}

func TestStuckPodNamesWhatItLacksAndIsReplaced(t *testing.T) {
	const (
		unschedulable = "phase: Pending, conditions: [{type: PodScheduled, reason: Unschedulable}]"
		noKey         = "env: [{name: A, valueFrom: {configMapKeyRef: {name: conf, key: absent}}}], "
	)
	creating := waitingContainer("ContainerCreating")
	for _, c := range []struct{ volume, container, status, want string }{
		{"configMap: {name: x}", "", creating, "configmap/x does not exist; create it"},
		{"configMap: {name: conf, items: [{key: absent, path: p}]}", "", creating, `configmap/conf has no key "absent"`},
		{"projected: {sources: [{secret: {name: login, items: [{key: k, path: p}]}}]}", "", creating, `secret/login has no key "k"`},
		{"persistentVolumeClaim: {claimName: x}", "", unschedulable, "persistentvolumeclaim/x does not exist"},
		{"persistentVolumeClaim: {claimName: old}", "", unschedulable, "persistentvolumeclaim/old is being deleted"},
		{"emptyDir: {}", noKey, waitingContainer("CreateContainerConfigError"), `configmap/conf has no key "absent"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			s := newStory(t, "jobTemplate: "+podTemplate(c.volume, c.container, ""))
			s.references.ReadsSecrets = true
			s.around = fixture.Snapshot(t, fixture.ConfigMap("conf", "k"), fixture.Object("v1", "Secret", "login", ""),
				fixture.Object("v1", "PersistentVolumeClaim", "old, deletionTimestamp: 2026-01-01T00:00:00Z", ""))
			s.settle()
			s.addNewPod(c.status)
			s.expect("Running PodCannotStart [Reconciling] 1")
			s.expectMessage(c.want)
			s.newImage()
			s.podsEnd()
			s.expect("Running Running [Reconciling] 2")
		})
	}
}

func TestPodThatIsStuckForNoKnownCauseIsReplacedAfterAGrace(t *testing.T) {
	s := newStory(t, "jobTemplate: "+podTemplate("secret: {secretName: x}", "", ""))
	s.settle()
	s.addNewPod(waitingContainer("ContainerCreating"))
	s.wait(startGrace - 1)
	s.expect("Running Running [Reconciling] 1")
	s.wait(1)
	s.expect("Running PodNotStarted [Reconciling] 1")
	s.expectMessage("check secret/x, which Sluice may not read")
	s.newImage()
	s.podsEnd()
	s.expect("Running Running [Reconciling] 2")
}

func TestJobThatHasBegunWorkIsNeverReplaced(t *testing.T) {
	initializing := waitingContainer("PodInitializing")
	for name, status := range map[string]string{
		"an init container runs":      initializing + ", initContainerStatuses: [{state: {running: {}}}]",
		"an init container has ended": initializing + ", initContainerStatuses: [{ready: true, state: {terminated: {}}}]",
		"its gate has just gone":      "phase: Pending, conditions: [{type: PodScheduled, reason: SchedulingGated}]",
		"it runs":                     "phase: Running",
		"one container has crashed": "phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}, " +
			"{state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}}]",
	} {
		s := newStory(t, "jobTemplate: "+podTemplate("configMap: {name: x}", "", ""))
		s.settle()
		s.addNewPod(status)
		s.newImage()
		if s.wait(time.Hour); s.op.Status.Run.Number != 1 || s.op.Status.Run.Failures != 0 {
			t.Errorf("%s: the Job was given up: %+v", name, s.op.Status.Run)
		}
	}
}

func TestStuckTeardownNamesWhatItLacksAndTheWayOut(t *testing.T) {
	const wayOut = `set sluice.dev/skip-teardown: "true"`
	s := newStory(t, "teardownTemplate: "+podTemplate("configMap: {name: x}", "", "serviceAccountName: cleaner, "))
	s.around = fixture.Snapshot(t, fixture.Object("v1", "ServiceAccount", "default", ""))
	s.settle()
	s.succeed()
	s.delete()
	s.settle()
	s.latest().Spec.Template.Spec = corev1.PodSpec{} // as in the cache
	s.refusePods()
	s.wait(podGrace)
	s.expect("Deleting PodCannotStart [Reconciling Complete] 2")
	s.expectMessage("serviceaccount/cleaner does not exist", "configmap/x does not exist", wayOut)

	s.around = fixture.Snapshot(t, fixture.Object("v1", "ServiceAccount", "cleaner", ""))
	s.fail()
	s.wait(time.Minute)
	s.addNewPod(waitingContainer("ContainerCreating"))
	s.expect("Deleting TeardownFailed [Stalled Complete] 3")
	s.expectMessage("configmap/x does not exist", wayOut)
}
