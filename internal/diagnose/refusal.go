package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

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
	s.Summary, s.WayOut = "the API server refuses its Pods", "correct what the message names; the controller tries again by itself"
	s.stage, s.quota = validate.Creating, workload.Refusal{Status: metav1.Status{Message: last.Message}}.ExceededQuota() != ""
	if s.quota && snapshot.TakesTurns(object, pods) {
		return symptom{}
	}
	if s.quota { // It is Lasting only if the rule pod-refused finds that no room will come.
		s.Outlook, s.Since = Slow, s.began
	}
	return s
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
