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
		"its number":                    {object: service("web", "80"), around: web},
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

func TestAServiceOfWhichNoNumberLeadsToADeclaredPort(t *testing.T) {
	service := func(more, ports string) string {
		return fixture.Object("v1", "Service", "web", "spec: {"+more+"selector: {app: web}, ports: ["+ports+"]}")
	}
	web := func(container string) string {
		return manifest{Kind: "Deployment", Name: "web", Container: container}.String()
	}
	const declares, wrong = "ports: [{containerPort: 8080}]", "{port: 80, targetPort: 3000}"
	const finding = "[service-unmatched] spec.ports[0].targetPort: port 80 leads to port "
	expect(t, map[string]example{
		"another number": {object: service("", wrong), around: web(declares),
			want: say(finding + "3000 of the Pods, but deployment/web declares only 8080;")},
		"no targetPort":          {object: service("", "{port: 80}"), around: web(declares), want: say(finding + "80")},
		"one of two is declared": {object: service("", wrong+", {port: 8080}"), around: web(declares)},
		"Pods that declare none": {object: service("", wrong), around: web("")},
		"a headless Service":     {object: service("clusterIP: None, ", wrong), around: web(declares)},
		"a flag that has it":     {object: service("", wrong), around: web(declares + `, args: ["--metrics=:3000"]`)},
		"a port for metrics":     {object: service("", "{name: metrics, port: 9090}"), around: web(declares)},
		"only a sidecar's is declared": {object: service("", wrong),
			around: fixture.Object("v1", "Pod", "p, labels: {app: web}", "spec: {containers: [{name: a}, {name: b, "+declares+"}]}")},
		"a gRPC probe":           {object: service("", wrong), around: web(declares + ", readinessProbe: {grpc: {port: 3000}}")},
		"a probe's command":      {object: service("", wrong), around: web(declares + `, readinessProbe: {exec: {command: [p, "-addr=:3000"]}}`)},
		"a variable that has it": {object: service("", wrong), around: web(declares + `, env: [{name: PORT, value: "3000"}]`)},
		"another host's port":    {object: service("", wrong), around: web(declares + `, args: ["--db=db:3000", "30000"]`), want: say(finding)},
		"a workload after it": {object: web(declares), around: service("", wrong), admission: true, want: say(
			"[service-unmatched] spec.template.spec.containers: service/web leads to port 3000 of these Pods, but they declare only 8080;")},
	})
}

func TestANewServiceBesideTheWorkloadThatItWasMeantFor(t *testing.T) {
	service := func(name, selector string) string {
		return fixture.Object("v1", "Service", name, "spec: {selector: {"+selector+"}, ports: [{port: 80}]}")
	}
	shop := manifest{Kind: "Deployment", Name: "storefront"}.String()
	const nothing = "[service-unmatched] spec.selector: the selector "
	at := func(object string, want ...string) example {
		return example{object: object, around: shop, admission: true, want: want}
	}
	operator := manifest{Kind: "Deployment", Name: "db-operator", Metadata: "labels: {app.kubernetes.io/instance: db}"}.String()
	expect(t, map[string]example{
		"of its name": at(service("storefront-svc", "app: gone"),
			nothing+"app=gone matches no Pod and no pod template (the Pods of deployment/storefront have app=storefront)"),
		"with a slip in the value": at(service("a", "app: storefrnt"), nothing),
		"with a slip of case":      at(service("a", "App: storefront"), nothing),
		"near one that has a Service": {object: service("a", "app: storefronts"), around: shop + service("b", "app: storefront"),
			admission: true},
		"for another component of a chart": {object: service("storefront, "+ofHelm, "app: storefront, component: nginx"), admission: true,
			around: strings.Replace(shop, "{labels: {app: storefront}}", "{labels: {app: storefront, component: api}}", 1)},
		"for a workload to come":      at(service("a", "app: checkout")),
		"for a sibling to come":       at(service("a", "app: storefront-cache")),
		"for the Pod that will lead":  at(service("storefront", "app: storefront, role: primary")),
		"for no sibling in the files": {object: service("a", "app: storefront-web"), around: shop, want: say(nothing)},
		"for an operator's Pods":      {object: service("a", "app: prometheus"), around: shop},
		"a workload after it": {object: shop, around: service("storefront", "app: gone"), admission: true, want: say(
			"[service-unmatched] spec.template.metadata.labels: service/storefront selects nothing, since its selector app=gone does not")},
		"stored, with no hint of an unlike workload": {object: service("a, "+asStored, "app: gone"), around: shop,
			want: say(nothing + "app=gone matches no Pod and no pod template;")},
		"stored, while its operator starts": {
			object: service("a, labels: {app.kubernetes.io/instance: db}, "+asStored, "app: db"), around: operator},
	})
}
