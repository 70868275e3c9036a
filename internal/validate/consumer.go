package validate

import (
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Consumer is what the rule still-used knows of a workload that may start a Pod. One is kept for each, so it is small. It never changes.
type Consumer struct {
	Ref ref.Ref

	// from is the version of the workload that the Consumer was made from.
	from revision
	// controller is nil unless the workload has one of a kind that can be a Consumer too.
	controller *owner
	waived     bool
	needs      []need
}

// revision has all that changes when a workload's Consumer does. Generation is 0 where it cannot tell.
type revision struct {
	uid, controller types.UID
	generation      int64
	waivers         string
}

func revisionOf(object *snapshot.Object) revision {
	r := revision{uid: object.Raw.GetUID(), waivers: object.Raw.GetAnnotations()[v1alpha1.AnnotationIgnore]}
	if c := metav1.GetControllerOfNoCopy(object.Raw); c != nil {
		r.controller = c.UID
	}
	if object.Role != workload.Managed { // What an Operation needs depends on its status too.
		r.generation = object.Raw.GetGeneration()
	}
	return r
}

// HoldsFor reports whether a Consumer, which may be nil, is also that of a later version of its workload. Most changes are to the status.
func (c *Consumer) HoldsFor(object *snapshot.Object) bool {
	return c != nil && c.from.generation != 0 && c.from == revisionOf(object)
}

type owner struct {
	kind ref.Kind
	name string
}

// need is a ConfigMap, Secret or ServiceAccount of the workload's namespace. Key is "" for the object as a whole.
type need struct {
	kind      ref.Kind
	name, key string
	use       needUse
}

type needUse uint8

const (
	// toStart is for what no Pod starts without.
	toStart needUse = iota
	// beside is for a pull Secret, and for what an object needs outside its pod templates.
	beside
	// asFile is for a key that is mounted with subPath. It is needed even if the volume is optional.
	asFile
)

// MayBeConsumer reports whether objects of a kind can have a Consumer.
func MayBeConsumer(k *kinds.Kind) bool {
	return k.Judged() && k.Role != workload.NoPods && k.Role != workload.Foreign
}

// StartsPods reports whether a workload may start another Pod, and so has a Consumer.
func StartsPods(object *snapshot.Object) bool {
	retired := object.Intermediate && object.Idle && metav1.GetControllerOfNoCopy(object.Raw) != nil
	return object.Result == v1alpha1.Stopped && !retired && !object.Deleting()
}

// ConsumerOf returns the Consumer of a workload that StartsPods.
func ConsumerOf(w *workload.View, object *snapshot.Object) *Consumer {
	c := &Consumer{Ref: w.Ref, from: revisionOf(object), waived: waivedRules(w)[StillUsed]}
	if above := w.Controller; above != nil {
		if kind := ref.Owner("", above).Kind; MayBeConsumer(kinds.Of(kind)) {
			c.controller = &owner{kind, above.Name}
		}
	}
	var needs []need
	note := func(r ref.Ref, key string, use needUse) {
		if kinds.Of(r.Kind).NeededByPods && r.Namespace == w.Ref.Namespace && !alwaysThere(r) {
			needs = append(needs, need{r.Kind, r.Name, key, use})
		}
	}
	for _, source := range w.Sources {
		note(source.Ref, source.Key, beside)
	}
	op, _ := w.Object.(*v1alpha1.Operation)
	for _, t := range w.Templates {
		if op != nil && !t.Teardown && !op.Spec.Repeats() && object.State.Phase != snapshot.Waiting {
			continue
		}
		for r := range t.References(w.Ref.Namespace) {
			switch {
			case r.Optional:
			case r.Use == workload.ForImagePull:
				note(r.Ref, r.Key, beside)
			default:
				note(r.Ref, r.Key, toStart)
			}
		}
		for key, target := range subPathKeys(t, w.Ref.Namespace) {
			note(target, key, asFile)
		}
	}
	c.needs = slices.Clone(needs) // The copy has no spare capacity.
	return c
}

// Needed yields the objects that the workload refers to. It may yield one several times.
func (c *Consumer) Needed() iter.Seq[ref.Ref] {
	return func(yield func(ref.Ref) bool) {
		for _, n := range c.needs {
			if !yield(ref.To(n.kind, c.Ref.Namespace, n.name)) {
				return
			}
		}
	}
}

// topmostOwner returns the Deployment of a ReplicaSet, for example, or else the workload itself. It returns nil if an owner has
// been deleted, so that the garbage collector is on its way.
func (c *Consumer) topmostOwner(all Consumers) *Consumer {
	const mostOwners = 8 // They may form a cycle.
	for range mostOwners {
		if c.controller == nil {
			break
		}
		owner := all.Get(ref.To(c.controller.kind, c.Ref.Namespace, c.controller.name))
		if owner == nil || owner.from.uid != c.from.controller {
			return nil
		}
		c = owner
	}
	return c
}

// subPathKeys yields each key that a container mounts as a single file, with the object that may have it.
func subPathKeys(t *workload.Template, namespace string) iter.Seq2[string, ref.Ref] {
	return func(yield func(string, ref.Ref) bool) {
		for c := range t.AllContainers() {
			for _, mount := range c.VolumeMounts {
				i := slices.IndexFunc(t.Volumes, func(v workload.Volume) bool { return v.Name == mount.Name })
				if mount.SubPath == "" || i < 0 {
					continue
				}
				for _, source := range t.Volumes[i].FileSources(namespace) {
					if len(source.Items) == 0 && !yield(mount.SubPath, source.Ref) {
						return
					}
				}
			}
		}
	}
}
