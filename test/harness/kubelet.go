package harness

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Suite has no scheduler and no kubelet. These methods do their work. A Pod that has a gate cannot be bound, so
// all of them but RemovePod fail the test for one.

// DefaultNode is the Suite's own Node, to which a Pod is bound unless BindPod chose another.
const DefaultNode = "node"

// Node makes a Node that has its hostname label and the given ones, and returns its name.
func (s *Suite) Node(t testing.TB, moreLabels map[string]string) string {
	t.Helper()
	node := newNode("node-"+rand.String(8), moreLabels)
	Must(t, s.Client.Create(t.Context(), node))
	return node.Name
}

func newNode(name string, moreLabels map[string]string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: labels.Merge(labels.Set{corev1.LabelHostname: name}, moreLabels),
	}}
}

// BindPod schedules a Pod.
func (ns *Namespace) BindPod(name, node string) {
	ns.t.Helper()
	pod := metav1.ObjectMeta{Namespace: ns.Name, Name: name}
	binding := &corev1.Binding{ObjectMeta: pod, Target: corev1.ObjectReference{Kind: "Node", Name: node}}
	Must(ns.t, ns.cluster.Client.SubResource("binding").Create(ns.t.Context(), &corev1.Pod{ObjectMeta: pod}, binding))
}

// RunPod reports a Pod running but not ready.
func (ns *Namespace) RunPod(name string) {
	ns.t.Helper()
	ns.report(name, corev1.PodRunning, corev1.ConditionFalse)
}

// ReadyPod reports a Pod running and ready.
func (ns *Namespace) ReadyPod(name string) {
	ns.t.Helper()
	ns.report(name, corev1.PodRunning, corev1.ConditionTrue)
}

// SucceedPod reports that a Pod has ended well.
func (ns *Namespace) SucceedPod(name string) {
	ns.t.Helper()
	ns.report(name, corev1.PodSucceeded, corev1.ConditionFalse)
}

// FailPod reports that a Pod has failed.
func (ns *Namespace) FailPod(name string) {
	ns.t.Helper()
	ns.report(name, corev1.PodFailed, corev1.ConditionFalse)
}

// RemovePod deletes a Pod at once. After a plain Delete, a running Pod stays terminating until this is called.
func (ns *Namespace) RemovePod(name string) {
	ns.t.Helper()
	ns.Delete(name, &corev1.Pod{}, client.GracePeriodSeconds(0))
}

func (ns *Namespace) report(name string, phase corev1.PodPhase, ready corev1.ConditionStatus, more ...func(*corev1.Pod)) {
	ns.t.Helper()
	pod := Get[corev1.Pod](ns, name)
	if pod.Spec.NodeName == "" {
		ns.BindPod(name, DefaultNode)
	}
	ns.UpdateStatus(name, pod, func() {
		now := metav1.Now()
		if pod.Status.StartTime == nil {
			pod.Status.StartTime = &now
		}
		pod.Status.Phase = phase
		pod.Status.Conditions = []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: *pod.Status.StartTime},
			{Type: corev1.PodReady, Status: ready, LastTransitionTime: now},
		}
		for _, change := range more {
			change(pod)
		}
	})
}

// CrashPod reports that a Pod's first container has crashed so many times, and waits to be restarted.
func (ns *Namespace) CrashPod(name string, crashes int32, at time.Time) {
	ns.t.Helper()
	ns.reportContainer(name, corev1.PodRunning, corev1.ConditionFalse, func(c *corev1.ContainerStatus) {
		c.RestartCount, c.State = crashes-1, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
			ExitCode: 1, Reason: "Error", Message: "the last line of its log", StartedAt: metav1.NewTime(at), FinishedAt: metav1.NewTime(at),
		}
	})
}

// RestartPod reports that a Pod's first container runs again, and is ready.
func (ns *Namespace) RestartPod(name string, at time.Time) {
	ns.t.Helper()
	ns.reportContainer(name, corev1.PodRunning, corev1.ConditionTrue, func(c *corev1.ContainerStatus) {
		c.RestartCount++
		c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at)}}
	})
}

// BlockPod reports that a Pod's first container cannot be created.
func (ns *Namespace) BlockPod(name, reason, message string) {
	ns.t.Helper()
	ns.reportContainer(name, corev1.PodPending, corev1.ConditionFalse, func(c *corev1.ContainerStatus) {
		c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	})
}

func (ns *Namespace) reportContainer(
	name string, phase corev1.PodPhase, ready corev1.ConditionStatus, change func(*corev1.ContainerStatus),
) {
	ns.t.Helper()
	ns.report(name, phase, ready, func(pod *corev1.Pod) {
		if len(pod.Status.ContainerStatuses) == 0 {
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name}}
		}
		pod.Status.ContainerStatuses[0].Ready = ready == corev1.ConditionTrue
		change(&pod.Status.ContainerStatuses[0])
	})
}
