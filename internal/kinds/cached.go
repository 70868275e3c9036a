package kinds

import (
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Trim drops, in place, all that Sluice does not read of an object. Trimming twice equals trimming once.
// A trimmed object must never be written back whole.
func Trim(object metav1.Object) {
	k := For(object)
	object.SetManagedFields(nil)
	object.SetNamespace(intern(object.GetNamespace()))
	if k.wholeIfOwned && ownedBySluice(object) {
		return
	}
	if _, custom := object.(*unstructured.Unstructured); !custom {
		object.SetAnnotations(keptAnnotations(object.GetAnnotations(), k.keepsHelm, k.keepsAnnotations...))
	}
	if k.trim != nil {
		k.trim(object)
	}
}

func ownedBySluice(object metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && strings.HasPrefix(owner.APIVersion, v1alpha1.Prefix)
}

// kubernetesAnnotations are the Kubernetes annotations that a cached object keeps, because a rule reads them.
var kubernetesAnnotations = []string{
	corev1.MirrorPodAnnotationKey, corev1.BetaStorageClassAnnotation, scheduling.DefaultClass, scheduling.BetaDefaultClass,
	scheduling.ScaleDownDisabled,
}

func ownAnnotations(all map[string]string) map[string]string { return keptAnnotations(all, false) }

func keptAnnotations(all map[string]string, helm bool, more ...string) (kept map[string]string) {
	for key, value := range all {
		ofHelm := key == workload.HelmRelease || key == workload.HelmResourcePolicy || strings.HasPrefix(key, workload.HelmHook)
		if strings.HasPrefix(key, v1alpha1.Prefix) || slices.Contains(kubernetesAnnotations, key) || helm && ofHelm ||
			slices.Contains(more, key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

func trimTemplate(t corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	sidecars := portsOnly(workload.Ports(&corev1.PodSpec{InitContainers: t.Spec.InitContainers}))
	if sidecars != nil {
		sidecars[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: t.Labels, Annotations: ownAnnotations(t.Annotations)},
		Spec: corev1.PodSpec{
			InitContainers: sidecars, Containers: portsOnly(workload.Ports(&corev1.PodSpec{Containers: t.Spec.Containers})),
		},
	}
}

// portsOnly collects some ports into one container, which replaces theirs in a cached object.
func portsOnly(all iter.Seq[corev1.ContainerPort]) []corev1.Container {
	kept := slices.Collect(all)
	if len(kept) == 0 {
		return nil
	}
	return []corev1.Container{{Ports: kept}}
}

// skipPodSpecs decodes only the ports of a pod spec. The spec is most of a workload's JSON, and Trim would drop the rest anyway.
var skipPodSpecs = json.JoinOptions(rawjson.Lenient, json.WithUnmarshalers(json.UnmarshalFunc(func(raw []byte, spec *corev1.PodSpec) error {
	type container struct {
		RestartPolicy *corev1.ContainerRestartPolicy           `json:"restartPolicy"`
		Ports         rawjson.Tolerant[[]corev1.ContainerPort] `json:"ports"`
	}
	var ports struct {
		InitContainers []container `json:"initContainers"`
		Containers     []container `json:"containers"`
	}
	err := rawjson.Unmarshal(raw, &ports)
	for _, c := range ports.InitContainers {
		spec.InitContainers = append(spec.InitContainers, corev1.Container{RestartPolicy: c.RestartPolicy, Ports: c.Ports.Or(nil)})
	}
	for _, c := range ports.Containers {
		spec.Containers = append(spec.Containers, corev1.Container{Ports: c.Ports.Or(nil)})
	}
	return err
})))

// DecodeTrimmed decodes an object and trims it as the caches do. Of a workload's pod template spec, only the ports remain.
func DecodeTrimmed(id ref.Kind, raw []byte) (metav1.Object, error) {
	k, options := Of(id), rawjson.Lenient
	if k.TakesAnnotations() && k.Role != workload.SinglePod {
		options = skipPodSpecs
	}
	object, err := k.unmarshal(raw, options)
	if err != nil {
		return nil, err
	}
	Trim(object)
	return object, nil
}

func (k *Kind) unmarshal(raw []byte, options json.Options) (metav1.Object, error) {
	if k.New == nil {
		u := &unstructured.Unstructured{}
		err := kjson.Unmarshal(raw, &u.Object)
		if u.GetKind() == "" { // The items of a list have none, unless they are of a CRD.
			u.SetGroupVersionKind(k.GVK)
		}
		return u, err
	}
	object := k.New()
	return object, json.Unmarshal(raw, object, options)
}

// IndexKey is the one key under which the caches file an object, or "".
func IndexKey(object metav1.Object) string {
	if k := For(object); k.indexKey != nil {
		return k.indexKey(object)
	}
	return ""
}

// SpecChanged compares two cached versions of an object. A Service and an autoscaler have no generation.
func SpecChanged(before, after metav1.Object) bool {
	switch was := before.(type) {
	case *corev1.Service:
		return !equality.Semantic.DeepEqual(was.Spec, after.(*corev1.Service).Spec)
	case *autoscalingv2.HorizontalPodAutoscaler:
		return !equality.Semantic.DeepEqual(was.Spec, after.(*autoscalingv2.HorizontalPodAutoscaler).Spec)
	}
	return before.GetGeneration() != after.GetGeneration()
}
