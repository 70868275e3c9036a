package ref_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-gate/sluice/internal/ref"
)

func TestParseAcceptsKubectlSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"Job/a": "job/a", "jobs/a": "job/a", "job.batch/a": "job/a", "jobs.v1.batch/a": "job/a",
		"deploy/a@1.2_B": "deployment/a@1.2_B", "deploy.apps/a": "deployment/a", "sts/a.b": "statefulset/a.b",
		"pvc/a": "persistentvolumeclaim/a", "pods.v1./a": "pod/a", "op/a": "operation/a", "datasets.sluice.dev/a": "dataset/a",
		"DataLoad.data.fluid.io/warm": "dataload.data.fluid.io/warm", "job.batch.volcano.sh/a": "job.batch.volcano.sh/a",
	} {
		if got, err := ref.Parse("ns", text); err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"migrate": "has no kind", "/a": "has no kind", "ns/job/a": "more than one slash", "job/": "no object can have this name",
		"job/Big": "no object can have this name", "job/a@": "the version must be", "job/a@1+2": "the version must be",
		"deploymnet/a": "write deployment", "job.apps/a": "the kind is", "certificate/a": "needs its group",
		"opration.sluice.dev/a": "write operation.sluice.dev", "a_b.example.com/a": "malformed",
	} {
		if _, err := ref.Parse("ns", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v; want an error with %q", text, err, want)
		}
	}
}

func TestParseDataset(t *testing.T) {
	for text, ok := range map[string]bool{"a": true, "dataset/a": true, "Datasets/a": true, "job/a": false, "a@1": false, "dataset/": false} {
		if got, err := ref.ParseDataset("ns", text); ok != (err == nil) || ok && got != ref.To(ref.Dataset, "ns", "a") {
			t.Errorf("ParseDataset(%q) = %v, %v", text, got, err)
		}
	}
}

func TestSplitDropsEmptyAndRepeatedEntries(t *testing.T) {
	got, err := ref.Split(" a,,b\r\n\tc a ,")
	if diff := cmp.Diff([]string{"a", "b", "c"}, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestSplitTakesAtMost64Entries(t *testing.T) {
	var list string
	for i := range 64 {
		list += fmt.Sprintf("n%d n0,", i)
	}
	if got, err := ref.Split(list); len(got) != 64 || err != nil {
		t.Errorf("got %d entries and %v", len(got), err)
	}
	if _, err := ref.Split(list + "more"); err == nil {
		t.Error("65 entries were accepted")
	}
}
