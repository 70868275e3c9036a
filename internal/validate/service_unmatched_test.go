package validate_test

import (
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

func TestAServiceThatReachesNoPod(t *testing.T) {
	service := func(app, port string) string {
		return fixture.Object("v1", "Service", "web", "spec: {selector: {app: "+app+"}, ports: [{port: 80, targetPort: "+port+"}]}")
	}
	withPort := func(name string) string {
		return manifest{Kind: "Deployment", Name: "web", Container: "ports: [{name: " + name + ", containerPort: 80}]"}.String()
	}
	web := withPort("http")
	relabelled := strings.Replace(web, "{labels: {app: web}}", "{labels: {app: shop}}", 1)
	expect(t, map[string]example{
		"a port that the workload lacks": {object: service("web", "htp"), around: web, want: say(
			`[service-unmatched] spec.ports[0].targetPort: deployment/web has no port named "htp", so port 80 reaches no Pod; write http`)},
		"its port":                      {object: service("web", "http"), around: web},
		"a number":                      {object: service("web", "8080"), around: web},
		"a Service before its workload": {object: service("web", "http")},
		"an edit of the selector": {object: service("wbe", "http"), old: service("web", "http"), around: web, want: say(
			"[service-unmatched] spec.selector: the selector app=wbe matches no Pod and no pod template (the Pods of deployment/web have app=web)")},
		"a port of an init container": {
			object: service("web", "http"), want: say("[service-unmatched] spec.ports[0].targetPort"),
			around: fixture.Object("v1", "Pod", "web, labels: {app: web}", "spec: {initContainers: [{ports: [{name: http}]}]}"),
		},
		"a misspelt Pod's name": {
			object: service("web, statefulset.kubernetes.io/pod-name: wbe-0", "80"), old: service("web", "80"), around: web,
			want: say("[service-unmatched] spec.selector"),
		},
		"an edit before there is a workload": {object: service("wbe", "http"), old: service("web", "http")},

		"a workload after its Service": {object: withPort("web"), around: service("web", "http"), admission: true, want: say(
			"[service-unmatched] spec.template.spec.containers: service/web selects these Pods, but they have no port named")},
		"an edit of the labels": {object: relabelled, old: web, around: web + service("web", "http"), admission: true, want: say(
			"[service-unmatched] spec.template.metadata.labels: service/web will select nothing")},
	})
}
