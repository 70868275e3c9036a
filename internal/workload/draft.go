package workload

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
)

// Maker is what a controller adds to a template when it makes a Pod of it.
type Maker struct {
	// Owner is the Pod's controller.
	Owner ref.Ref
	// Labels are the generated ones. A hash or a UID is stood in for by a text of its usual length.
	Labels map[string]string
	// Name, Hostname and Subdomain are set for the Pods of a StatefulSet.
	Name, Hostname, Subdomain string
	// Partial is true if the controller is unknown, and may fill in what the template leaves out.
	Partial bool
}

// Hash stands in for the hash of a pod template, which has 10 characters in three cases of four, and never more.
const Hash = "5d8f7c9b64"

const draftUID = "00000000-0000-0000-0000-000000000000"

// MadeByJob returns the Maker of the Pods of a Job, or of a Job that the given object creates.
func MadeByJob(workload ref.Ref) Maker {
	name := draftName(workload.Name)
	return Maker{Owner: ref.To(ref.Job, workload.Namespace, name), Labels: map[string]string{
		batchv1.JobNameLabel: name, "job-name": name, batchv1.ControllerUidLabel: draftUID, "controller-uid": draftUID,
	}}
}

// MadeByReplicaSet returns the Maker of the Pods of a workload that has one ReplicaSet for each revision.
func MadeByReplicaSet(workload ref.Ref, hashLabel string) Maker {
	return Maker{
		Owner: ref.To(ref.ReplicaSet, workload.Namespace, draftName(workload.Name)+"-"+Hash), Labels: map[string]string{hashLabel: Hash},
	}
}

// MadeByStatefulSet returns the Maker of the Pods of a StatefulSet whose ordinals are below the given one.
func MadeByStatefulSet(set ref.Ref, service string, end int32) Maker {
	last := strconv.Itoa(int(max(end-1, 0)))
	// The draft has an ordinal that no Pod has, or the API server would answer that it exists.
	return Maker{
		Owner: set, Name: set.Name + "-" + strconv.Itoa(int(end)), Hostname: set.Name + "-" + last, Subdomain: service,
		Labels: map[string]string{
			appsv1.StatefulSetRevisionLabel: set.Name + "-" + Hash, appsv1.StatefulSetPodNameLabel: set.Name + "-" + last,
			appsv1.PodIndexLabel: last,
		},
	}
}

// draftName shortens a name as far as the API server does before it appends to a generateName.
func draftName(name string) string {
	const longest = 52
	return cmp.Or(strings.TrimRight(name[:min(len(name), longest)], "-."), "draft")
}

// daemonTolerations are those that the DaemonSet controller gives every Pod.
var daemonTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeDiskPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeMemoryPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodePIDPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
}

// PodDraft returns a Pod as the controller would send it, or nil if the template is not known whole.
// It is built from the JSON, so that a field which this build does not know is sent too.
func (t *Template) PodDraft() rawjson.Object {
	var template struct {
		Metadata templateMeta   `json:"metadata"`
		Spec     map[string]any `json:"spec"`
	}
	if t.JSON == nil || kjson.Unmarshal(t.JSON(), &template) != nil || template.Spec == nil {
		return nil
	}
	// With Sluice's annotations, the draft would be sent to Sluice, to hold a Pod that is never stored.
	maps.DeleteFunc(template.Metadata.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, v1alpha1.Prefix) })
	m := t.Maker
	prefix := draftName(m.Owner.Name) + "-"
	metadata := metav1.ObjectMeta{
		Namespace: m.Owner.Namespace, GenerateName: prefix, Name: cmp.Or(m.Name, prefix+"draft"),
		Labels: labels.Merge(t.Labels, m.Labels), Annotations: template.Metadata.Annotations,
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: m.Owner.Kind.GroupVersionKind().GroupVersion().String(), Kind: m.Owner.Kind.Name, Name: cmp.Or(m.Owner.Name, "draft"),
			UID: draftUID, Controller: new(true),
		}},
	}
	spec := rawjson.Object(template.Spec)
	if m.Hostname != "" {
		spec["hostname"], spec["subdomain"] = m.Hostname, m.Subdomain
	}
	if t.PerNode {
		for _, toleration := range daemonTolerations {
			spec.Append("tolerations", rawjson.Of(&toleration))
		}
	}
	for _, claim := range t.Claims {
		volume := map[string]any{"name": claim.Volume, "persistentVolumeClaim": map[string]any{"claimName": claim.Name(0)}}
		own := spec.Items("volumes")
		if i := slices.IndexFunc(own, func(v rawjson.Object) bool { return v["name"] == claim.Volume }); i >= 0 {
			clear(own[i])
			maps.Copy(own[i], volume)
		} else {
			spec.Append("volumes", volume)
		}
	}
	return rawjson.Object{"apiVersion": "v1", "kind": ref.Pod.Name, "metadata": rawjson.Of(&metadata), "spec": template.Spec}
}

// DryRun is what the API server has answered to the dry runs for one template.
type DryRun struct {
	// Pod is the Pod after the cluster's mutations. It is nil unless the Pod was admitted.
	Pod *corev1.Pod
	// Refusals has at most one entry for the Pod, and one for each claim template.
	Refusals []Refusal
}

// Refusal is the API server's reason for not admitting a draft.
type Refusal struct {
	metav1.Status
	// Draft is the object that was sent.
	Draft rawjson.Object
	// Claim is the template of a refused claim, and nil for a refused Pod.
	Claim *ClaimTemplate
}

// Admitted returns the Pod after the cluster's mutations, or nil if that is not known.
func (t *Template) Admitted() *corev1.Pod {
	if t.DryRun == nil {
		return nil
	}
	return t.DryRun.Pod
}

// Pod returns the best that is known of the Pods: the admitted Pod, or else the Written one. It is shared: never change it.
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
	field = strings.TrimSuffix(t.Field, "spec")
	for token := range mismatch.JSONPointer.Tokens() {
		if i, err := strconv.Atoi(token); err == nil {
			field = Index(strings.TrimSuffix(field, "."), i) + "."
		} else {
			field += token + "."
		}
	}
	return text.Safe(strings.TrimSuffix(field, ".")), rawjson.DescribeMismatch(mismatch)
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

// Ports yields the ports of the containers that run for as long as the Pod does: the ordinary ones and the sidecars.
func Ports(spec *corev1.PodSpec) iter.Seq[corev1.ContainerPort] {
	return func(yield func(corev1.ContainerPort) bool) {
		position := 0
		for c := range Containers(spec) {
			if position++; position <= len(spec.InitContainers) && ptr.Deref(c.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways {
				continue
			}
			for _, port := range c.Ports {
				if !yield(port) {
					return
				}
			}
		}
	}
}

// SameAs reports whether two templates make the same Pods and claims. Other may be nil.
func (t *Template) SameAs(other *Template) bool {
	return other != nil && t.JSON != nil && other.JSON != nil && bytes.Equal(t.JSON(), other.JSON())
}
