package diagnose

import (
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
	if set, _ := object.Raw.(*appsv1.StatefulSet); set != nil || t.PerNode {
		current = worse(current, e.evictedPredecessor(object, pods))
		if set != nil && current.Text == "" && object.State.Phase == snapshot.Waiting {
			current = e.endedPodInTheWay(set, all)
		}
	}
	if object.State.Phase == snapshot.Waiting && (len(pods) < int(count.Wanted) || t.Role == workload.Batch) {
		current = worse(current, e.refusal(object, t, all))
	}
	e.unsettled = e.unsettled || current.Text != ""
	return current, outdated
}

// jobFailure is the symptom of a Job that has failed, whether or not any of its Pods is left.
func (e *explainer) jobFailure(object *snapshot.Object) symptom {
	s := symptom{Cause: Cause{Outlook: Lasting, Summary: object.Ref.String() + " " + object.State.Reason}, evident: true}
	s.Text, s.WayOut = s.Summary, e.wayPastFailedJob(object)
	if job, _ := object.Raw.(*batchv1.Job); job != nil && metav1.GetControllerOfNoCopy(job) == nil {
		return e.expiring(s, ready.JobEnd(job).LastTransitionTime.Time)
	}
	return s
}

// wayPastFailedJob is for a Job that has left no Pod with a cause.
func (e *explainer) wayPastFailedJob(object *snapshot.Object) string {
	job, _ := object.Raw.(*batchv1.Job)
	switch w := e.View(object.Ref); {
	case job == nil || w == nil || w.Templates[0].Written() == nil:
	case ready.JobEnd(job).Reason == batchv1.JobReasonDeadlineExceeded:
		return "raise its activeDeadlineSeconds, or find out what holds it up, and create it again"
	case w.Templates[0].Written().Spec.RestartPolicy == corev1.RestartPolicyOnFailure:
		return "create it again with restartPolicy: Never to see the cause, since under OnFailure Kubernetes has deleted its Pod and log"
	}
	return "correct it, and create it again"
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
	s.WayOut = "correct what the message names"
	return s
}
