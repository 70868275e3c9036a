package cli

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// progress is a line that is rewritten in place. It shows only on a terminal.
type progress struct {
	terminal io.Writer
	width    int
}

func newProgress(w io.Writer) *progress {
	if isTerminal(w) {
		return &progress{terminal: w}
	}
	return &progress{}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// show pads the line with spaces to overwrite the previous one, since not every console supports the escape sequence that clears it.
func (p *progress) show(format string, args ...any) {
	if p.terminal == nil {
		return
	}
	line := fmt.Sprintf(format, args...)
	fmt.Fprintf(p.terminal, "%-*s\r", p.width, line)
	p.width = len(line)
}

// listing shows how many objects of a resource have been read.
func (p *progress) listing(resource string, count int) { p.show("Listing %s: %d", resource, count) }

// stage shows how far some work on many objects has come.
func (p *progress) stage(name string, done, all int) {
	if done%25 == 0 {
		p.show("%s: %d of %d", name, done, all)
	}
}

func (p *progress) clear() {
	if p.width > 0 {
		p.show("")
	}
}
