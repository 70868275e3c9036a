package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
)

// CrashesInALoop is the crash from which waiting is taken not to help.
const CrashesInALoop = 3

// steadyAfter returns how long a container must run to count as recovered, given how often it has crashed and how long it last ran.
func steadyAfter(crashes int32, lastRun time.Duration) time.Duration {
	most := ready.SteadyRun
	if crashes < CrashesInALoop {
		most = 30 * time.Second
	}
	return min(max(2*lastRun, 15*time.Second), most)
}

// crash returns the worst symptom of the containers that have ended when they should not, and have not run steadily since.
func (p podFacts) crash() (worst symptom) {
	for i, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		keepsRunning := p.Spec.RestartPolicy == corev1.RestartPolicyAlways && i >= len(p.Status.InitContainerStatuses) || p.isSidecar(c.Name)
		if end == nil || end.ExitCode == 0 && !keepsRunning {
			continue
		}
		s := p.describeEnd(c.Name, end)
		s.Outlook, s.Crashes, s.previous = Slow, p.crashesInARow(c, end), c.State.Terminated == nil
		switch unready := condition(p.Pod, corev1.PodReady); {
		case ready.LengthOf(end) > ready.SteadyRun:
			s.Since = end.FinishedAt.Time
		case unready.Status == corev1.ConditionFalse && c.RestartCount > 0:
			s.Since = later(unready.LastTransitionTime.Time, p.startingSince())
		default:
			s.Since = end.FinishedAt.Add(-ready.LengthOf(end))
		}
		s.began, s.Tried = s.Since, end.FinishedAt.Add(-ready.LengthOf(end))
		if run := c.State.Running; run != nil {
			// A container whose probe fails again is on its way to the next kill.
			_, failed := p.killingProbe(c.Name, run.StartedAt.Time)
			s.Recovering = failed == nil && (c.Ready || s.Crashes >= CrashesInALoop)
			if s.ends = run.StartedAt.Add(steadyAfter(s.Crashes, ready.LengthOf(end))); failed != nil {
				s.ends = run.StartedAt.Add(steadyAfter(CrashesInALoop, ready.LengthOf(end)))
			} else if live := p.container(c.Name).LivenessProbe; live != nil {
				s.recheck = run.StartedAt.Add(seconds(live.InitialDelaySeconds+live.PeriodSeconds+live.TimeoutSeconds) + eventDelay)
			}
			if !p.now.Before(s.ends) {
				continue
			}
		}
		if s.Crashes >= CrashesInALoop || s.Crashes > 1 && neverStarted(end) {
			s.Outlook, s.Text = Lasting, "is in a crash loop (CrashLoopBackOff): "+s.Text
		} else {
			s.Text = "has crashed: " + s.Text
		}
		worst = worse(worst, s)
	}
	return worst
}

// crashesInARow counts a container's crashes up to end. The restartCount of an old Pod also has those of long ago, so there the
// kubelet's back-off decides: it restarts at once after the first crash in a row, after 10 s for the second, and later from then on.
func (p podFacts) crashesInARow(c corev1.ContainerStatus, end *corev1.ContainerStateTerminated) int32 {
	const firstBackOff = 10 * time.Second
	crashes, early := c.RestartCount+1, false
	switch before := c.LastTerminationState.Terminated; {
	case ready.LengthOf(end) > ready.SteadyRun:
		return 1
	case c.State.Running != nil:
		crashes, early = max(c.RestartCount, 1), c.State.Running.StartedAt.Sub(end.FinishedAt.Time) < 2*firstBackOff
	case c.State.Waiting != nil:
		early = saysFirstBackOff(c.State.Waiting.Message)
	case before != nil:
		early = ready.LengthOf(before) > ready.SteadyRun || end.StartedAt.Unix() > 0 && end.StartedAt.Sub(before.FinishedAt.Time) < firstBackOff
	}
	if early && end.FinishedAt.Sub(p.CreationTimestamp.Time) > ready.SteadyRun {
		return min(crashes, CrashesInALoop-1)
	}
	return crashes
}

func (p podFacts) isSidecar(container string) bool {
	policy := p.container(container).RestartPolicy
	return policy != nil && *policy == corev1.ContainerRestartPolicyAlways
}

// neverStarted reports whether the runtime could not start a container's process, so that the message is the runtime's own.
func neverStarted(end *corev1.ContainerStateTerminated) bool {
	return end.Reason == "StartError" || end.Reason == "ContainerCannotRun"
}

// describeEnd words why a container has ended. The message of one that ran is its program's, and so stays out of the Summary.
func (p podFacts) describeEnd(name string, end *corev1.ContainerStateTerminated) symptom {
	s := symptom{logOf: name, stage: validate.Running, evident: true}
	c, quoted := p.container(name), "container "+text.Quote(name)
	killer, failedProbe := p.killingProbe(name, end.StartedAt.Time)
	hook := lastEvent(p.events, func(event *corev1.Event) bool {
		return event.Reason == "FailedPostStartHook" && aboutContainer(event, name)
	})
	switch {
	case end.Reason == "OOMKilled":
		limit := ""
		if memory, ok := c.Resources.Limits[corev1.ResourceMemory]; ok {
			limit = ", with a limit of " + text.Quantity(memory)
		}
		s.Text = quoted + " was killed for lack of memory (OOMKilled)" + limit
		s.Summary, s.WayOut = quoted+" is killed for lack of memory (OOMKilled)"+limit, "raise its memory limit, or have it use less"
	case neverStarted(end):
		s.Text, s.Summary = quoted+" could not start"+detail(end.Message), quoted+" cannot start"+detail(end.Message)
		s.WayOut, s.logOf, s.stage = wayToStartProcess(c), "", validate.Starting
	case hook != nil && c.Lifecycle != nil && c.Lifecycle.PostStart != nil:
		s.Text = quoted + " was killed, since its postStart hook" + describeHook(c.Lifecycle.PostStart) + " failed"
		s.Summary, s.WayOut = quoted+" is killed, since its postStart hook fails", "correct the hook, or remove it"
	case failedProbe != nil && killer.hadTimeToKill(ready.LengthOf(end)):
		s.Text = quoted + " was killed by its " + killer.describe() + killer.output(failedProbe)
		s.Summary, s.WayOut = quoted+" is killed by its "+killer.summarize(), killer.wayOut()
	case end.ExitCode == 0:
		s.Text, s.Summary = quoted+" ended with exit code 0", quoted+" ends with exit code 0, and is started again"
		s.WayOut = "give it a command that keeps running, or run it as a Job"
	default:
		code := fmt.Sprintf("exit code %d%s", end.ExitCode, exitCodes[end.ExitCode])
		s.Text, s.Summary = quoted+" ended with "+code+detail(lastWords(c, end)), quoted+" crashes with "+code
		s.WayOut, s.wayWithoutLog = "correct what its log names", "check its command, its arguments and its settings, or run its image by hand"
	}
	return s
}

// wayToStartProcess names the usual slip where the container's spec shows one.
func wayToStartProcess(c *corev1.Container) string {
	switch {
	case len(c.Command) == 0 && len(c.Args) > 0 && strings.HasPrefix(c.Args[0], "-"):
		return "name the program in command, since args replace the image's CMD"
	case len(c.Command) > 0 && strings.Contains(c.Command[0], " "):
		return "write the program and each of its arguments as an entry of its own in command"
	}
	return "correct the command, the user or the mount that the message names; a script from a volume needs a defaultMode such as 0755"
}

// lastWords returns a container's termination message. Of one that is the end of its log, the last line is enough.
func lastWords(c *corev1.Container, end *corev1.ContainerStateTerminated) string {
	message := strings.TrimSpace(end.Message)
	if c.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		return message[strings.LastIndexByte(message, '\n')+1:]
	}
	return message
}

// exitCodes explains those that shells and signals give.
var exitCodes = map[int32]string{
	126: " (a command cannot be run)", 127: " (a command is not found)", 132: " (an illegal instruction)", 137: " (killed)",
	139: " (a segmentation fault)",
}

// failure is the symptom of a Pod that has failed for good.
func (p podFacts) failure() (s symptom) {
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		// A sidecar is killed once the others have ended.
		if end := c.State.Terminated; end != nil && end.ExitCode != 0 && s.Text == "" && !p.isSidecar(c.Name) {
			s = p.describeEnd(c.Name, end)
			s.Text = "has failed: " + s.Text
		}
	}
	switch reason := p.Status.Reason; {
	case reason == "Evicted":
		s = eviction(p.Status.Message)
	case reason != "" || s.Text == "":
		s = symptom{stage: validate.Scheduling, evident: true}
		s.Text, s.Summary = "has failed"+detail(reason)+detail(p.Status.Message), "a Pod has failed"+detail(reason)
		s.WayOut = "correct what the message names"
	}
	s.Outlook, s.began = Lasting, p.CreationTimestamp.Time
	return s
}

// endOf returns when a Pod that has ended did so, as nearly as its status tells.
func endOf(pod *corev1.Pod) time.Time {
	end := later(pod.CreationTimestamp.Time, condition(pod, corev1.PodReady).LastTransitionTime.Time)
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.State.Terminated != nil {
			end = later(end, c.State.Terminated.FinishedAt.Time)
		}
	}
	return end
}
