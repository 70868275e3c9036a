package validate

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// mostCompared bounds how many workloads are compared with the selectors that match nothing, over all Services together.
const mostCompared = 1_000_000

// TemplateIndex files workloads under the labels of their Pods, so that judging many Services does not go through all workloads for
// each. It reads the workloads of a snapshot once. Its zero value is ready for use. It is not safe for concurrent use.
type TemplateIndex struct {
	namespaces map[indexScope]*namespaceIndex
	compared   int
}

type indexScope struct {
	snap      snapshot.Snapshot
	namespace string
}

type namespaceIndex struct {
	// operators are the long-running workloads that are named like one.
	all, longRunning, operators []*snapshot.Object
	byLabel                     byLabel[*snapshot.Object]
	// byName has the long-running workloads under their names without a suffix such as -deployment.
	byName map[string][]*snapshot.Object
	// selectedBy has the names of up to two Services that select each workload. It is nil until it is needed.
	selectedBy map[ref.Ref][]string
}

func (t *TemplateIndex) of(snap snapshot.Snapshot, namespace string) *namespaceIndex {
	scope := indexScope{snap, namespace}
	if known := t.namespaces[scope]; known != nil {
		return known
	}
	index := &namespaceIndex{
		all:     kinds.List(snap, namespace, workload.LongRunning, workload.Batch, workload.Recurring),
		byLabel: byLabel[*snapshot.Object]{}, byName: map[string][]*snapshot.Object{},
	}
	for _, w := range index.all {
		if w.PodMeta != nil {
			index.byLabel.add(namespace, w.PodMeta.Labels, w)
		}
		if name := withoutKindSuffix(w.Ref.Name); w.Role == workload.LongRunning {
			index.longRunning, index.byName[name] = append(index.longRunning, w), append(index.byName[name], w)
			if isOperator(w) {
				index.operators = append(index.operators, w)
			}
		}
	}
	if t.namespaces == nil {
		t.namespaces = map[indexScope]*namespaceIndex{}
	}
	t.namespaces[scope] = index
	return index
}

// Selected returns the workloads of the cached kinds whose Pods the selector of a Service may select.
func (t *TemplateIndex) Selected(snap snapshot.Snapshot, namespace string, selector map[string]string) (selected []*snapshot.Object) {
	index := t.of(snap, namespace)
	candidates := index.all
	if written := withoutGenerated(selector); len(written) > 0 {
		candidates = index.byLabel.withRarest(namespace, written)
	}
	for _, w := range candidates {
		if w.PodMeta != nil && selectsTemplate(selector, w.Ref, w.PodMeta.Labels) {
			selected = append(selected, w)
		}
	}
	return selected
}

// templateIndex returns the caller's index, or else one that serves this input alone.
func (in *input) templateIndex() *TemplateIndex {
	if in.TemplateIndex == nil {
		in.TemplateIndex = &TemplateIndex{}
	}
	return in.TemplateIndex
}

// index returns that of the judged object's namespace.
func (in *input) index() *namespaceIndex { return in.templateIndex().of(in.snap, in.Ref.Namespace) }

func (in *input) selectedWorkloads(selector map[string]string) []*snapshot.Object {
	return in.templateIndex().Selected(in.snap, in.Ref.Namespace, selector)
}

func withoutGenerated(selector map[string]string) map[string]string {
	written := maps.Clone(selector)
	maps.DeleteFunc(written, func(key, _ string) bool {
		_, generated := generatedLabels[key]
		return generated
	})
	return written
}

// workloadsToCompare returns the long-running workloads for which a Service that selects nothing may be meant.
// Past mostCompared, those are only the ones that have its name.
func (in *input) workloadsToCompare(service string) []*snapshot.Object {
	index := in.index()
	if in.TemplateIndex.compared += len(index.longRunning); in.TemplateIndex.compared > mostCompared {
		return index.byName[withoutKindSuffix(service)]
	}
	return index.longRunning
}

// hasOtherService reports whether a Service other than the named one selects a workload's Pods.
func (in *input) hasOtherService(service string, maker ref.Ref, podLabels map[string]string) bool {
	services := func() []*corev1.Service {
		all, _ := snapshot.AllOf[*corev1.Service](in.snap, ref.Service, in.Ref.Namespace)
		return all
	}
	if maker == in.Ref { // The index has only the workloads that exist.
		return slices.ContainsFunc(services(), func(other *corev1.Service) bool {
			return other.Name != service && selectsTemplate(other.Spec.Selector, maker, podLabels)
		})
	}
	index := in.index()
	if index.selectedBy == nil {
		index.selectedBy = map[ref.Ref][]string{}
		for _, other := range slices.DeleteFunc(services(), func(s *corev1.Service) bool { return len(s.Spec.Selector) == 0 }) {
			for _, w := range in.selectedWorkloads(other.Spec.Selector) {
				if len(index.selectedBy[w.Ref]) < 2 {
					index.selectedBy[w.Ref] = append(index.selectedBy[w.Ref], other.Name)
				}
			}
		}
	}
	return slices.ContainsFunc(index.selectedBy[maker], func(other string) bool { return other != service })
}

// byLabel files workloads under their namespace and each label of their Pods.
type byLabel[T any] map[[3]string][]T

func (b byLabel[T]) add(namespace string, podLabels map[string]string, w T) {
	for key, value := range podLabels {
		label := [3]string{namespace, key, value}
		b[label] = append(b[label], w)
	}
}

// candidates is withRarest for the selector of a Service.
func (b byLabel[T]) candidates(service *snapshot.Object) []T {
	if typed, ok := service.Raw.(*corev1.Service); ok {
		return b.withRarest(service.Ref.Namespace, typed.Spec.Selector)
	}
	return nil
}

// withRarest returns the workloads that have the rarest label of a selector. All that it selects are among them.
func (b byLabel[T]) withRarest(namespace string, selector map[string]string) (fewest []T) {
	for key, value := range selector {
		with := b[[3]string{namespace, key, value}]
		if len(with) == 0 {
			return nil
		}
		if fewest == nil || len(with) < len(fewest) {
			fewest = with
		}
	}
	return fewest
}
