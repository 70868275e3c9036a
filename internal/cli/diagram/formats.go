package diagram

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/sluice-gate/sluice/internal/text"
)

// Formats has the formatting function for each value of --output.
var Formats = map[string]func(*Diagram) string{"tree": tree, "mermaid": mermaid, "dot": dot}

var fillColors = map[Phase]string{Ready: "#c8e6c9", Waiting: "#fff3c4", Failed: "#ffcdd2", Absent: "#e0e0e0"}

func (n *Node) sentence() string { return strings.TrimSuffix(n.Name+" "+n.State, " ") }

// tree prints one tree for each node that no edge points to. Any node that is still left is on a cycle or is reached from one,
// so a second pass starts trees from those.
func tree(d *Diagram) string {
	// A longer chain continues in a new tree, so that its indentation stays readable.
	const maxDepth = 20
	isTarget, drawn := make([]bool, len(d.Nodes)), make([]bool, len(d.Nodes))
	for _, n := range d.Nodes {
		for _, e := range n.Edges {
			isTarget[e.To.ID] = true
		}
	}
	var roots []*Node
	var addChildren func(t *text.Tree, n *Node, depth int)
	addChildren = func(t *text.Tree, n *Node, depth int) {
		for _, e := range n.Edges {
			child := t.Add(e.Label() + ": " + e.To.sentence())
			drawnBefore := drawn[e.To.ID]
			drawn[e.To.ID] = true
			switch {
			case len(e.To.Edges) == 0:
			case drawnBefore:
				child.Text += " (drawn elsewhere)"
			case depth == maxDepth:
				child.Text += " (continued below)"
				roots = append(roots, e.To)
			default:
				addChildren(child, e.To, depth+1)
			}
		}
	}
	var out strings.Builder
	for _, secondPass := range []bool{false, true} {
		for _, n := range d.Nodes {
			if drawn[n.ID] || isTarget[n.ID] && (!secondPass || len(n.Edges) == 0) {
				continue
			}
			for drawn[n.ID], roots = true, []*Node{n}; len(roots) > 0; roots = roots[1:] {
				t := &text.Tree{Text: roots[0].sentence()}
				addChildren(t, roots[0], 1)
				out.WriteString(t.String())
			}
		}
	}
	return out.String()
}

func mermaid(d *Diagram) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for _, n := range d.Nodes {
		label, shape, class := mermaidText(n.Name), `["%s"]`, ""
		if n.State != "" {
			label, class = label+"<br>"+mermaidText(n.State), ":::"+string(n.Phase)
		}
		if n.Dataset {
			shape = `[("%s")]`
		}
		fmt.Fprintf(&out, "  n%d%s%s\n", n.ID, fmt.Sprintf(shape, label), class)
	}
	for _, n := range d.Nodes {
		for _, e := range n.Edges {
			fmt.Fprintf(&out, "  n%d -->|\"%s\"| n%d\n", n.ID, mermaidText(e.Label()), e.To.ID)
		}
	}
	for _, phase := range []Phase{Ready, Waiting, Failed, Absent} {
		fmt.Fprintf(&out, "  classDef %s fill:%s,color:#000\n", phase, fillColors[phase])
	}
	return out.String()
}

// mermaidText escapes all but a few harmless characters, because Mermaid interprets HTML, Markdown and directives in a label.
func mermaidText(plain string) string {
	var out strings.Builder
	for _, r := range text.Line(plain) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" /.,-()", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

func dot(d *Diagram) string {
	var out strings.Builder
	out.WriteString("digraph sluice {\n  rankdir=LR;\n  node [shape=box];\n")
	for _, n := range d.Nodes {
		label, attributes := dotText(n.Name), ""
		if n.State != "" {
			label, attributes = label+`\n`+dotText(n.State), `, style=filled, fillcolor="`+fillColors[n.Phase]+`"`
		}
		if n.Dataset {
			attributes += ", shape=cylinder"
		}
		fmt.Fprintf(&out, "  n%d [label=\"%s\"%s];\n", n.ID, label, attributes)
	}
	for _, n := range d.Nodes {
		for _, e := range n.Edges {
			fmt.Fprintf(&out, "  n%d -> n%d [label=\"%s\"];\n", n.ID, e.To.ID, dotText(e.Label()))
		}
	}
	return out.String() + "}\n"
}

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotText(plain string) string { return dotEscapes.Replace(text.Line(plain)) }
