package validate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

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
	if slices.ContainsFunc(in.selectedWorkloads(selector), func(w *snapshot.Object) bool { return w.Role == workload.LongRunning }) {
		return nil, false
	}
	workloads := in.workloadsToCompare(service)
	for _, w := range workloads {
		if in.surelyMeant(service, selector, w.Ref, w.PodMeta.Labels) {
			return w, true
		}
	}
	for _, w := range workloads {
		key, only := onlyMismatch(selector, w.PodMeta.Labels)
		value, has := w.PodMeta.Labels[key]
		if !only || !has || setWhileRunning(key, selector[key]) {
			continue
		}
		alike := len(selector) > 1 || text.NearestName(selector[key], slices.Values([]string{value})) != "" ||
			text.NearestName(value, slices.Values([]string{selector[key]})) != ""
		if alike && !in.hasOtherService(service, w.Ref, w.PodMeta.Labels) {
			return w, false
		}
	}
	return nil, false
}

// surelyMeant reports whether a Service that does not select a workload's Pods has that workload's name, or would select them but for
// one slip of the fingers.
func (in *input) surelyMeant(service string, selector map[string]string, maker ref.Ref, podLabels map[string]string) bool {
	key, only := onlyMismatch(selector, podLabels)
	if only && hasSlip(key, selector[key], podLabels) && !in.hasOtherService(service, maker, podLabels) {
		return true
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

// hasSlip reports whether some labels have the given one, but for a slip of the fingers in its key or its value.
func hasSlip(key, value string, podLabels map[string]string) bool {
	slip := func(a, b string) bool { return strings.EqualFold(a, b) || text.Misspells(a, b) }
	for other, has := range podLabels {
		if other == key && slip(value, has) || other != key && has == value && slip(key, other) {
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
	if in.Origin == Proposed {
		return !in.labelledWhileRunning(service.Spec.Selector) && (meant != nil && !isOperator(meant) || !in.operatorMakesPods(service))
	}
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
	return in.Labels[release] != "" && slices.ContainsFunc(in.index().operators, func(w *snapshot.Object) bool {
		return w.Raw.GetLabels()[release] == in.Labels[release] && w.AwaitsPods()
	})
}

// labelledWhileRunning reports whether a selector matches a template but for labels that its Pods get once they run.
func (in *input) labelledWhileRunning(selector map[string]string) bool {
	rest := maps.Clone(selector)
	maps.DeleteFunc(rest, setWhileRunning)
	return len(rest) > 0 && len(rest) < len(selector) && slices.ContainsFunc(in.selectedWorkloads(rest), func(w *snapshot.Object) bool {
		return !labels.Conflicts(selector, w.PodMeta.Labels)
	})
}

// operatorMakesPods reports whether a Service is for Pods that an operator has yet to make: its selector has the kind of a custom
// object of the change, or has that object's name in a label that is the operator's own.
func (in *input) operatorMakesPods(service *corev1.Service) bool {
	for key, value := range service.Spec.Selector {
		common := !strings.Contains(key, "/") && !strings.Contains(key, "cluster") || strings.HasPrefix(key, "app.kubernetes.io/")
		if slices.ContainsFunc(in.Change.CustomObjects, func(r ref.Ref) bool {
			return r.Namespace == in.Ref.Namespace && (strings.EqualFold(value, r.Kind.Name) || value == r.Name && (!common || key == r.Kind.Name))
		}) {
			return true
		}
	}
	return in.awaitsOperator()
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
