// Package scheduling combines node affinities, and works out whether nodes, volumes and quota have a place for a Pod.
// When in doubt it assumes that there is room, because the cluster may have capacity that Sluice cannot see.
package scheduling

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/sourcegraph/conc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

// Filter is one of the tests that a node must pass to run a Pod. They are applied in the order of their values.
type Filter int

// The filters.
const (
	NodeName Filter = iota
	NodeSelector
	NodeAffinity
	TopologyKey
	VolumeAffinity
	Cordon
	Taint
	Request
	// Passed is no filter, but marks a node that has passed them all.
	Passed
)

// Misfit says why a node cannot run a Pod.
type Misfit struct {
	Filter Filter
	Node   *corev1.Node
	// Index is that of the taint, the topology spread constraint or the volume.
	Index int
	// Resource is what the node has too little of, and Has how much.
	Resource corev1.ResourceName
	Has      resource.Quantity
}

// Placer tests nodes for one Pod.
type Placer struct {
	// Requests are those of the whole Pod, with its sidecars and overhead.
	Requests    corev1.ResourceList
	pod         *corev1.Pod
	volumes     []*corev1.PersistentVolume
	tolerations []corev1.Toleration
	selector    labels.Selector
	affinity    nodeaffinity.RequiredNodeAffinity
	// resources are the keys of Requests, in order.
	resources []corev1.ResourceName
}

// NewPlacer returns the Placer of a Pod whose claims are bound to the given volumes.
func NewPlacer(pod *corev1.Pod, volumes []*corev1.PersistentVolume) *Placer {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	return &Placer{
		Requests: requests, pod: pod, volumes: volumes, resources: slices.Sorted(maps.Keys(requests)),
		tolerations: slices.Clip(pod.Spec.Tolerations),
		selector:    labels.ValidatedSetSelector(pod.Spec.NodeSelector),
		affinity:    nodeaffinity.NewRequiredNodeAffinity(nil, pod.Spec.Affinity),
	}
}

// Ignore stops asking the nodes for a resource.
func (p *Placer) Ignore(name corev1.ResourceName) {
	p.resources = slices.DeleteFunc(p.resources, func(other corev1.ResourceName) bool { return other == name })
}

// TolerateDevices adds what the admission plugin ExtendedResourceToleration would: a toleration for each extended resource.
func (p *Placer) TolerateDevices() {
	for _, name := range p.resources {
		if IsExtended(name) {
			p.tolerations = append(p.tolerations, corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists})
		}
	}
}

// Fitting returns up to the given number of nodes that could run the Pod if they were empty. If there is none, it says why
// for the node that comes closest.
func (p *Placer) Fitting(nodes []metav1.Object, most int) (fitting []*corev1.Node, closest Misfit) {
	// The first chunk of nodes usually has enough that fit. The other chunks are tested in parallel, as the scheduler does.
	const partSize = 512
	parts := slices.Collect(slices.Chunk(nodes, partSize))
	if fitting, closest = p.search(nodes[:min(len(nodes), partSize)], most); len(fitting) == most || len(parts) < 2 {
		return fitting, closest
	}
	more, misfits := make([][]*corev1.Node, len(parts)-1), make([]Misfit, len(parts)-1)
	var searches conc.WaitGroup // It hands a panic on to the caller.
	for i, part := range parts[1:] {
		searches.Go(func() { more[i], misfits[i] = p.search(part, most) })
	}
	searches.Wait()
	for i, misfit := range misfits {
		if fitting = append(fitting, more[i]...); misfit.Node != nil && (closest.Node == nil || misfit.closerThan(closest)) {
			closest = misfit
		}
	}
	return fitting[:min(len(fitting), most)], closest
}

func (p *Placer) search(nodes []metav1.Object, most int) (fitting []*corev1.Node, closest Misfit) {
	for _, object := range nodes {
		node, ok := object.(*corev1.Node)
		if !ok {
			continue
		}
		if misfit := p.test(node); misfit.Filter == Passed {
			if fitting = append(fitting, node); len(fitting) == most {
				break
			}
		} else if closest.Node == nil || misfit.closerThan(closest) {
			closest = misfit
		}
	}
	return fitting, closest
}

// closerThan reports whether m came closer to fitting. It compares every detail in a message, so node order cannot change the text.
func (m Misfit) closerThan(other Misfit) bool {
	switch {
	case m.Filter != other.Filter:
		return m.Filter > other.Filter
	case m.Filter == Cordon || m.Filter == Taint:
		return m.Node.Name < other.Node.Name
	case m.Filter != Request:
		return m.Index > other.Index
	case m.Resource != other.Resource:
		return m.Resource > other.Resource
	}
	return m.Has.Cmp(other.Has) > 0
}

func (p *Placer) test(node *corev1.Node) Misfit {
	spec := &p.pod.Spec
	if spec.NodeName != "" && spec.NodeName != node.Name {
		return Misfit{Filter: NodeName, Node: node}
	}
	if !p.selector.Matches(labels.Set(node.Labels)) {
		return Misfit{Filter: NodeSelector, Node: node}
	}
	if matches, _ := p.affinity.Match(node); !matches { // Like the scheduler, treat a term that cannot be parsed as no match.
		return Misfit{Filter: NodeAffinity, Node: node}
	}
	if spec.NodeName == "" {
		if misfit := p.testAsScheduler(node); misfit.Filter != Passed {
			return misfit
		}
	}
	// A node that has not reported its allocatable resources yet is assumed to be large enough.
	for _, name := range p.resources {
		if request, has := p.Requests[name], node.Status.Allocatable[name]; len(node.Status.Allocatable) > 0 && request.Cmp(has) > 0 {
			return Misfit{Filter: Request, Node: node, Resource: name, Has: has}
		}
	}
	return Misfit{Filter: Passed, Node: node}
}

// testAsScheduler applies the filters that only the scheduler enforces. A Pod with a nodeName bypasses them.
func (p *Placer) testAsScheduler(node *corev1.Node) Misfit {
	for i, c := range p.pod.Spec.TopologySpreadConstraints {
		if _, has := node.Labels[c.TopologyKey]; !has && c.WhenUnsatisfiable == corev1.DoNotSchedule {
			return Misfit{Filter: TopologyKey, Node: node, Index: i}
		}
	}
	for i, volume := range p.volumes {
		if volumehelper.CheckNodeAffinity(volume, node.Labels) != nil {
			return Misfit{Filter: VolumeAffinity, Node: node, Index: i}
		}
	}
	if node.Spec.Unschedulable && !p.tolerates(&corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		return Misfit{Filter: Cordon, Node: node}
	}
	for i := range node.Spec.Taints {
		// Kubernetes sets its own taints while a node starts or is unwell, and takes them off again.
		taint := &node.Spec.Taints[i]
		if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") && p.repelledBy(taint) {
			return Misfit{Filter: Taint, Node: node, Index: i}
		}
	}
	return Misfit{Filter: Passed}
}

func (p *Placer) repelledBy(taint *corev1.Taint) bool {
	return taint.Effect != corev1.TaintEffectPreferNoSchedule && !p.tolerates(taint)
}

func (p *Placer) tolerates(taint *corev1.Taint) bool {
	return corev1helpers.TolerationsTolerateTaint(logr.Discard(), p.tolerations, taint, true)
}
