package text

import (
	"strings"

	"github.com/xlab/treeprint"
)

// Tree is a line and the lines below it.
type Tree struct {
	Text     string  `json:"text"`
	Children []*Tree `json:"children,omitempty"`
}

// Add adds a line below t, and returns it.
func (t *Tree) Add(text string) *Tree {
	child := &Tree{Text: text}
	t.Children = append(t.Children, child)
	return child
}

// String draws the tree.
func (t *Tree) String() string {
	root := treeprint.NewWithRoot(Line(t.Text))
	t.addChildren(root)
	// treeprint pads with no-break spaces, which grep and some consoles do not take for blanks.
	return strings.ReplaceAll(root.String(), "\u00a0", " ")
}

func (t *Tree) addChildren(to treeprint.Tree) {
	for _, child := range t.Children {
		child.addChildren(to.AddBranch(Line(child.Text)))
	}
}
