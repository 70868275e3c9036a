package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// A workload that exists has real Pods, and Events from its controller. Those are better evidence than a forecast from its template.

// awaitsPods reports whether a stored workload wants Pods that may not have started.
func (in *input) awaitsPods() bool {
	object, answer := in.snap.Get(in.Ref)
	return answer == snapshot.Found && object.AwaitsPods()
}

// isReady reports whether an existing workload is ready, and is waiting for no Pod to start.
func (in *input) isReady() bool {
	object, answer := in.snap.Get(in.Ref)
	return answer == snapshot.Found && object.State.Phase == snapshot.Ready && !object.AwaitsPods()
}

// takeSamples sets each template's Sample to the newest Pod of its revision, and reports whether it found any.
func (in *input) takeSamples() (found bool) {
	for _, t := range in.AllTemplates() {
		if t.Revision == nil || t.Sample != nil || t.Written() == nil {
			continue
		}
		if pods := in.currentPods(t); len(pods) > 0 {
			t.UseSample(newest(pods))
			found = true
		}
	}
	return found
}

func newest(pods []*corev1.Pod) *corev1.Pod {
	return slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
}

// currentPods returns the workload's own Pods, without those that are known to be of an earlier template.
func (in *input) currentPods(t *workload.Template) []*corev1.Pod {
	pods, _ := in.ownPods(t)
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return snapshot.OutdatedPod(in.snap, t, pod) })
}

// failedCreate returns the latest FailedCreate Event of a template's controller as a Refusal, unless a later Pod shows it is outdated.
func (in *input) failedCreate(t *workload.Template) *workload.Refusal {
	if t.Teardown || !in.awaitsPods() {
		return nil
	}
	var last *corev1.Event
	for _, event := range in.snap.FailedCreates(in.Ref.Namespace) {
		if (last == nil || last.LastTimestamp.Before(&event.LastTimestamp)) && in.stillMakes(t, event.InvolvedObject) {
			last = event
		}
	}
	if last == nil {
		return nil
	}
	pods := in.currentPods(t)
	if len(pods) > 0 {
		// Times have seconds only, and a controller may be refused a Pod in the second in which it has created another.
		order := last.LastTimestamp.Compare(newest(pods).CreationTimestamp.Time)
		if counted := !t.PerNode && t.Role != workload.Batch; order < 0 || len(pods) >= int(t.Replicas) && (order == 0 || counted) {
			return nil
		}
	}
	refusal := &workload.Refusal{Status: metav1.Status{Message: last.Message}}
	if refusal.ExceededQuota() != "" && in.roomWillCome(t, refusal, pods) {
		return nil
	}
	return refusal
}

// roomWillCome reports whether a quota that has refused a Pod will take one if the workload only waits.
func (in *input) roomWillCome(t *workload.Template, refusal *workload.Refusal, current []*corev1.Pod) bool {
	object, _ := in.snap.Get(in.Ref)
	all, _ := in.ownPods(t)
	terminating := slices.ContainsFunc(all, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	// In a rollout, an old Pod goes once a new one is ready.
	rolling := len(all) > len(current) &&
		slices.ContainsFunc(current, func(pod *corev1.Pod) bool { return ready.Pod(pod).Phase != snapshot.Ready })
	if snapshot.TakesTurns(object, current) || terminating || rolling {
		return true
	}
	// The room may be there already, since the controller can take minutes to try again.
	quota, _ := snapshot.Typed[*corev1.ResourceQuota](in.snap, ref.To(ref.ResourceQuota, in.Ref.Namespace, refusal.ExceededQuota()))
	return quota != nil && t.Sample != nil && scheduling.Short(quota, scheduling.PodUsage(t.Sample)) == nil
}

// stillMakes reports whether an Event's object is the workload, or one that it controls, and still wants Pods of the template.
func (in *input) stillMakes(t *workload.Template, about corev1.ObjectReference) bool {
	if !snapshot.MayBeMadeFor(about.Name, in.Ref) {
		return false
	}
	link := &metav1.OwnerReference{APIVersion: about.APIVersion, Kind: about.Kind, Name: about.Name, UID: about.UID}
	r := ref.Owner(in.Ref.Namespace, link)
	if !in.snap.Traits(r.Kind).TakesAnnotations() || !snapshot.Controls(in.snap, in.UID, r.Namespace, link) {
		return false
	}
	maker, _ := in.snap.Get(r)
	return maker != nil && maker.AwaitsPods() && !snapshot.OutdatedReplicaSet(t, maker) &&
		(t.Part == nil || maker.PodMeta != nil && labels.ValidatedSetSelector(t.Part).Matches(labels.Set(maker.PodMeta.Labels)))
}
