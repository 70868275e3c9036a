package workload

import (
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/sluice-gate/sluice/internal/ref"
)

// Route is what an Ingress, an HTTPRoute or a GRPCRoute connects.
type Route struct {
	Backends []Backend
	// Class is the ingressClassName of an Ingress, or "".
	Class string
	// Parents and Hostnames are those of a route of the Gateway API.
	Parents   []gatewayv1.ParentReference
	Hostnames []gatewayv1.Hostname
}

// Backend is a port of a Service to which a Route sends requests.
type Backend struct {
	Service ref.Ref
	// Port is a number or a name. It is zero if the Route gives none.
	Port intstr.IntOrString
	// Field is the path of the backend, which has the fields name and port.
	Field string
}
