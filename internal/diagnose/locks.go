package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
)

// lockWait adds, below step, why the lock on a Dataset is not granted.
func (e *explainer) lockWait(step *text.Tree, w lock.Wait, dataset *v1alpha1.Dataset) {
	switch {
	case len(w.On) > 0:
		for _, holder := range w.On {
			e.holder(step, holder)
		}
	case w.FailedWrite != nil:
		e.failedWriteCause(dataset, w.FailedWrite)
	case w.ManualLock:
		e.cause(Expected, step.Text, "when the reason for the lock has passed, run kubectl sluice unlock "+dataset.Name)
	case dataset.DeletionTimestamp != nil:
		e.cause(Expected, step.Text, "create "+w.Target.String()+" again when it has gone")
	case w.Stuck:
		e.cause(Lasting, step.Text, "delete the held Pod, so that its owner makes a new one")
	default:
		e.cause(Expected, step.Text, "wait; kubectl sluice why "+w.Target.String()+" shows the holders and the queue")
	}
}

// holder adds a workload that has a lock, or is queued for it.
func (e *explainer) holder(below *text.Tree, r ref.Ref) {
	name := r.String()
	object, _ := e.snap.Get(r)
	switch pod := e.lostPodOf(r); {
	case pod != nil:
		step := below.Add(name + " keeps the lock until its last Pod has stopped")
		e.cause(Slow, step.Add("pod/"+pod.Name+" "+e.lostNode(pod).Text+", so nobody can tell whether it has stopped").Text, wayPastLostNode(pod))
	case object == nil || object.Deleting() || object.ScaledToZero():
		e.cause(Expected, below.Add(name+" keeps the lock until its last Pod has stopped").Text,
			"wait for its Pods to go, or delete those that it has left behind")
	case lock.NeverEnds(e.snap, r):
		wayOut := "scale it to zero (kubectl scale " + name + " --replicas=0), or remove its lock"
		if r.Kind == ref.DaemonSet || r.Kind == ref.Pod {
			wayOut = "delete it, or remove its lock"
		}
		// This holder keeps the lock whatever its Pods wait for, so follow their waits only if they form a cycle.
		step := below.Add(name + " keeps running, and never gives a lock back by itself")
		if slices.Contains(e.path, r) || slices.ContainsFunc(e.held[r], func(h lock.Hold) bool { return h.Cycle != nil }) {
			e.follow(step, r, wayOut)
		} else {
			e.cause(Expected, step.Text, wayOut)
		}
	case object.Result != v1alpha1.Stopped:
		e.cause(Expected, below.Add(name+" has ended, and keeps the lock until its last Pod has stopped").Text, "wait for its Pods to go")
	default:
		reason := ready.Dependency(e.snap, r, nil).Reason
		if r.Kind == ref.Pod {
			reason = ""
		}
		e.follow(below.Add(name+" "+cmp.Or(reason, "has not ended")), r, "wait for it to end, or delete it")
	}
}

// lostPodOf returns a Pod of a holder that is on a node which is not ready, or nil.
func (e *explainer) lostPodOf(holder ref.Ref) *corev1.Pod {
	for _, pod := range e.Annotated {
		for _, dataset := range snapshot.Datasets(e.snap, pod.Needs) {
			if slices.ContainsFunc(dataset.Status.Holders, func(h v1alpha1.Holder) bool {
				return lock.HolderRef(e.namespace, h) == holder && slices.Contains(h.Pods, pod.UID)
			}) && e.onLostNode(pod.Pod) {
				return pod.Pod
			}
		}
	}
	return nil
}

// queue says who holds a Dataset, and who waits for it, in order of arrival.
func (e *explainer) queue(root *text.Tree, dataset *v1alpha1.Dataset) {
	holders, manual := dataset.Status.Holders, dataset.Spec.ManualLock != nil
	switch {
	case len(holders) > 0 && manual:
		root.Text += lock.DescribeHolders(dataset.Namespace, holders) + ", and " + lock.DescribeManualLock(dataset)
	case len(holders) > 0:
		root.Text += lock.DescribeHolders(dataset.Namespace, holders)
	case manual:
		root.Text += lock.DescribeManualLock(dataset)
	default:
		root.Text += "has no holder"
	}
	e.failedWrite(root, dataset)
	told := map[ref.Ref]bool{}
	for _, h := range e.Holds {
		access := h.Access(dataset.Name)
		if access == "" || told[h.HolderRef()] {
			continue
		}
		told[h.HolderRef()] = true
		verb := " waits to read"
		if access == v1alpha1.Write {
			verb = " waits to write"
		}
		if h.Granted(dataset) {
			verb = " has the lock, and is still held"
		}
		e.follow(root.Add(h.HolderRef().String()+verb), h.HolderRef(), "")
	}
}

// failedWrite adds a write that has failed. It is a root cause if it keeps workloads waiting, and no other writer is at work.
func (e *explainer) failedWrite(root *text.Tree, dataset *v1alpha1.Dataset) {
	failed, last := lock.FailedWrite(dataset), dataset.Status.LastWrite
	switch {
	case failed != nil:
		root.Add(fmt.Sprintf("the write by %s failed at %s, so new readers and long-running writers wait",
			lock.FailedWriter(dataset.Namespace, failed), failed.Time.UTC().Format(time.RFC3339)))
		if !slices.ContainsFunc(dataset.Status.Holders, func(h v1alpha1.Holder) bool { return h.Access == v1alpha1.Write }) {
			e.failedWriteCause(dataset, failed)
		}
	case last != nil && last.Result == v1alpha1.Failed:
		writer := lock.HolderRef(dataset.Namespace, v1alpha1.Holder{Kind: last.Kind, Name: last.Name})
		root.Add(fmt.Sprintf("the last write, by %s, failed at %s", writer, last.Time.UTC().Format(time.RFC3339)))
	}
}

func (e *explainer) failedWriteCause(dataset *v1alpha1.Dataset, failed *v1alpha1.FailedWrite) {
	wayOut, writer := lock.RepairOrAccept(dataset.Name), lock.FailedWriter(dataset.Namespace, failed)
	if object, _ := e.snap.Get(writer); object != nil && object.UID() == failed.UID {
		wayOut = "see kubectl logs " + writer.String() + "; then " + wayOut
	}
	e.cause(Lasting, ref.To(ref.Dataset, "", dataset.Name).String()+" "+lock.DescribeFailedWrite(failed), wayOut)
}
