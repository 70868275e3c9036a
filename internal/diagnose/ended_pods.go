package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// failedPods returns the symptom of the Pod that has failed last, unless one of the running Pods has outlived it.
func (e *explainer) failedPods(object *snapshot.Object, w *workload.View, t *workload.Template, running []*corev1.Pod) symptom {
	if w.Role == workload.SinglePod {
		return symptom{}
	}
	failed, _ := snapshot.FailedPods(e.snap, w, t)
	failed = slices.DeleteFunc(failed, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || disrupted(pod) || snapshot.OutdatedPod(e.snap, t, pod) ||
			t.Role != workload.Batch && pod.Status.Reason == ""
	})
	if len(failed) == 0 {
		return symptom{}
	}
	last := slices.MaxFunc(failed, byCreation)
	s := e.podSymptom(last)
	if object.State.Phase == snapshot.Failed {
		return s
	}
	if job, _ := object.Raw.(*batchv1.Job); t.Role == workload.Batch {
		// Each attempt of a Job is a Pod of its own, and a Job with many completions can afford some that fail.
		if s.Crashes = int32(len(failed)); job != nil {
			s.Crashes /= max(ptr.Deref(job.Spec.Parallelism, 1), 1)
		}
		if s.Crashes < CrashesInALoop || job == nil || job.Status.Succeeded > 0 {
			s.Outlook = Expected
		}
	} else {
		s.ends = endOf(last).Add(ready.SteadyRun)
	}
	successors := slices.DeleteFunc(slices.Clone(running), func(pod *corev1.Pod) bool { return byCreation(pod, last) < 0 })
	if len(successors) > 0 {
		outlived := slices.MinFunc(successors, byCreation).CreationTimestamp.Add(
			steadyAfter(CrashesInALoop, endOf(last).Sub(last.CreationTimestamp.Time)))
		// The second eviction in a row shows that the first was no accident.
		again := t.Role != workload.Batch && slices.ContainsFunc(failed, func(pod *corev1.Pod) bool {
			return pod != last && last.CreationTimestamp.Sub(endOf(pod)).Abs() < time.Minute
		})
		if s.Recovering = !again; s.ends.IsZero() || outlived.Before(s.ends) {
			s.ends = outlived
		}
	}
	if !s.ends.IsZero() && !e.Now.Before(s.ends) {
		return symptom{}
	}
	return s
}

func byCreation(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }

// disrupted reports whether a Pod was stopped for the cluster's sake, as by a drain, a preemption or a node's shutdown.
func disrupted(pod *corev1.Pod) bool {
	return condition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue
}

// evictedPredecessor is failedPods for a StatefulSet or a DaemonSet, whose controller deletes an evicted Pod at once, so that only
// its Event is left.
func (e *explainer) evictedPredecessor(object *snapshot.Object, running []*corev1.Pod) symptom {
	const outlived = 3 * time.Minute
	young := slices.DeleteFunc(slices.Clone(running), func(pod *corev1.Pod) bool { return e.Now.Sub(pod.CreationTimestamp.Time) > outlived })
	if len(young) == 0 || e.Waiting {
		return symptom{} // The Event does not tell the revision, so it must not keep a fix from counting as ready.
	}
	evictions := slices.DeleteFunc(slices.Clone(e.snap.Warnings(e.namespace, "")), func(event *corev1.Event) bool {
		suffix, own := strings.CutPrefix(event.InvolvedObject.Name, object.Ref.Name+"-")
		return event.Reason != "Evicted" || !own || strings.Contains(suffix, "-") || e.Now.Sub(seenAt(event)) > ready.SteadyRun ||
			!passedOwnLimit.MatchString(event.Message)
	})
	last := eventOf(evictions, "Evicted")
	if last == nil || e.Now.Sub(seenAt(last)) > outlived {
		return symptom{}
	}
	s := eviction(last.Message)
	s.Text, s.ends = "pod/"+last.InvolvedObject.Name+" "+s.Text, seenAt(last).Add(outlived)
	return s
}

// eviction is the symptom of a Pod that the kubelet has evicted.
func eviction(message string) symptom {
	s := symptom{Cause: Cause{Outlook: Lasting}, stage: validate.Running, evident: true}
	s.Text, s.Summary, s.WayOut = "was evicted"+detail(message), "a Pod was evicted", "raise the limit or request that the message names"
	if passedOwnLimit.MatchString(message) {
		s.Summary += detail(message)
	}
	return s
}

// endedPodInTheWay finds a Pod that has stopped, but that a finalizer keeps, so that a StatefulSet cannot make another of its name.
func (e *explainer) endedPodInTheWay(set *appsv1.StatefulSet, running []*corev1.Pod) symptom {
	first := ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	for i := range ptr.Deref(set.Spec.Replicas, 1) {
		name := fmt.Sprint(set.Name, "-", first+i)
		if slices.ContainsFunc(running, func(pod *corev1.Pod) bool { return pod.Name == name }) {
			continue
		}
		pod, _ := snapshot.Typed[*corev1.Pod](e.snap, ref.To(ref.Pod, set.Namespace, name))
		if pod != nil && pod.DeletionTimestamp != nil {
			return e.podSymptom(pod)
		}
		break
	}
	return symptom{}
}
