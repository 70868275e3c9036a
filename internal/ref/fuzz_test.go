package ref_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/ref"
)

// FuzzParse holds that a reference survives being spelt and read again, and that an error fits on one line.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"job/migrate", "Jobs.v1.batch/a@1.2, sts/db\nsvc/api", "dataload.data.fluid.io/warm", "dataset/raw reports",
		"job/", "/", "a/b/c", "jbo/\x1b[2J@",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		entries, _ := ref.Split(list)
		if len(entries) > ref.MaxEntries {
			t.Fatalf("%d entries", len(entries))
		}
		for _, text := range append(entries, list) {
			for _, parse := range []func(namespace, text string) (ref.Ref, error){ref.Parse, ref.ParseDataset} {
				r, err := parse("ns", text)
				if err != nil {
					if message := err.Error(); len(message) > 2048 || strings.ContainsFunc(message, func(r rune) bool { return !strconv.IsPrint(r) }) {
						t.Errorf("%q gives the error %q", text, message)
					}
				} else if again, err := parse("ns", r.String()); again != r {
					t.Errorf("%q is %#v, but its spelling %q is %#v, %v", text, r, r, again, err)
				}
			}
		}
	})
}
