package kinds

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/internal/kinds/upstream"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// unlisted is the entry for any kind that is not in All. A workload can wait for such an object, so trimming keeps its status.
var unlisted = &Kind{definition: definition[metav1.Object]{
	trim: func(object metav1.Object) {
		if u, ok := object.(*unstructured.Unstructured); ok {
			dropLastApplied(u)
			delete(u.Object, "spec")
		}
	},
	state: func(object metav1.Object, _ ready.Related) snapshot.State {
		if u, ok := object.(*unstructured.Unstructured); ok {
			return ready.Custom(u)
		}
		return snapshot.IsReady
	},
}}

// defineUntyped returns the entry of a judged kind that is not cached, and whose CRD may be absent.
func defineUntyped(gvk schema.GroupVersionKind, d definition[*unstructured.Unstructured]) *Kind {
	k := &Kind{Traits: d.traits, ID: ref.KindOf(gvk.GroupKind()), GVK: gvk}
	describeMore := d.describe
	d.trim = dropLastApplied
	d.describe = func(u *unstructured.Unstructured, object *snapshot.Object) {
		raw, _ := u.MarshalJSON() // It was decoded from JSON.
		switch w, err := d.decode(k, u.GetNamespace(), raw); {
		case err != nil:
		case len(w.Templates) == 0:
			object.Route = w.Route
		default:
			first := w.Templates[0]
			blocks := w.MetadataOf(first)
			object.Needs, object.Idle = w.Needs, first.Replicas == 0
			object.PodMeta = &metav1.ObjectMeta{Labels: first.Labels, Annotations: blocks[len(blocks)-1].Annotations}
			if pod := first.Written(); pod != nil {
				object.PodPorts = &pod.Spec
			}
		}
		if describeMore != nil {
			describeMore(u, object)
		}
	}
	k.definition = d.untyped()
	return k
}

// readOnDemand returns the entry of a kind that is read only when a rule needs it, and whose CRD may be absent.
func readOnDemand(id ref.Kind, kind string, traits workload.Traits) *Kind {
	d := definition[*unstructured.Unstructured]{trim: dropLastApplied, state: alone(ready.Custom)}
	return &Kind{Traits: traits, ID: id, GVK: schema.GroupVersionKind{Group: id.Group, Version: "v1", Kind: kind}, definition: d.untyped()}
}

// upstreamKinds returns an entry for each kind that the package upstream has an adapter for.
func upstreamKinds() (kinds []*Kind) {
	d := definition[*unstructured.Unstructured]{
		trim: dropLastApplied,
		state: alone(func(u *unstructured.Unstructured) snapshot.State {
			if state, ok := upstream.State(u); ok {
				return state
			}
			return ready.Custom(u)
		}),
		describe: func(u *unstructured.Unstructured, object *snapshot.Object) {
			if w := upstream.View(u); w != nil {
				object.Needs, object.Uses = w.Needs, w.Uses
			}
		},
		view: func(_ *Kind, u *unstructured.Unstructured) *workload.View { return upstream.View(u) },
	}
	for _, gvk := range upstream.Kinds() {
		kinds = append(kinds, &Kind{Traits: upstream.Traits, ID: ref.KindOf(gvk.GroupKind()), GVK: gvk, definition: d.untyped()})
	}
	return kinds
}

func dropLastApplied(u *unstructured.Unstructured) {
	unstructured.RemoveNestedField(u.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
}
