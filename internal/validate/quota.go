package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// overQuota finds a quota that has room for one Pod, which is all that a dry run asks, but not for all the replicas.
func overQuota(in *input) (out []Finding) {
	if quotas, _ := in.snap.All(ref.ResourceQuota, in.Ref.Namespace); len(quotas) == 0 {
		return nil
	}
	// The Pods of a JobSet's Jobs, or of a PoolSet's pools, share a quota.
	together := map[*corev1.ResourceQuota][]*workload.Template{}
	for _, t := range in.AllTemplates() {
		if t.Written() == nil || t.Replicas == 0 {
			continue
		}
		for _, quota := range in.quotas(t) {
			if !t.StartsLater {
				together[quota] = append(together[quota], t)
				continue
			}
			// These Pods start at some future time, so ignore current usage. Check only that one Pod fits in the quota when it is empty.
			empty := &corev1.ResourceQuota{ObjectMeta: quota.ObjectMeta, Spec: quota.Spec}
			if short := scheduling.Short(empty, scheduling.PodUsage(t.Pod())); short != nil {
				out = append(out, in.quotaFinding(t, short, 1))
			}
		}
	}
	if len(together) > 0 && (in.Origin == Stored && !in.awaitsPods() || in.exists() && finished(in.snap, in.Ref)) {
		clear(together)
	}
	for quota, templates := range together {
		templates = slices.DeleteFunc(templates, in.wantsNoNode)
		short := in.shortage(quota, templates...)
		if short == nil {
			continue
		}
		var replicas int32
		for _, t := range templates {
			replicas += t.Replicas
		}
		largest := slices.MaxFunc(templates, func(a, b *workload.Template) int {
			return cmp.Compare(in.demand(a)[short.Resource], in.demand(b)[short.Resource])
		})
		f := in.quotaFinding(largest, short, replicas)
		if pods, _ := in.ownPods(largest); len(pods) > 0 && in.mayName(f.Basis[0]) {
			f.Cause += " more than the present Pods do"
		}
		out = append(out, f)
	}
	// One finding for a template is enough: that of its first quota by name.
	slices.SortFunc(out, func(a, b Finding) int { return cmp.Compare(a.Subject, b.Subject) })
	return slices.CompactFunc(out, func(a, b Finding) bool { return a.Field == b.Field })
}

func (in *input) quotaFinding(t *workload.Template, short *scheduling.Shortage, replicas int32) Finding {
	return Finding{
		Severity: Recoverable, Field: strings.TrimSuffix(t.Field, ".spec"), Subject: t.Scope + "quota " + short.Quota,
		Basis:  []ref.Ref{ref.To(ref.ResourceQuota, in.Ref.Namespace, short.Quota)},
		Cause:  fmt.Sprintf("the API server will refuse some of the Pods: %s", in.describeShortage(short, text.Count(int(replicas), "replica"))),
		WayOut: "raise the quota, or ask for less",
	}
}

// claimOverQuota finds a new claim of a change for which a quota has no room. Elsewhere, the API server refuses that claim itself.
func claimOverQuota(in *input) []Finding {
	claim, _ := in.Object.(*corev1.PersistentVolumeClaim)
	if claim == nil || in.Origin != Proposed || in.exists() {
		return nil
	}
	for _, quota := range in.claimQuotas() {
		if short := scheduling.Short(quota, scheduling.ClaimUsage(claim)); short != nil {
			return []Finding{{
				Severity: Recoverable, Field: "spec.resources", Subject: "quota " + short.Quota, Forecast: true,
				Cause: "the API server will refuse this claim: " + in.describeShortage(short, "it"), WayOut: "raise the quota, or ask for less",
			}}
		}
	}
	return nil
}

// claimQuotas returns those that count every claim.
func (in *input) claimQuotas() []*corev1.ResourceQuota {
	return slices.DeleteFunc(in.allQuotas(), func(q *corev1.ResourceQuota) bool {
		return len(q.Spec.Scopes) > 0 || q.Spec.ScopeSelector != nil
	})
}

// shortage returns what a quota lacks for the templates' Pods and claims, counting the workload's existing Pods as freed.
func (in *input) shortage(quota *corev1.ResourceQuota, templates ...*workload.Template) *scheduling.Shortage {
	needed := scheduling.Usage{}
	for _, t := range templates {
		needed.Add(in.demand(t), 1)
	}
	// Listing Pods costs a request. Skip it if the quota has room even without freeing the existing Pods.
	if scheduling.Short(quota, needed) == nil {
		return nil
	}
	for _, t := range templates {
		pods, complete := in.ownPods(t)
		if !complete {
			return nil
		}
		for _, pod := range pods {
			needed.Add(scheduling.PodUsage(pod), -1)
		}
	}
	return scheduling.Short(quota, needed)
}

// demand is the quota that all the Pods of a template take, with the claims that do not exist yet.
func (in *input) demand(t *workload.Template) scheduling.Usage {
	demand := scheduling.Usage{}.Add(scheduling.PodUsage(t.Pod()), t.Replicas)
	for i, claim := range t.Claims {
		// A claim that several templates share counts for the first.
		first := slices.IndexFunc(in.Templates,
			func(other *workload.Template) bool { return slices.Contains(other.ClaimTemplates, claim.Volume) })
		if !claim.Shared || in.Templates[first] == t {
			demand.Add(scheduling.ClaimUsage(&t.Claims[i].Template), int32(len(ClaimsToMake(in.snap, in.Ref.Namespace, t, &t.Claims[i]))))
		}
	}
	return demand
}

// amountUnset finds a container that lacks a request or limit which a quota requires. It is used when there is no dry run.
func amountUnset(in *input, t *workload.Template) []Finding {
	quotas := in.quotas(t)
	if len(quotas) == 0 {
		return nil
	}
	ranges, known := snapshot.AllOf[*corev1.LimitRange](in.snap, ref.LimitRange, in.Ref.Namespace)
	for _, quota := range quotas {
		counted, container := scheduling.Unset(quota, t.Pod(), ranges)
		if !known || container == "" {
			continue
		}
		f := Finding{
			Severity: Recoverable, Field: t.Field, Subject: t.Scope + "quota " + quota.Name, Forecast: true,
			Basis: in.basisInChange(ref.To(ref.ResourceQuota, quota.Namespace, quota.Name), ref.To(ref.LimitRange, quota.Namespace, "")),
			Cause: fmt.Sprintf("the API server will refuse the Pods: resourcequota/%s counts %s, so every container must set it, "+
				"but container %s does not", text.Safe(quota.Name), counted, text.Quote(container)),
			WayOut: "set it, or give the namespace a LimitRange with a default",
		}
		for c := range t.AllContainers() {
			if c.Name == container {
				f.Field = c.Path()
			}
		}
		return []Finding{f}
	}
	return nil
}

// quotas returns those that count a template's Pods, ordered by name.
func (in *input) quotas(t *workload.Template) []*corev1.ResourceQuota {
	return scheduling.Counting(in.allQuotas(), t.Pod(), t.Admitted() != nil)
}

// allQuotas returns those of the namespace, ordered by name. Their usage includes what a change has reserved so far.
func (in *input) allQuotas() []*corev1.ResourceQuota {
	quotas, _ := snapshot.AllOf[*corev1.ResourceQuota](in.snap, ref.ResourceQuota, in.Ref.Namespace)
	slices.SortFunc(quotas, func(a, b *corev1.ResourceQuota) int { return cmp.Compare(a.Name, b.Name) })
	if in.Change != nil {
		for i, quota := range quotas {
			quotas[i] = in.charged(quota)
		}
	}
	return quotas
}

// wantsNoNode reports whether a template is that of a DaemonSet which suits none of the nodes, and so takes no quota.
func (in *input) wantsNoNode(t *workload.Template) bool {
	if !t.PerNode {
		return false
	}
	nodes, _ := in.snap.All(ref.Node, "")
	placer, _ := in.placer(t)
	fitting, _ := placer.Fitting(nodes, 1)
	return len(nodes) > 0 && len(fitting) == 0
}

// describeShortage says what a quota lacks for some Pods, such as "3 replicas".
func (in *input) describeShortage(s *scheduling.Shortage, pods string) string {
	if !in.mayName(ref.To(ref.ResourceQuota, in.Ref.Namespace, s.Quota)) {
		return fmt.Sprintf("a ResourceQuota has too little of its %s left for %s", text.Safe(string(s.Resource)), pods)
	}
	return fmt.Sprintf("resourcequota/%s has %s of its %s left%s, and %s would take %s", text.Safe(s.Quota),
		text.QuantityLike(s.Left, s.Needed), text.Safe(string(s.Resource)),
		in.sharedWith(ref.To(ref.ResourceQuota, in.Ref.Namespace, s.Quota), " beside "), pods, text.Quantity(s.Needed))
}
