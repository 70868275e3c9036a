package validate

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Helm sends a Service before its workload, so a new Service that selects nothing is a finding only beside a workload that it was
// meant for.

// meantBy returns the workload that a Service was probably meant for, if its selector matches no cached template. Sure is false if
// the Service may as well be for a sibling of that workload which is still to come.
func (in *input) meantBy(service string, selector map[string]string) (meant *snapshot.Object, sure bool) {
	workloads := kinds.List(in.snap, in.Ref.Namespace, workload.LongRunning)
	if slices.ContainsFunc(workloads, func(w *snapshot.Object) bool { return selectsTemplate(selector, w.Ref, w.PodMeta.Labels) }) {
		return nil, false
	}
	for _, w := range workloads {
		if in.surelyMeant(service, selector, w.Ref, w.PodMeta.Labels) {
			return w, true
		}
	}
	for _, w := range workloads {
		key, only := onlyMismatch(selector, w.PodMeta.Labels)
		value, has := w.PodMeta.Labels[key]
		alike := len(selector) > 1 || text.NearestName(selector[key], slices.Values([]string{value})) != "" ||
			text.NearestName(value, slices.Values([]string{selector[key]})) != ""
		if only && has && alike && !setWhileRunning(key, selector[key]) && !in.hasOtherService(service, w.Ref, w.PodMeta.Labels) {
			return w, false
		}
	}
	return nil, false
}

// hasOtherService reports whether a Service other than the named one selects a workload's Pods.
func (in *input) hasOtherService(service string, maker ref.Ref, podLabels map[string]string) bool {
	services, _ := snapshot.AllOf[*corev1.Service](in.snap, ref.Service, in.Ref.Namespace)
	return slices.ContainsFunc(services, func(other *corev1.Service) bool {
		return other.Name != service && selectsTemplate(other.Spec.Selector, maker, podLabels)
	})
}

// surelyMeant reports whether a Service that does not select a workload's Pods has that workload's name, or would select them but for
// one slip of the fingers.
func (in *input) surelyMeant(service string, selector map[string]string, maker ref.Ref, podLabels map[string]string) bool {
	key, only := onlyMismatch(selector, podLabels)
	if only && !in.hasOtherService(service, maker, podLabels) {
		slip := func(a, b string) bool { return strings.EqualFold(a, b) || text.Misspells(a, b) }
		for other, value := range podLabels {
			if other == key && slip(selector[key], value) || other != key && value == selector[key] && slip(key, other) {
				return true
			}
		}
	}
	// The workloads of a chart differ in one label, such as the component, and the one that is selected may be still to come.
	sibling := only && len(selector) > 1 && in.Origin == Admission && in.fromHelm()
	if sibling || withoutKindSuffix(service) != withoutKindSuffix(maker.Name) {
		return false
	}
	for key, value := range selector {
		if _, generated := generatedLabels[key]; podLabels[key] != value && !generated && !setWhileRunning(key, value) {
			return true
		}
	}
	return false
}

// onlyMismatch returns a key of a selector that some labels do not match, and whether it is the only one.
func onlyMismatch(selector, podLabels map[string]string) (mismatch string, only bool) {
	for key, value := range selector {
		if has, ok := podLabels[key]; !ok || has != value {
			if mismatch != "" {
				return mismatch, false
			}
			mismatch = key
		}
	}
	return mismatch, mismatch != ""
}

// withoutKindSuffix makes web-service and web-deployment the same name.
func withoutKindSuffix(name string) string {
	for _, suffix := range []string{"-service", "-svc", "-deployment", "-deploy", "-hpa"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}

// setWhileRunning reports whether a label looks like one that a database or its operator gives the Pod that leads or follows.
func setWhileRunning(key, value string) bool {
	return slices.ContainsFunc([]string{"active", "leader", "master", "primary", "replica", "standby"}, func(word string) bool {
		return strings.Contains(strings.ToLower(key+" "+value), word)
	})
}

// shouldHaveBackends reports whether a Service that selects nothing is a finding. Meant may be nil.
func (in *input) shouldHaveBackends(service *corev1.Service, meant *snapshot.Object) bool {
	if in.old == nil {
		return meant != nil && !isOperator(meant) || !in.awaitsOperator()
	}
	before, _ := in.old.Object.(*corev1.Service)
	if !hasSelector(before) {
		return false
	}
	backends, _ := in.backends(before.Spec.Selector, anyBackend)
	return len(backends) > 0 || meant != nil && !labels.Equals(before.Spec.Selector, service.Spec.Selector)
}

// awaitsOperator reports whether a Service is of the same release as an operator that has not started, and so has made no Pods yet.
// That operator is what is broken, if anything is.
func (in *input) awaitsOperator() bool {
	const release = "app.kubernetes.io/instance"
	workloads := kinds.List(in.snap, in.Ref.Namespace, workload.LongRunning)
	return in.Labels[release] != "" && slices.ContainsFunc(workloads, func(w *snapshot.Object) bool {
		return isOperator(w) && w.Raw.GetLabels()[release] == in.Labels[release] && w.AwaitsPods()
	})
}

func isOperator(w *snapshot.Object) bool { return strings.HasSuffix(w.Ref.Name, "operator") }

// selectsNothing describes a selector that matches no Pod. Meant may be nil.
func (in *input) selectsNothing(selector map[string]string, meant *snapshot.Object) Finding {
	f := Finding{
		Field: "spec.selector", Subject: "selector", WayOut: "correct the selector, or create the workload",
		Cause: "the selector " + text.Safe(labels.Set(selector).String()) + " matches no Pod and no pod template",
	}
	if stored, _ := in.snap.Get(in.Ref); meant == nil && in.Origin == Stored && stored != nil {
		f.SlowSince = stored.Raw.GetCreationTimestamp().Time // Its workload may come with another apply.
	}
	if meant != nil && in.mayName(meant.Ref) {
		f.Cause += fmt.Sprintf(" (the Pods of %s have %s)", meant.Ref, text.Safe(labels.Set(meant.PodMeta.Labels).String()))
	}
	return f
}
