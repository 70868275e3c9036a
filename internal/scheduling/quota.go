package scheduling

import (
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/sluice-gate/sluice/internal/workload"
)

// Usage is what some objects count for in a ResourceQuota, in thousandths.
type Usage map[corev1.ResourceName]float64

func thousandths(q resource.Quantity) float64 { return math.Round(q.AsApproximateFloat64() * 1000) }

const one = 1000

// PodUsage returns what one Pod counts for, under the names by which Kubernetes charges it. An extended resource, such as a
// GPU, counts only as a request.
func PodUsage(pod *corev1.Pod) Usage {
	usage := Usage{corev1.ResourcePods: one, "count/pods": one}
	for name, q := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if usage[corev1.DefaultResourceRequestsPrefix+name] = thousandths(q); !IsExtended(name) {
			usage[name] = thousandths(q)
		}
	}
	limits := resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		usage["limits."+name] = thousandths(limits[name])
	}
	return usage
}

// IsExtended reports whether a resource is none of Kubernetes' own.
func IsExtended(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

// Unset finds a container that lacks a CPU or memory request or limit which the quota requires, and which no LimitRange defaults.
// The API server refuses such a Pod. Unset returns the quota's resource name and the container's name, or "" for both.
func Unset(quota *corev1.ResourceQuota, pod *corev1.Pod, ranges []*corev1.LimitRange) (counted corev1.ResourceName, container string) {
	if resourcehelper.IsPodLevelResourcesSet(pod) {
		return "", ""
	}
	for _, counted := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		limited, isLimit := strings.CutPrefix(string(counted), "limits.")
		name := corev1.ResourceName(strings.TrimPrefix(limited, corev1.DefaultResourceRequestsPrefix))
		if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
			continue
		}
		sets := func(limits, requests corev1.ResourceList) bool {
			_, limit := limits[name]
			_, request := requests[name]
			return limit || request && !isLimit
		}
		if slices.ContainsFunc(ranges, func(r *corev1.LimitRange) bool {
			return slices.ContainsFunc(r.Spec.Limits, func(item corev1.LimitRangeItem) bool {
				return item.Type == corev1.LimitTypeContainer && (sets(item.Default, item.DefaultRequest) || sets(item.Max, item.Min))
			})
		}) {
			continue
		}
		for c := range workload.Containers(&pod.Spec) {
			if !sets(c.Resources.Limits, c.Resources.Requests) {
				return counted, c.Name
			}
		}
	}
	return "", ""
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

// Charge adds a usage, which may be negative, to what a quota has used.
func Charge(quota *corev1.ResourceQuota, usage Usage) {
	used := corev1.ResourceList{}
	for name, hard := range quota.Spec.Hard {
		used[name] = quantity(max(thousandths(quota.Status.Used[name])+usage[name], 0), hard)
	}
	quota.Status.Used = used
}

// Shortage is a resource of which a quota has less left than is needed.
type Shortage struct {
	Quota        string
	Resource     corev1.ResourceName
	Needed, Left resource.Quantity
}

// Short returns a quota's first shortage by name, or nil.
func Short(quota *corev1.ResourceQuota, needed Usage) *Shortage {
	for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		hard := quota.Spec.Hard[name]
		if left := max(thousandths(hard)-thousandths(quota.Status.Used[name]), 0); needed[name] > left {
			return &Shortage{Quota: quota.Name, Resource: name, Needed: quantity(needed[name], hard), Left: quantity(left, hard)}
		}
	}
	return nil
}

func quantity(thousandths float64, like resource.Quantity) resource.Quantity {
	if math.Mod(thousandths, one) == 0 {
		return *resource.NewQuantity(int64(thousandths/one), like.Format)
	}
	return *resource.NewMilliQuantity(int64(thousandths), resource.DecimalSI)
}
