package operation

import (
	"cmp"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	opspec "github.com/sluice-gate/sluice/internal/kinds/operation"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// nearness is the node labels that a follower's Pods must have, or prefer.
type nearness struct {
	labels   []corev1.NodeSelectorRequirement
	required bool
}

// nodeToRead names the node whose labels the next step needs, or "". Nodes are not cached.
func (w *world) nodeToRead() string {
	if !w.op.Status.Active() || w.op.Status.Run.JobSucceeded {
		return ""
	}
	switch job := w.job(activeJob(w.op)); {
	case job == nil:
		return w.leaderNode()
	case condition(job, batchv1.JobComplete) != nil:
		return w.nodeOf(job)
	}
	return ""
}

// nodeOf returns where a Job's Pod has succeeded, or else where one was last seen: a TTL of zero soon removes them.
func (w *world) nodeOf(job *batchv1.Job) (node string) {
	for _, pod := range w.podsOf(job) {
		if pod.Status.Phase == corev1.PodSucceeded {
			return pod.Spec.NodeName
		}
		if !finished(pod) {
			node = cmp.Or(node, pod.Spec.NodeName)
		}
	}
	return cmp.Or(node, w.op.Status.Run.NodeName)
}

func (w *world) leaderNode() string {
	if r, ok := opspec.Leader(w.op); ok {
		if leader, _ := snapshot.Typed[*v1alpha1.Operation](w.around, r); leader != nil {
			return leader.Status.NodeName
		}
	}
	return ""
}

// placement returns where the run's Pods belong, or what a Require lacks.
func (w *world) placement() (near nearness, lack string) {
	leader, ok := opspec.Leader(w.op)
	if !ok {
		return near, ""
	}
	spec, node := w.op.Spec.Placement, w.leaderNode()
	keys := spec.TopologyKeys
	if len(keys) == 0 {
		keys = []string{corev1.LabelHostname}
	}
	labels, readable := w.nodes[node]
	near = nearness{labels: matching(labels, keys...), required: spec.Policy == v1alpha1.PlaceRequire}
	switch {
	case !near.required || len(near.labels) == len(keys):
		return near, ""
	case node == "":
		lack = fmt.Sprintf("it is not known where %s last succeeded", leader)
	case !readable:
		lack = fmt.Sprintf("node %s, where %s last succeeded, is gone or cannot be read", node, leader)
	default:
		lack = fmt.Sprintf("node %s, where %s last succeeded, lacks one of the labels %v", node, leader, keys)
	}
	return near, lack + "; run that Operation again, or use policy Prefer"
}

// whereabouts selects a node's host, zone and region. It is nil if the node has none of them.
func whereabouts(labels map[string]string) *corev1.NodeAffinity {
	term := corev1.NodeSelectorTerm{MatchExpressions: matching(labels, corev1.LabelHostname, corev1.LabelTopologyZone, corev1.LabelTopologyRegion)}
	if len(term.MatchExpressions) == 0 {
		return nil
	}
	return &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
}

func matching(labels map[string]string, keys ...string) (requirements []corev1.NodeSelectorRequirement) {
	for _, key := range keys {
		if value, ok := labels[key]; ok {
			requirements = append(requirements, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
		}
	}
	return requirements
}

// applyTo adds the nearness to an untyped pod spec. Terms are alternatives, so a requirement goes into each of them.
// Each preferred label is a term of its own, so that the same zone still counts when the host is full.
func (n nearness) applyTo(pod map[string]any) {
	const expressions = "matchExpressions"
	for _, label := range n.labels {
		expression := map[string]any{"key": label.Key, "operator": string(label.Operator), "values": []any{label.Values[0]}}
		alone := map[string]any{expressions: []any{expression}}
		affinity := child(pod, "affinity", "nodeAffinity")
		if !n.required {
			const preferred = "preferredDuringSchedulingIgnoredDuringExecution"
			affinity[preferred] = append(list(affinity, preferred), map[string]any{"weight": int64(100), "preference": alone})
			continue
		}
		selector := child(affinity, "requiredDuringSchedulingIgnoredDuringExecution")
		terms := items(selector, "nodeSelectorTerms")
		if len(terms) == 0 {
			selector["nodeSelectorTerms"] = []any{alone}
		}
		for _, term := range terms {
			// An empty term matches no node, and must not start to.
			if len(list(term, expressions))+len(list(term, "matchFields")) > 0 {
				term[expressions] = append(list(term, expressions), expression)
			}
		}
	}
}
