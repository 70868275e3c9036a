package pool

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClaimName is the name that the StatefulSet gives one Pod's claim of a template.
func (p Pool) ClaimName(template string, ordinal int) string {
	return template + "-" + p.FullName() + "-" + strconv.Itoa(ordinal)
}

// Ordinal returns the number that ends the name of a StatefulSet's Pod or claim, or -1.
func Ordinal(name string) int {
	ordinal, err := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
	if err != nil {
		return -1
	}
	return ordinal
}

// claimTemplate keeps what a StatefulSet uses of a template, which may have been copied from a stored object.
func claimTemplate(claim corev1.PersistentVolumeClaim) corev1.PersistentVolumeClaim {
	template := corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Name, Labels: claim.Labels, Annotations: claim.Annotations, Finalizers: claim.Finalizers},
		Spec:       *claim.Spec.DeepCopy(),
	}
	if template.Spec.VolumeMode == nil {
		template.Spec.VolumeMode = new(corev1.PersistentVolumeFilesystem)
	}
	return template
}

// SameButForSize reports whether two claim templates differ in nothing but the storage that they request.
func SameButForSize(a, b corev1.PersistentVolumeClaim) bool {
	a, b = claimTemplate(a), claimTemplate(b)
	delete(a.Spec.Resources.Requests, corev1.ResourceStorage)
	delete(b.Spec.Resources.Requests, corev1.ResourceStorage)
	return equality.Semantic.DeepEqual(a, b)
}
