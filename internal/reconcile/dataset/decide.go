package dataset

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/reconcile"
)

// change is a hold that starts or ends.
type change struct {
	holder  v1alpha1.Holder
	granted bool
	event   reconcile.Event
}

// decide writes a turn into the Dataset's status. A writer's result goes into the same write that ends its hold,
// so the revision rises exactly once for it.
func decide(dataset *v1alpha1.Dataset, turn lock.Turn, now metav1.Time, result func(v1alpha1.Holder) v1alpha1.Result) (changes []change) {
	status := &dataset.Status
	for _, h := range turn.Ended {
		event := reconcile.Event{Reason: "Unlocked", Message: fmt.Sprintf("%s no longer has %s access", lock.HolderRef(dataset.Namespace, h), h.Access)}
		if h.Access == v1alpha1.Write {
			status.LastWrite = &v1alpha1.LastWrite{Kind: h.Kind, Name: h.Name, Result: result(h), Time: now}
			event.Message += ": " + string(status.LastWrite.Result)
			if status.LastWrite.Result == v1alpha1.Succeeded {
				status.Revision++
			}
		}
		changes = append(changes, change{holder: h, event: event})
	}
	for _, h := range turn.Holders {
		if !slices.ContainsFunc(status.Holders, func(old v1alpha1.Holder) bool { return old.UID == h.UID && old.Access == h.Access }) {
			message := fmt.Sprintf("%s has %s access", lock.HolderRef(dataset.Namespace, h), h.Access)
			changes = append(changes, change{holder: h, granted: true, event: reconcile.Event{Reason: "Locked", Message: message}})
		}
	}
	status.Holders, status.Waiting = turn.Holders, int32(turn.Waiting)
	if dataset.Spec.ManualLock == nil {
		status.ManualLockSince = nil
	} else if status.ManualLockSince == nil {
		status.ManualLockSince = &now
	}
	var message string
	status.Phase, message = describe(dataset)
	summary := reconcile.Ready(string(status.Phase), "The Dataset "+message)
	if dataset.DeletionTimestamp != nil {
		summary = reconcile.Reconciling("Deleting", "The Dataset "+message+", and goes with its last holder")
	}
	reconcile.Summarize(&status.CommonStatus, dataset.Generation, now.Time, summary)
	return changes
}

func describe(dataset *v1alpha1.Dataset) (v1alpha1.DatasetPhase, string) {
	holders := dataset.Status.Holders
	switch {
	case slices.ContainsFunc(holders, func(h v1alpha1.Holder) bool { return h.Access == v1alpha1.Write }):
		return v1alpha1.DatasetLocked, lock.DescribeHolders(dataset.Namespace, holders)
	case dataset.Spec.ManualLock != nil:
		return v1alpha1.DatasetLocked, lock.DescribeManualLock(dataset)
	case len(holders) > 0:
		return v1alpha1.DatasetShared, lock.DescribeHolders(dataset.Namespace, holders)
	}
	return v1alpha1.DatasetAvailable, "has no holder"
}
