package validate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// reserveQuotas charges the Pods of some templates, in place of those that the workload has.
func (in *input) reserveQuotas(templates []*workload.Template) {
	quotas := in.allQuotas()
	if len(quotas) == 0 {
		return
	}
	more, had := map[*corev1.ResourceQuota]scheduling.Usage{}, 0
	for _, quota := range quotas {
		more[quota] = scheduling.Usage{}
	}
	for _, t := range lasting(in.old) {
		pods, _ := snapshot.OwnPods(in.snap, in.old, t)
		for _, pod := range pods {
			for _, quota := range scheduling.Counting(quotas, pod, true) {
				more[quota].Add(scheduling.PodUsage(pod), -1)
			}
		}
		had += len(pods)
	}
	for _, t := range templates {
		times := int32(1)
		if t.PerNode {
			times = int32(max(had, 1))
		}
		for _, quota := range in.quotas(t) {
			more[quota].Add(in.demand(t), times)
		}
	}
	for quota, usage := range more {
		in.charge(quota, usage)
	}
}

func (in *input) charge(quota *corev1.ResourceQuota, usage scheduling.Usage) {
	scheduling.Charge(quota, usage)
	for name := range quota.Spec.Hard {
		if r := ref.To(ref.ResourceQuota, quota.Namespace, quota.Name); usage[name] > 0 {
			in.Change.takers[r] = append(in.Change.takers[r], in.Ref)
			return
		}
	}
}

// charged returns the copy of a quota that has the reservations. Where the change adds a limit, the Pods that exist are counted first,
// as the quota's controller will.
func (in *input) charged(quota *corev1.ResourceQuota) *corev1.ResourceQuota {
	c := in.Change
	if c.quotas == nil {
		c.quotas = map[*corev1.ResourceQuota]*corev1.ResourceQuota{}
	}
	if c.quotas[quota] != nil {
		return c.quotas[quota]
	}
	c.quotas[quota] = quota.DeepCopy()
	if len(quota.Status.Used) < len(quota.Spec.Hard) {
		used := scheduling.Usage{}
		pods, _ := in.snap.Pods(snapshot.PodSelection{Namespace: quota.Namespace, Labels: labels.Everything()})
		for _, pod := range pods {
			used.Add(scheduling.PodUsage(pod), int32(len(scheduling.Counting([]*corev1.ResourceQuota{quota}, pod, true))))
		}
		maps.DeleteFunc(used, func(name corev1.ResourceName, _ float64) bool {
			_, counted := quota.Status.Used[name]
			return counted
		})
		scheduling.Charge(c.quotas[quota], used)
	}
	return c.quotas[quota]
}

// Overdrawn finds a limit that a change sets below what will be in use. The Pods run on, but none of them can be replaced.
// It is for a ResourceQuota, once all objects have reserved their parts. Edits is nil for a new one.
func (c *Change) Overdrawn(r ref.Ref, edits []string, p Policy, s snapshot.Snapshot) (v Verdict) {
	in := &input{View: &workload.View{Ref: r}, Conditions: Conditions{Origin: Proposed, Change: c, Policy: p}, snap: s}
	quotas := in.allQuotas()
	i := slices.IndexFunc(quotas, func(quota *corev1.ResourceQuota) bool { return quota.Name == r.Name })
	if i < 0 || !p.Runs(PodRefused) {
		return v
	}
	for _, name := range slices.Sorted(maps.Keys(quotas[i].Spec.Hard)) {
		hard, used, field := quotas[i].Spec.Hard[name], quotas[i].Status.Used[name], workload.Key("spec.hard", string(name))
		ofPods := slices.Contains([]string{"cpu", "memory", "pods"}, string(name[strings.LastIndexAny(string(name), "./")+1:]))
		edited := edits == nil || slices.ContainsFunc(edits, func(edit string) bool { return workload.Overlaps(edit, field) })
		if !ofPods || !edited || used.Cmp(hard) <= 0 {
			continue
		}
		f := Finding{
			Rule: PodRefused, Severity: Recoverable, Field: field, Subject: string(name), WayOut: "raise it, or have the workloads ask for less",
			Cause: fmt.Sprintf("this allows %s of %s, but the Pods take %s, so the API server will refuse the replacement of any that stops",
				text.Quantity(hard), text.Safe(string(name)), text.QuantityLike(used, hard)),
		}
		if in.denies(f) {
			v.Denied = append(v.Denied, f)
		} else {
			v.Warned = append(v.Warned, f)
		}
	}
	return v
}
