package poolset

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds/pool"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// growth is a claim and the size to request for it.
type growth struct {
	claim *corev1.PersistentVolumeClaim
	size  resource.Quantity
}

// growClaims finds the claims that are smaller than their template. A StatefulSet's own templates are immutable, so it
// makes later claims at the first size too. Only a bound claim can grow.
func growClaims(s snapshot.Snapshot, p pool.Pool) (grow []growth, cramped *cause) {
	if len(p.VolumeClaimTemplates) == 0 {
		return nil, nil
	}
	labelled := labels.SelectorFromValidatedSet(p.Labels())
	for _, object := range s.List(ref.Claim, p.Set.Namespace) {
		claim, _ := object.Raw.(*corev1.PersistentVolumeClaim)
		ordinal := pool.Ordinal(claim.Name)
		i := slices.IndexFunc(p.VolumeClaimTemplates, func(t corev1.PersistentVolumeClaim) bool {
			return p.ClaimName(t.Name, ordinal) == claim.Name
		})
		inUse := ordinal < int(p.Desired())
		if i < 0 || !inUse && !labelled.Matches(labels.Set(claim.Labels)) || object.Deleting() || claim.Status.Phase != corev1.ClaimBound {
			continue
		}
		size := p.VolumeClaimTemplates[i].Spec.Resources.Requests.Storage()
		if claim.Spec.Resources.Requests.Storage().Cmp(*size) >= 0 {
			continue
		}
		if why := cannotGrow(s, claim); why == "" {
			grow = append(grow, growth{claim, *size})
		} else if inUse && claim.Status.Capacity.Storage().Cmp(*size) < 0 {
			has := claim.Spec.Resources.Requests[corev1.ResourceStorage]
			cramped = cmp.Or(cramped,
				stalls(v1alpha1.ReasonClaimNotExpandable, "%s cannot grow to %s, since %s set the size back to %s", object.Ref, size, why, &has))
		}
	}
	return grow, cramped
}

// cannotGrow returns the cause and the first way out, or "" for a claim that can grow.
func cannotGrow(s snapshot.Snapshot, claim *corev1.PersistentVolumeClaim) string {
	name := ptr.Deref(claim.Spec.StorageClassName, "")
	if name == "" {
		return "it has no storage class;"
	}
	class, _ := snapshot.Typed[*storagev1.StorageClass](s, lookup.StorageClass(name))
	if class == nil || !ptr.Deref(class.AllowVolumeExpansion, false) {
		return "the storage class " + name + " does not allow it; set allowVolumeExpansion there, or"
	}
	return ""
}

// claimTemplatesDiffer catches a pool that was removed and added again with other claims, before its StatefulSet had gone.
func claimTemplatesDiffer(p *poolPlan) *cause {
	names := func(templates []corev1.PersistentVolumeClaim) (names []string) {
		for _, t := range templates {
			names = append(names, t.Name)
		}
		slices.Sort(names)
		return names
	}
	if p.stored == nil || slices.Equal(names(p.stored.Spec.VolumeClaimTemplates), names(p.VolumeClaimTemplates)) {
		return nil
	}
	return stalls("ClaimTemplatesDiffer",
		"%s has other claim templates, which cannot change; delete it, and it is made again", p.StatefulSet())
}
