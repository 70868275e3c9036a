package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// failureEventLife is how long the Event of a Job or a Pod that has failed for good stands.
const failureEventLife = time.Hour

// workloadSymptoms returns the worst symptom of a workload's current revision, and the worst of its earlier ones.
func (e *explainer) workloadSymptoms(object *snapshot.Object) (current, outdated symptom) {
	if object.OwnsWorkloads() {
		return e.childrenSymptoms(object)
	}
	if !object.TakesAnnotations() {
		return current, outdated
	}
	w := e.View(object.Ref)
	if w == nil {
		return current, outdated
	}
	if pod, _ := object.Raw.(*corev1.Pod); pod != nil && ready.Ended(pod) {
		return e.expiring(e.podSymptom(pod), endOf(pod)), outdated
	}
	validate.Borrow(w, nil, e.snap)
	for _, t := range w.AllTemplates() {
		own, old := e.templateSymptoms(object, w, t)
		current, outdated = worse(current, own), worse(outdated, old)
	}
	if object.State.Phase == snapshot.Failed && current.Text != "" {
		failure := e.jobFailure(object)
		current.Outlook, current.Since, current.ends = failure.Outlook, failure.Since, failure.ends
		current.Summary = failure.Summary + ", and " + current.Summary
	}
	return current, outdated
}

func (e *explainer) templateSymptoms(object *snapshot.Object, w *workload.View, t *workload.Template) (current, outdated symptom) {
	all, complete := snapshot.OwnPods(e.snap, w, t)
	if !complete {
		e.NotChecked = append(e.NotChecked, "some Pods of "+object.Ref.String())
	}
	var pods []*corev1.Pod
	count := Pods{Wanted: t.Replicas}
	for _, pod := range all {
		switch {
		case pod.DeletionTimestamp != nil && object.State.Phase == snapshot.Ready, workload.GateIndex(pod.Spec.SchedulingGates) >= 0:
		case pod.DeletionTimestamp != nil:
			current = worse(current, e.podSymptom(pod))
		case snapshot.OutdatedPod(e.snap, t, pod):
			s := e.podSymptom(pod)
			s.stage = validate.Outdated
			outdated = worse(outdated, s)
		default:
			pods, current = append(pods, pod), worse(current, e.podSymptom(pod))
			if ready.Pod(pod).Phase == snapshot.Ready {
				count.Ready++
				e.awaitSettling(pod)
			}
		}
	}
	if set, _ := object.Raw.(*appsv1.DaemonSet); set != nil {
		count.Wanted = set.Status.DesiredNumberScheduled
	}
	if t.Role == workload.LongRunning && len(e.path) < 2 {
		e.Pods = Pods{e.Pods.Ready + count.Ready, e.Pods.Wanted + count.Wanted}
	}
	// A lost node is the cluster's failure. It is the workload's too only if no other Pod serves.
	if current.pod != nil && e.onLostNode(current.pod) && (count.Ready > 0 || t.PerNode) {
		current.Outlook = Expected
	}
	current = worse(current, e.failedPods(object, w, t, pods))
	if object.State.Phase == snapshot.Waiting && (len(pods) < int(count.Wanted) || t.Role == workload.Batch) {
		current = worse(current, e.refusal(object, t, all))
	}
	e.unsettled = e.unsettled || current.Text != ""
	return current, outdated
}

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
		if s.Recovering = true; s.ends.IsZero() || outlived.Before(s.ends) {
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

// refusals are the reasons of the Events by which controllers say that they cannot make a Pod or a ReplicaSet.
var refusals = []string{"FailedCreate", "ReplicaSetCreateError"}

// refusal returns the controller's last complaint. An Event remains after its cause is gone, so it counts only until a Pod is created.
func (e *explainer) refusal(object *snapshot.Object, t *workload.Template, pods []*corev1.Pod) symptom {
	last := lastEvent(e.snap.Warnings(e.namespace, ""), func(event *corev1.Event) bool {
		about := event.InvolvedObject
		link := &metav1.OwnerReference{APIVersion: about.APIVersion, Kind: about.Kind, Name: about.Name, UID: about.UID}
		if !slices.Contains(refusals, event.Reason) || !snapshot.MayBeMadeFor(about.Name, object.Ref) ||
			!snapshot.Controls(e.snap, object.UID(), e.namespace, link) {
			return false
		}
		maker, _ := e.snap.Get(ref.Owner(e.namespace, link))
		return maker == nil || object.State.Stale || !snapshot.OutdatedReplicaSet(t, maker)
	})
	if last == nil {
		return symptom{}
	}
	failed, _ := snapshot.FailedPods(e.snap, e.View(object.Ref), t)
	for _, pod := range slices.Concat(pods, failed) {
		if order := seenAt(last).Compare(pod.CreationTimestamp.Time); order < 0 || order == 0 && t.Role == workload.Batch {
			return symptom{}
		}
	}
	s := lastingAfterGrace(e.refusedSince(last, pods))
	s.Text = fmt.Sprintf("%s/%s was refused at %s: %s", strings.ToLower(last.InvolvedObject.Kind), last.InvolvedObject.Name,
		seenAt(last).UTC().Format(time.RFC3339), text.Cut(last.Message, 900))
	s.Summary, s.WayOut = "the API server refuses its Pods", "mend what the message names; the controller tries again by itself"
	s.stage, s.quota = validate.Creating, workload.Refusal{Status: metav1.Status{Message: last.Message}}.ExceededQuota() != ""
	if s.quota && e.roomWillCome(t, pods) {
		s.Outlook, s.Since, s.evident = Slow, s.began, false
	}
	return s
}

// roomWillCome reports whether one of a workload's own Pods will give its share of a quota back by itself: one that is terminating,
// one of a Job, or an old one once the new Pod that is starting is ready.
func (e *explainer) roomWillCome(t *workload.Template, pods []*corev1.Pod) bool {
	var old, starting bool
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil || t.Role == workload.Batch {
			return true
		}
		old, starting = old || snapshot.OutdatedPod(e.snap, t, pod), starting || ready.Pod(pod).Phase != snapshot.Ready
	}
	return old && starting
}

// refusedSince returns when the controller was first refused after it last made a Pod. Each refusal may be an Event of its own.
func (e *explainer) refusedSince(last *corev1.Event, pods []*corev1.Pod) time.Time {
	since := seenAt(last)
	for _, event := range e.snap.Warnings(e.namespace, last.InvolvedObject.UID) {
		if event.Reason == last.Reason && firstSeenAt(event).Before(since) {
			since = firstSeenAt(event)
		}
	}
	for _, pod := range pods {
		since = later(since, later(pod.CreationTimestamp.Time, condition(pod, corev1.PodReady).LastTransitionTime.Time))
	}
	return since
}

// jobFailure is the symptom of a Job that has failed, whether or not any of its Pods is left.
func (e *explainer) jobFailure(object *snapshot.Object) symptom {
	s := symptom{Cause: Cause{Outlook: Lasting, Summary: object.Ref.String() + " " + object.State.Reason}, evident: true}
	s.Text, s.WayOut = s.Summary, "mend it, and create it again"
	if job, _ := object.Raw.(*batchv1.Job); job != nil && metav1.GetControllerOfNoCopy(job) == nil {
		return e.expiring(s, ready.JobEnd(job).LastTransitionTime.Time)
	}
	return s
}

// expiring keeps the Event of something that has failed for good from standing until somebody deletes it.
func (e *explainer) expiring(s symptom, ended time.Time) symptom {
	if e.expireAt(ended.Add(failureEventLife)); e.ownOnly && !e.Now.Before(ended.Add(failureEventLife)) {
		s.Outlook = Expected
	}
	return s
}

// childrenSymptoms returns the worst symptoms of the workloads that a CronJob, an Operation or a PoolSet has made.
func (e *explainer) childrenSymptoms(object *snapshot.Object) (current, outdated symptom) {
	for _, child := range e.childrenOf(object) {
		own, old := e.workloadSymptoms(child)
		if own.Text == "" && child.State.Phase == snapshot.Failed && object.Role == workload.Recurring {
			own = e.jobFailure(child)
		}
		if child.State.Stale {
			own.Outlook, old.Outlook = Expected, Expected
		}
		// An Operation decides for itself whether to try again.
		if child.State.Phase == snapshot.Failed && object.Role == workload.Managed && !object.Idle {
			own.Outlook = Expected
		}
		current, outdated = worse(current, own), worse(outdated, old)
	}
	if object.Role == workload.Recurring && current.Text == "" && object.State.Phase == snapshot.Waiting {
		current = e.cronJobRefusal(object)
	}
	return current, outdated
}

// childrenOf returns a PoolSet's StatefulSets, or those Jobs that tell how things stand: the running ones, and the last that has
// ended if it has failed.
func (e *explainer) childrenOf(object *snapshot.Object) (children []*snapshot.Object) {
	kind := ref.Job
	if object.Ref.Kind == ref.PoolSet {
		kind = ref.StatefulSet
	}
	var last *snapshot.Object
	for _, child := range e.snap.List(kind, e.namespace) {
		switch owner := metav1.GetControllerOfNoCopy(child.Raw); {
		case owner == nil || owner.UID != object.UID() || child.Deleting():
		case child.Result == v1alpha1.Stopped:
			children = append(children, child)
		case last == nil || !child.Raw.GetCreationTimestamp().Time.Before(last.Raw.GetCreationTimestamp().Time):
			last = child
		}
	}
	cron, _ := object.Raw.(*batchv1.CronJob)
	op, _ := object.Raw.(*v1alpha1.Operation)
	over := cron != nil && ptr.Deref(cron.Spec.Suspend, false) || op != nil && op.Status.Phase != v1alpha1.OperationFailed
	if last != nil && last.Result == v1alpha1.Failed && !over {
		children = append(children, last)
	}
	return children
}

// cronJobRefusal returns the complaint of a CronJob's controller that it cannot make a Job, as under a quota on Jobs.
func (e *explainer) cronJobRefusal(object *snapshot.Object) symptom {
	last := eventOf(e.snap.Warnings(e.namespace, object.UID()), refusals...)
	if last == nil || !object.Idle {
		return symptom{}
	}
	s := lastingAfterGrace(firstSeenAt(last))
	s.Text, s.Summary = object.Ref.String()+" was refused a Job"+detail(last.Message), "the API server refuses its Jobs"
	s.WayOut = "mend what the message names"
	return s
}
