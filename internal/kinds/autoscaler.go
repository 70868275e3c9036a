package kinds

import (
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

var autoscaler = define(ref.HorizontalPodAutoscaler, definition[*autoscalingv2.HorizontalPodAutoscaler]{
	traits:    workload.Traits{SupportsWorkloads: true},
	scheme:    autoscalingv2.AddToScheme,
	keepsHelm: true,
	trim: func(a *autoscalingv2.HorizontalPodAutoscaler) {
		conditions := a.Status.Conditions
		a.Labels, a.Spec.Behavior, a.Status = nil, nil, autoscalingv2.HorizontalPodAutoscalerStatus{}
		for _, c := range conditions {
			if ready.StopsScaling(c) {
				a.Status.Conditions = append(a.Status.Conditions, c)
			}
		}
	},
	indexKey: func(a *autoscalingv2.HorizontalPodAutoscaler) string { return a.Spec.ScaleTargetRef.Name },
	decode: decoding(func(w *workload.View, spec *rawjson.Tolerant[autoscalingv2.HorizontalPodAutoscalerSpec]) {
		if spec.Value != nil {
			w.Object = &autoscalingv2.HorizontalPodAutoscaler{Spec: *spec.Value}
		}
	}),
})

// Scalable are those of Kubernetes' own kinds that an autoscaler can scale.
var Scalable = []ref.Kind{ref.Deployment, ref.StatefulSet, ref.ReplicaSet, ref.ReplicationController}

// ScaleTarget returns what an autoscaler scales. Its controller ignores the version, and also takes a kind in lower case.
func ScaleTarget(namespace string, target autoscalingv2.CrossVersionObjectReference) ref.Ref {
	written := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind()
	for _, kind := range Scalable {
		if written.Group == kind.Group && written.Kind == strings.ToLower(kind.Name) {
			written.Kind = kind.Name
		}
	}
	return ref.To(ref.KindOf(written), namespace, target.Name)
}
