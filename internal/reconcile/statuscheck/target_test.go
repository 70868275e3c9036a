package statuscheck

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

func TestTargets(t *testing.T) {
	const noPod = "service/api has no ready Pod"
	service := &corev1.Service{Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "api"}, Ports: []corev1.ServicePort{
		{Name: "dns", Port: 80, Protocol: corev1.ProtocolUDP, TargetPort: intstr.FromInt32(53)},
		{Name: "http", Port: 80, TargetPort: intstr.FromInt32(8080)},
		{Name: "admin", Port: 81, TargetPort: intstr.FromString("ops")},
	}}}
	for name, c := range map[string]struct {
		port   intstr.IntOrString
		change func(*corev1.Pod)
		want   string
	}{
		"by number":          {port: intstr.FromInt32(80), want: "https://192.0.2.1:8080/up?a=b"},
		"by a quoted number": {port: intstr.FromString("80"), want: "https://192.0.2.1:8080/up?a=b"},
		"by name":            {port: intstr.FromString("http"), want: "https://192.0.2.1:8080/up?a=b"},
		"a named targetPort": {port: intstr.FromInt32(81), want: "https://192.0.2.1:9090/up?a=b"},
		"the Pod's own port": {port: intstr.FromInt32(8080), want: "service/api has no TCP port 8080"},
		"a UDP port":         {port: intstr.FromString("dns"), want: "service/api has no TCP port dns"},
		"IPv6": {
			intstr.FromInt32(80), func(p *corev1.Pod) { p.Status.PodIP = "2001:db8::1" }, "https://[2001:db8::1]:8080/up?a=b",
		},
		"no such named port":  {intstr.FromInt32(81), func(p *corev1.Pod) { p.Spec.Containers = nil }, noPod + " with a port named ops"},
		"a Pod without an IP": {intstr.FromInt32(80), func(p *corev1.Pod) { p.Status.PodIP = "" }, noPod},
		"an unready Pod":      {intstr.FromInt32(80), func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse }, noPod},
		"a finished Pod":      {intstr.FromInt32(80), func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }, noPod},
		"a terminating Pod":   {intstr.FromInt32(80), func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }, noPod},
	} {
		pod := corev1.Pod{
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "ops", ContainerPort: 9090}}}}},
			Status: corev1.PodStatus{
				Phase: corev1.PodRunning, PodIP: "192.0.2.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			},
		}
		if c.change != nil {
			c.change(&pod)
		}
		got := targets(&v1alpha1.HTTPCheck{Service: "api", Port: &c.port, Scheme: "HTTPS", Path: "/up?a=b"}, service, []*corev1.Pod{{}, &pod})
		if len(got) != 1 || got[0].url+got[0].problem != c.want {
			t.Errorf("%s: got %+v, want only %s", name, got, c.want)
		}
	}
}
