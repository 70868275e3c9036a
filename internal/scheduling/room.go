package scheduling

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Neighbours are the Pods that the nodes already have.
type Neighbours struct {
	On func(node string) []*snapshot.Occupant
	// Own reports whether a Pod belongs to the workload that is being placed.
	Own func(*snapshot.Occupant) bool
}

// stays reports whether a Pod of another workload will keep its room. The scheduler would evict one of a lower priority.
func (p *Placer) stays(o *snapshot.Occupant) bool {
	spec := &p.pod.Spec
	priority := ptr.Deref(spec.Priority, 0)
	if spec.Priority == nil && spec.PriorityClassName != "" {
		priority = math.MaxInt32 // Only an admitted Pod has the value of its class.
	}
	preempts := ptr.Deref(spec.PreemptionPolicy, corev1.PreemptLowerPriority) != corev1.PreemptNever && spec.NodeName == ""
	return !o.Leaves && (!preempts || o.Priority >= priority)
}

// left returns how many thousandths of a resource a node has beside the Pods of other workloads that stay on it.
func (p *Placer) left(node *corev1.Node, name corev1.ResourceName, n Neighbours) (left int64, reported bool) {
	has, reported := node.Status.Allocatable[name]
	left = has.MilliValue()
	for _, o := range n.On(node.Name) {
		if !p.stays(o) || n.Own(o) {
			continue
		}
		if name == corev1.ResourcePods {
			left -= one
		} else if i := slices.IndexFunc(o.Requests, func(a snapshot.Amount) bool { return a.Resource == name }); i >= 0 {
			left -= o.Requests[i].Thousandths
		}
	}
	return max(left, 0), reported
}

// Room returns how many of the Pods the nodes can take beside their neighbours, and the resource that most often runs out.
// It stops counting at the wanted number.
func (p *Placer) Room(nodes []*corev1.Node, wanted int64, n Neighbours) (room int64, scarce corev1.ResourceName) {
	limits := map[corev1.ResourceName]int{}
	for _, node := range nodes {
		here, limit := wanted, corev1.ResourceName("")
		for _, name := range append(slices.Clip(p.resources), corev1.ResourcePods) {
			each := int64(one)
			if request := p.Requests[name]; name != corev1.ResourcePods {
				each = request.MilliValue()
			}
			if left, reported := p.left(node, name, n); reported && each > 0 && left/each < here {
				here, limit = left/each, name
			}
		}
		if room += here; room >= wanted {
			return wanted, ""
		}
		if limits[limit]++; limits[limit] > limits[scarce] || limits[limit] == limits[scarce] && limit < scarce {
			scarce = limit
		}
	}
	return room, scarce
}

// Crowding returns how many old Pods it takes until no node has room for one new Pod, and the resource that runs out first.
// It returns 0 if the old Pods cannot crowd the new one out, or if a node has not reported the resource.
func (p *Placer) Crowding(nodes []*corev1.Node, old *corev1.Pod, n Neighbours) (pods int64, scarce corev1.ResourceName) {
	held := resourcehelper.PodRequests(old, resourcehelper.PodResourcesOptions{})
	for _, name := range p.resources {
		each, wanted, total := held[name], p.Requests[name], int64(0)
		if each.MilliValue() <= 0 || wanted.IsZero() {
			continue
		}
		for _, node := range nodes {
			left, reported := p.left(node, name, n)
			if !reported {
				return 0, ""
			}
			if spare := left - wanted.MilliValue(); spare >= 0 {
				total += spare/each.MilliValue() + 1
			}
		}
		if pods == 0 || total < pods {
			pods, scarce = total, name
		}
	}
	return pods, scarce
}
