package text_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/text"
)

func TestNearestName(t *testing.T) {
	for _, c := range []struct{ absent, existing, want string }{
		{"migrate", "web prod-migrate", "prod-migrate"},
		{"migrate", "migrate-eu", "migrate-eu"},
		{"conf", "prod-conf-7b2h9tk4mc", "prod-conf-7b2h9tk4mc"},
		{"conf-7b2h9tk4mc", "prod-conf conf-88gc6hd5ft", "conf-88gc6hd5ft"},
		{"migarte", "migrate", "migrate"},
		{"web-confg", "web-config", "web-config"},
		{"migrate", "us-migrate eu-migrate", "eu-migrate"},
		{"migrate", "premigrate load", ""},
		{"web-1", "web-2", ""},
		{"job-a", "job-b", ""},
		{"read", "load", ""},
		{"migrate", "", ""},
	} {
		existing := strings.Fields(c.existing)
		for range 2 {
			if got := text.NearestName(c.absent, slices.Values(existing)); got != c.want {
				t.Errorf("%s among %q: got %q, want %q", c.absent, existing, got, c.want)
			}
			slices.Reverse(existing)
		}
	}
}
