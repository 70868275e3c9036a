package kinds

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Describe computes what the rules and holds need to know about a cached object. id is the kind as spelt in the reference.
func Describe(id ref.Kind, raw metav1.Object, related ready.Related) *snapshot.Object {
	k := For(raw)
	object := &snapshot.Object{
		Ref:     ref.To(id, raw.GetNamespace(), raw.GetName()),
		Traits:  k.Traits,
		Version: raw.GetLabels()[v1alpha1.LabelVersion],
		Result:  v1alpha1.Stopped,
		Raw:     raw,
	}
	switch {
	case object.Deleting():
		object.State = snapshot.Waits("is being deleted")
	case k.state == nil:
		object.State = snapshot.IsReady
	default:
		object.State = k.state(raw, related)
	}
	if k.describe != nil {
		k.describe(raw, object)
	}
	return object
}

// DescribeWorkload is Describe for an object whose state depends on no other.
func DescribeWorkload(raw metav1.Object) *snapshot.Object { return Describe(For(raw).ID, raw, nil) }

// describeTemplate records a workload's pod template, dependencies and locks, and skips annotations that cannot be parsed.
// between has the annotations of any enclosing templates, such as a CronJob's jobTemplate, outermost first.
func describeTemplate(object *snapshot.Object, template *corev1.PodTemplateSpec, between ...map[string]string) {
	object.PodMeta, object.PodPorts = &template.ObjectMeta, &template.Spec
	describeNeeds(object, append(between, template.Annotations)...)
}

func describeNeeds(object *snapshot.Object, inner ...map[string]string) {
	blocks := []workload.Metadata{{Annotations: object.Raw.GetAnnotations()}}
	for _, annotations := range inner {
		blocks = append(blocks, workload.Metadata{Annotations: annotations})
	}
	object.Needs, _ = workload.ParseNeeds(object.Ref.Namespace, blocks...)
}

// resultOf turns the state of a Job or Pod that may have finished into its result.
func resultOf(state snapshot.State) v1alpha1.Result {
	switch state.Phase {
	case snapshot.Ready:
		return v1alpha1.Succeeded
	case snapshot.Failed:
		return v1alpha1.Failed
	default:
		return v1alpha1.Stopped
	}
}
