package kinds

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

var namespace = define(ref.Namespace, definition[*metav1.PartialObjectMetadata]{
	traits: workload.Traits{ClusterScoped: true},
	scheme: corev1.AddToScheme,
})

// IgnoredNamespaces never reach the webhooks, and the reconcilers ignore them.
var IgnoredNamespaces = []string{"kube-system", "kube-public", "kube-node-lease", "cert-manager", "sluice-system"}
