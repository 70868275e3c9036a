package validate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// autoscalerTime is how long an autoscaler may take to add a node for a Pod.
const autoscalerTime = 5 * time.Minute

// unschedulable finds Pods for which no node has a place now. It is silent where there is no node, as in a cluster that
// scales from zero.
func unschedulable(in *input, t *workload.Template) []Finding {
	pod := t.Pod()
	if !schedulerKnown(pod) || in.Role == workload.SinglePod && in.exists() && pod.Spec.NodeName != "" || in.Origin == Stored && in.isReady() {
		return nil
	}
	if t.Replicas == 0 {
		return unschedulableIfLent(in, t)
	}
	if found := diskForOneNode(in, t); found != nil {
		return found
	}
	// For an existing workload, report only if the scheduler has marked a Pod Unschedulable.
	// That cannot work for a Pod with a nodeName, or for a DaemonSet that matches no node, since the scheduler never sees such Pods.
	var pending *corev1.Pod
	if in.Origin == Stored && !t.PerNode && pod.Spec.NodeName == "" && !finished(in.snap, in.Ref) {
		if pending = in.unschedulablePod(t); pending == nil {
			return nil
		}
	}
	if found := claimForOnePod(in, t); found != nil {
		return found
	}
	found := noPlace(in, t)
	if len(found) == 0 {
		return nil
	}
	var since time.Time
	if pending != nil {
		var events []*corev1.Event
		if t.Needs.Any() {
			events = in.snap.Warnings(pending.Namespace, pending.UID)
		}
		since = ready.UnschedulableSince(pending, events)
	}
	hadTime := pending != nil && in.Now.Sub(since) > autoscalerTime
	if !hadTime && !t.PerNode && pod.Spec.NodeName == "" {
		mayCome, whyNot := in.nodeMayCome(t)
		if mayCome {
			return nil
		}
		found[0].Cause += whyNot
	}
	if pending != nil && in.beingDrained(pending) {
		found[0].SlowSince = since
	}
	found[0].Forecast = in.Origin == Admission && t.Admitted() == nil
	return found
}

// beingDrained reports whether a Pod could use a node that is cordoned or not ready, and so may have a place once that node is back.
func (in *input) beingDrained(pod *corev1.Pod) bool {
	nodes, _ := snapshot.AllOf[*corev1.Node](in.snap, ref.Node, "")
	var back []metav1.Object
	for _, node := range nodes {
		if node.Spec.Unschedulable || ready.NodeDown(node) {
			mended := *node
			mended.Spec = corev1.NodeSpec{Taints: slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
				return strings.HasPrefix(t.Key, "node.kubernetes.io/")
			})}
			back = append(back, &mended)
		}
	}
	fitting, _ := scheduling.NewPlacer(pod, nil).Fitting(back, 1)
	return len(fitting) > 0
}

// unschedulableIfLent judges the new template of a Deployment with no replicas, if a Rollout uses it through workloadRef.
// It runs only at admission. Elsewhere, the finding is reported on the Rollout.
func unschedulableIfLent(in *input, t *workload.Template) []Finding {
	if in.Origin != Admission || in.Ref.Kind != ref.Deployment || t.SameAs(in.old.Counterpart(t)) {
		return nil
	}
	one := *t
	one.Replicas = 1
	found := unschedulable(in, &one)
	if found == nil || !slices.ContainsFunc(in.snap.List(ref.Rollout, in.Ref.Namespace), func(rollout *snapshot.Object) bool {
		return rollout.TemplateFrom == in.Ref && !rollout.Idle
	}) {
		return nil
	}
	return found
}

// unschedulablePod returns the oldest of a template's Pods for which the scheduler has found no node, or nil.
func (in *input) unschedulablePod(t *workload.Template) (oldest *corev1.Pod) {
	if t.Teardown || !in.awaitsPods() {
		return nil
	}
	for _, pod := range in.currentPods(t) {
		if ready.TroubleOf(pod).Class == ready.Unschedulable && (oldest == nil || pod.CreationTimestamp.Before(&oldest.CreationTimestamp)) {
			oldest = pod
		}
	}
	return oldest
}

// nodeMayCome reports whether an autoscaler may add a node for a template's Pods. Only Karpenter shows which nodes it can add.
// If it can add none, whyNot is a clause that says so.
func (in *input) nodeMayCome(t *workload.Template) (mayCome bool, whyNot string) {
	nodes, _ := snapshot.AllOf[*corev1.Node](in.snap, ref.Node, "")
	if slices.ContainsFunc(nodes, scheduling.Autoscaled) {
		return true, ""
	}
	pools, _ := snapshot.AllOf[*unstructured.Unstructured](in.snap, ref.NodePool, "")
	if len(pools) == 0 {
		return slices.ContainsFunc(nodes, scheduling.OfKarpenter) || in.snap.HasClusterAutoscaler(), ""
	}
	placer, _ := in.placer(t)
	whyNot = ", and none of Karpenter's NodePools offers the labels that the Pods ask for"
	for _, pool := range pools {
		switch matches, tolerated := placer.TestPool(pool); {
		case matches && tolerated:
			return true, ""
		case matches:
			whyNot = ", and each of Karpenter's NodePools that could add one has a taint that the Pods do not tolerate"
		}
	}
	return in.snap.HasClusterAutoscaler(), whyNot
}

// servedByDeviceClass reports whether dynamic resource allocation serves an extended resource, which no node then reports.
func (in *input) servedByDeviceClass(name corev1.ResourceName) bool {
	if !scheduling.IsExtended(name) {
		return false
	}
	classes, _ := snapshot.AllOf[*unstructured.Unstructured](in.snap, ref.DeviceClass, "")
	return slices.ContainsFunc(classes, func(class *unstructured.Unstructured) bool {
		return string(name) == rawjson.At[string](class.Object, "spec", "extendedResourceName") ||
			string(name) == "deviceclass.resource.kubernetes.io/"+class.GetName()
	})
}

// claimForOnePod finds a claim that only one Pod can use, and that several replicas share or another workload has.
func claimForOnePod(in *input, t *workload.Template) []Finding {
	for _, claim := range in.mountedClaims(t) {
		if !claim.only(corev1.ReadWriteOncePod) {
			continue
		}
		f := Finding{Field: claim.field, Subject: t.Scope + "claim " + claim.Name}
		f.Cause = "persistentvolumeclaim/" + claim.Name + " is ReadWriteOncePod, "
		if t.Replicas > 1 {
			f.Cause += fmt.Sprintf("so only one of the %d Pods can run", t.Replicas)
			f.WayOut = "run one replica, or give each a claim of its own with a StatefulSet"
			return []Finding{f}
		}
		if user := in.otherUser(t, claim.Name); user != nil {
			f.Cause += "and " + in.name(ref.To(ref.Pod, user.Namespace, user.Name)) + " is using it and will not end by itself"
			f.WayOut = "stop its workload first, or use another claim"
			return []Finding{f}
		}
	}
	return nil
}

// diskForOneNode finds a disk that attaches to one node, and that Pods on several nodes would share. The scheduler does not mind.
func diskForOneNode(in *input, t *workload.Template) []Finding {
	if t.Replicas < 2 && !t.PerNode {
		return nil
	}
	for _, claim := range in.mountedClaims(t) {
		if !claim.only(corev1.ReadWriteOnce) {
			continue
		}
		if attaches, sure := in.attachesToOneNode(claim); !attaches || !sure || !mayUseSeveralNodes(in, t) || in.runsOnOneNode(t) {
			continue
		}
		return []Finding{{
			Field: claim.field, Subject: t.Scope + "claim " + claim.Name, explains: ranks{Starting: 3, NoSymptom: 7},
			Cause: "all the Pods mount persistentvolumeclaim/" + claim.Name + ", a ReadWriteOnce disk that attaches to one node, " +
				"so those on other nodes cannot start",
			WayOut: "run one Pod, give each a claim of its own with a StatefulSet, or use a ReadWriteMany volume",
		}}
	}
	return nil
}

// runsOnOneNode reports whether a stored workload has no Pods on different nodes.
func (in *input) runsOnOneNode(t *workload.Template) bool {
	if in.Origin != Stored {
		return false
	}
	nodes := sets.New[string]()
	for _, pod := range in.currentPods(t) {
		nodes.Insert(pod.Spec.NodeName)
	}
	return nodes.Delete("").Len() < 2
}

// otherUser returns a long-running Pod of another workload that uses the claim.
// It returns nil if the template is unchanged, or if its Pods start at some future time or are held by Sluice.
func (in *input) otherUser(t *workload.Template, claim string) *corev1.Pod {
	if t.StartsLater || t.Needs.Any() || t.SameAs(in.old.Counterpart(t)) {
		return nil
	}
	pods, _ := in.podsToCome(snapshot.PodSelection{Namespace: in.Ref.Namespace, Labels: labels.Everything()})
	mounts := func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	}
	for _, pod := range pods {
		if slices.ContainsFunc(pod.Spec.Volumes, mounts) && in.stays(pod) {
			return pod
		}
	}
	return nil
}
