package workload

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
)

// Maker is what a controller adds to a template when it makes a Pod of it.
type Maker struct {
	// Owner is the Pod's controller.
	Owner ref.Ref
	// Labels are those that the controller generates. Hashes and UIDs are placeholders of the usual length.
	Labels map[string]string
	// Name, Hostname and Subdomain are set for the Pods of a StatefulSet.
	Name, Hostname, Subdomain string
	// Partial is true if the controller may add fields that Sluice does not know. A refused dry run is then only a warning.
	Partial bool
}

// Hash is a placeholder for a pod template's hash. Three in four real hashes have 10 characters, and none has more.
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
	// Name the dry-run Pod with an ordinal that no real Pod has, even during a scale-down, or the API server answers AlreadyExists.
	const farBeyond = 100_000
	return Maker{
		Owner: set, Name: set.Name + "-" + strconv.Itoa(int(end)+farBeyond), Hostname: set.Name + "-" + last, Subdomain: service,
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

// OwnerReference returns the reference that the controller gives its Pods. The owner that it names does not exist.
func (m Maker) OwnerReference() metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: m.Owner.Kind.GroupVersionKind().GroupVersion().String(), Kind: m.Owner.Kind.Name, Name: cmp.Or(m.Owner.Name, "draft"),
		UID: draftUID, Controller: new(true),
	}
}

// StandInImage takes the place of a blank image that OpenShift's image trigger is about to fill in.
const StandInImage = "image-registry.openshift-image-registry.svc:5000/draft/draft@sha256:" +
	"0000000000000000000000000000000000000000000000000000000000000000"

// PodDraft returns a Pod as the controller would send it, but with no owner. It is nil if the template is not known whole.
// It is built from the JSON, so that a field which this build does not know is sent too.
func (t *Template) PodDraft() rawjson.Object {
	var template struct {
		Metadata templateMeta   `json:"metadata"`
		Spec     map[string]any `json:"spec"`
	}
	if t.JSON == nil || kjson.Unmarshal(t.JSON(), &template) != nil || template.Spec == nil {
		return nil
	}
	// With Sluice's annotations, the API server would send the dry-run Pod to Sluice's own webhook.
	maps.DeleteFunc(template.Metadata.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, v1alpha1.Prefix) })
	m := t.Maker
	prefix := draftName(m.Owner.Name) + "-"
	metadata := metav1.ObjectMeta{
		Namespace: m.Owner.Namespace, GenerateName: prefix, Name: cmp.Or(m.Name, prefix+"draft"),
		Labels: labels.Merge(t.Labels, m.Labels), Annotations: template.Metadata.Annotations,
	}
	spec := rawjson.Object(template.Spec)
	for _, field := range t.LeftOut {
		delete(spec, field)
	}
	if m.Hostname != "" {
		spec["hostname"], spec["subdomain"] = m.Hostname, m.Subdomain
	}
	if t.PerNode {
		for _, toleration := range daemonTolerations {
			spec.Append("tolerations", rawjson.Of(&toleration))
		}
	}
	for _, container := range append(spec.Items("initContainers"), spec.Items("containers")...) {
		if t.ImageTrigger && strings.TrimSpace(rawjson.At[string](container, "image")) == "" {
			container["image"] = StandInImage
		}
	}
	for _, name := range t.controllersVolumes() {
		spec.Append("volumes", claimVolume(name, "draft"))
	}
	for _, claim := range t.Claims {
		volume := claimVolume(claim.Volume, claim.Name(0))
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

func claimVolume(name, claim string) map[string]any {
	return map[string]any{"name": name, "persistentVolumeClaim": map[string]any{"claimName": claim}}
}

// controllersVolumes returns the volumes that containers mount but the template does not declare, if the controller may add them.
// For example, a CloneSet adds a volume for each of its claim templates.
func (t *Template) controllersVolumes() []string {
	if !t.Maker.Partial {
		return nil
	}
	missing := t.MountedVolumes()
	for _, v := range t.Volumes {
		delete(missing, v.Name)
	}
	for _, name := range t.ClaimTemplates {
		delete(missing, name)
	}
	return slices.Sorted(maps.Keys(missing))
}
