package pool

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// View returns the view of a PoolSet. Its Needs are those of all pools together, without the references among them.
func View(set *v1alpha1.PoolSet) *workload.Workload {
	w := workload.New(ref.PoolSet, set)
	w.Object = set
	w.Creates = []schema.GroupResource{appsv1.Resource("statefulsets"), corev1.Resource("services")}
	pools := All(set)
	w.Faults = setFaults(pools)
	order, inside := OrderOf(pools), owners(pools)
	for _, p := range pools {
		deps, afterFaults := p.Dependencies()
		needs, annotationFaults := p.Needs()
		w.Faults = slices.Concat(w.Faults, p.faults(), afterFaults, annotationFaults, order.Cycles(p))
		w.Levels = append(w.Levels, p.level())
		w.After, w.Reads, w.Writes = union(w.After, append(deps, needs.After...)), union(w.Reads, needs.Reads), union(w.Writes, needs.Writes)
		p.addTemplate(w, needs)
	}
	w.After = slices.DeleteFunc(w.After, func(d workload.Dependency) bool { return inside[d.Ref.Object()] != ref.Ref{} })
	w.Reads = slices.DeleteFunc(w.Reads, func(d workload.Dependency) bool { return workload.Has(w.Writes, d.Ref) })
	return w
}

func union(deps, more []workload.Dependency) []workload.Dependency {
	for _, dep := range more {
		if !workload.Has(deps, dep.Ref) {
			deps = append(deps, dep)
		}
	}
	return deps
}

// addTemplate adds the pool's pod spec, with the ConfigMaps mounted as Build mounts them, and its draft.
func (p Pool) addTemplate(w *workload.Workload, needs workload.Needs) {
	typed, editable, err := p.template()
	var template workload.PodTemplate
	if len(p.Template.Raw) > 0 {
		err = cmp.Or(workload.Unmarshal(p.Template.Raw, &template), err)
	}
	if err != nil {
		w.Faults = append(w.Faults, p.fault(".template", "unreadable", "this is not a pod template (%s); correct it", workload.Explain(err)))
		return
	}
	w.Faults = append(w.Faults, p.templateFaults(&typed)...)
	w.Drafts = append(w.Drafts, p.draft(editable))

	pod := &template.Spec
	pod.Field, pod.Scope = p.Field+".template.spec", p.Scope()
	pod.Needs, pod.LongRunning, pod.Labels = needs, true, labels.Merge(typed.Labels, p.Labels())
	for _, claim := range p.VolumeClaimTemplates {
		pod.ClaimTemplates = append(pod.ClaimTemplates, claim.Name)
	}
	for i, c := range p.ConfigMaps {
		field, name := workload.Index(p.Field+".configMaps", i), volumeName(c.Name)
		pod.Volumes = append(pod.Volumes, workload.Volume{Field: field + ".name", Name: name, ConfigMap: configVolume(c.Name)})
		for container := range pod.AllContainers() {
			container.VolumeMounts = append(container.VolumeMounts, workload.Mount{Field: field + ".mountPath", Name: name, MountPath: mountPath(c), ReadOnly: true})
		}
	}
	w.Pods = append(w.Pods, pod)
}
