package ready

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Service is ready when a client that connects to it reaches a ready Pod.
func Service(s *corev1.Service, related Related) snapshot.State {
	if s.Spec.Type == corev1.ServiceTypeExternalName {
		return snapshot.IsReady
	}
	state := snapshot.Waits("has no ready endpoint")
	for _, slice := range related.EndpointSlices(s) {
		if !slices.ContainsFunc(slice.Endpoints, Serves) {
			continue
		}
		if reachable(s, slice) {
			return snapshot.IsReady
		}
		state = stuck("has ready endpoints, but none on any of its ports",
			"make the targetPort of service/"+s.Name+" name a port of its Pods; in a hand-written EndpointSlice, use the Service's port names")
	}
	return state
}

// Serves reports whether an endpoint takes new connections. Ready alone does not tell: with publishNotReadyAddresses
// it is always true.
func Serves(e discoveryv1.Endpoint) bool {
	return ptr.Deref(e.Conditions.Ready, true) && ptr.Deref(e.Conditions.Serving, true) && !ptr.Deref(e.Conditions.Terminating, false)
}

// reachable reports whether a port of the Service leads to the slice's endpoints. A Pod that lacks a named targetPort is
// still listed as ready, in a slice without that port. The clients of a headless Service connect to the Pod itself.
func reachable(s *corev1.Service, slice *discoveryv1.EndpointSlice) bool {
	if s.Spec.ClusterIP == corev1.ClusterIPNone || len(s.Spec.Ports) == 0 {
		return true
	}
	return slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool {
		return slices.ContainsFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == port.Name })
	})
}
