package validate_test

import (
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

const (
	after    = " metadata.annotations[sluice.dev/after]: "
	stored   = `uid: u1, resourceVersion: "1"`
	complete = `conditions: [{type: Complete, status: "True"}]`
)

var remembered = fixture.Object("sluice.dev/v1alpha1", "Clearance", "u1", "spec: {succeeded: [{target: job/m, uid: u2}]}")

func TestDependencyCycle(t *testing.T) {
	loop := fixture.Of("Job", "b", "after: sts/c") + fixture.Of("StatefulSet", "c", "after: deploy/a")
	expect(t, map[string]example{
		"across kinds": {object: fixture.Of("Deployment", "a", "after: job/b"), around: loop, want: say(
			"![dependency-cycle]" + after + "deployment/a -> job/b -> statefulset/c -> deployment/a is a cycle, so none of them can start; " +
				"remove one of its dependencies (to reverse one, remove the old one first)")},
		"itself": {
			object: fixture.Of("Job", "a", "after: jobs/a"), want: say("![dependency-cycle]" + after + "job/a -> job/a waits for itself"),
		},
		"beside the cycle":   {object: fixture.Of("Job", "x", "after: job/b"), around: loop + fixture.Of("Deployment", "a", "after: job/b")},
		"of another version": {object: fixture.Of("Deployment", "a", "after: job/b@2"), around: loop},
		"through a Job that has completed": {
			object: fixture.Of("Deployment", "a", "after: job/b"), around: manifest{
				Kind: "Job", Name: "b", Annotations: "after: deploy/a", Status: complete,
			}.String(),
		},
		"a diamond": {
			object: fixture.Of("Job", "a", "after: job/b job/c"),
			around: fixture.Of("Job", "b", "after: job/d") + fixture.Of("Job", "c", "after: job/d") + fixture.Of("Job", "d", ""),
		},
	})
}

func TestCycleThroughAService(t *testing.T) {
	service := fixture.Object("v1", "Service", "s", "spec: {selector: {app: a}}")
	endpoints := fixture.Object("discovery.k8s.io/v1", "EndpointSlice", "s-1, labels: {kubernetes.io/service-name: s}",
		"ports: [{port: 80}]\nendpoints: [{addresses: [10.0.0.1]}]")
	twin := func(annotations string) string {
		return strings.Replace(fixture.Of("Deployment", "a", annotations), "name: a,", "name: twin,", 1)
	}
	own := fixture.Of("Deployment", "a", "after: svc/s")
	cycle := say("[dependency-cycle]" + after + "deployment/a -> service/s -> deployment/a is a cycle, since a Service is not ready until")
	expect(t, map[string]example{
		"its own Service":             {object: own, around: service, want: cycle},
		"a Service that is ready":     {object: own, around: service + endpoints},
		"another workload serves":     {object: own, around: service + twin("spread: false")},
		"the other one waits as well": {object: own, around: service + twin("after: svc/s"), want: cycle},
		"another's Service": {
			object: fixture.Of("Deployment", "b", "after: svc/s"), around: service + fixture.Of("Deployment", "a", ""),
		},
		"the Service of a dependant": {
			object: fixture.Of("Job", "m", "after: svc/s"), around: service + fixture.Of("StatefulSet", "a", "after: job/m"),
			want: say("[dependency-cycle]" + after + "job/m -> service/s -> statefulset/a -> job/m is a cycle"),
		},
	})
}

func TestDependencyMissing(t *testing.T) {
	w := manifest{Kind: "Pod", Name: "w", Metadata: stored, Annotations: "after: job/m"}.String()
	expect(t, map[string]example{
		"absent": {
			object: w, want: say("[dependency-missing]" + after +
				"job/m does not exist, and nothing starts until it is ready; create it, or remove the reference"),
		},
		"running":    {object: w, around: fixture.Of("Job", "m", "")},
		"remembered": {object: w, around: remembered},
	})
}

func TestDependencyFailed(t *testing.T) {
	failed := manifest{Kind: "Job", Name: "m", Status: `conditions: [{type: Failed, status: "True", reason: DeadlineExceeded}]`}.String()
	expect(t, map[string]example{
		"failed": {object: fixture.Of("Pod", "w", "after: job/m"), around: failed, want: say(
			"[dependency-failed]" + after + "job/m has failed (DeadlineExceeded), and nothing starts until it succeeds; run it again, or " +
				"remove the reference")},
		"at another version": {object: fixture.Of("Pod", "w", "after: job/m@2"), around: failed},
	})
}

func TestHoldRisk(t *testing.T) {
	done := manifest{Kind: "Job", Name: "m", Metadata: "uid: u2", Status: complete}.String()
	with := func(kind, spec string) string {
		return manifest{Kind: kind, Name: "w", Annotations: "after: job/m", Spec: spec}.String()
	}
	// The template of a stored workload has a copy of its annotations.
	release := func(kind, image, target string) string {
		w := manifest{Kind: kind, Name: "w", Metadata: stored, Image: image}.String()
		return strings.Replace(w, "{labels:", "{annotations: {sluice.dev/after: "+target+"}, labels:", 1)
	}
	storedJob := func(own, template string) string {
		return strings.Replace(manifest{Kind: "Job", Name: "w", Metadata: stored, Annotations: "after: " + own}.String(),
			"template: {", "template: {metadata: {annotations: {sluice.dev/after: "+template+"}}, ", 1)
	}
	const onTemplate = "[hold-risk] spec.template.metadata.annotations[sluice.dev/after]: "
	expect(t, map[string]example{
		"a deadline": {
			object: with("Job", "activeDeadlineSeconds: 60"), around: done, want: say("[hold-risk] spec.activeDeadlineSeconds"),
		},
		"a deadline and no hold": {object: manifest{Kind: "Job", Name: "w", Spec: "activeDeadlineSeconds: 60"}.String()},
		"Recreate": {
			object: with("Deployment", "strategy: {type: Recreate}"), around: done, want: say("[hold-risk] spec.strategy.type"),
		},
		"no surge": {
			object: with("Deployment", "strategy: {rollingUpdate: {maxSurge: 0%}}"), around: done,
			want: say("[hold-risk] spec.strategy.rollingUpdate.maxSurge"),
		},
		"the default strategy": {object: with("Deployment", ""), around: done},
		"a new StatefulSet":    {object: with("StatefulSet", ""), around: fixture.Of("Job", "m", "")},
		"a StatefulSet's rollout": {
			object: release("StatefulSet", "v2", "job/m"), old: release("StatefulSet", "v1", "job/m"), around: fixture.Of("Job", "m", ""),
			want: say("[hold-risk] spec.updateStrategy: a rollout stops each old Pod first"),
		},
		"a CronJob":              {object: with("CronJob", ""), around: done, want: say("[hold-risk] spec.concurrencyPolicy")},
		"a CronJob that forbids": {object: with("CronJob", "concurrencyPolicy: Forbid"), around: done},
		"a new image": {
			object: release("Deployment", "v2", "job/m"), old: release("Deployment", "v1", "job/m"), around: done,
			want: say(onTemplate + "the new image will start at once, since job/m has already succeeded for the previous image; " +
				"to wait for its next run, label it app.kubernetes.io/version and write job/m@<version>"),
		},
		"a new image after a TTL": {
			object: release("Deployment", "v2", "job/m"), old: release("Deployment", "v1", "job/m"), around: remembered,
			want: say(onTemplate + "the new image"),
		},
		"a new image and a version": {object: release("Deployment", "v2", "job/m@2"), old: release("Deployment", "v1", "job/m@1"), around: done},
		"a writer behind a service": {
			object: fixture.Of("Job", "w", "writes: d"), around: fixture.Dataset("d", heldBy("Deployment", "Read")),
			want: say("[dataset-locked]",
				"[hold-risk] metadata.annotations[sluice.dev/writes]: dataset/d is held by deployment/h, which never ends by itself"),
		},
		"a service that reads what its dependency writes": {
			object: fixture.Of("Deployment", "w", "after: job/m; reads: d"), around: fixture.Dataset("d", "") + fixture.Of("Job", "m", "writes: d"),
			want: say("[hold-risk] metadata.annotations[sluice.dev/reads]: this workload keeps its lock on dataset/d"),
		},
		"added to a stored Job": {
			object: manifest{Kind: "Job", Name: "w", Metadata: stored, Annotations: "after: job/m"}.String(), around: done,
			want: say("[hold-risk]" + after + "this does not reach the Pods"),
		},
		"corrected on a stored Job": {
			object: storedJob("job/m", "job/typo"), old: storedJob("job/typo", "job/typo"), around: done,
			want: say("[hold-risk]" + after + "this does not reach the Pods"),
		},
		"from before the install": {
			object: manifest{Kind: "Deployment", Name: "w", Metadata: stored, Annotations: "after: job/m"}.String(), around: done,
			want: say("[hold-risk]" + after + "the pod template lacks this annotation"),
		},
		"a lock that leaves a Helm release": {
			object: manifest{Kind: "Deployment", Name: "w", Metadata: "annotations: {meta.helm.sh/release-name: r}"}.String(),
			old:    fixture.Of("Deployment", "w", "writes: d"),
			want:   say("[hold-risk] metadata.annotations[sluice.dev/writes]: new Pods no longer take this lock"),
		},
	})
}
