package upstream_test

import (
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/validate"
)

func TestAzure(t *testing.T) {
	operation := func(applications string) string {
		return object("Operation", "x", "spec: {applications: ["+applications+"]}")
	}
	id, long := strings.Repeat("1", 32), strings.Repeat("a", 36)
	run(t, map[string]example{
		"a cycle of AppDeployments": {
			object: object("AppDeployment", "op-db", "spec: {opId: op, dependencies: [api]}"),
			want:   []string{"denied [dependency-cycle] spec.dependencies[0]: appdeployment.controller.azure.github.com/op-db -> "},
		},
		"another opId": {
			object: object("AppDeployment", "op-db", "spec: {opId: other, dependencies: [api]}"), mode: validate.Strict,
			want: []string{"denied [dependency-missing] spec.dependencies[0]: appdeployment.controller.azure.github.com/other-api does not exist"},
		},
		"one that an Operation makes before its dependency": {
			object: object("AppDeployment", "x, ownerReferences: [{kind: Operation, name: x, controller: true}]",
				"spec: {opId: op, dependencies: [later]}"),
			mode: validate.Strict, want: []string{"warned [dependency-missing] spec.dependencies[0]: "},
		},
		"shortened names": {
			object: object("AppDeployment", "x", "spec: {opId: '"+id+"', dependencies: ["+long+"-cut, "+long[:30]+", "+long[:31]+"]}"),
			others: []string{
				object("AppDeployment", id[:26]+"-"+long, "spec: {}"),
				object("AppDeployment", id+"-"+long[:30], "spec: {}"),
				object("AppDeployment", id[:31]+"-"+long[:31], "spec: {}"),
			},
		},
		"an empty opId": {
			object: object("AppDeployment", "x", "spec: {opId: '', dependencies: [db]}"), want: []string{"denied [spec-broken] spec.opId: "},
		},
		"a Job that the controller refuses": {
			object: object("AppDeployment", "x",
				"spec: {teardown: {backoffLimit: 0, template: {spec: {containers: [{}, {}], volumes: [{name: v}]}}}}"),
			want: []string{
				"denied [spec-broken] spec.teardown.backoffLimit: the controller never runs a Job that has backoffLimit; remove that",
				"denied [spec-broken] spec.teardown.template.spec.containers[1]: ",
				"denied [spec-broken] spec.teardown.template.spec.volumes: ",
			},
		},
		"a cycle of applications": {
			object: operation("{name: z, dependencies: [a]}, {name: a, dependencies: [b]}, {name: b, dependencies: [a]}"),
			want:   []string{"denied [dependency-cycle] spec.applications[1].dependencies[0]: a -> b -> a is a cycle"},
		},
		"a cycle through a shortened name": {
			object: operation("{name: " + long + "1, dependencies: [" + long + "2]}"),
			want:   []string{"denied [dependency-cycle] spec.applications[0].dependencies[0]: "},
		},
		"an unknown application": {
			object: operation("{name: api, dependencies: [databse]}, {name: database}"),
			want: []string{
				`denied [spec-broken] spec.applications[0].dependencies[0]: there is no application "databse", ` +
					`so this one would wait for ever; add it, or write database`,
			},
		},
		"colliding names": {
			object: operation("{name: " + long + "1}, {name: " + long + "2}"), want: []string{"denied [spec-broken] spec.applications[1].name: "},
		},
		"names that differ": {object: operation("{name: " + long[1:] + "1}, {name: " + long[1:] + "2}")},
		"a repeated name": {
			object: operation("{name: a}, {name: a}"), want: []string{
				`denied [spec-broken] spec.applications[1].name: an earlier application is named "a" too`,
			},
		},
		"a name cut at a dash": {
			object: operation("{name: " + long[1:] + "-db}"), want: []string{
				"denied [spec-broken] spec.applications[0].name: no AppDeployment can be named after",
			},
		},
	})
}
