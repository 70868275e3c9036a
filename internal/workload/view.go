// Package workload is the one view of an object that rules and defaults read: its pod templates, references and locks.
package workload

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
)

// View is what Sluice reads of an object. Every Field is a path in the user's own object.
type View struct {
	Ref ref.Ref
	Traits
	UID    types.UID
	Labels map[string]string
	// Controller is the controlling owner, if there is one.
	Controller *metav1.OwnerReference
	Deleting   bool
	Finalizers []string

	// Metadata has the object's own metadata, then that of each of its templates, outermost first.
	Metadata []Metadata
	// Needs is all that the object waits for before it is ready. Each Template has what its own Pods are held for.
	Needs
	// Templates are the object's pod templates.
	Templates []*Template
	// Borrowed is a pod template that belongs to another object, as with a Rollout's workloadRef. Faults in it are reported on that
	// object, so only the rules that count replicas read it here. It has no pod spec until Borrow is called.
	Borrowed *Template
	// Sources are the objects that this object refers to outside its pod templates.
	Sources []Source
	// Uses are another operator's datasets that the object needs. Sluice takes no lock on them.
	Uses []Dependency
	// Faults are what is wrong within the object itself.
	Faults Faults

	// Selector is that of a long-running workload, if it has one.
	Selector *metav1.LabelSelector

	// Route is nil unless the object is an Ingress or a route of the Gateway API.
	Route *Route
	// Scaled is the workload that a HorizontalPodAutoscaler scales. It is nil until a rule needs its Pods.
	Scaled *View

	// Children are objects that Sluice will create from this one. The API server validates them in a dry run.
	Children []Child
	// Creates are the resources that whoever changes the spec must be allowed to create.
	Creates []schema.GroupResource
	// Object is the whole object, typed for a Service, a claim, an autoscaler and Sluice's kinds, and unstructured for other operators'.
	Object any
}

// Metadata is one object's or template's metadata.
type Metadata struct {
	// Field is the path of the metadata, such as spec.template.metadata.
	Field       string
	Labels      map[string]string
	Annotations map[string]string
	// Absent is true for a template that has no metadata at all.
	Absent bool
	// Scope is that of the Template.
	Scope string
}

// AnnotationField is the path of one of its annotations.
func (m Metadata) AnnotationField(key string) string {
	return m.Field + ".annotations[" + text.Safe(key) + "]"
}

// Source is an object that must exist, or one key of a ConfigMap or Secret.
type Source struct {
	Ref   ref.Ref
	Key   string
	Field string
}

// Child is an object that Sluice will create. Field and Scope map the API server's errors back to the user's object.
type Child struct {
	// Object has an apiVersion and a kind. Its name and namespace are filled in.
	Object map[string]any
	// Field is the path in the user's object that Object was built from, such as spec.jobTemplate.
	Field string
	// Scope is that of the Template.
	Scope string
}

// New returns the view of an object's own metadata.
func New(kind ref.Kind, traits Traits, meta metav1.Object) *View {
	return &View{
		Traits:     traits,
		Ref:        ref.To(kind, meta.GetNamespace(), meta.GetName()),
		UID:        meta.GetUID(),
		Labels:     meta.GetLabels(),
		Controller: metav1.GetControllerOfNoCopy(meta),
		Deleting:   meta.GetDeletionTimestamp() != nil,
		Finalizers: meta.GetFinalizers(),
		Metadata:   append(make([]Metadata, 0, 2), Metadata{Field: "metadata", Labels: meta.GetLabels(), Annotations: meta.GetAnnotations()}),
	}
}

// Annotation returns the outermost value of an annotation, and the metadata that has it.
func (w *View) Annotation(key string) (value string, metadata *Metadata) {
	return Outermost(w.Metadata, key)
}

// Outermost returns the first value that the metadata blocks give an annotation, and the metadata that has it.
func Outermost(blocks []Metadata, key string) (value string, metadata *Metadata) {
	for i := range blocks {
		if value, ok := blocks[i].Annotations[key]; ok {
			return value, &blocks[i]
		}
	}
	return "", nil
}

// Mirror reports whether the object is the API server's copy of a static Pod, which Sluice can neither hold nor refuse.
func (w *View) Mirror() bool {
	_, mirror := w.Metadata[0].Annotations[corev1.MirrorPodAnnotationKey]
	return mirror && w.Role == SinglePod
}

// AllNeeds returns the object's Needs together with those of its teardown template, if it has one.
func (w *View) AllNeeds() Needs {
	all := w.Needs
	for _, pod := range w.Templates {
		if pod.Teardown {
			all = all.Join(pod.Needs)
		}
	}
	return all
}

// WantsSpread is false if the workload has turned the default anti-affinity off.
func (w *View) WantsSpread() bool {
	value, _ := w.Annotation(v1alpha1.AnnotationSpread)
	return value != "false"
}

// MetadataOf returns the metadata blocks that apply to the Pods of one template, outermost first.
func (w *View) MetadataOf(t *Template) []Metadata {
	return slices.DeleteFunc(slices.Clone(w.Metadata), func(m Metadata) bool { return m.Scope != "" && m.Scope != t.Scope })
}

// Counterpart returns w's template that corresponds to t, which is from another version of the same object, or nil. w may be nil.
func (w *View) Counterpart(t *Template) *Template {
	if w == nil {
		return nil
	}
	for _, own := range w.AllTemplates() {
		if own.Scope == t.Scope && own.Teardown == t.Teardown {
			return own
		}
	}
	return nil
}

// AllTemplates returns the Templates, and the Borrowed one.
func (w *View) AllTemplates() []*Template {
	if w.Borrowed == nil {
		return w.Templates
	}
	return append(slices.Clip(w.Templates), w.Borrowed)
}

// Borrow fills in w.Borrowed from lender, the Deployment that has the template. Both w and lender may be nil.
func (w *View) Borrow(lender *View) {
	if w == nil || w.Borrowed == nil || lender == nil || lender.Ref != w.Borrowed.From {
		return
	}
	t, from := w.Borrowed, lender.Templates[0]
	t.PodSpec, t.Labels, t.JSON, t.ImageTrigger, t.Unchanged = from.PodSpec, from.Labels, from.JSON, from.ImageTrigger, from.Unchanged
	w.Selector = cmp.Or(w.Selector, lender.Selector)
}
