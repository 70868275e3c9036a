package statuscheck

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

// target is where one probe goes, or why it can go nowhere.
type target struct {
	url, pod string
	problem  string
}

func nowhere(h *v1alpha1.HTTPCheck, format string, args ...any) target {
	return target{problem: "service/" + h.Service + " " + fmt.Sprintf(format, args...)}
}

// targets returns a target for each Pod that may be probed, or else one with the problem. The Pods are those that the
// Service's selector picks. Endpoints are never read: whoever writes them could point Sluice at any address.
func targets(h *v1alpha1.HTTPCheck, service *corev1.Service, pods []*corev1.Pod) (all []target) {
	port := servicePort(service, *h.Port)
	switch {
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return []target{nowhere(h, "is an ExternalName, and a check reaches only Pods")}
	case len(service.Spec.Selector) == 0:
		return []target{nowhere(h, "has no selector, and a check reaches only Pods that one picks")}
	case port == nil:
		return []target{nowhere(h, "has no TCP port %s", h.Port)}
	}
	none := nowhere(h, "has no ready Pod")
	for _, pod := range pods {
		switch number := podPort(pod, port); {
		case !serving(pod):
		case pod.Spec.HostNetwork:
			none = nowhere(h, "has ready Pods on the host's network, which a check does not reach")
		case number == 0:
			none = nowhere(h, "has no ready Pod with a port named %s", port.TargetPort.StrVal)
		default:
			address := net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(number)))
			all = append(all, target{url: strings.ToLower(cmp.Or(h.Scheme, "HTTP")) + "://" + address + h.Path, pod: pod.Name})
		}
	}
	if len(all) == 0 {
		return []target{none}
	}
	return all
}

func serving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != "" &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
}

// servicePort also takes a number in quotes for a number, as templates tend to write it.
func servicePort(service *corev1.Service, want intstr.IntOrString) *corev1.ServicePort {
	for i, port := range service.Spec.Ports {
		if isTCP(port.Protocol) && (int(port.Port) == want.IntValue() || want.Type == intstr.String && port.Name == want.StrVal) {
			return &service.Spec.Ports[i]
		}
	}
	return nil
}

// podPort returns 0 for a Pod that lacks a named targetPort.
func podPort(pod *corev1.Pod, port *corev1.ServicePort) int32 {
	if port.TargetPort.Type == intstr.Int {
		return cmp.Or(port.TargetPort.IntVal, port.Port)
	}
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, p := range c.Ports {
			if p.Name == port.TargetPort.StrVal && isTCP(p.Protocol) {
				return p.ContainerPort
			}
		}
	}
	return 0
}

func isTCP(protocol corev1.Protocol) bool { return protocol == "" || protocol == corev1.ProtocolTCP }
