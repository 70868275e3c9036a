package kinds

import (
	"cmp"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Routes are the kinds that send requests to Services. They are listed only when a Service loses a port.
var Routes = []*Kind{ingress, httpRoute, grpcRoute}

var (
	ingress   = defineRoute(ref.Ingress, "Ingress", viewIngress)
	httpRoute = defineRoute(ref.HTTPRoute, "HTTPRoute", viewGatewayRoute)
	grpcRoute = defineRoute(ref.GRPCRoute, "GRPCRoute", viewGatewayRoute)

	ingressClass   = readOnDemand(ref.IngressClass, "IngressClass", workload.Traits{ClusterScoped: true, Preexisting: true})
	gateway        = readOnDemand(ref.Gateway, "Gateway", workload.Traits{Preexisting: true})
	referenceGrant = readOnDemand(ref.ReferenceGrant, "ReferenceGrant", workload.Traits{Preexisting: true})
)

func defineRoute[Spec any](id ref.Kind, kind string, view func(namespace string, spec *Spec) *workload.Route) *Kind {
	return defineUntyped(schema.GroupVersionKind{Group: id.Group, Version: "v1", Kind: kind}, definition[*unstructured.Unstructured]{
		traits: workload.Traits{SupportsWorkloads: true},
		state:  alone(ready.Custom),
		decode: decoding(func(w *workload.View, spec *rawjson.Tolerant[Spec]) {
			if spec.Value != nil {
				w.Route = view(w.Ref.Namespace, spec.Value)
			}
		}),
	})
}

func viewIngress(namespace string, spec *networkingv1.IngressSpec) *workload.Route {
	route := &workload.Route{Class: ptr.Deref(spec.IngressClassName, "")}
	add := func(field string, backend *networkingv1.IngressBackend) {
		// With this port, AWS's controller takes the name for that of an action in the annotations.
		if backend == nil || backend.Service == nil || backend.Service.Port.Name == "use-annotation" {
			return
		}
		port := intstr.FromInt32(backend.Service.Port.Number)
		if name := backend.Service.Port.Name; name != "" {
			port = intstr.FromString(name)
		}
		route.Backends = append(route.Backends,
			workload.Backend{Service: ref.To(ref.Service, namespace, backend.Service.Name), Port: port, Field: field + ".service"})
	}
	add("spec.defaultBackend", spec.DefaultBackend)
	for i, rule := range spec.Rules {
		for j, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			add(workload.Index(workload.Index("spec.rules", i)+".http.paths", j)+".backend", &path.Backend)
		}
	}
	return route
}

// gatewayRouteSpec is what the specs of an HTTPRoute and a GRPCRoute have in common.
type gatewayRouteSpec struct {
	ParentRefs []gatewayv1.ParentReference `json:"parentRefs"`
	Hostnames  []gatewayv1.Hostname        `json:"hostnames"`
	Rules      []struct {
		BackendRefs []gatewayv1.BackendRef `json:"backendRefs"`
	} `json:"rules"`
}

func viewGatewayRoute(namespace string, spec *gatewayRouteSpec) *workload.Route {
	route := &workload.Route{Parents: spec.ParentRefs, Hostnames: spec.Hostnames}
	for i, rule := range spec.Rules {
		for j, backend := range rule.BackendRefs {
			// A backend with no weight gets no request, as that of a canary between two releases.
			if ptr.Deref(backend.Group, "") != "" || ptr.Deref(backend.Kind, "Service") != "Service" || ptr.Deref(backend.Weight, 1) == 0 {
				continue
			}
			route.Backends = append(route.Backends, workload.Backend{
				Service: ref.To(ref.Service, cmp.Or(string(ptr.Deref(backend.Namespace, "")), namespace), string(backend.Name)),
				Port:    intstr.FromInt32(ptr.Deref(backend.Port, 0)), Field: workload.Index(workload.Index("spec.rules", i)+".backendRefs", j),
			})
		}
	}
	return route
}
