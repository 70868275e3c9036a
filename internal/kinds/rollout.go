package kinds

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// argoRollout is the Rollout of Argo Rollouts.
var argoRollout = defineUntyped(schema.GroupVersionKind{Group: ref.Rollout.Group, Version: "v1alpha1", Kind: "Rollout"},
	definition[*unstructured.Unstructured]{
		traits: workload.Traits{Role: workload.LongRunning},
		state:  alone(ready.Rollout),
		describe: func(u *unstructured.Unstructured, object *snapshot.Object) {
			replicas, set, _ := unstructured.NestedInt64(u.Object, "spec", "replicas")
			object.Idle = set && replicas == 0
			var from workloadRef
			from.Kind, from.Name = rawjson.At[string](u.Object, "spec", "workloadRef", "kind"),
				rawjson.At[string](u.Object, "spec", "workloadRef", "name")
			object.TemplateFrom = from.deployment(u.GetNamespace())
		},
		revision: revisionOfReplicaSets(rolloutRevision),
		decode:   decoding(viewRollout),
	})

const rolloutHashLabel = "rollouts-pod-template-hash"

type rolloutSpec struct {
	Replicas    rawjson.Tolerant[int32]                `json:"replicas"`
	Selector    rawjson.Tolerant[metav1.LabelSelector] `json:"selector"`
	Template    *workload.PodTemplateSpec              `json:"template"`
	WorkloadRef workloadRef                            `json:"workloadRef"`
	Strategy    struct {
		Canary *struct {
			rollingUpdate
			TrafficRouting *struct{} `json:"trafficRouting"`
		} `json:"canary"`
		BlueGreen *struct{} `json:"blueGreen"`
	} `json:"strategy"`
}

// workloadRef names the object whose pod template a Rollout uses. That is usually a Deployment with no replicas of its own.
type workloadRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// deployment returns the zero Ref unless a Deployment is named.
func (r workloadRef) deployment(namespace string) ref.Ref {
	if r.Kind != ref.Deployment.Name || r.Name == "" {
		return ref.Ref{}
	}
	return ref.To(ref.Deployment, namespace, r.Name)
}

func viewRollout(w *workload.View, spec *rolloutSpec) {
	var t *workload.Template
	switch from := spec.WorkloadRef.deployment(w.Ref.Namespace); {
	case spec.Template != nil && len(spec.Template.Spec.Containers) > 0:
		t = w.AddPodTemplate("spec.template", spec.Template)
	case from.Name != "":
		t = &workload.Template{Field: "spec.workloadRef.template.spec", Role: w.Role, From: from}
		w.Borrowed, w.Sources = t, []workload.Source{{Ref: from, Field: "spec.workloadRef.name"}}
	default:
		return
	}
	w.Selector = spec.Selector.Value
	t.Replicas, t.Maker = spec.Replicas.Or(1), workload.MadeByReplicaSet(w.Ref, rolloutHashLabel)
	t.Maker.Partial = w.Borrowed != nil
	switch strategy := spec.Strategy; {
	case strategy.BlueGreen != nil:
		t.Rollout = workload.Rollout{Field: "spec.strategy", Keeps: t.Replicas, WayOut: "use a canary with a maxSurge of 0"}
	case strategy.Canary == nil:
	case strategy.Canary.TrafficRouting != nil:
		t.Rollout = workload.Rollout{
			Field: "spec.strategy", Keeps: t.Replicas, WayOut: "make room for the new Pods, since with trafficRouting maxUnavailable does not count",
		}
	default:
		t.Rollout = workload.Rollout{Field: "spec.strategy", Keeps: strategy.Canary.keeps(t.Replicas), WayOut: "raise maxUnavailable"}
	}
}
