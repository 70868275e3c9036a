package validate_test

import (
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

// teardown is a teardownTemplate with the given annotations, and more fields of its Job's spec and of its pod spec.
func teardown(annotations, job, pod string) string {
	return "teardownTemplate: {metadata: {annotations: {" + annotations + "}}, spec: {" + job + "template: {spec: {" + pod +
		"restartPolicy: Never, containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /d}]}]}}}}"
}

func TestATeardownIsJudgedByItsOwnNeeds(t *testing.T) {
	const (
		writes  = "sluice.dev/writes: d"
		scratch = "volumes: [{name: v, emptyDir: {}}], "
		claim   = "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}], "
		own     = " spec.teardownTemplate.metadata.annotations"
	)
	dataset := fixture.Object("v1", "PersistentVolumeClaim", "c", "") + fixture.Dataset("d", "spec: {claimName: c, undeclaredAccess: Deny}")
	pinned := say("![invalid] spec.teardownTemplate.spec.template.spec.nodeName")
	expect(t, map[string]example{
		"its own lock and a nodeName": {object: op("o", teardown(writes, "", scratch+"nodeName: a, ")), around: dataset, want: pinned},
		"a run's lock and a nodeName": {
			object: op("o", "reads: [d], "+teardown("", "", scratch+"nodeName: a, ")), around: dataset, want: pinned,
		},
		"a run's after and a nodeName": {
			object: op("o", "after: [cm/a], "+teardown("", "", scratch+"nodeName: a, ")), around: fixture.ConfigMap("a"),
		},
		"an absent Dataset": {object: op("o", teardown(writes, "", scratch)), want: say(
			"[dataset-missing]" + own + "[sluice.dev/writes]: dataset/d does not exist, so the teardown would run without a lock")},
		"an absent target": {object: op("o", teardown("sluice.dev/after: job/a", "", scratch)), want: say(
			"[dependency-missing]" + own + "[sluice.dev/after]: job/a does not exist")},
		"a deadline": {object: op("o", teardown(writes, "activeDeadlineSeconds: 9, ", scratch)), around: dataset, want: say(
			"[hold-risk] spec.teardownTemplate.spec.activeDeadlineSeconds")},
		"a deadline and no hold":   {object: op("o", teardown("", "activeDeadlineSeconds: 9, ", scratch))},
		"its lock covers a mount":  {object: op("o", teardown(writes, "", claim)), around: dataset},
		"it writes what runs read": {object: op("o", "reads: [d], "+teardown(writes, "", claim)), around: dataset},
		"no lock covers a mount":   {object: op("o", teardown("", "", claim)), around: dataset, want: say("![dataset-undeclared]")},
	})
}

func TestAPoolLocksOutItsDependency(t *testing.T) {
	set := func(after, annotations string) string {
		return fixture.Object("sluice.dev/v1alpha1", "PoolSet", "db", "spec: {pools: [{name: a, after: ["+after+"], "+
			"template: {metadata: {annotations: {"+annotations+"}}, spec: {containers: [{name: c, image: i}]}}}]}")
	}
	around := fixture.Dataset("d", "") + fixture.Of("Job", "m", "writes: d")
	want := say("[hold-risk] spec.pools[0].template.metadata.annotations[sluice.dev/reads]: this workload keeps its lock on dataset/d")
	expect(t, map[string]example{
		"the template's after": {object: set("", "sluice.dev/after: job/m, sluice.dev/reads: d"), around: around, want: want},
		"the pool's after":     {object: set("job/m", "sluice.dev/reads: d"), around: around, want: want},
		"no lock":              {object: set("job/m", ""), around: around},
	})
}
