// Package diagram draws dependencies and locks as a tree, in Mermaid or in DOT.
package diagram

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Diagram has the objects that have dependencies or locks, their targets, and every Dataset.
// Its Nodes are sorted by namespace, kind and name.
type Diagram struct{ Nodes []*Node }

// Node is one Kubernetes object in a Diagram.
type Node struct {
	// ID is the node's index in Diagram.Nodes.
	ID   int
	Name string
	// State completes a sentence that starts with Name, such as "is ready". It is empty for an object from a file.
	State string
	Phase Phase
	Edges []Edge
	// Dataset is true if the object is a Dataset, which is drawn as a cylinder.
	Dataset bool
}

// Phase summarizes a Node's State, and decides its color.
type Phase string

// The phases. An object from a file has none.
const (
	Ready   Phase = "ready"
	Waiting Phase = "waiting"
	Failed  Phase = "failed"
	Absent  Phase = "absent"
)

// Edge points from an object to one of its dependencies or Datasets.
type Edge struct {
	To *Node
	// Verb is "after", "reads", "writes" or "uses". State is "holding" if the object holds the lock,
	// "waiting" if one of its Pods is held for the target, and otherwise empty.
	Verb, State string
}

// Label returns the text on the edge, such as "writes (waiting)".
func (e Edge) Label() string {
	if e.State == "" {
		return e.Verb
	}
	return e.Verb + " (" + e.State + ")"
}

type builder struct {
	snap  snapshot.Snapshot
	live  bool
	items map[ref.Ref]*workload.View
	// pods and holds are indexed by the Pod and also by each of its owners, so a Deployment's entry covers all its Pods.
	pods  map[ref.Ref][]*lock.Pod
	holds map[ref.Ref][]lock.Hold
	nodes map[ref.Ref]*Node
	// queue has the keys of nodes in the order in which they were added. It grows while Build adds their edges.
	queue []ref.Ref
}

// Build returns the Diagram of an inventory, and the look-ups that failed.
func Build(inv *inventory.Inventory, ignored kinds.Ignored) (_ *Diagram, failures []string) {
	s := inv.Snapshot()
	b := &builder{
		snap: s, live: inv.Origin == validate.Stored, items: map[ref.Ref]*workload.View{}, nodes: map[ref.Ref]*Node{},
		pods: map[ref.Ref][]*lock.Pod{}, holds: map[ref.Ref][]lock.Hold{},
	}
	namespaces := map[string]bool{}
	for _, item := range inv.Items {
		if !item.SupportsWorkloads && !ignored.Has(item.Ref.Namespace) {
			b.items[ref.To(item.Ref.Kind, item.Ref.Namespace, item.Name)], namespaces[item.Ref.Namespace] = item.View, true
		}
	}
	for namespace := range namespaces {
		if inv.Origin == validate.Stored {
			b.addPods(lock.Observe(s, s.AnnotatedPods(namespace), nil))
		}
	}
	for r, w := range b.items {
		if w.Any() || len(w.Uses) > 0 || r.Kind == ref.Dataset {
			b.node(r)
		}
	}
	for i := 0; i < len(b.queue); i++ {
		b.addEdges(b.queue[i])
	}
	return b.diagram(), s.Failures()
}

func (b *builder) addPods(pods []*lock.Pod) {
	for _, p := range pods {
		for _, name := range p.Names {
			b.pods[name] = append(b.pods[name], p)
		}
		// A Pod is drawn as its workload. It gets a node of its own if the inventory has none of its owners,
		// as when it belongs to a bare ReplicaSet or its owner has been deleted.
		if !slices.ContainsFunc(p.Names, func(name ref.Ref) bool { return b.items[name] != nil }) {
			b.node(p.Names[0])
		}
	}
	for _, h := range lock.Explain(b.snap, pods) {
		for _, name := range h.Names {
			b.holds[name] = append(b.holds[name], h)
		}
	}
}

// node returns the Node of an object, and adds it if it is new.
func (b *builder) node(r ref.Ref) *Node {
	r = snapshot.Identify(b.snap, r)
	if b.nodes[r] == nil {
		n := &Node{Dataset: r.Kind == ref.Dataset}
		n.State, n.Phase = b.state(r)
		b.nodes[r], b.queue = n, append(b.queue, r)
	}
	return b.nodes[r]
}

func (b *builder) addEdges(r ref.Ref) {
	var needs workload.Needs
	var uses []workload.Dependency
	if w := b.items[r]; w != nil {
		needs, uses = w.Needs, w.Uses
	} else if object, answer := b.snap.Get(r); answer == snapshot.Found {
		needs = object.Needs
	}
	n := b.nodes[r]
	for _, dep := range needs.After {
		verb := "after"
		if dep.Ref.Version != "" {
			verb += " @" + dep.Ref.Version
		}
		n.Edges = append(n.Edges, Edge{To: b.node(dep.Ref), Verb: verb, State: b.waiting(r, dep.Ref)})
	}
	for _, want := range needs.Locks() {
		verb := strings.ToLower(string(want.Access)) + "s"
		n.Edges = append(n.Edges, Edge{To: b.node(want.Ref), Verb: verb, State: cmp.Or(b.holding(r, want), b.waiting(r, want.Ref))})
	}
	for _, dep := range uses {
		n.Edges = append(n.Edges, Edge{To: b.node(dep.Ref), Verb: "uses"})
	}
}

// holding returns the Edge state "holding" if r or one of its Pods holds the lock, and otherwise "".
func (b *builder) holding(r ref.Ref, want workload.Lock) string {
	dataset, _ := snapshot.Typed[*v1alpha1.Dataset](b.snap, want.Ref)
	if !b.live || dataset == nil {
		return ""
	}
	for _, h := range dataset.Status.Holders {
		if h.Access == want.Access && lock.HolderRef(r.Namespace, h) == r {
			return "holding"
		}
	}
	if slices.ContainsFunc(b.pods[r], func(p *lock.Pod) bool { return p.Granted(dataset) }) {
		return "holding"
	}
	return ""
}

// waiting returns the Edge state "waiting" if a Pod of r is held for the target, and otherwise "".
func (b *builder) waiting(r, target ref.Ref) string {
	for _, h := range b.holds[r] {
		if slices.ContainsFunc(h.Waits, func(w lock.Wait) bool { return w.Target == target }) {
			return "waiting"
		}
	}
	return ""
}

// diagram sorts and names the nodes. Names include the namespace only if the nodes are in more than one.
func (b *builder) diagram() *Diagram {
	slices.SortFunc(b.queue, func(x, y ref.Ref) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Kind.String(), y.Kind.String()), cmp.Compare(x.Name, y.Name))
	})
	d := &Diagram{}
	for id, r := range b.queue {
		n := b.nodes[r]
		if n.ID, n.Name = id, r.String(); b.queue[0].Namespace != b.queue[len(b.queue)-1].Namespace {
			n.Name = r.Namespace + "/" + n.Name
		}
		d.Nodes = append(d.Nodes, n)
	}
	return d
}
