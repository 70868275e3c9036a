package text_test

import (
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/text"
)

func TestUsersTextStaysOnOneShortLine(t *testing.T) {
	for line, want := range map[string]string{
		"/etc/app": "/etc/app", "a\nb": `"a\nb"`, "\x1b[2J": `"\x1b[2J"`, "": `""`,
		strings.Repeat("é", 200): `"` + strings.Repeat("é", 126) + `..."`,
	} {
		if got := text.Safe(line); got != want {
			t.Errorf("text.Safe(%q) = %s, want %s", line, got, want)
		}
	}
}
