package validate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice-gate/sluice/test/fixture"
)

func autoscaler(name, version, kind, target, metrics string) string {
	return fixture.Object("autoscaling/v2", "HorizontalPodAutoscaler", name,
		"spec: {scaleTargetRef: {apiVersion: "+version+", kind: "+kind+", name: "+target+"}, metrics: ["+metrics+"]}")
}

const requestsCPU = "resources: {requests: {cpu: 1}}"

func TestAnAutoscalerWithNoTarget(t *testing.T) {
	const field = "[autoscaler-broken] spec.scaleTargetRef."
	web := manifest{Kind: "Deployment", Name: "shop-web", Container: requestsCPU}.String()
	of := func(version, kind, target, around string, want ...string) example {
		return example{object: autoscaler(target, version, kind, target, ""), around: web + around, admission: true, want: want}
	}
	const release = ", annotations: {meta.helm.sh/release-name: shop}"
	account := fixture.Object("v1", "ServiceAccount", "new", "")
	expect(t, map[string]example{
		"its target":     of("apps/v1", "Deployment", "shop-web", ""),
		"an old version": of("apps/v1beta1", "deployment", "shop-web", ""),
		"a name with no suffix": of("apps/v1", "Deployment", "shop", account,
			field+"name: deployment/shop does not exist, so nothing is scaled; create it, or correct the name (the nearest name is shop-web)"),
		"another name":                        of("apps/v1", "Deployment", "api", "", field+"name"),
		"its workload later in a manifest":    of("apps/v1", "Deployment", "api", account),
		"a StatefulSet that Helm sends later": of("apps/v1", "StatefulSet", "db", ""),
		"which files lack":                    {object: autoscaler("db", "apps/v1", "StatefulSet", "db", ""), want: say(field + "name")},
		"another kind of that name": of("apps/v1", "StatefulSet", "shop-web", "",
			field+"kind: statefulset/shop-web does not exist, so nothing is scaled; if you mean deployment/shop-web, write kind: Deployment"),
		"a misspelt kind": of("apps/v1", "Deployments", "shop-web", "", field+`kind: the cluster has no kind "Deployments"`),
		"a group that is gone": of("extensions/v1beta1", "Deployment", "shop-web", "",
			field+`apiVersion: the cluster has no kind "Deployment" in the `+
				`apiVersion "extensions/v1beta1", so nothing is scaled; write apiVersion: apps/v1 and kind: Deployment`),
		"a DaemonSet":     of("apps/v1", "DaemonSet", "agent", "", field+"kind: a DaemonSet has no replicas"),
		"an unknown kind": of("example.com/v1", "Worker", "w", ""),
		"a second one": of("apps/v1", "Deployment", "shop-web", autoscaler("first", "apps/v1", "Deployment", "shop-web", ""),
			"[autoscaler-broken] spec.scaleTargetRef: horizontalpodautoscaler/first also scales deployment/shop-web, and Kubernetes stops both"),
		"its former name in a release": {object: autoscaler("new"+release, "apps/v1", "Deployment", "shop-web", ""), admission: true,
			around: web + autoscaler("old"+release, "apps/v1", "Deployment", "shop-web", ""), age: time.Hour},
		"itself": of("apps/v1", "Deployment", "shop-web", autoscaler("shop-web", "apps/v1", "Deployment", "shop-web", "")),
	})
}

func TestAUtilizationWithNoRequest(t *testing.T) {
	const (
		cpu     = "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}"
		value   = "{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 1}}}"
		sidecar = "initContainers: [{name: proxy, restartPolicy: Always}]"
		finding = "[autoscaler-broken] spec.metrics[0]: "
	)
	only := func(container string) string {
		return "{type: ContainerResource, containerResource: {name: cpu, container: " + container + ", target: {averageUtilization: 70}}}"
	}
	web := func(container, podSpec string) string {
		return manifest{Kind: "StatefulSet", Name: "web", Container: container, PodSpec: podSpec}.String()
	}
	by := func(metric, around string, want ...string) example {
		return example{object: autoscaler("a", "apps/v1", "StatefulSet", "web", metric), around: around, want: want}
	}
	expect(t, map[string]example{
		"no request":            by(cpu, web("", ""), finding+`container "app" of statefulset/web requests no cpu, so this autoscaler cannot`),
		"the default metric":    by("", web("", ""), "[autoscaler-broken] spec: "),
		"a name in capitals":    by(strings.Replace(cpu, "cpu", "CPU", 1), web(requestsCPU, ""), finding+`no Pod has a resource named "CPU"`),
		"a request":             by(cpu, web(requestsCPU, "")),
		"a limit alone":         by(cpu, web("resources: {limits: {cpu: 1}}", "")),
		"the Pod's own":         by(cpu, web("", requestsCPU)),
		"an absolute target":    by(value, web("", "")),
		"a sidecar":             by(cpu, web(requestsCPU, sidecar), finding+`container "proxy"`),
		"an init container":     by(cpu, web(requestsCPU, "initContainers: [{name: migrate}]")),
		"one container's":       by(only("app"), web(requestsCPU, sidecar)),
		"an absent container's": by(only("main"), web(requestsCPU, ""), finding+`there is no container "main" in statefulset/web`),
		"a LimitRange":          by(cpu, web("", "")+fixture.Object("v1", "LimitRange", "l", "")),
		"a request that Helm sends later": {object: autoscaler("a, "+ofHelm, "apps/v1", "StatefulSet", "web", cpu), around: web("", ""),
			admission: true},
		"a workload after it": {object: web("", ""), around: autoscaler("a", "apps/v1", "StatefulSet", "web", cpu), admission: true, want: say(
			`[autoscaler-broken] spec.template.spec.containers[0].resources: container "app" of the Pods requests no cpu, so ` +
				`horizontalpodautoscaler/a`)},
	})
}
