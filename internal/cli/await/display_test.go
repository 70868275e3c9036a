package await

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice-gate/sluice/internal/diagnose"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
)

func TestWaitOnATerminalRewritesItsLinesAndLeavesNoneBehind(t *testing.T) {
	var screen strings.Builder
	display := &Display{Out: &screen, Began: time.Now(), Size: func() (int, int) { return 30, 24 }}
	status := Status{Ref: ref.To(ref.Job, "", "migrate")}
	status.Chain, status.Causes = &text.Tree{Text: "job/migrate has not completed"}, []diagnose.Cause{{Text: "it prints \x1b[2J"}}
	display.Show([]Status{status})
	display.Clear()
	if got := screen.String(); !strings.HasPrefix(got, "job/migrate has not comple...\n") || !strings.HasSuffix(got, "\n\r\x1b[2A\x1b[J") {
		t.Errorf("got %q", got)
	}
}
