package kinds

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

var claim = define(ref.Claim, definition[*corev1.PersistentVolumeClaim]{
	traits:           workload.Traits{SupportsWorkloads: true},
	scheme:           corev1.AddToScheme,
	keepsHelm:        true,
	keepsAnnotations: []string{volumehelper.AnnSelectedNode, volumehelper.AnnStorageProvisioner},
	state:            ready.Claim,
	decode: decoding(func(w *workload.View, spec *rawjson.Tolerant[corev1.PersistentVolumeClaimSpec]) {
		if spec.Value != nil {
			w.Object = &corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: w.Ref.Namespace, Name: w.Ref.Name, UID: w.UID, Annotations: w.Metadata[0].Annotations},
				Spec:       *spec.Value,
			}
		}
	}),
})

var storageClass = define(ref.StorageClass, definition[*storagev1.StorageClass]{
	traits: workload.Traits{ClusterScoped: true, Preexisting: true},
	scheme: storagev1.AddToScheme,
})

var csiDriver = define(ref.CSIDriver, definition[*storagev1.CSIDriver]{
	traits: workload.Traits{ClusterScoped: true, Preexisting: true},
	scheme: storagev1.AddToScheme,
})

var volume = define(ref.Volume, definition[*corev1.PersistentVolume]{
	traits: workload.Traits{ClusterScoped: true, Preexisting: true},
	scheme: corev1.AddToScheme,
	trim: func(v *corev1.PersistentVolume) {
		source := v.Spec.PersistentVolumeSource
		v.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{
			HostPath: source.HostPath, Local: source.Local, NFS: source.NFS,
			AzureFile: source.AzureFile, CephFS: source.CephFS, Glusterfs: source.Glusterfs,
		}
		if source.CSI != nil {
			v.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: intern(source.CSI.Driver)}
		}
		v.Finalizers, v.Spec.MountOptions, v.Status = nil, nil, corev1.PersistentVolumeStatus{Phase: v.Status.Phase}
	},
})
