package validate_test

import (
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

func TestInvalid(t *testing.T) {
	const at = "![invalid] metadata.annotations[sluice.dev/"
	pod := func(annotations, spec string) string {
		return manifest{Kind: "Pod", Name: "w", Metadata: `resourceVersion: "1"`, Annotations: annotations, PodSpec: spec}.String()
	}
	const gate = "schedulingGates: [{name: sluice.dev/hold}]"
	around := fixture.ConfigMap("a") + fixture.ConfigMap("b")
	expect(t, map[string]example{
		"a misspelt annotation": {
			object: fixture.Of("Job", "w", "afer: job/a"), want: say(at + "afer]: Sluice has no such annotation; rename it to sluice.dev/after"),
		},
		"an unknown annotation": {
			object: fixture.Of("Job", "w", "colour: red"), want: say(at + "colour]: Sluice has no such annotation; remove it"),
		},
		"a misspelt rule": {
			object: fixture.Of("Job", "w", "ignore: mount-brokn"), want: say(at + `ignore]: Sluice has no rule "mount-brokn"; write mount-broken`),
		},
		"a bad choice": {object: fixture.Of("Job", "w", "spread: no"), want: say(at + `spread]: "no" is not an allowed value`)},
		"every bad reference": {
			object: fixture.Of("Job", "w", "after: a, job/B; reads: job/c"), want: say(at+`after]: "a"`, at+`after]: "job/B"`, at+"reads]"),
		},
		"an empty list": {object: manifest{Kind: "Pod", Name: "w", Annotations: "after: ,", PodSpec: "nodeName: n1"}.String()},
		"nodeName": {
			object: manifest{Kind: "Job", Name: "w", Annotations: "after: cm/a", PodSpec: "nodeName: n1"}.String(), around: around,
			want: say("![invalid] spec.template.spec.nodeName"),
		},
		"a scheduled Pod":    {object: pod("after: cm/a", "nodeName: n1"), around: around},
		"edited at the gate": {object: pod("after: cm/b", gate), old: pod("after: cm/a", gate), around: around},
		"edited past the gate": {
			object: pod("", ""), old: pod("after: cm/a", ""), around: around, want: say(at + "after]: Sluice has already released this Pod"),
		},
	})
}

func TestInvalidDataset(t *testing.T) {
	required := func(terms string) string {
		return fixture.Dataset("d", "spec: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["+terms+"]}}}")
	}
	const terms = "![invalid] spec.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
	claimed := fixture.Dataset("d", "spec: {claimName: c}")
	expect(t, map[string]example{
		"its own claim": {object: claimed, around: claimed},
		"another's claim": {
			object: claimed, around: fixture.Dataset("e", "spec: {claimName: c}"),
			want: say("![invalid] spec.claimName: claim c already belongs to dataset/e; use that Dataset, or delete it first"),
		},
		"a bad exception": {
			object: fixture.Dataset("d", "spec: {manualLock: {except: [job/a, restore]}}"), want: say("![invalid] spec.manualLock.except[1]"),
		},
		"an empty affinity": {object: fixture.Dataset("d", "spec: {nodeAffinity: {}}")},
		"no term":           {object: required(""), want: say(terms + ": there is no term")},
		"a bad operator": {
			object: required("{matchExpressions: [{key: a, operator: Is}]}"), want: say(terms + "[0]: matchExpressions[0].operator"),
		},
	})
}
