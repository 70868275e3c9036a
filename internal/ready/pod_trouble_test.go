package ready_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ready"
)

func TestTroubleOfAWholeAndATrimmedPod(t *testing.T) {
	waits := func(reason string) string {
		return "[{name: c, state: {waiting: {reason: " + reason + ", message: m}}}]"
	}
	const (
		noImage    = "cannot pull the image of container c"
		notCreated = "cannot create container c"
		crashes    = "crash-loops in container c"
		starting   = "has not started its containers"
	)
	initializing := ", containerStatuses: " + waits("PodInitializing")
	for status, want := range map[string]string{
		"containerStatuses: " + waits("ErrImagePull"):                                       noImage,
		"containerStatuses: " + waits("ImagePullBackOff"):                                   noImage,
		"containerStatuses: " + waits("ImageInspectError"):                                  noImage,
		"containerStatuses: " + waits("RegistryUnavailable"):                                noImage,
		"initContainerStatuses: " + waits("SignatureValidationFailed") + initializing:       noImage,
		"containerStatuses: " + waits("CreateContainerError"):                               notCreated,
		"containerStatuses: " + waits("CreateContainerConfigError"):                         notCreated,
		"phase: Running, containerStatuses: " + waits("CrashLoopBackOff"):                   crashes,
		"containerStatuses: [{name: c, restartCount: 1, state: {terminated: {}}}]":          crashes,
		"containerStatuses: " + waits("ContainerCreating"):                                  starting,
		"initContainerStatuses: " + waits("PodInitializing") + initializing:                 starting,
		"initContainerStatuses: [{ready: true, state: {terminated: {}}}]" + initializing:    starting,
		"initContainerStatuses: [{state: {running: {}}}]" + initializing:                    "",
		"phase: Running, containerStatuses: [{name: c, ready: true, state: {running: {}}}]": "",
		"phase: Failed, containerStatuses: " + waits("ErrImagePull"):                        "",
		`conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]`:        "cannot be scheduled",
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte("{"+status+"}"), &pod.Status); err != nil {
			t.Fatal(err)
		}
		whole := ready.TroubleOf(&pod)
		kinds.Trim(&pod)
		if trimmed := ready.TroubleOf(&pod); whole.String() != want || trimmed != whole {
			t.Errorf("%s: got %#v, and %#v once trimmed; want %q", status, whole, trimmed, want)
		}
	}
}
