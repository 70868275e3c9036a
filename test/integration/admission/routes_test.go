package admission

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestRoutesBeforeAndAfterTheirCRDsCome(t *testing.T) {
	t.Parallel()
	ns, infra := suite.Namespace(t, "strict"), suite.Namespace(t)
	service := func(port string) string {
		return fixture.Object("v1", "Service", "web", "spec: {ports: [{port: "+port+"}]}")
	}
	ingress := func(port string) string {
		return fixture.Object("networking.k8s.io/v1", "Ingress", "shop", "spec: {defaultBackend: {service: {name: web, port: {number: "+port+
			"}}}}")
	}
	admitted(t, ns.Apply(service("80")+ingress("80")))
	admitted(t, ns.DryRun(ingress("81")), "[route-broken] spec.defaultBackend.service.port: service/web has no port 81")
	admitted(t, ns.DryRun(service("81")), "to which ingress.networking.k8s.io/shop sends requests")

	module := suite.Exec("", "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api")
	harness.Must(t, module.Err)
	for _, plural := range []string{"gateways", "httproutes", "grpcroutes"} {
		file := strings.TrimSpace(module.Stdout) + "/config/crd/standard/gateway.networking.k8s.io_" + plural + ".yaml"
		ns.MustKubectl("create", "--filename", file)
		// kubectl fails on a CRD that has no conditions yet.
		harness.Eventually(t, func() error { return ns.Kubectl("wait", "--for=condition=Established", "--filename", file).Err })
	}
	harness.Eventually(t, func() error {
		return infra.Apply(fixture.Object("gateway.networking.k8s.io/v1", "Gateway", "edge",
			"spec: {gatewayClassName: c, listeners: [{name: web, port: 80, protocol: HTTP}]}")).Err
	})
	route := func(kind, parent, port string) string {
		return fixture.Object("gateway.networking.k8s.io/v1", kind, "shop",
			"spec: {parentRefs: [{"+parent+"}], rules: [{backendRefs: [{name: web, port: "+port+"}]}]}")
	}
	away := "name: edge, namespace: " + infra.Name
	harness.Eventually(t, func() error {
		if got := ns.DryRun(route("GRPCRoute", away, "80")); !strings.Contains(fmt.Sprint(got.Warnings), "takes routes from namespace "+ns.Name) {
			return fmt.Errorf("got %+v", got)
		}
		return nil
	})
	admitted(t, ns.DryRun(route("HTTPRoute", "name: edge", "81")), "gateway/edge does not exist", "service/web has no port 81")
	ns.MustApply(route("HTTPRoute", away, "80"))
	admitted(t, ns.DryRun(service("81")), "to which httproute.gateway.networking.k8s.io/shop sends", "to which ingress")
}

func TestAnAutoscalerSeesASidecarThatIsInjected(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "strict")
	autoscaler := func(version, kind, name string) string {
		return fixture.Object("autoscaling/v1", "HorizontalPodAutoscaler", name,
			"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: "+version+", kind: "+kind+", name: "+name+"}}")
	}
	const requests = "resources: {requests: {cpu: 1}}"
	admitted(t, ns.Apply(manifest{Kind: "Deployment", Name: "web", Container: requests}.String()+autoscaler("apps/v1", "StatefulSet", "db")))
	admitted(t, ns.DryRun(autoscaler("apps/v1", "Deployment", "web")))
	admitted(t, ns.DryRun(autoscaler("example.com/v1", "Worker", "w")), `the cluster has no kind "Worker"`)
	admitted(t, ns.DryRun(autoscaler("sluice.dev/v1alpha1", "Poolset", "w")), `the cluster has no kind "Poolset"`)

	harness.MutatePods(t, ns, func(admission.Request) admission.Response {
		return admission.Patched("", jsonpatch.NewOperation("add", "/spec/containers/-", corev1.Container{Name: "proxy", Image: "proxy"}))
	})
	admitted(t, ns.DryRun(autoscaler("apps/v1", "Deployment", "web")),
		`container "proxy", which a webhook adds to deployment/web, requests no cpu`)
	admitted(t, ns.DryRun(manifest{Kind: "StatefulSet", Name: "db", Container: requests}.String()), "so horizontalpodautoscaler/db cannot")
}

// kubectl prints equal warnings once.
func TestEachWarningNamesItsObject(t *testing.T) {
	t.Parallel()
	const needs = "envFrom: [{configMapRef: {name: absent}}]"
	out := suite.Namespace(t).KubectlWithInput(manifest{Kind: "Deployment", Name: "a", Container: needs}.String()+
		manifest{Kind: "Deployment", Name: "b", Container: needs}.String(), "apply", "--filename=-")
	const field = "Warning: [reference-missing] spec.template.spec.containers[0].envFrom[0].configMapRef.name: "
	admitted(t, harness.Result{Err: out.Err, Warnings: slices.Collect(strings.Lines(out.Stderr))},
		field+"in deployment/a, configmap/absent does not exist;", field+"in deployment/b, configmap/absent does not exist;")
}
