package validate

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/capacity"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// overQuota finds a quota that has room for one Pod, which is all that a dry run asks, but not for all the replicas.
func overQuota(in *input, t *workload.Template) []Finding {
	quotas := in.quotas(t)
	if len(quotas) == 0 || t.Replicas == 0 || in.wantsNoNode(t) {
		return nil
	}
	var needed capacity.Usage
	if t.Later {
		// What is in use now says nothing of then, but no Pod can have more than a whole quota.
		needed = capacity.PodUsage(t.Pod())
		for i, quota := range quotas {
			quotas[i] = &corev1.ResourceQuota{ObjectMeta: quota.ObjectMeta, Spec: quota.Spec}
		}
	} else {
		needed = in.growth(t)
	}
	short := capacity.Short(quotas, needed)
	if short == nil {
		return nil
	}
	return []Finding{{
		Level: Absent, Field: strings.TrimSuffix(t.Field, ".spec"), Subject: t.Scope + "quota " + short.Quota,
		Basis: []ref.Ref{ref.To(ref.ResourceQuota, in.Ref.Namespace, short.Quota)},
		Message: fmt.Sprintf("the API server will refuse some of the Pods: %s for %s; raise the quota, or ask for less",
			describeShortage(short), text.Count(int(t.Replicas), "replica")),
	}}
}

// quotas returns those that count a template's Pods, in a list of the caller's own.
func (in *input) quotas(t *workload.Template) []*corev1.ResourceQuota {
	quotas, _ := snapshot.AllOf[*corev1.ResourceQuota](in.snap, ref.ResourceQuota, in.Ref.Namespace)
	return capacity.Counting(quotas, t.Pod(), t.Admitted() != nil)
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

func describeShortage(s *capacity.Shortage) string {
	return fmt.Sprintf("resourcequota/%s has %s of %s left, but it takes %s more",
		text.Safe(s.Quota), s.Left, text.Safe(string(s.Resource)), s.Needed)
}

// growth is how much more quota the Pods and claims of a template will use, once all run, than they do now.
func (in *input) growth(t *workload.Template) capacity.Usage {
	each := capacity.PodUsage(t.Pod())
	growth := capacity.Usage{}.Add(each, t.Replicas)
	if old := in.old.Counterpart(t); old != nil && old.Written() != nil {
		// What the cluster adds to a new Pod, or sets where a template is silent, the old Pods are taken to have too.
		written, before := capacity.PodUsage(t.Written()), capacity.PodUsage(old.Written())
		for name, amount := range each {
			before[name] = cmp.Or(before[name], written[name]) + amount - written[name]
		}
		growth.Add(before, -old.Replicas)
	} else if in.Stored && in.old == nil {
		running := t.Replicas
		if pods, complete := in.ownPods(t); complete {
			running = int32(len(pods))
		}
		growth.Add(each, -running)
	}
	for i := range t.Claims {
		growth.Add(capacity.ClaimUsage(&t.Claims[i].Template), int32(len(ClaimsToMake(in.snap, in.Ref.Namespace, t, &t.Claims[i]))))
	}
	return growth
}
