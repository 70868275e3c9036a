package validate_test

import (
	"testing"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
)

func heldBy(kind, access string) string {
	return "status: {holders: [{kind: " + kind + ", name: h, uid: u9, access: " + access + ", since: 2026-01-02T03:04:05Z}]}"
}

func TestDatasetMissing(t *testing.T) {
	expect(t, map[string]example{"read and written": {
		object: fixture.Of("Job", "w", "reads: d; writes: dataset/d"), mode: validate.Strict,
		want: say("![dataset-missing] metadata.annotations[sluice.dev/writes]: dataset/d does not exist, and nothing starts until it does; " +
			"create it, or remove the reference"),
	}})
}

func TestDatasetLocked(t *testing.T) {
	reader, writer := fixture.Of("Job", "w", "reads: d"), fixture.Of("Job", "w", "writes: d")
	manual := func(except string) string {
		return fixture.Dataset("d", "spec: {manualLock: {reason: audit, except: ["+except+"]}}\nstatus: {manualLockSince: 2026-01-02T03:04:05Z}")
	}
	deny := fixture.Dataset("d", "spec: {whenLocked: Deny}\n"+heldBy("Job", "Write"))
	expect(t, map[string]example{
		"two readers": {object: reader, around: fixture.Dataset("d", heldBy("Job", "Read"))},
		"queued": {object: reader, around: fixture.Dataset("d", heldBy("Job", "Write")), want: say(
			"[dataset-locked] metadata.annotations[sluice.dev/reads]: dataset/d is being written by job/h since 2026-01-02T03:04:05Z; " +
				"the Pods will wait their turn")},
		"whenLocked Deny": {object: writer, around: deny, want: say("![dataset-locked]")},
		"the holder":      {object: manifest{Kind: "Job", Name: "h", Metadata: "uid: u9", Annotations: "writes: d"}.String(), around: deny},
		"a manual lock": {object: writer, around: manual(""), want: say(
			`![dataset-locked] metadata.annotations[sluice.dev/writes]: dataset/d is locked by hand ("audit") since 2026-01-02T03:04:05Z; ` +
				"wait until its spec.manualLock is removed, or list job/w under except there")},
		"a reader and a manual lock": {object: reader, around: manual("")},
		"an exception":               {object: writer, around: manual("jobs/w")},
		"an excepted owner": {around: manual("cronjob/c"), object: manifest{
			Kind: "Job", Name: "w", Annotations: "writes: d",
			Metadata: "ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: c, uid: u3, controller: true}]",
		}.String()},
	})
}

func TestDatasetLockedByAFailedWrite(t *testing.T) {
	const failure = "failedWrite: {kind: Job, name: load, uid: u1, time: 2026-01-02T03:04:05Z}"
	failed, reader := fixture.Dataset("d", "status: {"+failure+"}"), fixture.Of("Job", "w", "reads: d")
	accepting := func(uid string) string {
		return fixture.Dataset("d, annotations: {sluice.dev/accepted-write: "+uid+"}", "status: {"+failure+"}")
	}
	waits := func(field string) []string {
		return say("[dataset-locked] " + field + ": dataset/d may be half-written, since the write by job/load failed, so the Pods will wait; " +
			"run a Job that writes it again, or accept the data with kubectl sluice unlock d --accept-failed-write")
	}
	reading, writing := waits("metadata.annotations[sluice.dev/reads]"), waits("metadata.annotations[sluice.dev/writes]")
	expect(t, map[string]example{
		"a reader":                   {object: reader, around: failed, want: reading},
		"an Operation that reads":    {object: op("w", "reads: [d]"), around: failed, want: waits("spec.reads[0]")},
		"a StatefulSet that writes":  {object: fixture.Of("StatefulSet", "w", "writes: d"), around: failed, want: writing},
		"a Pod that always restarts": {object: fixture.Of("Pod", "w", "writes: d"), around: failed, want: writing},
		"a Pod that ends": {
			object: manifest{Kind: "Pod", Name: "w", Annotations: "writes: d", PodSpec: "restartPolicy: OnFailure"}.String(), around: failed,
		},
		"a Job that writes":        {object: fixture.Of("Job", "w", "writes: d"), around: failed},
		"an Operation that writes": {object: op("w", "writes: [d]"), around: failed},
		"whenLocked Deny": {
			object: reader, around: fixture.Dataset("d", "spec: {whenLocked: Deny}\nstatus: {"+failure+"}"), want: reading,
		},
		"Continue": {
			object: reader, around: fixture.Dataset("d", "spec: {afterFailedWrite: Continue}\nstatus: {"+failure+"}"),
		},
		"accepted":                    {object: reader, around: accepting("u1")},
		"an earlier failure accepted": {object: reader, around: accepting("u0"), want: reading},
		"the annotation is valid":     {object: accepting("u1")},
		"a present holder": {
			object: fixture.Of("Deployment", "h", "reads: d"),
			around: fixture.Dataset("d", "status: {holders: [{kind: Deployment, name: h, uid: u9, access: Read}], "+failure+"}"),
		},
	})
}

func TestDatasetUndeclared(t *testing.T) {
	job := func(annotations, mount string) string {
		return manifest{
			Kind: "Job", Name: "w", Annotations: annotations, Container: mountList(mount),
			PodSpec: "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]",
		}.String()
	}
	around := func(policy string) string {
		return fixture.Object("v1", "PersistentVolumeClaim", "c", "") + fixture.Dataset("d", "spec: {claimName: c, undeclaredAccess: "+policy+"}")
	}
	const at = "[dataset-undeclared] spec.template.spec.volumes[0].persistentVolumeClaim.claimName: "
	expect(t, map[string]example{
		"Warn": {object: job("", "v /d"), around: around("Warn"), want: say(
			at + "the claim belongs to dataset/d, and is mounted without a lock; add d to sluice.dev/writes")},
		"Deny, which no waiver lifts": {object: job("ignore: dataset-undeclared", "v:ro /d"), around: around("Deny"), want: say("!" + at)},
		"read-write under reads":      {object: job("reads: d", "v /d"), around: around("Deny"), want: say(at + "dataset/d is only read")},
		"read-only under reads":       {object: job("reads: d", "v:ro /d"), around: around("Deny")},
		"under writes":                {object: job("writes: d", "v /d"), around: around("Deny")},
	})
}
