package validate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// nodesSearched limits how many nodes are searched for one host port. The API server cannot select Pods by host port.
const nodesSearched = 16

// otherPods returns Pods of other workloads that keep a template's Pods off some of the nodes. It may stop once the wanted
// number of nodes is seen to be free. It returns none for an update that leaves the template alone, which must cost no request.
func (in *input) otherPods(t *workload.Template, e scheduling.Exclusion, nodes []*corev1.Node, wanted int32) []*corev1.Pod {
	selector, namespaces := e.Peers()
	switch {
	case e.PerRevision || t.SameAs(in.old.Counterpart(t)):
		return nil
	case selector == nil:
		return in.portHolders(e, nodes, wanted)
	case !slices.Contains(namespaces, in.Ref.Namespace) || in.selectsAllOf(selector):
		return nil
	}
	return in.repelled(e, snapshot.PodSelection{Namespace: in.Ref.Namespace, Labels: selector})
}

// portHolders finds the Pods that use a host port, by listing Pods node by node.
// Once a Pod has the port, it lists all Pods with that Pod's labels. One request then finds every node of a DaemonSet.
func (in *input) portHolders(e scheduling.Exclusion, nodes []*corev1.Node, wanted int32) (holders []*corev1.Pod) {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	slices.Sort(names)
	taken, searched := sets.New[string](), 0
	for _, name := range names {
		if taken.Has(name) {
			continue
		}
		if searched++; searched > nodesSearched || wanted <= 0 {
			break
		}
		found := in.repelled(e, snapshot.PodSelection{Node: name, Labels: labels.Everything()})
		if len(found) == 0 {
			wanted--
		} else if first := found[0]; len(names) > 1 && len(first.Labels) > 0 {
			peers := snapshot.PodSelection{Namespace: first.Namespace, Labels: labels.SelectorFromValidatedSet(first.Labels)}
			found = append(found, in.repelled(e, peers)...)
		}
		for _, pod := range found {
			holders = append(holders, pod)
			taken.Insert(pod.Spec.NodeName)
		}
	}
	return holders
}

// repelled returns the selected Pods that conflict with e, belong to another workload, and will stay on their nodes.
func (in *input) repelled(e scheduling.Exclusion, selection snapshot.PodSelection) []*corev1.Pod {
	pods, _ := in.podsToCome(selection)
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !e.Repels(pod) || !in.stays(pod) })
}

// stays reports whether a Pod belongs to another workload and will keep its node. A Job's Pods do not count, since they end.
// Nor do Pods that match this workload's selector, since it owns them or is about to adopt them.
func (in *input) stays(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil &&
		cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) == corev1.RestartPolicyAlways && !in.selects(pod) && !in.owns(pod)
}

func (in *input) selects(pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(in.Selector)
	return err == nil && pod.Namespace == in.Ref.Namespace && selector.Matches(labels.Set(pod.Labels))
}

// selectsAllOf reports whether every Pod that matches other is sure to match the workload's selector too.
func (in *input) selectsAllOf(other labels.Selector) bool {
	if in.Selector == nil || len(in.Selector.MatchExpressions) > 0 {
		return false
	}
	for key, value := range in.Selector.MatchLabels {
		if required, ok := other.RequiresExactMatch(key); !ok || required != value {
			return false
		}
	}
	return true
}
