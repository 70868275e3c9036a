package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// reserveNodes packs the Pods of some templates onto the first nodes that have room, in place of those that the workload has.
func (in *input) reserveNodes(templates []*workload.Template, grows bool) {
	c := in.Change
	c.moved.Insert(in.Ref)
	for _, t := range templates {
		placer, _ := in.placer(t)
		pod, exclusions := *t.Pod(), scheduling.Exclusions(t.Pod())
		if !schedulerKnown(&pod) || len(placer.Requests) == 0 && len(exclusions) == 0 {
			continue
		}
		pod.Namespace, pod.Name, pod.UID = in.Ref.Namespace, in.Ref.Name, ""
		pod.OwnerReferences = []metav1.OwnerReference{workload.Maker{Owner: in.Ref}.OwnerReference()}
		occupant, apart := kinds.OccupantOf(&pod), slices.ContainsFunc(exclusions, func(e scheduling.Exclusion) bool { return e.Repels(&pod) })
		fitting := in.nodesOwnFirst(t, placer)
		for left := int64(t.Replicas); len(fitting) > 0 && (left > 0 || t.PerNode); fitting = fitting[1:] {
			here, node := left, fitting[0].Name
			if t.PerNode || apart {
				here = 1
			}
			if !t.PerNode && len(placer.Requests) > 0 {
				here, _ = placer.Room(fitting[:1], here, in.neighbours(t))
			}
			c.placed[node], left = append(c.placed[node], slices.Repeat([]*snapshot.Occupant{occupant}, int(here))...), left-here
			if onNode := pod; here > 0 && len(exclusions) > 0 && in.old == nil {
				onNode.Spec.NodeName = node
				c.planned = append(c.planned, &onNode)
			}
		}
		if grows && len(placer.Requests) > 0 && !slices.Contains(c.takers[allNodes], in.Ref) {
			c.takers[allNodes] = append(c.takers[allNodes], in.Ref)
		}
	}
}

// nodesOwnFirst returns the nodes that suit a template's Pods, starting with those on which the workload runs now.
func (in *input) nodesOwnFirst(t *workload.Template, placer *scheduling.Placer) (first []*corev1.Node) {
	nodes, _ := in.snap.All(ref.Node, "")
	fitting, _ := placer.Fitting(nodes, len(nodes))
	if len(fitting) < 2 {
		return fitting
	}
	own, _ := in.ownPods(t)
	used := sets.New[string]()
	for _, pod := range own {
		used.Insert(pod.Spec.NodeName)
	}
	var others []*corev1.Node
	for _, node := range fitting {
		if used.Has(node.Name) {
			first = append(first, node)
		} else {
			others = append(others, node)
		}
	}
	return append(first, others...)
}

// occupants is Snapshot.Occupants, with what a change has reserved.
func (in *input) occupants(node string) []*snapshot.Occupant {
	present := in.snap.Occupants(node)
	if in.Change == nil || len(in.Change.moved) == 0 {
		return present
	}
	staying := slices.DeleteFunc(slices.Clone(present), func(o *snapshot.Occupant) bool { return in.Change.moved.Has(o.Workload) })
	return append(staying, in.Change.placed[node]...)
}
