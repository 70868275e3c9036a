package lookup

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/workload"
)

// withHelmAnnotations adds Helm's annotations to those that a trimmed object keeps, for the kinds that the helm-risk rule
// reads. Other kinds lose them, to save memory.
func withHelmAnnotations(kept map[string]string, object metav1.Object) map[string]string {
	switch object.(type) {
	case *corev1.ConfigMap, *corev1.Secret, *corev1.PersistentVolumeClaim, *v1alpha1.Operation:
	default:
		return kept
	}
	for _, key := range []string{workload.HelmRelease, workload.HelmResourcePolicy, workload.HelmHook} {
		if value, ok := object.GetAnnotations()[key]; ok {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}
