package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
)

// The kinds of probe.
const (
	startup   = "startup"
	liveness  = "liveness"
	readiness = "readiness"
)

// probe is one of a container's probes. Its Probe is nil if the container has none of that kind.
type probe struct {
	*corev1.Probe
	kind string
}

// describe says what the probe does, as in "readiness probe (GET /admin on port 8080)".
func (p probe) describe() string {
	if p.Exec != nil {
		return p.kind + " probe (" + describeCommand(p.Exec) + ")"
	}
	return p.summarize()
}

// summarize leaves out the arguments of a command and the query of a path, either of which may have a password.
func (p probe) summarize() string {
	action := ""
	switch {
	case p.HTTPGet != nil:
		path, _, _ := strings.Cut(cmp.Or(p.HTTPGet.Path, "/"), "?")
		action = "GET " + text.Safe(path) + " on port " + p.HTTPGet.Port.String()
	case p.TCPSocket != nil:
		action = "a connection to port " + p.TCPSocket.Port.String()
	case p.GRPC != nil:
		action = fmt.Sprint("a gRPC health check on port ", p.GRPC.Port)
	case p.Exec != nil && len(p.Exec.Command) > 0:
		action = "the command " + text.Safe(p.Exec.Command[0])
	}
	return p.kind + " probe (" + action + ")"
}

func describeCommand(exec *corev1.ExecAction) string {
	return "the command " + text.Quote(strings.Join(exec.Command, " "))
}

func describeHook(hook *corev1.LifecycleHandler) string {
	if hook.Exec == nil {
		return ""
	}
	return " (" + describeCommand(hook.Exec) + ")"
}

// output returns what the kubelet says of the probe's failure. The Event may be nil.
func (p probe) output(event *corev1.Event) string {
	if event == nil {
		return ""
	}
	output, _ := probeOutput(event.Message, p.kind)
	return detail(output)
}

func (p probe) wayOut() string {
	target := "port, path, scheme or timeoutSeconds"
	if p.Exec != nil {
		target = "command or timeoutSeconds"
	}
	switch p.kind {
	case liveness:
		return "if it only starts slowly, give it a startupProbe; otherwise correct the probe's " + target
	case startup:
		return "if it only starts slowly, raise the probe's failureThreshold; otherwise correct its " + target
	}
	return "provide what the container waits for, or correct the probe's " + target
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

// hadTimeToKill reports whether a run was long enough for the probe to have failed as often as it may.
func (p probe) hadTimeToKill(run time.Duration) bool {
	return run+time.Second >= seconds(p.InitialDelaySeconds)+seconds(p.PeriodSeconds)*time.Duration(p.FailureThreshold-1)
}

// failureOf returns the latest Event of a container's probe, or nil.
func (p podFacts) failureOf(container string, of probe) *corev1.Event {
	return lastEvent(p.events, func(event *corev1.Event) bool {
		_, ok := probeOutput(event.Message, of.kind)
		return of.Probe != nil && event.Reason == "Unhealthy" && ok && aboutContainer(event, container)
	})
}

// killingProbe returns a container's liveness or startup probe with its last failure, if it has failed since the given time.
func (p podFacts) killingProbe(container string, since time.Time) (probe, *corev1.Event) {
	c := p.container(container)
	for _, each := range []probe{{c.LivenessProbe, liveness}, {c.StartupProbe, startup}} {
		event := p.failureOf(container, each)
		// The kubelet writes at most 25 Events about a Pod at once, and then one in five minutes, so a frequent one may look old.
		const frequent = 5
		if event != nil && (!seenAt(event).Before(since) || event.Count >= frequent && p.killed(container)) {
			return each, event
		}
	}
	return probe{}, nil
}

// killed reports whether a container's last run ended by one of the signals that the kubelet sends.
func (p podFacts) killed(container string) bool {
	const sigkill, sigterm = 137, 143
	return slices.ContainsFunc(slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		return c.Name == container && !c.Ready && end != nil && (end.ExitCode == sigkill || end.ExitCode == sigterm)
	})
}

// unready is the symptom of a Pod that has a node, and none of whose containers has failed.
func (p podFacts) unready() symptom {
	for _, c := range p.Status.InitContainerStatuses {
		if run := c.State.Running; run != nil && !p.isSidecar(c.Name) {
			s := slow(run.StartedAt.Time)
			s.Text, s.Summary = "waits for its init container "+c.Name+" to end", "init container "+text.Quote(c.Name)+" does not end"
			s.WayOut, s.logOf, s.stage = "provide what that container waits for", c.Name, validate.Running
			return s
		}
	}
	if ready.Pod(p.Pod).Phase == snapshot.Ready {
		return p.aboutToBeKilled()
	}
	// The readiness of a Pod that runs to completion keeps nothing from going on, but a sidecar that does not start does.
	serves := p.Spec.RestartPolicy == corev1.RestartPolicyAlways
	all := slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
	for _, c := range all {
		if c.State.Running != nil && !c.Ready && (serves || p.isSidecar(c.Name) && !ptr.Deref(c.Started, true)) {
			return p.failsProbe(c)
		}
	}
	if len(all) == 0 && p.Status.Phase == corev1.PodPending ||
		slices.ContainsFunc(all, func(c corev1.ContainerStatus) bool { return c.State.Waiting != nil }) {
		return p.starting()
	}
	if !serves {
		return symptom{}
	}
	s := slow(later(p.startingSince(), condition(p.Pod, corev1.PodReady).LastTransitionTime.Time))
	s.Text, s.WayOut, s.stage = "is not ready", "see kubectl describe pod/"+p.Name, validate.Running
	if gates := p.Spec.ReadinessGates; len(gates) > 0 {
		s.Text = "waits for its readiness gate " + text.Safe(string(gates[0].ConditionType))
		s.WayOut = "see that the controller which sets that condition runs, or remove the gate"
	}
	s.Summary = "a Pod " + s.Text
	return s
}

// failsProbe is the symptom of a container that runs, and is not ready. The time that its probes allow for its start is not slowness.
func (p podFacts) failsProbe(status corev1.ContainerStatus) symptom {
	c, since := p.container(status.Name), status.State.Running.StartedAt.Time
	failing := probe{c.ReadinessProbe, readiness}
	if c.StartupProbe != nil && !ptr.Deref(status.Started, false) {
		failing = probe{c.StartupProbe, startup}
	}
	s := slow(later(since, condition(p.Pod, corev1.PodReady).LastTransitionTime.Time))
	s.logOf, s.stage = c.Name, validate.Running
	if failing.Probe == nil {
		s.Text, s.Summary = "has its container "+c.Name+" running, but not ready", "container "+text.Quote(c.Name)+" is not ready"
		s.WayOut = "wait for it"
		return s
	}
	if s.Since = later(s.Since, since.Add(seconds(failing.InitialDelaySeconds))); failing.kind == startup {
		s.Since = s.Since.Add(seconds(failing.PeriodSeconds) * time.Duration(failing.FailureThreshold))
	}
	s.Text = "has its container " + c.Name + " running, but not passing its " + failing.describe() +
		failing.output(p.failureOf(c.Name, failing))
	s.Summary, s.WayOut = "container "+text.Quote(c.Name)+" does not pass its "+failing.summarize(), failing.wayOut()
	if event := p.failureOf(c.Name, failing); event != nil && saysNoSuchProgram(event.Message) {
		s.Outlook, s.Since, s.WayOut, s.logOf = Lasting, since.Add(grace), "probe with a program that the image has", ""
	}
	return s
}

// settlingTime is how long a container must have been ready if it has no readiness probe, and so is ready the moment that it starts,
// or has a liveness probe that asks something else.
// That is the default period of a probe, and time for its Event.
const settlingTime = 10*time.Second + eventDelay

// awaitSettling notes a ready Pod that has yet to show that it keeps running.
func (e *explainer) awaitSettling(pod *corev1.Pod) {
	settles := condition(pod, corev1.PodReady).LastTransitionTime.Add(settlingTime)
	untried := func(c corev1.Container) bool {
		return c.ReadinessProbe == nil ||
			c.LivenessProbe != nil && !equality.Semantic.DeepEqual(c.LivenessProbe.ProbeHandler, c.ReadinessProbe.ProbeHandler)
	}
	if e.Now.Before(settles) && slices.ContainsFunc(pod.Spec.Containers, untried) {
		e.unsettled = true
		e.expireAt(settles)
	}
}

// justReady reports whether a Pod has been ready for so short a time that a wrong liveness probe would not have killed it yet.
func (e *explainer) justReady(pod *corev1.Pod) bool {
	return e.Now.Sub(condition(pod, corev1.PodReady).LastTransitionTime.Time) < 2*time.Minute &&
		slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.LivenessProbe != nil })
}

// aboutToBeKilled is the symptom of a ready Pod whose liveness probe has failed at its last try.
func (p podFacts) aboutToBeKilled() (s symptom) {
	for _, c := range p.Spec.Containers {
		live := probe{c.LivenessProbe, liveness}
		if event := p.failureOf(c.Name, live); event != nil {
			s.ends = seenAt(event).Add(seconds(live.PeriodSeconds+live.TimeoutSeconds) + eventDelay)
			if event.Count >= live.FailureThreshold { // The kubelet no longer probes a container that it is stopping.
				s.ends = s.ends.Add(time.Duration(ptr.Deref(p.Spec.TerminationGracePeriodSeconds, 0)) * time.Second)
			}
			if p.now.Before(s.ends) {
				s.Text = "has its container " + c.Name + " failing its " + live.describe() + live.output(event)
				s.WayOut, s.logOf, s.stage = live.wayOut(), c.Name, validate.Running
				return s
			}
		}
	}
	return symptom{}
}
