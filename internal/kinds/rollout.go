package kinds

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/workload"
)

// argoRollout is the Rollout of Argo Rollouts. One that has a workloadRef has no template: its Deployment is judged instead.
var argoRollout = defineUntyped(schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Rollout"},
	definition[*unstructured.Unstructured]{
		traits: workload.Traits{Role: workload.LongRunning},
		state:  alone(ready.Custom),
		decode: decoding(viewRollout),
	})

type rolloutSpec struct {
	Replicas rawjson.Tolerant[int32]                `json:"replicas"`
	Selector rawjson.Tolerant[metav1.LabelSelector] `json:"selector"`
	Template *workload.PodTemplateSpec              `json:"template"`
	Strategy struct {
		Canary    *rollingUpdate `json:"canary"`
		BlueGreen *struct{}      `json:"blueGreen"`
	} `json:"strategy"`
}

func viewRollout(w *workload.Workload, spec *rolloutSpec) {
	if spec.Template == nil || len(spec.Template.Spec.Containers) == 0 {
		return
	}
	w.Selector = spec.Selector.Value
	t := w.AddPodTemplate("spec.template", spec.Template)
	t.Replicas, t.Maker = spec.Replicas.Or(1), workload.MadeByReplicaSet(w.Ref, "rollouts-pod-template-hash")
	switch strategy := spec.Strategy; {
	case strategy.BlueGreen != nil:
		t.Rollout = workload.Rollout{Field: "spec.strategy", Keeps: t.Replicas, WayOut: "use a canary with a maxSurge of 0"}
	case strategy.Canary != nil:
		t.Rollout = workload.Rollout{Field: "spec.strategy", Keeps: strategy.Canary.keeps(t.Replicas), WayOut: "raise maxUnavailable"}
	}
}
