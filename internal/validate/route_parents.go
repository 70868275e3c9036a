package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// parentsBroken finds a Gateway that is absent, or of which no listener takes the route. No controller reports the first.
func parentsBroken(in *input) (out []Finding) {
	if in.Route == nil {
		return nil
	}
	for i, parent := range in.Route.Parents {
		if ptr.Deref(parent.Group, gatewayv1.GroupName) != gatewayv1.GroupName || ptr.Deref(parent.Kind, "Gateway") != "Gateway" {
			continue
		}
		r := ref.To(ref.Gateway, cmp.Or(string(ptr.Deref(parent.Namespace, "")), in.Ref.Namespace), string(parent.Name))
		name := text.Safe(r.Short())
		if r.Namespace != in.Ref.Namespace {
			name += " in namespace " + text.Safe(r.Namespace)
		}
		f := Finding{
			Field:     workload.Index("spec.parentRefs", i),
			Subject:   fmt.Sprint(name, " ", ptr.Deref(parent.SectionName, ""), ptr.Deref(parent.Port, 0)),
			Premature: in.inFluxDryRun(), Basis: in.basisInChange(r),
		}
		var spec gatewayv1.GatewaySpec
		switch gateway, answer := snapshot.Typed[*unstructured.Unstructured](in.snap, r); {
		case answer == snapshot.Absent:
			f.Field += ".name"
			f.Cause, f.WayOut = name+" does not exist, so this route gets no requests from it", "create it, or correct the name"
			if parent.Namespace == nil {
				f.WayOut = "create it, correct the name, or give its namespace"
			}
			// Helm sorts custom kinds by name, which puts GRPCRoute before Gateway.
			f.Premature = f.Premature || in.fromHelm() && in.Ref.Kind == ref.GRPCRoute && r.Namespace == in.Ref.Namespace
		case gateway == nil:
		case runtime.DefaultUnstructuredConverter.FromUnstructured(rawjson.At[map[string]any](gateway.Object, "spec"), &spec) == nil:
			f.Cause, f.WayOut = in.whyNotTaken(name, r.Namespace, parent, spec.Listeners)
		}
		if f.Cause != "" {
			out = append(out, f)
		}
	}
	return out
}

// whyNotTaken narrows a Gateway's listeners down as its controller does. The cause is "" if one of them takes the route.
func (in *input) whyNotTaken(
	gateway, namespace string, parent gatewayv1.ParentReference, listeners []gatewayv1.Listener,
) (cause, wayOut string) {
	var names []string
	for _, l := range listeners {
		names = append(names, text.Safe(string(l.Name)))
	}
	kind, chosen := kinds.Of(in.Ref.Kind).GVK.Kind, "no listener of "+gateway
	if parent.SectionName != nil {
		chosen = fmt.Sprintf("%s named %s", chosen, text.Quote(string(*parent.SectionName)))
	}
	section := ptr.Deref(parent.SectionName, "")
	for _, step := range []struct {
		takes         func(gatewayv1.Listener) bool
		cause, wayOut string
	}{
		{
			func(l gatewayv1.Listener) bool { return section == "" || l.Name == section },
			fmt.Sprintf("%s has no listener named %s", gateway, text.Quote(string(section))), "use one that it has: " + text.List(names, 6),
		},
		{
			func(l gatewayv1.Listener) bool { return ptr.Deref(parent.Port, l.Port) == l.Port },
			fmt.Sprintf("%s has the port %d", chosen, ptr.Deref(parent.Port, 0)), "use a listener's port, or leave the port out",
		},
		{
			func(l gatewayv1.Listener) bool { return takesKind(l, kind) },
			fmt.Sprintf("%s takes routes of the kind %s", chosen, kind), "use a listener for HTTP or HTTPS, whose allowedRoutes have that kind",
		},
		{
			func(l gatewayv1.Listener) bool { return in.takesNamespace(l, namespace) },
			fmt.Sprintf("%s takes routes from namespace %s", chosen, in.Ref.Namespace), "have it added to the listener's allowedRoutes.namespaces",
		},
		{
			func(l gatewayv1.Listener) bool { return takesHostname(l, in.Route.Hostnames) },
			chosen + " serves one of this route's hostnames", "use a hostname that a listener has, or have a listener added",
		},
	} {
		if listeners = slices.DeleteFunc(listeners, func(l gatewayv1.Listener) bool { return !step.takes(l) }); len(listeners) == 0 {
			return step.cause + ", so this route gets no requests from it", step.wayOut
		}
	}
	return "", ""
}

// takesKind is true for a protocol of a controller's own, of which nothing is known.
func takesKind(l gatewayv1.Listener, kind string) bool {
	if l.AllowedRoutes != nil && len(l.AllowedRoutes.Kinds) > 0 {
		return slices.ContainsFunc(l.AllowedRoutes.Kinds, func(k gatewayv1.RouteGroupKind) bool { return string(k.Kind) == kind })
	}
	return l.Protocol != gatewayv1.TCPProtocolType && l.Protocol != gatewayv1.UDPProtocolType && l.Protocol != gatewayv1.TLSProtocolType
}

func (in *input) takesNamespace(l gatewayv1.Listener, ofGateway string) bool {
	allowed := ptr.Deref(ptr.Deref(l.AllowedRoutes, gatewayv1.AllowedRoutes{}).Namespaces, gatewayv1.RouteNamespaces{})
	switch ptr.Deref(allowed.From, gatewayv1.NamespacesFromSame) {
	case gatewayv1.NamespacesFromSame:
		return ofGateway == in.Ref.Namespace
	case gatewayv1.NamespacesFromSelector:
		own, _ := in.snap.Get(ref.To(ref.Namespace, "", in.Ref.Namespace))
		selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
		return own == nil || err != nil ||
			selector.Matches(labels.Merge(own.Raw.GetLabels(), labels.Set{corev1.LabelMetadataName: in.Ref.Namespace}))
	}
	return true
}

// takesHostname reports whether a listener and a route have a host in common. A star at the start stands for one or more labels.
func takesHostname(l gatewayv1.Listener, hostnames []gatewayv1.Hostname) bool {
	covers := func(pattern, host gatewayv1.Hostname) bool {
		suffix, wild := strings.CutPrefix(string(pattern), "*")
		return pattern == host || wild && strings.HasSuffix(string(host), suffix)
	}
	return l.Hostname == nil || len(hostnames) == 0 ||
		slices.ContainsFunc(hostnames, func(h gatewayv1.Hostname) bool { return covers(*l.Hostname, h) || covers(h, *l.Hostname) })
}
