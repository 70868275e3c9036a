// Package diagram draws dependencies and locks as a tree, in Mermaid or in DOT.
package diagram

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Diagram has the objects that wait, are waited for or can be locked, ordered by name.
type Diagram struct{ Nodes []*Node }

// Node is an object.
type Node struct {
	// ID is the node's place in Nodes.
	ID   int
	Name string
	// State follows the name in a sentence. It is empty for an object of a file.
	State string
	Tone  Tone
	Edges []Edge
	// Dataset is true for what is locked rather than waited for.
	Dataset bool
}

// Tone sums a state up.
type Tone string

// The tones. An object of a file has none.
const (
	Ready   Tone = "ready"
	Waiting Tone = "waiting"
	Failed  Tone = "failed"
	Absent  Tone = "absent"
)

// Edge leads to what an object needs.
type Edge struct {
	To *Node
	// Verb is after, reads, writes or uses. State says what has come of it in a cluster, if anything.
	Verb, State string
}

// Label is the verb and the state.
func (e Edge) Label() string {
	if e.State == "" {
		return e.Verb
	}
	return e.Verb + " (" + e.State + ")"
}

type builder struct {
	snap  snapshot.Snapshot
	live  bool
	items map[ref.Ref]*workload.Workload
	// pods and holds have those of each Pod and of each of its owners.
	pods  map[ref.Ref][]*lock.Pod
	holds map[ref.Ref][]lock.Hold
	nodes map[ref.Ref]*Node
	queue []ref.Ref
}

// Build draws an inventory, and returns the look-ups that failed.
func Build(inv *inventory.Inventory) (_ *Diagram, failures []string) {
	s := inv.Snapshot()
	b := &builder{
		snap: s, live: inv.Live, items: map[ref.Ref]*workload.Workload{}, nodes: map[ref.Ref]*Node{},
		pods: map[ref.Ref][]*lock.Pod{}, holds: map[ref.Ref][]lock.Hold{},
	}
	namespaces := map[string]bool{}
	for _, item := range inv.Items {
		if !slices.Contains(validate.IgnoredNamespaces, item.Ref.Namespace) {
			b.items[ref.To(item.Ref.Kind, item.Ref.Namespace, item.Name)], namespaces[item.Ref.Namespace] = item.Workload, true
		}
	}
	for namespace := range namespaces {
		if inv.Live {
			b.observe(lock.Observe(s, s.AnnotatedPods(namespace), nil))
		}
	}
	for r, w := range b.items {
		if w.Any() || len(w.Uses) > 0 || r.Kind == ref.Dataset {
			b.node(r)
		}
	}
	for i := 0; i < len(b.queue); i++ {
		b.connect(b.queue[i])
	}
	return b.diagram(), s.Failures()
}

func (b *builder) observe(pods []*lock.Pod) {
	for _, p := range pods {
		for _, name := range p.Names {
			b.pods[name] = append(b.pods[name], p)
		}
		// No workload speaks for the Pod of a bare ReplicaSet, or for one that has outlived its owner.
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

func (b *builder) node(r ref.Ref) *Node {
	r = inventory.Identify(b.snap, r)
	if b.nodes[r] == nil {
		n := &Node{Dataset: r.Kind == ref.Dataset}
		n.State, n.Tone = b.state(r)
		b.nodes[r], b.queue = n, append(b.queue, r)
	}
	return b.nodes[r]
}

func (b *builder) connect(r ref.Ref) {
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

func (b *builder) waiting(r, target ref.Ref) string {
	for _, h := range b.holds[r] {
		if slices.ContainsFunc(h.Waits, func(w lock.Wait) bool { return w.Target == target }) {
			return "waiting"
		}
	}
	return ""
}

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
