package kinds

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

var claim = define(ref.Claim, definition[*corev1.PersistentVolumeClaim]{
	traits:    workload.Traits{Referenced: true},
	scheme:    corev1.AddToScheme,
	keepsHelm: true,
	state:     ready.Claim,
})

var storageClass = define(ref.StorageClass, definition[*storagev1.StorageClass]{
	traits: workload.Traits{ClusterScoped: true},
	scheme: storagev1.AddToScheme,
})
