package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

var service = define(ref.Service, definition[*corev1.Service]{
	traits:       workload.Traits{SupportsWorkloads: true},
	scheme:       corev1.AddToScheme,
	wholeIfOwned: true,
	trim: func(s *corev1.Service) {
		s.Spec = corev1.ServiceSpec{Type: s.Spec.Type, ClusterIP: s.Spec.ClusterIP, Selector: s.Spec.Selector, Ports: s.Spec.Ports}
		s.Status = corev1.ServiceStatus{LoadBalancer: s.Status.LoadBalancer}
	},
	state: ready.Service,
	decode: decoding(func(w *workload.View, spec *rawjson.Tolerant[corev1.ServiceSpec]) {
		w.Object = &corev1.Service{Spec: spec.Or(corev1.ServiceSpec{})}
	}),
})

var endpointSlice = define(ref.EndpointSlice, definition[*discoveryv1.EndpointSlice]{
	scheme:   discoveryv1.AddToScheme,
	partOf:   ref.Service,
	trim:     trimEndpointSlice,
	indexKey: func(s *discoveryv1.EndpointSlice) string { return s.Labels[discoveryv1.LabelServiceName] },
})

// trimEndpointSlice keeps the ports and one endpoint that serves, without its addresses.
func trimEndpointSlice(s *discoveryv1.EndpointSlice) {
	anyReady := slices.ContainsFunc(s.Endpoints, ready.Serves)
	s.Endpoints, s.OwnerReferences = nil, nil
	s.Labels = map[string]string{discoveryv1.LabelServiceName: s.Labels[discoveryv1.LabelServiceName]}
	if anyReady {
		s.Endpoints = []discoveryv1.Endpoint{{}}
	}
}
