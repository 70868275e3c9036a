package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
)

const wayAfterRetry = "create or correct what the message names; the kubelet tries again by itself"

// podSymptom is the symptom of a Pod's status and Events, with what its node, its claims and its Secrets add to that.
func (e *explainer) podSymptom(pod *corev1.Pod) symptom {
	if isSound(pod) && !e.justReady(pod) {
		return symptom{}
	}
	p := podFacts{pod, e.snap.Warnings(pod.Namespace, pod.UID), e.Now}
	s := p.symptom()
	switch {
	case s.Text == "":
		return s
	case !ready.Ended(pod) && e.onLostNode(pod):
		s = e.lostNode(pod)
	case pod.Spec.NodeName == "" && s.stage == validate.Scheduling:
		s = e.withClaim(s, pod)
	case s.lacks != "" && !e.stillLacks(s):
		s.Outlook, s.Since = Slow, s.began
	case saysWrongFormat(s.Text):
		s.Text, s.WayOut, s.logOf = s.Text+", "+e.wrongPlatform(pod), wayToPlatform, ""
	}
	s.pod, s.Text = pod, "pod/"+pod.Name+" "+s.Text
	return s
}

// isSound reports whether a Pod is ready or has succeeded, and none of its containers has been restarted.
func isSound(pod *corev1.Pod) bool {
	restarted := func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }
	return pod.DeletionTimestamp == nil && ready.Pod(pod).Phase == snapshot.Ready && (ready.Ended(pod) ||
		!slices.ContainsFunc(pod.Status.InitContainerStatuses, restarted) && !slices.ContainsFunc(pod.Status.ContainerStatuses, restarted))
}

// podFacts are a Pod, and its Events of the type Warning.
type podFacts struct {
	*corev1.Pod
	events []*corev1.Event
	now    time.Time
}

// symptom has a Text that follows the Pod's name.
func (p podFacts) symptom() symptom {
	trouble := ready.TroubleOf(p.Pod)
	switch {
	case p.DeletionTimestamp != nil:
		return p.terminating()
	case p.Status.Phase == corev1.PodSucceeded:
		return symptom{}
	case p.Status.Phase == corev1.PodFailed:
		return p.failure()
	case trouble.Class == ready.Gated:
		return symptom{
			Cause: Cause{Text: trouble.String(), WayOut: "Sluice does not hold this Pod; see kubectl describe pod/" + p.Name}, stage: validate.Gated,
		}
	case trouble.Class == ready.Unschedulable:
		s := slow(ready.UnschedulableSince(p.Pod, p.events))
		s.Text, s.Summary = trouble.String()+detail(trouble.Message), "a Pod cannot be scheduled"
		s.WayOut, s.stage, s.evident = "free or add what the scheduler says is lacking, or have the Pod ask for less", validate.Scheduling, true
		return s
	case trouble.Class == ready.ImageUnavailable:
		return p.pullFailure(trouble)
	case trouble.Class == ready.ContainerNotCreated:
		return p.notCreated(trouble)
	}
	if s := p.crash(); s.Text != "" {
		return s
	}
	if p.Spec.NodeName == "" {
		s := slow(p.CreationTimestamp.Time)
		scheduler := text.Safe(cmp.Or(p.Spec.SchedulerName, corev1.DefaultSchedulerName))
		s.Text, s.Summary = "waits for a node from "+scheduler, "a Pod waits for a node from "+scheduler
		s.WayOut, s.stage = "if this lasts, see that this scheduler runs, or correct schedulerName", validate.Scheduling
		return s
	}
	return p.unready()
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// container returns a container's spec, which is empty in a trimmed Pod.
func (p podFacts) container(name string) *corev1.Container {
	for _, all := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		if i := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
			return &all[i]
		}
	}
	return &corev1.Container{Name: name}
}

// startingSince is when the kubelet began to set up the containers that have not started yet.
func (p podFacts) startingSince() time.Time {
	since := p.CreationTimestamp.Time
	if p.Status.StartTime != nil {
		since = p.Status.StartTime.Time
	}
	return later(since, condition(p.Pod, corev1.PodInitialized).LastTransitionTime.Time)
}

func (p podFacts) terminating() symptom {
	if overdue := p.DeletionTimestamp.Add(settlingTime); p.now.Before(overdue) {
		return symptom{ends: overdue}
	}
	s := slow(p.DeletionTimestamp.Time)
	s.Text, s.WayOut = "is still terminating after its grace period", "see kubectl describe pod/"+p.Name
	if len(p.Finalizers) > 0 {
		s.Text += ", and has the finalizer " + text.Safe(p.Finalizers[0])
		s.WayOut = "see that the controller of that finalizer runs"
	}
	s.Summary, s.stage = "a Pod "+s.Text, validate.Gated
	return s
}

func (p podFacts) pullFailure(trouble ready.PodTrouble) symptom {
	message, image := trouble.Message, text.Safe(p.container(trouble.Container).Image)
	// Before Kubernetes 1.32, the message of a back-off does not have the error.
	failure, words := readPullFailure(message)
	if event := lastEvent(p.events, func(event *corev1.Event) bool {
		known, _ := readPullFailure(event.Message)
		return event.Reason == "Failed" && aboutContainer(event, trouble.Container) && known != pullUnknown &&
			strings.Contains(event.Message, image)
	}); event != nil && failure == pullUnknown {
		failure, words = readPullFailure(event.Message)
	}
	s := lastingAfterGrace(p.startingSince())
	s.Text, s.stage = fmt.Sprintf("has its container %s in %s", trouble.Container, trouble.Reason)+detail(message), validate.Pulling
	switch {
	case trouble.Reason == "InvalidImageName":
		s.Summary, s.WayOut, s.Since = "is no valid name of an image", "correct it", s.began
	case trouble.Reason == "ErrImageNeverPull":
		s.Summary, s.WayOut, s.Since = "is not on the node, and imagePullPolicy is Never", "load it there, or use IfNotPresent", s.began
	case failure == pullWrongPlatform:
		s.Summary, s.WayOut, s.Since = "is not built for the node's platform", wayToPlatform, s.began
	case failure == pullNotFound:
		s.Summary, s.WayOut, s.Since = "is not found in its registry", "push that image, or correct its name or tag", s.began
	case failure == pullDenied:
		s.Summary, s.WayOut = "is refused by its registry", p.wayToLogIn()
	default:
		s.Summary, s.WayOut = "cannot be pulled", "correct the registry's name, or see that the nodes reach and trust it"
		s.Outlook, s.Since = Slow, s.began
	}
	s.Summary = fmt.Sprintf("the image %s of container %s %s", image, text.Quote(trouble.Container), s.Summary)
	if failure != pullUnknown {
		s.Text = fmt.Sprintf("is in %s: %s (%s)", trouble.Reason, s.Summary, words)
	}
	return s
}

func (p podFacts) wayToLogIn() string {
	var secrets []string
	for _, secret := range p.Spec.ImagePullSecrets {
		secrets = append(secrets, text.Safe(ref.To(ref.Secret, "", secret.Name).String()))
	}
	switch {
	case len(secrets) == 0:
		return "give the Pod a pull Secret for that registry in imagePullSecrets, or correct the repository's name"
	case eventOf(p.events, "FailedToRetrieveImagePullSecret") != nil:
		return "the kubelet cannot find a pull Secret, so create " + text.List(secrets, 4) + ", or correct the name in imagePullSecrets"
	}
	return "correct the login or the host in " + text.List(secrets, 4) + ", or the repository's name"
}

func (p podFacts) notCreated(trouble ready.PodTrouble) symptom {
	s := lastingAfterGrace(p.startingSince())
	s.Text = fmt.Sprintf("has its container %s in %s", trouble.Container, trouble.Reason) + detail(trouble.Message)
	s.Summary = fmt.Sprintf("container %s cannot be created", text.Quote(trouble.Container))
	switch s.stage, s.WayOut = validate.Starting, wayAfterRetry; {
	case saysNotNonRoot(trouble.Message):
		s.Summary += ", since it has runAsNonRoot, and its image runs as root or gives its user by name"
		s.WayOut, s.Since = "set runAsUser to a number other than 0", s.began
	case creationCannotSucceed.MatchString(trouble.Message):
		s.Summary, s.lacks, s.lackedAt = s.Summary+detail(trouble.Message), trouble.Message, p.now
		if event := eventOf(p.events, "Failed"); event != nil {
			s.lackedAt = seenAt(event)
		}
	default:
		s.Outlook, s.Since = Slow, s.began
	}
	return s
}

// starting is the symptom of a Pod whose containers the kubelet has yet to create. Only an Event tells a slow pull from a failed mount.
func (p podFacts) starting() symptom {
	s := slow(p.startingSince())
	s.Text, s.WayOut = "has not started its containers", "wait for it; kubectl describe pod/"+p.Name+" shows how far it is"
	s.Summary = "a Pod " + s.Text
	event := eventOf(p.events, "FailedMount", "FailedMapVolume", "FailedAttachVolume", "FailedCreatePodSandBox", "NetworkNotReady",
		"FailedPrepareDynamicResources")
	// An Event outlives its cause. A Pod that has its sandbox is past all of these.
	if event != nil && condition(p.Pod, corev1.PodReadyToStartContainers).Status != corev1.ConditionTrue {
		s.Text, s.WayOut, s.evident = s.Text+detail(event.Message), wayAfterRetry, true
		if event.Reason == "FailedMount" && mountCannotSucceed.MatchString(event.Message) {
			s.Outlook, s.Since, s.Summary = Lasting, s.began.Add(grace), s.Summary+detail(event.Message)
			s.lacks, s.lackedAt = event.Message, seenAt(event)
		} else {
			s.Summary += ", and has an Event " + event.Reason
		}
	}
	hooked := slices.IndexFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.Lifecycle != nil && c.Lifecycle.PostStart != nil })
	if s.stage = validate.Starting; hooked >= 0 && !s.evident {
		c := p.Spec.Containers[hooked]
		s.Text += ", and container " + text.Quote(c.Name) + " counts as started only when its postStart hook" +
			describeHook(c.Lifecycle.PostStart) + " has ended"
	}
	return s
}

// stillLacks reports whether what the kubelet has missed is still missing, and is not on its way. The kubelet retries at ever longer
// intervals, so its last word may be from before the rest of the apply came.
func (e *explainer) stillLacks(s symptom) bool {
	if r := absentObject(e.namespace, s.lacks); r.Name != "" {
		switch _, answer := e.snap.Get(r); {
		case answer == snapshot.Found, r.Kind == ref.Secret && len(kinds.MakersOf(e.snap, r)) > 0:
			return false
		case answer == snapshot.Absent:
			return true
		}
	}
	// An Event that comes too early goes again, but a pipeline that has failed stays failed.
	proof := s.began.Add(grace)
	if e.ownOnly {
		proof = s.began.Add(grace / 2)
	}
	const nextRetry = 15 * time.Second
	e.expireAt(s.began.Add(grace + nextRetry))
	return !s.lackedAt.Before(proof)
}

func (e *explainer) nodeOf(pod *corev1.Pod) *corev1.Node {
	if pod.Spec.NodeName == "" {
		return nil
	}
	node, _ := snapshot.Typed[*corev1.Node](e.snap, ref.To(ref.Node, "", pod.Spec.NodeName))
	return node
}

// onLostNode is false for a caller that is Waiting, since a lost node makes no cause Lasting.
func (e *explainer) onLostNode(pod *corev1.Pod) bool {
	if e.Waiting {
		return false
	}
	node := e.nodeOf(pod)
	return node != nil && ready.NodeDown(node)
}

func (e *explainer) lostNode(pod *corev1.Pod) symptom {
	s := slow(later(pod.CreationTimestamp.Time, condition(pod, corev1.PodReady).LastTransitionTime.Time))
	s.Text, s.Summary = "is on node/"+pod.Spec.NodeName+", which is not ready", "a Pod is on a node that is not ready"
	s.WayOut, s.stage = wayPastLostNode(pod), validate.Gated
	return s
}

func wayPastLostNode(pod *corev1.Pod) string {
	return "bring the node back; or, once you are sure that it is off, run kubectl delete pod " + pod.Name +
		" --force, which is unsafe while the Pod may still run there and write"
}

const wayToPlatform = "build the image for the platform of the nodes, or add a nodeSelector for kubernetes.io/arch"

func (e *explainer) wrongPlatform(pod *corev1.Pod) string {
	platform := "that of its node"
	if node := e.nodeOf(pod); node != nil && node.Status.NodeInfo.Architecture != "" {
		platform = "its node's " + node.Status.NodeInfo.OperatingSystem + "/" + node.Status.NodeInfo.Architecture
	}
	return "since its image is built for another platform than " + platform + ", or starts a script with no #! line"
}
