package validate_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
)

func rollout(metadata, spec string) string {
	return fixture.Object("argoproj.io/v1alpha1", "Rollout", metadata, "spec: {selector: {matchLabels: {app: w}}, "+spec+"}")
}

func podsQuota(hard, used string) string {
	return fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {pods: "+hard+"}}\nstatus: {used: {pods: "+used+"}}")
}

func TestARolloutIsJudgedByTheTemplateThatItRefersTo(t *testing.T) {
	referring := rollout("w", "replicas: 5, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: w}")
	deployment := func(podSpec string) string {
		return manifest{Kind: "Deployment", Name: "w", Spec: "replicas: 0", PodSpec: podSpec}.String()
	}
	const ssd = "nodeSelector: {disk: ssd}"
	one := node("a", "", "")
	expect(t, map[string]example{
		"sound": {object: referring, around: deployment("") + one + podsQuota("5", "0")},
		"no node and no quota": {object: referring, around: deployment(ssd) + one + podsQuota("1", "0"), want: say(
			"[pod-refused] spec.workloadRef.template: the API server will refuse some of the Pods: resourcequota/q has 1 of its pods left",
			"[unschedulable] spec.workloadRef.template.spec.nodeSelector")},
		"a fault that the Deployment has by itself": {object: referring, around: deployment("serviceAccountName: absent, " + mounts)},
		"no Deployment": {object: referring, want: say("[reference-missing] spec.workloadRef.name: deployment/w does not exist")},
		"an edit of the Deployment": {object: deployment(ssd), old: deployment(""), around: referring + one, admission: true, want: say(
			"[unschedulable] spec.template.spec.nodeSelector")},
		"the same with no Rollout": {object: deployment(ssd), old: deployment(""), around: one, admission: true},
	})
}

func TestACanaryWithTrafficRoutingKeepsEveryOldPod(t *testing.T) {
	update := func(canary string, want ...string) example {
		with := func(image string) string {
			return rollout("w, "+asStored, "strategy: {canary: {maxUnavailable: 1, "+canary+"}}, template: {metadata: {labels: {app: w}}, "+
				"spec: {containers: [{name: c, image: "+image+", "+hostPort+"}]}}")
		}
		return example{object: with("b"), old: with("a"), around: node("a", "", "") + ownPod("w-a", "nodeName: a", ""), admission: true,
			want: want}
	}
	expect(t, map[string]example{
		"without": update(""),
		"with": update("trafficRouting: {nginx: {}}", "[rollout-stuck] spec.strategy: the rollout cannot finish: the old Pods stay until "+
			"a new one is ready, but the hostPort 80 leaves no node for a new Pod beside them; make room"),
	})
}

func TestTheJobsOfAJobSetRunTogether(t *testing.T) {
	job := func(name, fields, spec string) string {
		return "{name: " + name + ", " + fields + "template: {spec: {" + spec + "template: {spec: {containers: [{name: c, image: i}]}}}}}"
	}
	set := func(jobs ...string) string {
		return fixture.Object("jobset.x-k8s.io/v1alpha2", "JobSet", "w", "spec: {replicatedJobs: ["+strings.Join(jobs, ", ")+"]}")
	}
	workers := job("workers", "replicas: 4, ", "parallelism: 4, ")
	const over = "[pod-refused] spec.replicatedJobs[1].template.spec.template: the API server will refuse some of the Pods: " +
		"resourcequota/q has 16 of its pods left, and 17 replicas would take 17"
	expect(t, map[string]example{
		"room for all":         {object: set(workers), around: podsQuota("16", "0")},
		"one short":            {object: set(workers), around: podsQuota("15", "0"), want: say("[pod-refused]")},
		"fewer completions":    {object: set(job("w", "", "parallelism: 4, completions: 2, ")), around: podsQuota("2", "0")},
		"a leader beside them": {object: set(job("leader", "", ""), workers), around: podsQuota("16", "0"), want: say(over)},
		"a step that comes last": {object: set(workers, job("z", "dependsOn: [{name: workers, status: Complete}], ", "")),
			around: podsQuota("16", "0")},
	})
}

func TestWhatAServiceCanSelect(t *testing.T) {
	service := func(metadata, selector string) string {
		return fixture.Object("v1", "Service", metadata, "spec: {selector: {"+selector+"}, ports: [{port: 80, targetPort: sql}]}")
	}
	const first = "statefulset.kubernetes.io/pod-name: db-0"
	idle := rollout("w", "replicas: 0, template: {metadata: {labels: {app: w}}, spec: {containers: [{ports: [{name: sql}]}]}}")
	expect(t, map[string]example{
		"a Rollout with no Pod":   {object: service("s, "+asStored, "app: w"), around: idle},
		"one Pod, and a stranger": {object: fixture.Of("Deployment", "web", ""), around: service("s", first), admission: true},
		"one Pod, and a namesake": {object: fixture.Of("Deployment", "db", ""), around: service("s", first), admission: true},
		"one Pod, and its workload": {object: fixture.Of("StatefulSet", "db", ""), around: service("s", first), admission: true,
			want: say("[service-unmatched]")},
		"one revision, and a stranger": {object: fixture.Of("Deployment", "web", ""), around: service("s", "pod-template-hash: abc"),
			admission: true},
	})
}

func TestOnlyTheIdleTemplatesOfAStoredWorkloadGiveForecasts(t *testing.T) {
	job := func(name, fields string) string {
		return "{name: " + name + ", " + fields + "template: {spec: {template: {spec: {containers: [" +
			"{name: c, image: i, resources: {limits: {memory: 512m}}}]}}}}}"
	}
	set := fixture.View(t, fixture.Object("jobset.x-k8s.io/v1alpha2", "JobSet", "w", "spec: {replicatedJobs: ["+
		job("now", "")+", "+job("later", "dependsOn: [{name: now, status: Complete}], ")+", "+job("never", "replicas: 0, ")+"]}"))
	c := in(validate.Enforce)
	c.Origin = validate.Stored
	got := map[string]bool{}
	for _, f := range validate.Judge(set, nil, c, fixture.Snapshot(t, "")).Denied {
		got[f.Field] = f.Forecast
	}
	const limit = ".template.spec.template.spec.containers[0].resources.limits.memory"
	want := map[string]bool{
		"spec.replicatedJobs[0]" + limit: false,
		"spec.replicatedJobs[1]" + limit: true,
		"spec.replicatedJobs[2]" + limit: true,
	}
	if !maps.Equal(got, want) {
		t.Errorf("the findings' Forecast is %v, want %v", got, want)
	}
}
