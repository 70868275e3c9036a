// Package ready says whether a target is ready, waiting or failed.
package ready

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Related answers for the objects on which a Service's or a claim's readiness depends.
type Related interface {
	// EndpointSlices returns the EndpointSlices of a Service.
	EndpointSlices(service *corev1.Service) []*discoveryv1.EndpointSlice
	// BindsOnFirstConsumer reports whether the storage class waits for a Pod before it binds.
	BindsOnFirstConsumer(class string) bool
}

var stale = snapshot.State{Phase: snapshot.Waiting, Reason: "has a status from before its last change", Stale: true}

// stuck is the state of a target that stays as it is until the user acts.
func stuck(reason, wayOut string) snapshot.State {
	return snapshot.State{Phase: snapshot.Waiting, Reason: reason, WayOut: wayOut}
}

func failed(reason, message string) snapshot.State {
	return snapshot.State{Phase: snapshot.Failed, Reason: "has failed" + detail(reason, message)}
}
