package validate

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// ownPods is snapshot.OwnPods for a workload that may not exist yet.
func (in *input) ownPods(t *workload.Template) (own []*corev1.Pod, complete bool) {
	if !in.exists() {
		return nil, true
	}
	return snapshot.OwnPods(in.snap, in.View, t)
}

// owns is snapshot.Owns for a workload that may not exist yet.
func (in *input) owns(pod *corev1.Pod) bool {
	return in.exists() && snapshot.Owns(in.snap, in.View, pod)
}

// mountedClaim is an existing claim that a template names.
type mountedClaim struct {
	*corev1.PersistentVolumeClaim
	// field is where the template names the claim, and volumeName the name of that volume of the Pod.
	field, volumeName string
	// volume is nil unless the claim names one that exists.
	volume *corev1.PersistentVolume
}

func (in *input) mountedClaims(t *workload.Template) (claims []mountedClaim) {
	for i, v := range t.Volumes {
		if v.PersistentVolumeClaim == nil || slices.Contains(t.ClaimTemplates, v.Name) {
			continue
		}
		claim, _ := snapshot.Typed[*corev1.PersistentVolumeClaim](in.snap, ref.To(ref.Claim, in.Ref.Namespace, v.PersistentVolumeClaim.ClaimName))
		if claim == nil {
			continue
		}
		mounted := mountedClaim{PersistentVolumeClaim: claim, volumeName: v.Name, field: t.VolumeField(i, "persistentVolumeClaim.claimName")}
		if claim.Spec.VolumeName != "" {
			mounted.volume, _ = snapshot.Typed[*corev1.PersistentVolume](in.snap, ref.To(ref.Volume, "", claim.Spec.VolumeName))
		}
		claims = append(claims, mounted)
	}
	return claims
}

// only reports whether the claim has just the given access mode.
func (c mountedClaim) only(mode corev1.PersistentVolumeAccessMode) bool {
	return slices.Equal(c.Spec.AccessModes, []corev1.PersistentVolumeAccessMode{mode})
}

// placer returns the Placer for a template's Pods, and the bound claims in the same order as the Placer's volumes.
func (in *input) placer(t *workload.Template) (*scheduling.Placer, []mountedClaim) {
	bound := slices.DeleteFunc(in.mountedClaims(t), func(c mountedClaim) bool { return c.volume == nil })
	volumes := make([]*corev1.PersistentVolume, len(bound))
	for i, claim := range bound {
		volumes[i] = claim.volume
	}
	placer := scheduling.NewPlacer(t.Pod(), volumes)
	// Without an admitted Pod, assume that admission adds device tolerations. Not for a DaemonSet: its controller reads only the template.
	if t.Admitted() == nil && !t.PerNode && (in.Role != workload.SinglePod || in.asWritten()) {
		placer.TolerateDevices()
	}
	return placer, bound
}

// schedulerKnown is false if the Pod has a custom scheduler, or a scheduling gate that is not Sluice's.
func schedulerKnown(pod *corev1.Pod) bool {
	return cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) == corev1.DefaultSchedulerName &&
		!slices.ContainsFunc(pod.Spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool { return gate.Name != v1alpha1.Gate })
}

// describeExclusion returns the field of an exclusion and a name for it.
func describeExclusion(t *workload.Template, e scheduling.Exclusion) (field, name string) {
	if e.Port.HostPort == 0 {
		return t.Field + ".affinity.podAntiAffinity", "the required podAntiAffinity on " + text.Safe(e.TopologyKey)
	}
	field = t.Field + ".containers"
	for place := range t.AllContainers() {
		if c := containerNamed(t.Written(), place.Name); c != nil && slices.Contains(c.Ports, e.Port) {
			field = workload.Index(place.Path()+".ports", slices.Index(c.Ports, e.Port))
		}
	}
	return field, fmt.Sprintf("the hostPort %d", e.Port.HostPort)
}
