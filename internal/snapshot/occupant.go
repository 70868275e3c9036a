package snapshot

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/ref"
)

// Occupant is what a Pod takes of its node. Pods that are alike share one, so never change it.
type Occupant struct {
	// Workload is the Deployment or Rollout of the Pod's ReplicaSet, any other controller of the Pod, or else the Pod itself.
	Workload ref.Ref
	Priority int32
	// Leaves is true for a Pod that is terminating, or that ends by itself as a Job's does.
	Leaves   bool
	Requests []Amount
	// Sysctls are the names of those that the Pod sets, once its kubelet has let it run.
	Sysctls []string
}

// Amount is how much of a resource a Pod requests, in thousandths.
type Amount struct {
	Resource    corev1.ResourceName
	Thousandths int64
}
