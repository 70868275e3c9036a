package validate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// These checks are for Pods that some nodes could run one by one, but not all together.

// tooFewPlaces finds more replicas than a host port or a required anti-affinity leaves room for.
func tooFewPlaces(in *input, t *workload.Template, nodes []*corev1.Node, exclusions []scheduling.Exclusion) []Finding {
	if t.StartsLater {
		return nil
	}
	for _, e := range exclusions {
		wanted := int32(1)
		if e.Repels(t.Pod()) {
			wanted = t.Replicas
		}
		free, inTheWay, limited := e.Free(nodes, in.otherPods(t, e, nodes, wanted))
		if !limited || free >= wanted {
			continue
		}
		field, name := describeExclusion(t, e)
		message := fmt.Sprintf("%s leaves room for %d of %s on the nodes that they may use", name, free, text.Count(int(t.Replicas), "Pod"))
		switch {
		case inTheWay == nil:
		case inTheWay.UID == "" && in.Origin == Proposed:
			message += ", since " + kinds.WorkloadOf(inTheWay).From(in.Ref.Namespace) + " of this change is in the way"
		case inTheWay.Namespace == in.Ref.Namespace:
			message += ", since " + in.name(ref.To(ref.Pod, inTheWay.Namespace, inTheWay.Name)) + " is in the way"
		default:
			message += ", since a Pod of another namespace is in the way"
		}
		wayOut := "make the term preferred"
		if e.Port.HostPort != 0 {
			wayOut = "use a Service or another port"
		}
		return []Finding{{Field: field, Subject: t.Scope + name, Cause: message, WayOut: "add nodes, lower the replicas, or " + wayOut}}
	}
	return nil
}

// tooFewDomains finds a hard spread under which the scheduler puts at most maxSkew Pods in each domain, because it wants more
// domains than there are, or counts one that the Pods cannot use.
func tooFewDomains(in *input, t *workload.Template, placer *scheduling.Placer, fitting []*corev1.Node) []Finding {
	pod := t.Pod()
	for i, c := range pod.Spec.TopologySpreadConstraints {
		if !scheduling.SpreadsItself(pod, c) {
			continue
		}
		usable := placer.Domains(fitting, c.TopologyKey, in.neighbours(t))
		room := usable.Len() * int(c.MaxSkew)
		if room == 0 || room >= int(t.Replicas) {
			continue
		}
		key, fits := text.Safe(c.TopologyKey), fmt.Sprintf("so only %d of %s can be placed", room, text.Count(int(t.Replicas), "Pod"))
		f := Finding{Field: workload.Index(t.Field+".topologySpreadConstraints", i), Subject: t.Scope + "domains " + c.TopologyKey}
		if wanted := ptr.Deref(c.MinDomains, 1); usable.Len() < int(wanted) {
			f.Field += ".minDomains"
			f.Cause = fmt.Sprintf("the Pods must spread over %d values of %s, but the nodes that they may use have %d, %s", wanted, key,
				usable.Len(), fits)
			f.WayOut = "add nodes, or lower minDomains"
			return []Finding{f}
		}
		nodes, _ := snapshot.AllOf[*corev1.Node](in.snap, ref.Node, "")
		why, found := placer.EmptyDomain(c, nodes, usable, func(node *corev1.Node) bool {
			return slices.ContainsFunc(in.snap.Occupants(node.Name), in.neighbours(t).Own)
		})
		if !found {
			continue
		}
		problem, wayOut := "does not suit them", "set a nodeSelector that keeps such nodes out"
		switch why.Filter {
		case scheduling.Taint:
			problem, wayOut = "has a taint that they do not tolerate", "set nodeTaintsPolicy to Honor"
		case scheduling.Cordon:
			problem, wayOut = "is cordoned", "set nodeTaintsPolicy to Honor"
		case scheduling.Request:
			problem = "has too little " + text.Safe(string(why.Resource)) + " for them"
		case scheduling.Passed:
			problem, wayOut = "is full", "free some room there"
		case scheduling.NodeSelector, scheduling.NodeAffinity:
			wayOut = "set nodeAffinityPolicy to Honor"
		}
		node := "a node"
		if in.mayGet(ref.To(ref.Node, "", why.Node.Name)) {
			node = "node/" + why.Node.Name
		}
		f.Cause = fmt.Sprintf("the Pods must spread evenly over %s, but the scheduler also counts %s, which %s, %s", key, node, problem, fits)
		f.WayOut = "set whenUnsatisfiable to ScheduleAnyway, or " + wayOut
		return []Finding{f}
	}
	return nil
}

// neighbours returns the Pods on the nodes, as a template's Pods meet them.
func (in *input) neighbours(t *workload.Template) scheduling.Neighbours {
	return scheduling.Neighbours{
		On: in.occupants, Own: func(o *snapshot.Occupant) bool { return o.Workload == in.Ref || o.Workload == t.Maker.Owner },
	}
}

// nodesFull finds nodes that are large enough for one Pod, but that have no room for all beside the Pods of other workloads.
func nodesFull(in *input, t *workload.Template, placer *scheduling.Placer, fitting []*corev1.Node) []Finding {
	if old := in.old.Counterpart(t); t.StartsLater || t.PerNode || t.SameAs(old) && t.Replicas <= old.Replicas {
		return nil
	}
	if in.Origin == Proposed && len(placer.Requests) == 0 {
		return nil // That saves reading the Pods of other namespaces.
	}
	room, scarce := placer.Room(fitting, int64(t.Replicas), in.neighbours(t))
	if room >= int64(t.Replicas) {
		return nil
	}
	f := Finding{Field: largestRequest(t, scarce), Subject: t.Scope + "no room", WayOut: "request less, free some room, or add a node"}
	left := "no room for it"
	switch {
	case t.Replicas > 1 && in.mayName(ref.To(ref.Node, "", "")):
		left = fmt.Sprintf("room for %d of the %d Pods", room, t.Replicas)
	case t.Replicas > 1:
		left = fmt.Sprintf("no room for all %d Pods", t.Replicas)
	}
	f.Cause = eachRequests(placer.Requests[scarce], scarce) + ", but the nodes that it may use have " + left
	if scarce == corev1.ResourcePods {
		f.Cause = "each node runs a limited number of Pods, and those that this workload may use have " + left
		f.WayOut = "free some room, or add a node"
	}
	if f.Cause += " beside what they already run" + in.sharedWith(allNodes, ", and "); t.Replicas > 1 {
		if all := placer.Requests[scarce].DeepCopy(); scarce != corev1.ResourcePods && all.Mul(int64(t.Replicas)) {
			f.Cause += " (together they request " + describeAmount(all, scarce) + ")"
		}
		f.WayOut = "lower the replicas, " + f.WayOut
	}
	return []Finding{f}
}
