package kinds

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

var statefulSet = define(ref.StatefulSet, definition[*appsv1.StatefulSet]{
	traits:       workload.Traits{Role: workload.LongRunning, Spread: true},
	scheme:       appsv1.AddToScheme,
	wholeIfOwned: true,
	trim: func(s *appsv1.StatefulSet) {
		s.Spec = appsv1.StatefulSetSpec{
			Replicas: s.Spec.Replicas, Ordinals: s.Spec.Ordinals, UpdateStrategy: s.Spec.UpdateStrategy,
			PodManagementPolicy: s.Spec.PodManagementPolicy, Template: trimTemplate(s.Spec.Template),
		}
	},
	state: alone(ready.StatefulSet),
	describe: func(s *appsv1.StatefulSet, object *snapshot.Object) {
		describeTemplates(object, &s.Spec.Template.ObjectMeta)
		object.Idle = ptr.Deref(s.Spec.Replicas, 1) == 0
	},
	decode: decoding(viewStatefulSet),
})

type statefulSetSpec struct {
	daemonSetSpec
	VolumeClaimTemplates []struct {
		Metadata objectMeta `json:"metadata"`
	} `json:"volumeClaimTemplates"`
}

func viewStatefulSet(w *workload.Workload, spec *statefulSetSpec) {
	viewDaemonSet(w, &spec.daemonSetSpec)
	t := w.Templates[0]
	for _, claim := range spec.VolumeClaimTemplates {
		t.ClaimTemplates = append(t.ClaimTemplates, claim.Metadata.Name)
	}
}
