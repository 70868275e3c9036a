package validate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/node/util/sysctl"
	"k8s.io/pod-security-admission/policy"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// sysctlRefused finds a sysctl for which the kubelet will refuse the Pods.
func sysctlRefused(in *input, t *workload.Template) (out []Finding) {
	security := t.Written().Spec.SecurityContext
	if security == nil {
		return nil
	}
	for i, setting := range security.Sysctls {
		name := text.Safe(setting.Name)
		f := Finding{
			Field: workload.Index(t.Field+".securityContext.sysctls", i) + ".name", Subject: t.Scope + "sysctl " + setting.Name,
			explains: ranks{Creating: 4, Starting: 5, Running: 4, NoSymptom: 3},
		}
		switch namespace, _, _ := sysctl.GetNamespace(setting.Name); {
		case namespace == sysctl.UnknownNamespace:
			f.Cause = fmt.Sprintf("every kubelet refuses a Pod with the sysctl %s, which belongs to the whole node", name)
			f.WayOut = "remove it, and have it set on the nodes"
		case !safeSysctl(setting) && !in.nodeMayAllow(t, setting.Name):
			f.Cause = "the sysctl " + name + " is unsafe, and no node is known to allow it, so the kubelet will refuse the Pods"
			f.WayOut = "remove it, or have it added to the kubelet's allowedUnsafeSysctls"
		default:
			continue
		}
		out = append(out, f)
	}
	return out
}

// safeSysctl asks Pod Security, whose level baseline allows just those that every kubelet does.
func safeSysctl(setting corev1.Sysctl) bool {
	versions := policy.CheckSysctls().Versions
	spec := &corev1.PodSpec{SecurityContext: &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{setting}}}
	return versions[len(versions)-1].CheckPod(&metav1.ObjectMeta{}, spec).Allowed
}

// nodeMayAllow reports whether there is a sign that a kubelet allows an unsafe sysctl, since no API shows its settings: a Pod runs
// with it, or the Pods ask for special nodes. It is true for files.
func (in *input) nodeMayAllow(t *workload.Template, name string) bool {
	spec := &t.Written().Spec
	picksNodes := spec.Affinity != nil && spec.Affinity.NodeAffinity != nil
	for key := range spec.NodeSelector {
		picksNodes = picksNodes || key != corev1.LabelOSStable && key != corev1.LabelArchStable
	}
	if in.Origin == Manifest || picksNodes || in.Origin == Stored && !in.awaitsPods() {
		return true
	}
	nodes, _ := in.snap.All(ref.Node, "")
	return len(nodes) == 0 || slices.ContainsFunc(nodes, func(node metav1.Object) bool {
		return slices.ContainsFunc(in.snap.Occupants(node.GetName()), func(o *snapshot.Occupant) bool { return slices.Contains(o.Sysctls, name) })
	})
}
