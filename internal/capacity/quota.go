package capacity

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

// Usage is what some objects count for in a ResourceQuota, in thousandths.
type Usage map[corev1.ResourceName]float64

func thousandths(q resource.Quantity) float64 { return math.Round(q.AsApproximateFloat64() * 1000) }

const one = 1000

// PodUsage returns what one Pod counts for.
func PodUsage(pod *corev1.Pod) Usage {
	usage := Usage{corev1.ResourcePods: one, "count/pods": one}
	for name, q := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		usage[name], usage[corev1.DefaultResourceRequestsPrefix+name] = thousandths(q), thousandths(q)
	}
	for name, q := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) {
		usage["limits."+name] = thousandths(q)
	}
	return usage
}

// ClaimUsage returns what one claim counts for.
func ClaimUsage(claim *corev1.PersistentVolumeClaim) Usage {
	size := thousandths(claim.Spec.Resources.Requests[corev1.ResourceStorage])
	usage := Usage{corev1.ResourcePersistentVolumeClaims: one, "count/persistentvolumeclaims": one, corev1.ResourceRequestsStorage: size}
	if class := volumehelper.GetPersistentVolumeClaimClass(claim); class != "" {
		prefix := corev1.ResourceName(class + ".storageclass.storage.k8s.io/")
		usage[prefix+corev1.ResourcePersistentVolumeClaims], usage[prefix+corev1.ResourceRequestsStorage] = one, size
	}
	return usage
}

// Add adds the usage of n objects. N may be negative.
func (u Usage) Add(each Usage, n int32) Usage {
	for name, amount := range each {
		u[name] += amount * float64(n)
	}
	return u
}

// Shortage is a resource of which a quota has less left than is needed.
type Shortage struct {
	Quota        string
	Resource     corev1.ResourceName
	Needed, Left *resource.Quantity
}

// Short returns the first shortage by name, or nil.
func Short(quotas []*corev1.ResourceQuota, needed Usage) (first *Shortage) {
	for _, quota := range quotas {
		if first != nil && first.Quota < quota.Name {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			hard := quota.Spec.Hard[name]
			if left := max(thousandths(hard)-thousandths(quota.Status.Used[name]), 0); needed[name] > left {
				first = &Shortage{Quota: quota.Name, Resource: name, Needed: quantity(needed[name], hard), Left: quantity(left, hard)}
				break
			}
		}
	}
	return first
}

func quantity(thousandths float64, like resource.Quantity) *resource.Quantity {
	if math.Mod(thousandths, one) == 0 {
		return resource.NewQuantity(int64(thousandths/one), like.Format)
	}
	return resource.NewMilliQuantity(int64(thousandths), resource.DecimalSI)
}
