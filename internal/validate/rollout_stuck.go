package validate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/kinds/pool"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// rolloutStuck finds a deadlocked update: the new Pods need something that old Pods hold, and those stay until a new Pod is ready.
func rolloutStuck(in *input, t *workload.Template) []Finding {
	if t.Rollout.Keeps == 0 || t.Replicas == 0 {
		return nil
	}
	// Once an update is under way, the old template is gone. Assume that the old Pods need the same as the new ones.
	old, most := t, t.Rollout.Keeps
	if in.old != nil {
		if old = in.old.Counterpart(t); old == nil || old.Written() == nil || t.SameAs(old) {
			return nil
		}
		most = min(old.Replicas, most)
	} else if in.Origin != Stored || !in.awaitsPods() {
		return nil
	}
	held := func(kept int32) string {
		if kept == 0 {
			return ""
		}
		place := heldPlace(in, t, old, kept)
		if place != "" && !t.PerNode {
			if mayCome, _ := in.nodeMayCome(t); mayCome {
				place = ""
			}
		}
		return cmp.Or(heldClaim(in, t, old), place, heldQuota(in, t))
	}
	// Listing Pods costs a request. Try the worst case first: if the most old Pods that the strategy keeps block nothing, fewer cannot.
	if held(most) == "" {
		return nil
	}
	need := held(in.outgoing(t, most))
	if need == "" {
		return nil
	}
	return []Finding{{
		Field: t.Rollout.Field, Subject: t.Scope + "old pods",
		Cause:  fmt.Sprintf("the rollout cannot finish: the old Pods stay until a new one is ready, but %s", need),
		WayOut: t.Rollout.WayOut,
	}}
}

// outgoing returns how many old Pods keep their nodes during the update, up to most, the number that the strategy keeps.
func (in *input) outgoing(t *workload.Template, most int32) int32 {
	pods, _ := in.ownPods(t)
	scheduled := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
	switch {
	case in.old != nil:
		return min(int32(len(scheduled)), most)
	case slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodPending &&
			slices.ContainsFunc(scheduled, func(other *corev1.Pod) bool { return !sameRevision(pod, other) })
	}):
		return min(int32(len(scheduled)), most) // The update is under way.
	}
	return 0
}

func sameRevision(a, b *corev1.Pod) bool {
	return equality.Semantic.DeepEqual(a.OwnerReferences, b.OwnerReferences) &&
		a.Labels[appsv1.ControllerRevisionHashLabelKey] == b.Labels[appsv1.ControllerRevisionHashLabelKey]
}

func heldClaim(in *input, t, old *workload.Template) string {
	before := in.mountedClaims(old)
	for _, claim := range in.mountedClaims(t) {
		switch {
		case !slices.ContainsFunc(before, func(c mountedClaim) bool { return c.Name == claim.Name }):
		case claim.only(corev1.ReadWriteOncePod):
			return fmt.Sprintf("only one Pod can use persistentvolumeclaim/%s, which is ReadWriteOncePod", claim.Name)
		case claim.only(corev1.ReadWriteOnce) && !t.PerNode:
			if attaches, _ := in.attachesToOneNode(claim); attaches && mayUseSeveralNodes(in, t) {
				return fmt.Sprintf("a new Pod that lands on another node cannot attach persistentvolumeclaim/%s, which is ReadWriteOnce", claim.Name)
			}
		}
	}
	return ""
}

// attachesToOneNode reports whether a claim's volume can serve only one node at a time.
// An unknown volume is assumed to be a disk that does, unless the CSIDriver of the claim's StorageClass has attachRequired: false.
// Sure is false if neither the volume nor a driver is known.
func (in *input) attachesToOneNode(claim mountedClaim) (attaches, sure bool) {
	volume, name := cmp.Or(claim.volume, &corev1.PersistentVolume{}), ""
	if volume.Spec.CSI != nil {
		name = volume.Spec.CSI.Driver
	} else if class := ptr.Deref(claim.Spec.StorageClassName, ""); claim.volume == nil && class != "" {
		if class, _ := snapshot.Typed[*storagev1.StorageClass](in.snap, ref.To(ref.StorageClass, "", class)); class != nil {
			name = class.Provisioner
		}
	}
	var driver *storagev1.CSIDriver
	if name != "" {
		driver, _ = snapshot.Typed[*storagev1.CSIDriver](in.snap, ref.To(ref.CSIDriver, "", name))
	}
	return scheduling.AttachesToOneNode(volume, driver), claim.volume != nil || driver != nil
}

// mayUseSeveralNodes reports whether two Pods of a template may be given different nodes.
func mayUseSeveralNodes(in *input, t *workload.Template) bool {
	together := ptr.Deref(t.Pod().Spec.Affinity, corev1.Affinity{}).PodAffinity
	if together != nil && len(together.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		return false
	}
	nodes, _ := in.snap.All(ref.Node, "")
	placer, _ := in.placer(t)
	fitting, _ := placer.Fitting(nodes, 2)
	return len(fitting) > 1
}

func heldPlace(in *input, t, old *workload.Template, kept int32) string {
	pod, oldPod := t.Pod(), old.Written()
	if !schedulerKnown(pod) {
		return ""
	}
	nodes, _ := in.snap.All(ref.Node, "")
	placer, _ := in.placer(t)
	// One more node than there are old Pods is enough to find a free one. With exclusions, look at more: nodes may share a domain.
	exclusions, wanted := slices.Concat(repelling(pod, oldPod), repelling(oldPod, pod)), int(kept)+1
	if len(exclusions) > 0 {
		wanted = sampleFor(kept)
	}
	fitting, _ := placer.Fitting(nodes, wanted)
	crowded := func(e scheduling.Exclusion) bool {
		free, _, limited := e.Free(fitting, in.otherPods(t, e, fitting, kept+1))
		return limited && kept >= free
	}
	if len(fitting) == wanted && slices.ContainsFunc(exclusions, crowded) {
		fitting, _ = placer.Fitting(nodes, len(nodes))
	}
	if len(fitting) == 0 {
		return ""
	}
	for _, e := range exclusions {
		free, _, limited := e.Free(fitting, in.otherPods(t, e, fitting, kept+1))
		// If there are fewer free domains than replicas, the rule unschedulable reports it instead.
		if limited && (t.PerNode || kept >= free && (free >= t.Replicas || !e.Repels(pod))) {
			_, name := describeExclusion(t, e)
			return name + " leaves no node for a new Pod beside them"
		}
	}
	if t.PerNode {
		return ""
	}
	neighbours := in.neighbours(t)
	crowd, scarce := placer.Crowding(fitting, oldPod, neighbours)
	if crowd <= int64(kept) && scarce != "" && len(fitting) == wanted {
		fitting, _ = placer.Fitting(nodes, len(nodes))
		crowd, scarce = placer.Crowding(fitting, oldPod, neighbours)
	}
	if crowd == 0 || crowd > int64(kept) {
		return ""
	}
	// If the nodes are too full even after the rollout, the rule unschedulable reports it instead.
	if room, _ := placer.Room(fitting, int64(t.Replicas), neighbours); room < int64(t.Replicas) {
		return ""
	}
	return "no node has enough " + text.Safe(string(scarce)) + " left for a new Pod beside them"
}

// repelling returns the exclusions of one Pod that keep it from a Pod of another revision.
func repelling(pod, other *corev1.Pod) []scheduling.Exclusion {
	return slices.DeleteFunc(scheduling.Exclusions(pod), func(e scheduling.Exclusion) bool { return e.PerRevision || !e.Repels(other) })
}

func heldQuota(in *input, t *workload.Template) string {
	// If some old Pods go first, they make room.
	if old := in.old.Counterpart(t); old == nil || old.Replicas != t.Rollout.Keeps {
		return ""
	}
	quotas, held := in.quotas(t), ""
	for _, quota := range slices.Backward(quotas) {
		if short := scheduling.Short(quota, scheduling.PodUsage(t.Pod())); short != nil {
			held = in.describeShortage(short, "a new Pod")
		}
	}
	// A refused dry run returns no Pod, so the check above misses LimitRange defaults and sidecars. The refusal itself accounts for them.
	if held == "" && t.DryRun != nil &&
		slices.ContainsFunc(t.DryRun.Refusals, func(r workload.Refusal) bool { return r.ExceededQuota() != "" }) {
		held = "a ResourceQuota has no room for a new Pod beside them"
	}
	// If the quota is too small even after the rollout, the rule pod-refused reports it instead.
	if held != "" && slices.ContainsFunc(quotas, func(quota *corev1.ResourceQuota) bool { return in.shortage(quota, t) != nil }) {
		return ""
	}
	return held
}

// slowStart is how long a Pod that shows no fault may take to become ready before it counts as broken.
const slowStart = 2 * time.Minute

// revisionStuck finds a StatefulSet's broken Pod of an old revision. Under OrderedReady the controller replaces no Pod until
// all are ready, not even the one that the new revision would mend.
func revisionStuck(in *input, t *workload.Template) []Finding {
	old := in.old.Counterpart(t)
	if !t.Rollout.Ordered || t.Replicas == 0 || !in.exists() || t.SameAs(old) || in.Origin == Stored && !in.awaitsPods() {
		return nil
	}
	set, _ := snapshot.Typed[*appsv1.StatefulSet](in.snap, in.Ref)
	pods, _ := in.ownPods(t)
	for _, pod := range pods {
		current := old == nil && (set == nil || pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.UpdateRevision)
		if current || pod.DeletionTimestamp != nil || ready.Pod(pod).Phase == snapshot.Ready {
			continue
		}
		if trouble := in.whyBroken(pod, old); trouble != "" {
			when := "once this is applied, "
			if in.Origin == Stored {
				when = ""
			}
			// Below the partition, the controller would make the Pod again as it was.
			if ordinal := int32(pool.Ordinal(pod.Name)); ordinal-t.Rollout.FirstOrdinal < t.Rollout.Partition {
				when = fmt.Sprintf("lower the partition to %d, and then ", max(ordinal-t.Rollout.FirstOrdinal, 0))
			}
			return []Finding{{
				Field: t.Rollout.Field, Subject: t.Scope + "revision", explains: ranks{Outdated: 1, NoSymptom: 8},
				Cause:  fmt.Sprintf("pod/%s %s, and the StatefulSet replaces no Pod, not even that one, until it is ready", pod.Name, trouble),
				WayOut: when + "run kubectl delete pod " + pod.Name,
			}}
		}
	}
	return nil
}

// whyBroken says why a Pod that is not ready will not become so, or returns "" if it may be just starting.
func (in *input) whyBroken(pod *corev1.Pod, template *workload.Template) string {
	switch trouble := ready.TroubleOf(pod); trouble.Class {
	case ready.Gated:
		return "" // Sluice replaces a held Pod of an old revision.
	case ready.Unschedulable:
		if in.beingDrained(pod) {
			return "" // A new Pod would wait for the same node.
		}
		return trouble.String()
	case ready.NoTrouble, ready.Starting:
	default:
		return trouble.String()
	}
	failed := func(c corev1.ContainerStatus) bool {
		return c.RestartCount > 0 && !c.Ready || c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
	}
	switch {
	case slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), failed):
		return "keeps failing"
	case template != nil && len(startBlockers(in.Ref.Namespace, template, in.snap)) > 0:
		return "cannot start"
	case in.Now.Sub(pod.CreationTimestamp.Time) > slowStart:
		return "is not ready"
	}
	return ""
}
