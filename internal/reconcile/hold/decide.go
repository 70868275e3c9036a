package hold

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/reconcile"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
)

const maxWaitingFor = 2048

type action int

const (
	none action = iota
	release
	// explain updates the Pod's sluice.dev/waiting-for.
	explain
	// replace deletes a gated Pod of a StatefulSet's outdated revision.
	replace
	// disown takes such a Pod out of its revision's count; see outdated.
	disown
)

// step is what is to be done to one gated Pod.
type step struct {
	lock.Hold
	action action
	// event, if it has a Reason, follows the action.
	event reconcile.Event
}

func decide(s snapshot.Snapshot, holds []lock.Hold) (steps []step) {
	for _, h := range holds {
		if next := decideOne(s, h); next.action != none {
			steps = append(steps, next)
		}
	}
	return steps
}

func decideOne(s snapshot.Snapshot, h lock.Hold) step {
	said := h.Annotations[v1alpha1.AnnotationWaitingFor]
	switch {
	case len(h.Waits) == 0 && said == "":
		return step{Hold: h, action: release}
	case len(h.Waits) == 0:
		return step{h, release, reconcile.Event{Reason: "Released", Message: "Nothing is left to wait for"}}
	case h.Waits[0].Imminent:
		return step{}
	}
	if h.HolderRef().Kind == ref.StatefulSet {
		set, _ := snapshot.Typed[*appsv1.StatefulSet](s, h.HolderRef())
		if action := outdated(h.Pod, set); action == replace {
			return step{h, replace, reconcile.Event{Reason: "Replaced", Message: "Deleted the held Pod " + h.Name + ", whose revision is outdated"}}
		} else if action != none {
			return step{Hold: h, action: action}
		}
	}
	message := waitingFor(h)
	if message == said {
		return step{}
	}
	event := reconcile.Event{Warning: h.Stuck(), Reason: "Held", Message: "Waiting: " + message}
	if h.Cycle != nil {
		event.Reason = "Cycle"
	}
	return step{h, explain, event}
}

func waitingFor(h lock.Hold) string { return text.Cut(h.String(), maxWaitingFor) }

// disowned replaces the revision label of a Pod that is about to be replaced.
const disowned = "outdated"

// outdated decides on a gated Pod of a StatefulSet. That controller waits for a Pod to be ready before it replaces it,
// so correcting the annotation that holds the Pod would never take effect.
func outdated(pod *lock.Pod, set *appsv1.StatefulSet) action {
	if set == nil || set.UID != pod.Holder.UID || set.Status.ObservedGeneration < set.Generation || set.Status.UpdateRevision == "" {
		return none
	}
	revision, strategy := pod.Labels[appsv1.ControllerRevisionHashLabelKey], set.Spec.UpdateStrategy
	ordinal, err := strconv.ParseInt(strings.TrimPrefix(pod.Name, set.Name+"-"), 10, 32)
	if err != nil || revision == set.Status.UpdateRevision || strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return none
	}
	index := int32(ordinal) - ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	// A Pod below the partition comes back the same. Without a rollingUpdate block, the number of Pods at the old
	// revision serves as the partition, and the highest of them must leave that count before it is deleted.
	partition := set.Status.CurrentReplicas
	if strategy.RollingUpdate != nil {
		partition = ptr.Deref(strategy.RollingUpdate.Partition, 0)
	} else if index == partition-1 && revision == set.Status.CurrentRevision {
		return disown
	}
	if index < partition {
		return none
	}
	return replace
}

// patch returns the patch that carries out a step. It fails with a conflict if the Pod has changed since it was read.
func (s step) patch() (p lock.PodPatch) {
	switch s.action {
	case release:
		p = lock.LiftGate()
		p.Metadata.Annotations[v1alpha1.AnnotationTicket] = nil
		if late := s.Placement; len(late.Placed) > 0 {
			p.Metadata.Annotations[v1alpha1.AnnotationPlaced] = strings.Join(slices.Concat(s.Placed(), late.Placed), ",")
			p.Spec["affinity"] = map[string]any{"nodeAffinity": late.Affinity}
		}
	case disown:
		p.Metadata.Labels = map[string]string{appsv1.ControllerRevisionHashLabelKey: disowned}
	default:
		p.Metadata.Annotations = map[string]any{v1alpha1.AnnotationWaitingFor: waitingFor(s.Hold)}
		if s.Annotations[v1alpha1.AnnotationTicket] == "" && len(s.Reads)+len(s.Writes) > 0 {
			p.Metadata.Annotations[v1alpha1.AnnotationTicket] = s.ResourceVersion
		}
	}
	p.Metadata.ResourceVersion = s.ResourceVersion
	return p
}
