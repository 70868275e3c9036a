package await

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice-gate/sluice/internal/diagnose"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
)

// Line says in one line how far the object has come. It stays the same while the kubelet retries.
func (s Status) Line() string {
	if unread(s) {
		return s.String() + " could not be read"
	}
	const longestState = 100
	line := text.Cut(s.Chain.Text, longestState)
	switch {
	case s.Done && len(s.Chain.Children) == 0:
		return s.Chain.Text
	case s.Stale:
		return s.String() + " waits for its controller to see the last change"
	case len(s.Causes) == 0:
		return s.String() + " has started, and must keep running for a few seconds"
	case s.Pods.Wanted > 1:
		line += fmt.Sprintf(" (%d of %d ready)", s.Pods.Ready, s.Pods.Wanted)
	}
	worst := slices.MaxFunc(s.Causes, func(a, b diagnose.Cause) int { return cmp.Compare(a.Outlook, b.Outlook) })
	if below := s.Chain.Children; len(below) > 0 && len(below[0].Children) > 0 {
		line += ": " + below[0].Text // The cause is that of another object.
	}
	switch cause := cmp.Or(worst.Summary, worst.Text); {
	case worst.Finding != nil:
		return s.String() + ": " + worst.Finding.Cause
	case strings.HasPrefix(cause, s.Chain.Text):
		return cause
	default:
		return line + ": " + cause
	}
}

// Display shows the progress of a wait. It is safe for concurrent use.
type Display struct {
	Out io.Writer
	// Size returns the columns and rows of a terminal, on which the lines of what is not ready are rewritten in place.
	// It is nil for a file or a pipe, which gets a line for each change.
	Size func() (columns, rows int)
	// Namespace is the one that a line need not name.
	Namespace string
	Began     time.Time

	mu sync.Mutex
	// said has the last line that was printed for good of each object. pending are the lines to rewrite, and drawn the rows they take.
	said    map[ref.Ref]string
	pending []string
	total   int
	drawn   int
}

// Show brings the display up to date.
func (d *Display) Show(all []Status) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.said == nil {
		d.said = map[ref.Ref]string{}
	}
	var lasting []string
	d.pending, d.total = nil, len(all)
	for _, status := range all {
		line := text.Line(status.Line())
		if status.Namespace != d.Namespace {
			line = status.Namespace + ": " + line
		}
		if d.Size != nil && !status.Done {
			d.pending = append(d.pending, line)
		} else if d.said[status.Ref] != line {
			d.said[status.Ref], lasting = line, append(lasting, line)
		}
	}
	d.draw(lasting)
}

// Tick renews the time that a terminal shows.
func (d *Display) Tick() { d.Above(func() {}) }

// Above lets write print something above the lines that are rewritten.
func (d *Display) Above(write func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	pending := d.pending
	d.pending = nil
	d.draw(nil)
	write()
	d.pending = pending
	d.draw(nil)
}

// Clear removes the lines that are rewritten.
func (d *Display) Clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pending = nil
	d.draw(nil)
}

// draw prints some lines for good, and the pending ones below. It changes no mode of the terminal, so nothing needs to be restored.
func (d *Display) draw(lasting []string) {
	var b strings.Builder
	if d.drawn > 0 {
		fmt.Fprintf(&b, "\r\x1b[%dA\x1b[J", d.drawn) // Go up, and erase all below.
	}
	for _, line := range lasting {
		b.WriteString(line + "\n")
	}
	if d.drawn = 0; len(d.pending) > 0 {
		columns, rows := d.Size()
		shown := slices.Clone(d.pending[:min(len(d.pending), max(rows-2, 0))])
		shown = append(shown, fmt.Sprintf("Waiting for %d of %s, for %v now", len(d.pending), text.Count(d.total, "object"),
			time.Since(d.Began).Truncate(time.Second)))
		for _, line := range shown {
			const narrowest = 10
			b.WriteString(text.Cut(line, max(columns-1, narrowest)) + "\n") // No character is wider than its bytes are many.
		}
		d.drawn = len(shown)
	}
	_, _ = io.WriteString(d.Out, b.String()) // The exit code has the result, even if nobody reads the progress.
}
