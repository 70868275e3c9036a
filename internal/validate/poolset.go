package validate

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds/pool"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// pools returns the pools of the reviewed object, if it is a PoolSet.
func (in *input) pools() []pool.Pool {
	if set, ok := in.Object.(*v1alpha1.PoolSet); ok {
		return pool.All(set)
	}
	return nil
}

// forEachPool turns a check of one pool into a check of all.
func forEachPool(check func(*input, pool.Pool) []Finding) check {
	return func(in *input) (out []Finding) {
		for _, p := range in.pools() {
			out = append(out, check(in, p)...)
		}
		return out
	}
}

// invalidClaimChange finds an edit of a started pool's claim templates that its StatefulSet cannot take.
func invalidClaimChange(in *input, p pool.Pool) []Finding {
	_, old := specsOf[v1alpha1.PoolSet](in)
	if old == nil {
		return nil
	}
	before := pool.All(old)
	if i := slices.IndexFunc(before, func(old pool.Pool) bool { return old.Name == p.Name }); i >= 0 {
		if changes := claimsChanged(in, before[i], p); len(changes) > 0 && !unstarted(in, before[i]) {
			return changes
		}
	}
	return nil
}

// poolCycles finds cycles that leave the PoolSet and return to a pool. dependencyCycle reports those that include the PoolSet itself.
func poolCycles(in *input, p pool.Pool) (out []Finding) {
	for _, c := range p.OuterCycles(in.snap) {
		if !slices.Contains(c.Path, in.Ref) {
			cause, wayOut := pool.DescribeCycle(c.Path, in.path)
			basis := slices.DeleteFunc(c.Path, func(r ref.Ref) bool { return r.Kind == pool.Kind })
			out = append(out, Finding{Severity: Error, Field: c.Field, Subject: c.Subject, Cause: cause, WayOut: wayOut, Basis: basis})
		}
	}
	return out
}

// poolsContend finds two pools whose locks conflict. Each pool is a separate holder and never ends, so one would wait for ever.
func poolsContend(in *input) (out []Finding) {
	readers, writers := map[ref.Ref]string{}, map[ref.Ref]string{}
	for _, p := range in.pools() {
		if p.Desired() == 0 {
			continue
		}
		needs, _ := p.Needs()
		for _, want := range needs.Locks() {
			rival, holders := writers[want.Ref], readers
			if want.Access == v1alpha1.Write {
				rival, holders = cmp.Or(rival, readers[want.Ref]), writers
			}
			holders[want.Ref] = p.Name
			if rival != "" {
				out = append(out, Finding{
					Severity: Warning, Field: want.Field, Subject: p.Scope() + "contends for " + want.Ref.String(),
					Cause: fmt.Sprintf("pool %s also locks %s, and a writer shares with no other pool, so one of the two stays held", text.Safe(rival),
						want.Ref),
					WayOut: "take the lock in one pool only",
				})
			}
		}
	}
	return out
}

// unstarted reports whether a pool is known never to have had a StatefulSet, as when it waits or the API server refuses
// its claim templates.
func unstarted(in *input, p pool.Pool) bool {
	if !slices.ContainsFunc(p.Set.Status.Pools, func(s v1alpha1.PoolStatus) bool { return s.Name == p.Name && !s.Started }) {
		return false
	}
	_, answer := in.snap.Get(p.StatefulSet())
	return answer == snapshot.Absent
}

// configFileMissing finds a configFile that no ConfigMap of the pool has. It reports nothing unless all of them could be read.
func configFileMissing(in *input, p pool.Pool) []Finding {
	if p.ConfigFile == "" || len(p.ConfigMaps) == 0 {
		return nil
	}
	var basis []ref.Ref
	var present []string
	for _, c := range p.ConfigMaps {
		r := ref.To(ref.ConfigMap, in.Ref.Namespace, c.Name)
		keys, answer := keysOf(in.snap, r)
		if answer != snapshot.Found || hasKey(keys, p.ConfigFile) {
			return nil
		}
		basis, present = append(basis, r), append(present, keys...)
	}
	return []Finding{{
		Severity: Recoverable, Field: p.Field + ".configFile", Subject: p.Scope() + p.ConfigFile, Basis: basis,
		Cause:  "none of the pool's ConfigMaps has the key " + text.Quote(p.ConfigFile),
		WayOut: text.AddOrCorrect(p.ConfigFile, in.keysFor(basis, present)),
	}}
}

// claimsChanged finds the changes that a StatefulSet cannot take.
func claimsChanged(in *input, old, p pool.Pool) (out []Finding) {
	const wayOut = "undo this, or add a pool with another name and move the data there"
	field := p.Field + ".volumeClaimTemplates"
	deny := func(field, claim, cause, wayOut string) {
		out = append(out, invalidAt(field, p.Scope()+"changed claim "+claim, cause, wayOut))
	}
	for _, claim := range old.VolumeClaimTemplates {
		if claimIndex(p, claim.Name) < 0 {
			deny(field, claim.Name, "the claim template "+text.Quote(claim.Name)+" cannot be removed from a pool", wayOut)
		}
	}
	for i, claim := range p.VolumeClaimTemplates {
		field, j := workload.Index(field, i), claimIndex(old, claim.Name)
		if j < 0 {
			deny(field, claim.Name, "a claim template cannot be added to a pool", wayOut)
			continue
		}
		was := old.VolumeClaimTemplates[j]
		if size, wasSize := claim.Spec.Resources.Requests.Storage(), was.Spec.Resources.Requests.Storage(); !pool.SameButForSize(was, claim) {
			deny(field, claim.Name, "a claim template cannot change, except to ask for more storage", wayOut)
		} else if size.Cmp(*wasSize) < 0 && !takesBack(in, old, claim) {
			deny(field+".spec.resources.requests.storage", claim.Name,
				fmt.Sprintf("a claim cannot shrink from %s to %s", wasSize, size), fmt.Sprintf("write %s or more", wasSize))
		}
	}
	return out
}

func claimIndex(p pool.Pool, name string) int {
	return slices.IndexFunc(p.VolumeClaimTemplates, func(c corev1.PersistentVolumeClaim) bool { return c.Name == name })
}

// takesBack reports whether a smaller size only undoes an expansion that failed. Denying that change would leave the pool stalled for good.
func takesBack(in *input, old pool.Pool, template corev1.PersistentVolumeClaim) bool {
	if !slices.ContainsFunc(old.Set.Status.Pools, func(s v1alpha1.PoolStatus) bool {
		return s.Name == old.Name && s.Reason == v1alpha1.ReasonClaimNotExpandable
	}) {
		return false
	}
	// Some claims may have grown before a quota or the class stopped the rest. Those keep their size.
	return slices.ContainsFunc(in.snap.List(ref.Claim, in.Ref.Namespace), func(object *snapshot.Object) bool {
		claim, ok := object.Raw.(*corev1.PersistentVolumeClaim)
		return ok && claim.Name == old.ClaimName(template.Name, pool.Ordinal(claim.Name)) &&
			claim.Spec.Resources.Requests.Storage().Cmp(*template.Spec.Resources.Requests.Storage()) <= 0
	})
}
