package diagram

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/sluice-gate/sluice/internal/cli/text"
)

// Formats has the spelling for each value of --output.
var Formats = map[string]func(*Diagram) string{"tree": tree, "mermaid": mermaid, "dot": dot}

var fills = map[Tone]string{Ready: "#c8e6c9", Waiting: "#fff3c4", Failed: "#ffcdd2", Absent: "#e0e0e0"}

func (n *Node) sentence() string { return strings.TrimSuffix(n.Name+" "+n.State, " ") }

// tree starts from those that nothing waits for, and then from what is left, which lies on or below cycles.
func tree(d *Diagram) string {
	// A longer chain goes on in a tree of its own, or its indentation would outgrow all else.
	const deepest = 20
	needed, drawn := make([]bool, len(d.Nodes)), make([]bool, len(d.Nodes))
	for _, n := range d.Nodes {
		for _, e := range n.Edges {
			needed[e.To.ID] = true
		}
	}
	var roots []*Node
	var grow func(t *text.Tree, n *Node, depth int)
	grow = func(t *text.Tree, n *Node, depth int) {
		for _, e := range n.Edges {
			child := t.Add(e.Label() + ": " + e.To.sentence())
			again := drawn[e.To.ID]
			drawn[e.To.ID] = true
			switch {
			case len(e.To.Edges) == 0:
			case again:
				child.Text += " (drawn elsewhere)"
			case depth == deepest:
				child.Text += " (continued below)"
				roots = append(roots, e.To)
			default:
				grow(child, e.To, depth+1)
			}
		}
	}
	var out strings.Builder
	for _, onCycle := range []bool{false, true} {
		for _, n := range d.Nodes {
			if drawn[n.ID] || needed[n.ID] && (!onCycle || len(n.Edges) == 0) {
				continue
			}
			for drawn[n.ID], roots = true, []*Node{n}; len(roots) > 0; roots = roots[1:] {
				t := &text.Tree{Text: roots[0].sentence()}
				grow(t, roots[0], 1)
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
			label, class = label+"<br>"+mermaidText(n.State), ":::"+string(n.Tone)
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
	for _, tone := range []Tone{Ready, Waiting, Failed, Absent} {
		fmt.Fprintf(&out, "  classDef %s fill:%s,color:#000\n", tone, fills[tone])
	}
	return out.String()
}

// mermaidText spells as an entity all but a few harmless characters, since a label may hold HTML, Markdown and directives.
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
		label, more := dotText(n.Name), ""
		if n.State != "" {
			label, more = label+`\n`+dotText(n.State), `, style=filled, fillcolor="`+fills[n.Tone]+`"`
		}
		if n.Dataset {
			more += ", shape=cylinder"
		}
		fmt.Fprintf(&out, "  n%d [label=\"%s\"%s];\n", n.ID, label, more)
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
