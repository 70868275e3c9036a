package operation

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/stored"
)

// storedTemplate has fields that this build does not know, and values that JSON encoders write in different ways.
const storedTemplate = `{
  metadata: {name: ignored, labels: {team: data}, annotations: {note: "<a> & é", sluice.dev/writes: clean}},
  spec: {newer: 9007199254740993, ratio: 0.5, empty: {}, none: null, template: {spec: {
    restartPolicy: Never,
    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}}},
    initContainers: [{name: a, image: i, env: [{name: DB, value: $(OPERATION_ID)}]}],
    containers: [{name: b, image: i, args: [], env: [{name: OPERATION_ID, value: own}]}]}}}}`

// untilCreated makes passes until one creates something, and returns that.
func untilCreated(s *story) any {
	for range 10 {
		if s.pass(100); len(s.last.create) > 0 {
			return s.last.create
		}
	}
	s.t.Fatal("nothing is created: ", s.String())
	return nil
}

func TestStoredJobs(t *testing.T) {
	jobs := map[string]any{}

	s := newStory(t, "scope: pr-1, retries: 1, reads: [raw, clean, more], jobTemplate: "+storedTemplate+
		", teardownTemplate: "+strings.Replace(storedTemplate, "sluice.dev/writes: clean", "sluice.dev/after: cm/go", 1))
	s.around = fixture.Snapshot(t, fixture.Dataset("raw", ""), fixture.Dataset("clean", ""), fixture.Dataset("more", ""),
		fixture.ConfigMap("go"))
	s.cached = s.around
	jobs["first attempt"] = untilCreated(s)
	jobs["templateHash"] = s.op.Status.Run.TemplateHash
	s.fail()
	s.now = s.op.Status.Run.RetryTime.Time
	jobs["second attempt"] = untilCreated(s)
	s.succeed()
	s.delete()
	jobs["teardown"] = untilCreated(s)

	for what, name := range map[string]string{
		"a name with dots":              "load.v1.2",
		"a name that is cut at a dash":  strings.Repeat("a", 42) + "-" + strings.Repeat("b", 20),
		"a name too long to be a label": strings.Repeat("long.", 20) + "x",
	} {
		s := newStory(t, "")
		s.op.Name = name
		s.edit("")
		jobs[what] = untilCreated(s)
	}

	for _, policy := range []string{"Prefer", "Require"} {
		s := newStory(t, "placement: {from: op/first, policy: "+policy+", topologyKeys: [zone, rack]}, jobTemplate: "+storedTemplate)
		s.around = fixture.Snapshot(t, fixture.Dataset("clean", ""), fixture.Object("sluice.dev/v1alpha1", "Operation", "first", `
spec: {jobTemplate: `+template+`}
status: {phase: Complete, nodeName: n1, lastSuccessfulRun: 1, conditions: [{type: Ready, status: "True"}]}`))
		s.cached, s.nodes = s.around, map[string]map[string]string{"n1": {corev1.LabelHostname: "n1", "zone": "z", "rack": "r"}}
		jobs["placed by "+policy] = untilCreated(s)
	}
	stored.Equal(t, "jobs.yaml", jobs)
}

// A check's name has a digest of its spec as JSON, so a new field of the spec must be left out of the JSON when it is unset.
func TestStoredChecks(t *testing.T) {
	s := newStory(t, `checks: [
  {name: api, spec: {http: {service: api, port: 80}}},
  {name: by-url, spec: {http: {url: "https://example.com/a?b=1&c=2"}}},
  {name: a-name-of-more-than-sixteen-letters, onFailure: Record, spec: {
    mode: UntilPassed, intervalSeconds: 2, timeoutSeconds: 3, successThreshold: 4, failureThreshold: 5, durationSeconds: 60,
    recordsHistoryLimit: 7, http: {
      service: api, port: web, path: /ok, scheme: HTTPS, method: POST, statusCode: "200",
      body: "", headers: [{name: A, value: b}]}}}]`)
	stored.Equal(t, "checks.yaml", untilCreated(s))
}

func TestStoredTriggerMarks(t *testing.T) {
	s := newStory(t, "runPolicy: OnEvent, triggers: [cm/conf, cm/empty, cm/absent, dataset/raw, dataset/new, op/load]")
	s.around = fixture.Snapshot(t,
		fixture.Object("v1", "ConfigMap", "conf", `data: {b: "two\nlines é", a: ""}`+"\nbinaryData: {ab: AAH/}"), fixture.ConfigMap("empty"),
		fixture.Dataset("raw, uid: raw-uid", "status: {revision: 3}"), fixture.Dataset("new, uid: new-uid", ""),
		fixture.Object("sluice.dev/v1alpha1", "Operation", "load, uid: load-uid", "spec: {}\nstatus: {lastSuccessfulRun: 12}"))
	s.cached = s.around
	s.settle()
	stored.Equal(t, "triggers.yaml", s.op.Status.Triggers)
}
