package operation

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/test/fixture"
)

func TestJobKeepsItsTemplateAndTakesTheLocks(t *testing.T) {
	s := newStory(t, `scope: pr-1, reads: [raw, clean], after: [op/db], jobTemplate: {
  metadata: {name: ignored, labels: {team: data}, annotations: {sluice.dev/writes: clean, sluice.dev/after: job/x}},
  spec: {newer: 9007199254740993, template: {spec: {
    initContainers: [{name: a, env: [{name: DB, value: $(OPERATION_ID)}]}],
    containers: [{name: b, env: [{name: OPERATION_ID, value: own}]}]}}}}`)
	job := newJob(s.op, &s.op.Spec.JobTemplate, "7", 2, s.needs("7"), colocation{})
	want, err := yaml.YAMLToJSON([]byte(strings.NewReplacer(
		"LABELS", `sluice.dev/operation: a, sluice.dev/run-number: "7", sluice.dev/attempt: "2"`,
		"LOCKS", "sluice.dev/reads: dataset/raw, sluice.dev/writes: dataset/clean",
		"NAME", job.GetName(), "HASH", templateHash(&s.op.Spec.JobTemplate)+"."+locksHash(s.needs("7")),
	).Replace(`{apiVersion: batch/v1, kind: Job,
  metadata: {name: NAME, namespace: test, labels: {team: data, LABELS}, annotations: {sluice.dev/spec-hash: "HASH", LOCKS},
      finalizers: [sluice.dev/finalizer],
    ownerReferences: [{apiVersion: sluice.dev/v1alpha1, kind: Operation, name: a, uid: u1, controller: true, blockOwnerDeletion: true}]},
  spec: {newer: 9007199254740993, template: {metadata: {labels: {LABELS}, annotations: {LOCKS}}, spec: {
    initContainers: [{name: a, env: [{name: OPERATION_ID, value: pr-1}, {name: DB, value: $(OPERATION_ID)}]}],
    containers: [{name: b, env: [{name: OPERATION_ID, value: own}]}]}}}}`)))
	s.must(err)
	if diff := cmp.Diff(decode(&runtime.RawExtension{Raw: want}), rawjson.Object(job.Object)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// A new build that named Jobs or hashed templates another way would run finished work again.
func TestNamesAndHashesNeverChange(t *testing.T) {
	s := newStory(t, "reads: [raw], writes: [clean], checks: [{name: api, spec: {http: {service: api, port: 80}}}]")
	reordered := &runtime.RawExtension{Raw: []byte(`{"spec": {"template": {"spec": {"containers": [{"name": "c", "image": "i"}]}}}}`)}
	got := []string{
		jobName(s.op, "1", 1), checkName(s.op, "1", &s.op.Spec.Checks[0]), templateHash(&s.op.Spec.JobTemplate), templateHash(reordered),
		locksHash(s.needs("1")),
	}
	if diff := cmp.Diff([]string{"a-1-47be4d4de5", "a-1-api-fdfd03890b", "e9e51f4be1", "e9e51f4be1", "bf2f33280b"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDependants(t *testing.T) {
	const going = ", deletionTimestamp: 2026-01-01T00:00:00Z"
	operation := func(name, fields string) string {
		return fixture.Object("sluice.dev/v1alpha1", "Operation", name, "spec: {"+fields+"}")
	}
	s := newStory(t, "")
	s.must(yaml.Unmarshal([]byte("[{uid: boss}]"), &s.op.OwnerReferences))
	around := fixture.Snapshot(t,
		operation("a"+going, "after: [op/loop]"), operation("loop"+going, "after: [op/a]"), operation("owner, uid: boss"+going, "after: [op/a]"),
		operation("follower"+going, "placement: {from: op/a@2}"), operation("watcher", "triggers: [op/a]"), operation("stranger"+going, ""),
		fixture.Of("Deployment", "web", "after: op/a"), fixture.Of("Pod", "p", "after: op/a"), fixture.Of("Pod", "q", "after: op/stranger"))
	got := map[string]bool{}
	for _, other := range dependantsOf(s.op, around, around.AnnotatedPods(fixture.Namespace)) {
		got[other.ref.String()] = other.terminating
	}
	if diff := cmp.Diff(map[string]bool{
		"operation/follower": true, "operation/watcher": false, "deployment/web": false, "pod/p": false,
	}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
