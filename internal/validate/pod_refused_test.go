package validate_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

func TestPodsThatAreRefusedWithNoAPIServerToAsk(t *testing.T) {
	named := func(length int, want ...string) example {
		return example{object: fixture.Of("StatefulSet", strings.Repeat("a", length), ""), want: want}
	}
	enforcing := func(level string) string {
		return "\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: test, labels: {pod-security.kubernetes.io/enforce: " + level + "}}\n"
	}
	quota := fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {pods: 3}}\nstatus: {hard: {pods: 3}, used: {pods: 1}}")
	scoped := func(scope string) string { return strings.Replace(quota, "spec: {", "spec: {"+scope+", ", 1) }
	full := fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {pods: 1, memory: 2Gi}}\nstatus: {used: {pods: 1, memory: 2Gi}}")
	cron := func(memory string) string {
		return manifest{Kind: "CronJob", Name: "w", Container: "resources: {requests: {memory: " + memory + "}}"}.String()
	}
	replicas := func(n string) string { return manifest{Kind: "Deployment", Name: "w", Spec: "replicas: " + n}.String() }
	update := func(n, cpu string) string {
		return manifest{
			Kind: "StatefulSet", Name: "w", Metadata: asStored, Spec: "replicas: " + n,
			Container: "resources: {requests: {cpu: " + cmp.Or(cpu, "0") + "}}",
		}.String()
	}
	cpus := func(used string) string {
		return fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {cpu: 4}}\nstatus: {used: {cpu: "+used+"}}")
	}
	limitRange := func(limit string) string {
		return fixture.Object("v1", "LimitRange", "l", "spec: {limits: [{type: Container, "+limit+"}]}")
	}
	expect(t, map[string]example{
		"the longest name":              named(52),
		"a name that suits some hashes": named(53, "[pod-refused] metadata.name: a name of 53 characters"),
		"a name that suits none":        named(60, "![pod-refused] metadata.name: a name of 60 characters"),

		"the restricted level": {object: replicas("1"), around: enforcing("restricted"), want: say(
			`[pod-refused] spec.template.spec: the API server will refuse the Pods, which violate PodSecurity "restricted:latest"`)},
		"the baseline level": {object: replicas("1"), around: enforcing("baseline")},

		"quota for some replicas": {object: replicas("3"), around: quota, want: say(
			"[pod-refused] spec.template: the API server will refuse some of the Pods: resourcequota/q has 2 of its pods left, and 3 replicas " +
				"would take 3")},
		"a scope that counts the Pods": {object: replicas("3"), around: scoped("scopes: [NotTerminating]"), want: say("[pod-refused]")},
		"a scope that does not":        {object: replicas("3"), around: scoped("scopes: [Terminating]")},
		"a scope that defaults change": {object: replicas("3"), around: scoped("scopes: [BestEffort]")},
		"the Pods' priority": {
			object: manifest{Kind: "Deployment", Name: "w", Spec: "replicas: 3", PodSpec: "priorityClassName: high"}.String(),
			around: scoped("scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}"),
			want:   say("[pod-refused]"),
		},
		"a later Pod over the whole quota": {object: cron("3Gi"), around: full, want: say("[pod-refused] spec.jobTemplate.spec.template")},
		"a later Pod within it":            {object: cron("1Gi"), around: full},
		"a DaemonSet for no node": {
			object: manifest{Kind: "DaemonSet", Name: "w", PodSpec: "nodeSelector: {a.io/gpu: a}"}.String(), around: full + node("a", "", ""),
		},

		"quota for all":       {object: replicas("2"), around: quota},
		"quota for the added": {object: update("3", ""), old: update("1", ""), around: quota + ownPod("w-0", "", ""), admission: true},
		"old Pods that never were": {
			object: update("1", "6"), old: update("1", "8"), around: cpus("0"), admission: true,
			want: say("[pod-refused] spec.template: the API server will refuse some of the Pods: resourcequota/q has 4 of its cpu left, and 1 " +
				"replica would take 6"),
		},
		"a name that no quota charges": {
			object: manifest{Kind: "Deployment", Name: "w", Spec: "replicas: 3", Container: "resources: {limits: {example.com/gpu: 1}}"}.String(),
			around: fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {limits.example.com/gpu: 1, example.com/gpu: 1}}"),
		},
		"the name that it charges": {
			object: manifest{Kind: "Deployment", Name: "w", Spec: "replicas: 3", Container: "resources: {limits: {example.com/gpu: 1}}"}.String(),
			around: fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {requests.example.com/gpu: 1}}"), want: say("[pod-refused]"),
		},
		"no request under a quota that wants one": {object: replicas("1"), around: cpus("0") + limitRange("default: {memory: 1Gi}"), want: say(
			`[pod-refused] spec.template.spec.containers[0]: the API server will refuse the Pods: resourcequota/q counts cpu`)},
		"a request from a LimitRange": {object: replicas("1"), around: cpus("0") + limitRange("max: {cpu: 1}")},
	})
}
