package workload

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/rawjson"
)

// DryRun is what the API server has answered to the dry runs for one template.
type DryRun struct {
	// Pod is the Pod after the cluster's mutations. It is nil unless the Pod was admitted.
	Pod *corev1.Pod
	// Refusals has at most one entry for the Pod, and one for each claim template.
	Refusals []Refusal
	// Unanswered is true if the Pod's dry run failed, or met a webhook that is down. Nothing is then known of the cluster's mutations.
	Unanswered bool
}

// Unanswered reports whether the template has had a dry run that got no answer.
func (t *Template) Unanswered() bool { return t.DryRun != nil && t.DryRun.Unanswered }

// Admitted returns the Pod after the cluster's mutations: that of the dry run, or else the Sample. It is nil if there is neither.
func (t *Template) Admitted() *corev1.Pod {
	if t.DryRun != nil && t.DryRun.Pod != nil {
		return t.DryRun.Pod
	}
	return t.Sample
}

// UseSample uses an existing Pod as the model for the template's next Pod, without its assignment to a node.
func (t *Template) UseSample(pod *corev1.Pod) {
	sample, written := *pod, t.Written()
	if sample.Spec.NodeName = written.Spec.NodeName; t.PerNode {
		sample.Spec.Affinity = written.Spec.Affinity // A DaemonSet binds each Pod to its node with an affinity.
	}
	t.Sample = &sample
}

// AsAdmitted returns a copy of the template with the spec of the admitted Pod, including what webhooks have injected.
// Its list indexes may not match the user's, since an injected container may come first. If there is no admitted Pod, it returns t.
func (t *Template) AsAdmitted() *Template {
	pod := t.Admitted()
	if pod == nil {
		return t
	}
	admitted := *t
	admitted.PodSpec, admitted.pod, admitted.decoded = TemplateOf(&pod.Spec).PodSpec, pod, true
	admitted.ClaimTemplates = append(t.controllersVolumes(), t.ClaimTemplates...)
	// A ServiceAccount adds its pull Secrets to every Pod, whether or not an image needs them.
	admitted.ImagePullSecrets = t.ImagePullSecrets
	return &admitted
}

// Pod returns the admitted Pod if there is one, and otherwise the Written one. The result is shared: never change it.
func (t *Template) Pod() *corev1.Pod {
	if pod := t.Admitted(); pod != nil {
		return pod
	}
	return t.Written()
}

// Written returns the Pod that the template describes, with those defaults that only a Pod gets.
// It is nil if the template is not known whole, or has a value of the wrong type.
func (t *Template) Written() *corev1.Pod {
	if t.decoded || t.JSON == nil {
		return t.pod
	}
	t.decoded = true
	var template struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Spec corev1.PodSpec `json:"spec"`
	}
	if t.mismatch = rawjson.Unmarshal(t.JSON(), &template); t.mismatch != nil {
		return nil
	}
	t.pod = &corev1.Pod{Spec: template.Spec}
	t.pod.Namespace, t.pod.Labels, t.pod.Annotations = t.Maker.Owner.Namespace, t.Labels, template.Metadata.Annotations
	if t.PerNode {
		t.pod.Spec.Tolerations = append(t.pod.Spec.Tolerations, daemonTolerations...)
	}
	for c := range Containers(&t.pod.Spec) {
		setPodDefaults(c, t.pod.Spec.HostNetwork)
	}
	return t.pod
}

// Mismatch returns the path of the first value of the wrong type, and what is wrong with it. The path is "" if there is none.
func (t *Template) Mismatch() (field, problem string) {
	var mismatch *json.SemanticError
	if t.Written(); !errors.As(t.mismatch, &mismatch) {
		return "", ""
	}
	root := strings.TrimSuffix(strings.TrimSuffix(t.Field, "spec"), ".")
	return FieldOf(root, mismatch.JSONPointer), rawjson.DescribeMismatch(mismatch)
}

func setPodDefaults(c *corev1.Container, hostNetwork bool) {
	for name, limit := range c.Resources.Limits {
		if _, set := c.Resources.Requests[name]; !set {
			if c.Resources.Requests == nil {
				c.Resources.Requests = corev1.ResourceList{}
			}
			c.Resources.Requests[name] = limit
		}
	}
	for i := range c.Ports {
		port := &c.Ports[i]
		if port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP); hostNetwork && port.HostPort == 0 {
			port.HostPort = port.ContainerPort
		}
	}
}

// Containers yields the init and sidecar containers of a pod spec, then the ordinary ones.
func Containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// RunningContainers yields the containers that run for as long as the Pod does: the sidecars and the ordinary ones.
func RunningContainers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		position := 0
		for c := range Containers(spec) {
			position++
			ends := position <= len(spec.InitContainers) && ptr.Deref(c.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways
			if !ends && !yield(c) {
				return
			}
		}
	}
}

// Ports yields the ports of the RunningContainers.
func Ports(spec *corev1.PodSpec) iter.Seq[corev1.ContainerPort] {
	return func(yield func(corev1.ContainerPort) bool) {
		for c := range RunningContainers(spec) {
			for _, port := range c.Ports {
				if !yield(port) {
					return
				}
			}
		}
	}
}

// SameAs reports whether a pod template is the same as its stored version, which may be nil. It does not compare claim templates.
func (t *Template) SameAs(other *Template) bool {
	return other != nil && t.JSON != nil && other.JSON != nil && (t.Unchanged || bytes.Equal(t.JSON(), other.JSON()))
}
