package validate_test

import (
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

func TestWhatOnlyLooksLikeAnAnnotationGetsAWarning(t *testing.T) {
	with := func(metadata string) string { return manifest{Kind: "Job", Name: "w", Metadata: metadata}.String() }
	const rename = "]: this has no effect, as Sluice's annotations start with sluice.dev/; rename it to sluice.dev/after"
	examples := map[string]example{
		"a label": {
			object: with("labels: {sluice.dev/writes: data}"),
			want:   say("[invalid] metadata.labels[sluice.dev/writes]: this has no effect as a label; write sluice.dev/writes under annotations"),
		},
		"a template's label": {
			object: fixture.Object("batch/v1", "Job", "w", "spec: {template: {metadata: {labels: {sluice.dev/reads: data}}}}"),
			want:   say("[invalid] spec.template.metadata.labels[sluice.dev/reads]: this has no effect as a label"),
		},
		"a label beside the annotation": {
			object: with("labels: {sluice.dev/writes: data}, annotations: {sluice.dev/writes: data}"), around: fixture.Dataset("data", ""),
		},
		"Sluice's own labels": {object: with("labels: {sluice.dev/version: v1, sluice.dev/mode: warn}")},
		"other people's keys": {object: with("annotations: {sluice.example.com/after: x, service.io/after: x, sluice.io/color: x, after: x}")},
	}
	for key := range strings.FieldsSeq("sluice.io/after sluice/after sluce.dev/after Sluice.dev/after sluice.dev.after sluice.io/afer") {
		examples[key] = example{object: with("annotations: {" + key + ": job/a}"), want: say("[invalid] metadata.annotations[" + key + rename)}
	}
	expect(t, examples)
}
