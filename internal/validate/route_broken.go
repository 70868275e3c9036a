package validate

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// backendsBroken finds a route's backends that lead to no port of a Service.
func backendsBroken(in *input) (out []Finding) {
	if in.Route == nil || in.redirects() {
		return nil
	}
	for _, b := range in.Route.Backends {
		name := text.Safe(b.Service.From(in.Ref.Namespace))
		f := Finding{Field: b.Field + ".name", Subject: b.Service.From(in.Ref.Namespace)}
		switch service, answer := snapshot.Typed[*corev1.Service](in.snap, b.Service); {
		case answer == snapshot.Absent:
			f.Cause, f.WayOut, f.Target = name+" does not exist, so the requests for it fail", "create it, or correct the name", b.Service
			f.Premature = in.inFluxDryRun() || in.serviceFollows(b.Service)
		case service == nil:
			continue
		case b.Service.Namespace != in.Ref.Namespace && !in.granted(b.Service):
			f.Field, f.Cause = b.Field+".namespace", "no ReferenceGrant lets this route use "+name+", so the requests for it fail"
			f.WayOut = "have one created in that namespace"
			f.Basis = in.basisInChange(ref.To(ref.ReferenceGrant, b.Service.Namespace, ""))
		case !hasPort(service, b.Port):
			f.Field, f.Subject, f.Basis = b.Field+".port", f.Subject+" "+b.Port.String(), []ref.Ref{b.Service}
			f.Cause = fmt.Sprintf("%s has no port %s, so the requests for it fail", name, describeBackendPort(b.Port))
			f.WayOut, f.Premature = in.wayToPort(service, b), in.inFluxDryRun()
		default:
			continue
		}
		out = append(out, f)
	}
	return out
}

// redirects reports whether ingress-nginx answers each request itself. The API server still wants a backend, so people make one up.
func (in *input) redirects() bool {
	const prefix = "nginx.ingress.kubernetes.io/"
	return in.Metadata[0].Annotations[prefix+"permanent-redirect"] != "" || in.Metadata[0].Annotations[prefix+"temporal-redirect"] != ""
}

// hasPort is true for any port of an ExternalName Service, which need list none.
func hasPort(service *corev1.Service, port intstr.IntOrString) bool {
	return port == intstr.FromInt32(0) || service.Spec.Type == corev1.ServiceTypeExternalName ||
		slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool {
			return port == intstr.FromInt32(p.Port) || port == intstr.FromString(p.Name)
		})
}

func describeBackendPort(port intstr.IntOrString) string {
	if port.Type == intstr.String {
		return "named " + text.Quote(port.StrVal)
	}
	return port.String()
}

func (in *input) wayToPort(service *corev1.Service, b workload.Backend) string {
	if !in.mayGet(b.Service) || len(service.Spec.Ports) == 0 {
		return "use one of its ports, or give it this one"
	}
	var ports []string
	for _, p := range service.Spec.Ports {
		if p.TargetPort == b.Port {
			return fmt.Sprintf("write the Service's port, which is %d, and not that of its Pods", p.Port)
		}
		if ports = append(ports, strconv.Itoa(int(p.Port))); p.Name != "" {
			ports[len(ports)-1] += " (" + text.Safe(p.Name) + ")"
		}
	}
	return "use one that it has: " + text.List(ports, 6)
}

// granted is false if no ReferenceGrant of a Service's namespace lets the route refer to that Service.
func (in *input) granted(service ref.Ref) bool {
	if !in.mayName(ref.To(ref.ReferenceGrant, service.Namespace, "")) {
		return true
	}
	grants, known := snapshot.AllOf[*unstructured.Unstructured](in.snap, ref.ReferenceGrant, service.Namespace)
	return !known || slices.ContainsFunc(grants, func(grant *unstructured.Unstructured) bool {
		from, to := rawjson.At[[]any](grant.Object, "spec", "from"), rawjson.At[[]any](grant.Object, "spec", "to")
		return slices.ContainsFunc(from, func(f any) bool {
			return rawjson.At[string](f, "kind") == kinds.Of(in.Ref.Kind).GVK.Kind && rawjson.At[string](f, "namespace") == in.Ref.Namespace
		}) && slices.ContainsFunc(to, func(t any) bool {
			name := rawjson.At[string](t, "name")
			return rawjson.At[string](t, "kind") == ref.Service.Name && (name == "" || name == service.Name)
		})
	})
}

// ingressClassMissing finds a class that is none of those which the cluster has. Some controllers, such as GKE's, have no
// IngressClass, so a cluster with none proves nothing. Nor do files, which may bring one class and use another.
func ingressClassMissing(in *input) []Finding {
	if in.Route == nil || in.Origin == Manifest || slices.Contains([]string{"", "gce", "gce-internal"}, in.Route.Class) ||
		in.Metadata[0].Annotations["kubernetes.io/ingress.class"] != "" {
		return nil
	}
	classes, _ := in.snap.All(ref.IngressClass, "")
	var names []string
	for _, class := range classes {
		names = append(names, class.GetName())
	}
	if len(names) == 0 || slices.Contains(names, in.Route.Class) {
		return nil
	}
	f := Finding{
		Field: "spec.ingressClassName", Subject: "class", WayOut: "name a class that the cluster has",
		Basis: in.basisInChange(ref.To(ref.IngressClass, "", in.Route.Class)),
		Cause: "there is no IngressClass " + text.Quote(in.Route.Class) + ", so probably no controller will serve it",
	}
	if slices.Sort(names); in.mayName(ref.To(ref.IngressClass, "", "")) {
		f.WayOut += ": " + text.List(names, 6)
	}
	return []Finding{f}
}

// routesLeftBehind finds the routes of the same namespace that use a port which an update takes from a Service.
// It runs only at admission. Elsewhere, the finding is reported on the route.
func routesLeftBehind(in *input) (out []Finding) {
	service, before := specsOf[corev1.Service](in)
	if in.Origin != Admission || service == nil || before == nil || !slices.ContainsFunc(before.Spec.Ports, func(p corev1.ServicePort) bool {
		return !hasPort(service, intstr.FromInt32(p.Port)) || p.Name != "" && !hasPort(service, intstr.FromString(p.Name))
	}) {
		return nil
	}
	for _, k := range kinds.Routes {
		for _, route := range in.snap.List(k.ID, in.Ref.Namespace) {
			if route.Route == nil || route.Deleting() {
				continue
			}
			for _, b := range route.Route.Backends {
				if b.Service != in.Ref || !hasPort(before, b.Port) || hasPort(service, b.Port) {
					continue
				}
				out = append(out, Finding{
					Field: "spec.ports", Subject: route.Ref.String() + " " + b.Port.String(),
					Cause:  fmt.Sprintf("this removes the port %s, to which %s sends requests", describeBackendPort(b.Port), in.name(route.Ref)),
					WayOut: "keep the port, or change that route too",
					// Helm updates the routes of a release after its Services.
					Premature: in.sameRelease(route.Raw),
				})
			}
		}
	}
	return out
}
