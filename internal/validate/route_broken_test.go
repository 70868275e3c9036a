package validate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice-gate/sluice/test/fixture"
)

var webService = fixture.Object("v1", "Service", "web", "spec: {ports: [{name: http, port: 80, targetPort: 8080}]}")

func ingress(backend string) string {
	return fixture.Object("networking.k8s.io/v1", "Ingress", "shop", "spec: {rules: [{http: {paths: [{backend: {"+backend+"}}]}}]}")
}

func route(kind, spec string) string {
	return fixture.Object("gateway.networking.k8s.io/v1", kind, "shop", "spec: {"+spec+"}")
}

func TestABackendThatLeadsNowhere(t *testing.T) {
	const field = "[route-broken] spec.rules[0].http.paths[0].backend.service."
	to := func(service, port string, want ...string) example {
		return example{object: ingress("service: {name: " + service + ", port: {" + port + "}}"), around: webService, want: want}
	}
	toAPI := ingress("service: {name: api, port: {number: 80}}")
	backend := func(ref string) string { return route("HTTPRoute", "rules: [{backendRefs: [{"+ref+"}]}]") }
	elsewhere := fixture.Object("v1", "Service", "db, namespace: data", "spec: {ports: [{port: 80}]}")
	grant := func(from string) string {
		return elsewhere + fixture.Object("gateway.networking.k8s.io/v1beta1", "ReferenceGrant", "g, namespace: data",
			"spec: {from: [{kind: HTTPRoute, namespace: "+from+"}], to: [{kind: Service}]}")
	}
	expect(t, map[string]example{
		"a number":          to("web", "number: 80"),
		"a name":            to("web", "name: http"),
		"an absent Service": to("wbe-", "number: 80", field+"name: service/wbe- does not exist, so the requests for it fail;"),
		"the Pods' port": to("web", "number: 8080",
			field+"port: service/web has no port 8080, so the requests for it fail; write the Service's port, which is 80, "+
				"and not that of its Pods"),
		"an absent name": to("web", "name: web",
			field+`port: service/web has no port named "web", so the requests for it fail; use one that it has: 80 (http)`),
		"between a workload and its Service": {object: toAPI, around: manifest{Kind: "Deployment", Name: "api"}.String(), admission: true},
		"whose Service has another name": {object: toAPI, admission: true, want: say(field + "name"),
			around: manifest{Kind: "Deployment", Name: "api"}.String() + fixture.Object("v1", "Service", "backend", "spec: {selector: {app: api}}")},
		"long after that workload": {object: toAPI, admission: true, want: say(field + "name"),
			around: manifest{Kind: "Deployment", Name: "api"}.String(), age: time.Minute},
		"a redirect": {object: strings.Replace(toAPI, "name: shop",
			"name: shop, annotations: {nginx.ingress.kubernetes.io/permanent-redirect: 'https://example.com'}", 1)},
		"an action of AWS": to("redirect", "name: use-annotation"),
		"a resource":       {object: ingress("resource: {kind: Bucket, name: b}")},
		"an ExternalName": {object: ingress("service: {name: x, port: {number: 443}}"), around: fixture.Object("v1", "Service", "x",
			"spec: {type: ExternalName}")},
		"a route's port": {object: backend("name: web, port: 81"), around: webService,
			want: say("[route-broken] spec.rules[0].backendRefs[0].port")},
		"another kind": {object: backend("name: b, group: example.com, kind: Bucket")},
		"no weight":    {object: backend("name: canary, port: 80, weight: 0")},
		"a grant":      {object: backend("name: db, namespace: data, port: 80"), around: grant("test")},
		"a grant for others": {object: backend("name: db, namespace: data, port: 80"), around: grant("other"),
			want: say("[route-broken] spec.rules[0].backendRefs[0].namespace: no ReferenceGrant lets this route use service/db in namespace data")},
	})
}

func TestAnIngressClassThatTheClusterLacks(t *testing.T) {
	nginx := fixture.Object("networking.k8s.io/v1", "IngressClass", "nginx", "")
	of := func(class, around string, want ...string) example {
		object := fixture.Object("networking.k8s.io/v1", "Ingress", "shop", "spec: {ingressClassName: "+class+"}")
		return example{object: object, around: around, admission: true, want: want}
	}
	expect(t, map[string]example{
		"its own":             of("nginx", nginx),
		"a slip":              of("ngnix", nginx, `[route-broken] spec.ingressClassName: there is no IngressClass "ngnix"`),
		"GKE's":               of("gce", nginx),
		"a cluster with none": of("alb", ""),
	})
}

func TestAGatewayThatDoesNotTakeARoute(t *testing.T) {
	gateway := func(namespace, listener string) string {
		return fixture.Object("gateway.networking.k8s.io/v1", "Gateway", "edge, namespace: "+namespace,
			"spec: {listeners: [{name: web, port: 80, "+listener+"}]}") + fixture.Object("v1", "Namespace", "test, labels: {team: a}", "")
	}
	on := func(parent, around string, want ...string) example {
		for i := range want {
			want[i] = "[route-broken] spec.parentRefs[0]" + want[i]
		}
		return example{object: route("HTTPRoute", "hostnames: [a.shop.example], parentRefs: [{"+parent+"}]"), around: around, want: want}
	}
	const http, away = "protocol: HTTP", "name: edge, namespace: infra"
	from := func(namespaces string) string {
		return gateway("infra", http+", allowedRoutes: {namespaces: {"+namespaces+"}}")
	}
	own := gateway("test", http)
	expect(t, map[string]example{
		"its listener":       on("name: edge, sectionName: web, port: 80", own),
		"an absent Gateway":  on("name: egde", own, ".name: gateway/egde does not exist"),
		"files with none":    on("name: edge", ""),
		"a mesh":             on("name: web, kind: Service, group: ''", own),
		"an absent listener": on("name: edge, sectionName: https", own, `: gateway/edge has no listener named "https"`),
		"another port":       on("name: edge, port: 443", own, ": no listener of gateway/edge has the port 443"),
		"a listener for TCP": on("name: edge", gateway("test", "protocol: TCP"),
			": no listener of gateway/edge takes routes of the kind HTTPRoute"),
		"another namespace": on(away, gateway("infra", http),
			": no listener of gateway/edge in namespace infra takes routes from namespace test"),
		"that takes all":      on(away, from("from: All")),
		"that selects it":     on(away, from("from: Selector, selector: {matchLabels: {team: a}}")),
		"that selects others": on(away, from("from: Selector, selector: {matchLabels: {team: b}}"), ": no listener"),
		"a wildcard":          on("name: edge", gateway("test", http+", hostname: '*.example'")),
		"another hostname":    on("name: edge", gateway("test", http+", hostname: shop.example"), ": no listener of gateway/edge serves one of"),
	})
}

func TestAnEditOfAServiceThatBreaksARoute(t *testing.T) {
	moved := fixture.Object("v1", "Service", "web", "spec: {ports: [{name: http, port: 8000}]}")
	edit := func(around string, want ...string) example {
		return example{object: moved, old: webService, around: around, admission: true, want: want}
	}
	const removes = "[route-broken] spec.ports: this removes the port 80, to which "
	expect(t, map[string]example{
		"an Ingress":          edit(ingress("service: {name: web, port: {number: 80}}"), removes+"ingress.networking.k8s.io/shop sends requests"),
		"one that has a name": edit(ingress("service: {name: web, port: {name: http}}")),
		"one that was broken": edit(ingress("service: {name: web, port: {number: 81}}")),
		"a GRPCRoute":         edit(route("GRPCRoute", "rules: [{backendRefs: [{name: web, port: 80}]}]"), removes+"grpcroute"),
	})
}
