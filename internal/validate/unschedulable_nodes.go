package validate

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// noPlace compares a template with the nodes that there are now.
func noPlace(in *input, t *workload.Template) []Finding {
	pod := t.Pod()
	nodes, _ := in.snap.All(ref.Node, "")
	if len(nodes) == 0 {
		return nil
	}
	placer, claims := in.placer(t)
	exclusions, wanted := scheduling.Exclusions(pod), max(int(t.Replicas), 1)
	if len(exclusions) > 0 || len(pod.Spec.TopologySpreadConstraints) > 0 {
		wanted = sampleFor(t.Replicas)
	}
	fitting, closest := placer.Fitting(nodes, wanted)
	for len(fitting) == 0 && closest.Filter == scheduling.Request && in.servedByDeviceClass(closest.Resource) {
		placer.Ignore(closest.Resource)
		fitting, closest = placer.Fitting(nodes, wanted)
	}
	if len(fitting) > 0 {
		// Most Pods have room on the first few nodes that fit, so more are tested only while they seem to have none.
		for {
			found := tooFewPlaces(in, t, fitting, exclusions)
			if found == nil {
				found = tooFewDomains(in, t, placer, fitting)
			}
			if found == nil {
				found = nodesFull(in, t, placer, fitting)
			}
			if found == nil || len(fitting) < wanted {
				return found
			}
			wanted *= 16
			fitting, _ = placer.Fitting(nodes, wanted)
		}
	}
	if t.PerNode && closest.Filter != scheduling.Request && (closest.Filter != scheduling.NodeSelector || in.awaitsSuchNodes(t, nodes)) {
		return nil
	}
	// A RuntimeClass adds its tolerations to a Pod, which only a dry run shows.
	if closest.Filter == scheduling.Taint && t.RuntimeClassName != "" && t.Admitted() == nil && in.Role != workload.SinglePod {
		return nil
	}
	f := in.describeMisfit(t, closest, placer.Requests, claims)
	f.Subject = t.Scope + "no node"
	return []Finding{f}
}

// sampleFor returns how many fitting nodes to try first for Pods that must keep apart. If those have room, the rest need no test.
func sampleFor(pods int32) int { return 2*int(pods) + 64 }

func (in *input) describeMisfit(t *workload.Template, m scheduling.Misfit, requests corev1.ResourceList, claims []mountedClaim) Finding {
	spec := &t.Pod().Spec
	// ifMay returns a detail if the reader may get the object that it comes from.
	ifMay := func(kind ref.Kind, name, detail, otherwise string) string {
		if in.mayGet(ref.To(kind, "", name)) {
			return detail
		}
		return otherwise
	}
	finding := func(field, cause, wayOut string) Finding { return Finding{Field: field, Cause: cause, WayOut: wayOut} }
	switch m.Filter {
	case scheduling.NodeName:
		return finding(t.Field+".nodeName", "no node has the name "+text.Quote(spec.NodeName), "correct it, or use a nodeSelector")
	case scheduling.NodeSelector:
		return finding(t.Field+".nodeSelector", "no node has the labels "+text.Safe(labels.Set(spec.NodeSelector).String()),
			"correct the selector, or label a node")
	case scheduling.NodeAffinity:
		return finding(t.Field+".affinity.nodeAffinity",
			fmt.Sprintf("no node matches the required nodeAffinity (%s)",
				text.Safe(describeTerms(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution))),
			"correct it, or label a node")
	case scheduling.TopologyKey:
		return finding(t.Field+".topologySpreadConstraints",
			fmt.Sprintf("the Pods must spread by the label %s, but no node that they may use has it",
				text.Safe(spec.TopologySpreadConstraints[m.Index].TopologyKey)),
			"label the nodes, or set whenUnsatisfiable to ScheduleAnyway")
	case scheduling.VolumeAffinity:
		claim := claims[m.Index]
		where := " (it needs " + text.Safe(describeTerms(claim.volume.Spec.NodeAffinity.Required)) + ")"
		return finding(claim.field,
			fmt.Sprintf("no node that the Pods may use can reach the volume of persistentvolumeclaim/%s%s", claim.Name,
				ifMay(ref.Volume, claim.volume.Name, where, "")),
			"let the Pods run where the volume is")
	case scheduling.Cordon:
		tied := ""
		if i := slices.IndexFunc(claims, func(c mountedClaim) bool { return c.volume.Spec.NodeAffinity != nil }); i >= 0 {
			tied = ", and the volume of persistentvolumeclaim/" + claims[i].Name + " ties them to those"
		}
		return finding(t.Field, "every node that the Pods may use is cordoned"+tied,
			ifMay(ref.Node, m.Node.Name, "run kubectl uncordon "+m.Node.Name, "have an administrator uncordon one"))
	case scheduling.Taint:
		example := ", such as " + text.Safe(m.Node.Spec.Taints[m.Index].ToString()) + " on " + m.Node.Name
		return finding(t.Field+".tolerations",
			"every node that the Pods may use has a taint that they do not tolerate"+ifMay(ref.Node, m.Node.Name, example, ""), "add a toleration")
	}
	wanted := requests[m.Resource]
	requested := eachRequests(wanted, m.Resource)
	if m.Has.IsZero() {
		return finding(largestRequest(t, m.Resource), requested+", but no node that it may use has any",
			"remove the request, or add a node that has it")
	}
	wayOut := "request less, or add a larger node"
	if cores, whole := wanted.AsInt64(); m.Resource == corev1.ResourceCPU && whole && cores >= 100 && cores < 1000 {
		wayOut = fmt.Sprintf("if you mean thousandths of a CPU, write %dm", cores)
	}
	return finding(largestRequest(t, m.Resource),
		requested+ifMay(ref.Node, m.Node.Name, ", but the largest node that it may use has "+text.QuantityLike(m.Has, wanted),
			", which is more than any node that it may use has"),
		wayOut)
}

func eachRequests(amount resource.Quantity, name corev1.ResourceName) string {
	return "each Pod requests " + describeAmount(amount, name)
}

func describeAmount(amount resource.Quantity, name corev1.ResourceName) string {
	if name == corev1.ResourceCPU && amount.CmpInt64(1) == 0 {
		return "1 CPU"
	} else if name == corev1.ResourceCPU && amount.CmpInt64(1) > 0 {
		return text.Quantity(amount) + " CPUs"
	}
	return text.Quantity(amount) + " of " + text.Safe(string(name))
}

// largestRequest returns the resources field of the container that requests the most of a resource.
func largestRequest(t *workload.Template, name corev1.ResourceName) string {
	field, most := t.Field, resource.Quantity{}
	for place := range t.AllContainers() {
		if c := containerNamed(t.Pod(), place.Name); c != nil && most.Cmp(c.Resources.Requests[name]) < 0 {
			field, most = place.Path()+".resources", c.Resources.Requests[name]
		}
	}
	return field
}

func describeTerms(selector *corev1.NodeSelector) string {
	var terms []string
	for _, term := range selector.NodeSelectorTerms {
		var all []string
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Key, r.Operator, strings.Join(r.Values, ","))))
		}
		terms = append(terms, strings.Join(all, " and "))
	}
	return strings.Join(terms, ", or ")
}

// awaitsSuchNodes reports whether a DaemonSet that selects no node is meant for nodes that the cluster does not have now. That is so
// if an operator has made it, if an autoscaler may add one, or if it asks only for labels that Kubernetes, a cloud or a device's agent
// sets, as for Windows or GPUs.
func (in *input) awaitsSuchNodes(t *workload.Template, nodes []metav1.Object) bool {
	pod := t.Pod()
	if wrongCase(pod.Spec.NodeSelector, nodes) {
		return false
	}
	for key, value := range pod.Spec.NodeSelector {
		setByHand := !strings.Contains(key, "/") || strings.HasPrefix(key, "node-role.kubernetes.io/")
		if setByHand && in.Controller == nil && !slices.ContainsFunc(nodes, func(node metav1.Object) bool {
			return labels.ValidatedSetSelector{key: value}.Matches(labels.Set(node.GetLabels()))
		}) {
			mayCome, _ := in.nodeMayCome(t)
			return mayCome
		}
	}
	return true
}

// wrongCase reports whether a node would match a selector but for upper and lower case, as with kubernetes.io/os: Linux.
func wrongCase(selector map[string]string, nodes []metav1.Object) bool {
	return slices.ContainsFunc(nodes, func(node metav1.Object) bool {
		exact := true
		for key, value := range selector {
			has, ok := node.GetLabels()[key]
			if !ok || !strings.EqualFold(has, value) {
				return false
			}
			exact = exact && has == value
		}
		return !exact
	})
}
