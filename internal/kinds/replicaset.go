package kinds

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

var replicaSet = define(ref.ReplicaSet, definition[*metav1.PartialObjectMetadata]{
	traits: workload.Traits{Role: workload.Relay},
	scheme: appsv1.AddToScheme,
})
