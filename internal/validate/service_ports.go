package validate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// servicePort is a port of a Service, and its position.
type servicePort struct {
	corev1.ServicePort
	index int
}

func (p servicePort) numbered() bool { return p.TargetPort.StrVal == "" }

// target is the name or the number of the Pods' port.
func (p servicePort) target() string {
	return cmp.Or(p.TargetPort.StrVal, strconv.Itoa(int(cmp.Or(p.TargetPort.IntVal, p.Port))))
}

// leadsTo ignores the protocol of a numbered port, as the Service's endpoints do.
func (p servicePort) leadsTo(own corev1.ContainerPort) bool {
	if p.numbered() {
		return own.ContainerPort == cmp.Or(p.TargetPort.IntVal, p.Port)
	}
	return own.Name == p.TargetPort.StrVal && cmp.Or(own.Protocol, corev1.ProtocolTCP) == cmp.Or(p.Protocol, corev1.ProtocolTCP)
}

func (p servicePort) describeName() string {
	if protocol := cmp.Or(p.Protocol, corev1.ProtocolTCP); protocol != corev1.ProtocolTCP {
		return string(protocol) + " port named " + text.Quote(p.target())
	}
	return "port named " + text.Quote(p.target())
}

func (b backend) ports() []corev1.ContainerPort {
	return slices.Collect(workload.Ports(cmp.Or(b.spec, &corev1.PodSpec{})))
}

// reaches reports whether a Service's port leads to one that a backend declares.
func (in *input) reaches(p servicePort, b backend) bool {
	if !slices.ContainsFunc(b.ports(), p.leadsTo) {
		return false
	}
	// Before 1.33, Kubernetes looks for a port's name in no sidecar.
	hasPort := func(c corev1.Container) bool { return slices.ContainsFunc(c.Ports, p.leadsTo) }
	return p.numbered() || slices.ContainsFunc(b.spec.Containers, hasPort) || !in.snap.OlderThan(33)
}

// deadPorts returns each port of a Service whose name no backend has. A Pod may listen on a number that it does not declare, so a
// numbered port counts only if all the backends declare ports, and the Service leads to none of them. Then its first port is returned.
func (in *input) deadPorts(service *corev1.Service, backends []backend) (dead []servicePort) {
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		return nil // Its clients connect to the Pod itself.
	}
	anyReached := false
	for i, port := range service.Spec.Ports {
		p := servicePort{port, i}
		reached := slices.ContainsFunc(backends, func(b backend) bool { return in.reaches(p, b) })
		if anyReached = anyReached || reached; !reached && !p.numbered() {
			dead = append(dead, p)
		}
	}
	if dead != nil || anyReached || len(service.Spec.Ports) == 0 || len(backends) == 0 ||
		slices.ContainsFunc(backends, func(b backend) bool { return b.serves && len(b.ports()) == 0 }) {
		return dead
	}
	return []servicePort{{service.Spec.Ports[0], 0}}
}

// mayListenUndeclared is mayListen for a backend. It is true if the backend's template cannot be read.
func (in *input) mayListenUndeclared(b backend, service *corev1.Service) bool {
	if b.ref.Kind == ref.Pod {
		return mayListen(&corev1.Pod{Spec: *b.spec}, service)
	}
	w := in.snap.View(b.ref)
	return w == nil || slices.ContainsFunc(w.Templates, func(t *workload.Template) bool {
		return t.Written() == nil || mayListen(t.Written(), service)
	})
}

// numbers finds what may be a port. One that follows a host's name, as in http://db:5432, is another Pod's.
var numbers = regexp.MustCompile(`(?:^|[\s=,"']|(?:^|[\s="']|0\.0\.0\.0|[\]*+]|\)):)(\d+)\b`)

// mayListen reports whether a Pod's settings mention a number that the Service leads to, as --metrics-port=8080 does. It is also true
// for the ports that people often leave undeclared: that of a main container beside a sidecar's, and one for metrics.
func mayListen(pod *corev1.Pod, service *corev1.Service) bool {
	if len(pod.Spec.Containers) > 1 && len(pod.Spec.Containers[0].Ports) == 0 ||
		!slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return !strings.Contains(p.Name, "metrics") }) {
		return true
	}
	settings := []string{pod.Annotations["prometheus.io/port"]}
	for c := range workload.Containers(&pod.Spec) {
		settings = slices.Concat(settings, c.Command, c.Args)
		for _, env := range c.Env {
			settings = append(settings, env.Value)
		}
		for _, probe := range []*corev1.Probe{c.ReadinessProbe, c.LivenessProbe, c.StartupProbe} {
			if probe != nil {
				settings = append(settings, cmp.Or(probe.HTTPGet, &corev1.HTTPGetAction{}).Port.String(),
					cmp.Or(probe.TCPSocket, &corev1.TCPSocketAction{}).Port.String(), fmt.Sprint(cmp.Or(probe.GRPC, &corev1.GRPCAction{}).Port))
				settings = append(settings, cmp.Or(probe.Exec, &corev1.ExecAction{}).Command...)
			}
		}
	}
	mentioned := sets.New[string]()
	for _, setting := range settings {
		for _, match := range numbers.FindAllStringSubmatch(setting, -1) {
			mentioned.Insert(match[1])
		}
	}
	return slices.ContainsFunc(service.Spec.Ports,
		func(p corev1.ServicePort) bool { return mentioned.Has(servicePort{ServicePort: p}.target()) })
}

func portNumbers(ports []corev1.ContainerPort) string {
	var all []string
	for _, port := range ports {
		if number := strconv.Itoa(int(port.ContainerPort)); !slices.Contains(all, number) {
			all = append(all, number)
		}
	}
	return text.List(all, 6)
}

// describeDeadPort words, for whoever wrote the Service, a port that does not lead to a backend.
func (in *input) describeDeadPort(p servicePort, b backend) Finding {
	var declared []corev1.ContainerPort
	if in.mayName(b.ref) {
		declared = b.ports()
	}
	names := portNames(slices.Values(declared))
	f := Finding{
		Cause:  fmt.Sprintf("%s has no %s, so port %d reaches no Pod", in.name(b.ref), p.describeName(), p.Port),
		WayOut: namePort(p.target(), names),
	}
	switch {
	case p.numbered():
		has := "they do not declare that port"
		if len(declared) > 0 {
			has = in.name(b.ref) + " declares only " + portNumbers(declared)
		}
		f.Cause = fmt.Sprintf("port %d leads to port %s of the Pods, but %s", p.Port, p.target(), has)
		f.WayOut = "set targetPort to the port that they listen on, or declare this one"
	case slices.ContainsFunc(b.ports(), p.leadsTo):
		f.Cause = fmt.Sprintf("%s has the %s in a sidecar, where Kubernetes does not look before 1.33, so port %d reaches no Pod",
			in.name(b.ref), p.describeName(), p.Port)
		f.WayOut = "write the port's number"
	case slices.Contains(names, p.target()):
		f.WayOut = "give both ports the same protocol"
	case in.old != nil && in.Origin == Admission:
		f.WayOut += ", unless the same apply renames it"
	}
	return f
}

// portsLeftBehind finds the ports of a Service that a template's Pods lack, and that no other backend has either.
func (in *input) portsLeftBehind(t *workload.Template, service *corev1.Service) (out []Finding) {
	own, r := backend{spec: &t.Pod().Spec, serves: true}, ref.To(ref.Service, service.Namespace, service.Name)
	if dead := in.deadPorts(service, []backend{own}); dead == nil || dead[0].numbered() && mayListen(t.Pod(), service) {
		return nil
	}
	others, known := in.backends(service.Spec.Selector, func(found []backend) bool { return in.deadPorts(service, append(found, own)) == nil })
	if !known {
		return nil
	}
	for _, p := range in.deadPorts(service, append(others, own)) {
		f := Finding{
			Field: t.Field + ".containers", Subject: r.String() + " " + p.target(), Basis: []ref.Ref{r},
			WayOut: "declare that port, or change the Service's targetPort",
		}
		switch {
		case !in.mayName(r):
			f.Cause = "a Service selects these Pods, but leads to a port that they lack"
		case p.numbered():
			f.Cause = fmt.Sprintf("%s leads to port %s of these Pods, but they declare only %s", r, p.target(), portNumbers(own.ports()))
		case slices.ContainsFunc(own.ports(), p.leadsTo):
			f.Cause = fmt.Sprintf("%s leads to the %s, which is in a sidecar, where Kubernetes does not look before 1.33", r, p.describeName())
			f.WayOut = "write the port's number in the Service"
		default:
			f.Cause = fmt.Sprintf("%s selects these Pods, but they have no %s, so its port %d reaches no Pod", r, p.describeName(), p.Port)
			f.WayOut = "give a container port that name, or change the targetPort"
		}
		out = append(out, f)
	}
	return out
}
