package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// backend is a workload's pod template, or a Pod, that a Service may select.
type backend struct {
	ref ref.Ref
	// spec is nil if the ports are not known. Of a cached template, it has nothing but them.
	spec *corev1.PodSpec
	// serves is false for a Job and its Pods. Many carry a chart's common labels, and so are selected by accident.
	serves bool
}

// generatedLabels are the labels that controllers add to Pods, so templates lack them.
// If a label's value is the name of a Pod or a Job, the map lists the kinds of workload whose name is a prefix of that value.
var generatedLabels = map[string][]ref.Kind{
	appsv1.StatefulSetPodNameLabel: {ref.StatefulSet}, batchv1.JobNameLabel: {ref.Job, ref.CronJob}, "job-name": {ref.Job, ref.CronJob},

	appsv1.DefaultDeploymentUniqueLabelKey: nil, appsv1.ControllerRevisionHashLabelKey: nil, appsv1.PodIndexLabel: nil,
	batchv1.ControllerUidLabel: nil, batchv1.JobCompletionIndexAnnotation: nil, "rollouts-pod-template-hash": nil,
}

// selectsTemplate reports whether a selector may select Pods that a workload makes of a template with the given labels.
// A selector with only a hash or an index label could match any workload, so it counts as matching none.
func selectsTemplate(selector map[string]string, maker ref.Ref, template map[string]string) (selects bool) {
	for key, value := range selector {
		has, ok := template[key]
		switch makers, generated := generatedLabels[key]; {
		case makers != nil && slices.Contains(makers, maker.Kind) && strings.HasPrefix(value+"-", maker.Name+"-"), !generated && ok &&
			has == value:
			selects = true
		case !generated || makers != nil && (!ok || has != value):
			return false
		}
	}
	return selects
}

// backends returns the templates and Pods that a selector matches, except those of the judged object. It tries the cached
// templates first, and asks the API server only while enough returns false. known is false if the result may be incomplete.
func (in *input) backends(selector map[string]string, enough func([]backend) bool) (all []backend, known bool) {
	addTemplates := func(workloads []*snapshot.Object) {
		for _, w := range workloads {
			if w.Ref != in.Ref && w.PodMeta != nil && selectsTemplate(selector, w.Ref, w.PodMeta.Labels) && !in.controls(w.Raw) {
				// A sidecar may have the port, which only a Pod would show.
				all = append(all, backend{w.Ref, w.PodPorts, w.Role == workload.LongRunning && (in.Origin != Stored || !w.Idle)})
			}
		}
	}
	if addTemplates(in.selectedWorkloads(selector)); enough(all) {
		return all, true
	}
	pods, known := in.podsToCome(snapshot.PodSelection{Namespace: in.Ref.Namespace, Labels: labels.SelectorFromValidatedSet(selector)})
	for _, pod := range pods {
		if !in.SupportsWorkloads && in.owns(pod) {
			continue
		}
		serves := cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) == corev1.RestartPolicyAlways
		all = append(all, backend{ref.To(ref.Pod, pod.Namespace, pod.Name), &pod.Spec, serves})
	}
	if enough(all) {
		return all, true
	}
	others, listed := kinds.ListUncached(in.snap, in.Ref.Namespace)
	addTemplates(others)
	return all, known && listed
}

func anyBackend(found []backend) bool { return len(found) > 0 }

func (in *input) controls(object metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && owner.UID == in.UID
}

func hasSelector(service *corev1.Service) bool {
	return service != nil && len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}

// serviceUnmatched judges a Service by what it selects.
func serviceUnmatched(in *input) (out []Finding) {
	service, _ := in.Object.(*corev1.Service)
	if !hasSelector(service) {
		return nil
	}
	meant, sure := in.meantBy(in.Ref.Name, service.Spec.Selector)
	mustSelect := in.exists() || in.Origin == Proposed || sure || meant != nil && in.Origin == Manifest
	backends, known := in.backends(service.Spec.Selector, func(found []backend) bool {
		return in.deadPorts(service, found) == nil && (len(found) > 0 || !mustSelect)
	})
	if len(backends) == 0 && known && mustSelect && in.shouldHaveBackends(service, meant) {
		f := in.selectsNothing(service.Spec.Selector, meant)
		f.Basis = in.formerBackends(service)
		return []Finding{f}
	}
	first := slices.IndexFunc(backends, func(b backend) bool { return b.serves })
	if first < 0 || !known {
		return nil
	}
	for _, dead := range in.deadPorts(service, backends) {
		if b := backends[first]; !dead.numbered() || !in.mayListenUndeclared(b, service) {
			f := in.describeDeadPort(dead, b)
			f.Field, f.Subject = workload.Index("spec.ports", dead.index)+".targetPort", "port "+dead.target()
			f.Basis = append(in.formerBackends(service), b.ref)
			out = append(out, f)
		}
	}
	return out
}

// formerBackends returns the workloads and the Pods that a Service selects before a change. It is nil where there is no change.
func (in *input) formerBackends(service *corev1.Service) (former []ref.Ref) {
	if in.Origin != Proposed || in.old == nil {
		return nil
	}
	backends, _ := in.beforeChange().backends(service.Spec.Selector, anyBackend)
	for _, b := range backends {
		former = append(former, b.ref)
	}
	return former
}

// servicesLeftBehind finds a workload that breaks a Service: the Pods lack the labels of its selector, or the ports that it leads to.
// It runs only at admission. Elsewhere, the finding is reported on the Service.
func servicesLeftBehind(in *input, t *workload.Template) (out []Finding) {
	serves := t.Role == workload.LongRunning || t.Role == workload.SinglePod && t.Pod().Spec.RestartPolicy == corev1.RestartPolicyAlways
	if in.Origin != Admission || !serves {
		return nil
	}
	services, _ := snapshot.AllOf[*corev1.Service](in.snap, ref.Service, in.Ref.Namespace)
	old := in.old.Counterpart(t)
	for _, service := range services {
		if !hasSelector(service) || service.DeletionTimestamp != nil || in.controls(service) {
			continue
		}
		r, selector := ref.To(ref.Service, service.Namespace, service.Name), service.Spec.Selector
		var cause string
		switch selected := selectsTemplate(selector, t.Maker.Owner, t.Pod().Labels); {
		case selected && (t.Admitted() != nil || !t.SameAs(old)):
			out = append(out, in.portsLeftBehind(t, service)...)
		case selected:
		case old != nil && selectsTemplate(selector, old.Maker.Owner, old.Labels):
			cause = "%s will select nothing, since its selector%s no longer matches these Pods"
		case old == nil && in.Role == workload.LongRunning && in.surelyMeant(service.Name, selector, in.Ref, t.Pod().Labels):
			cause = "%s selects nothing, since its selector%s does not match these Pods"
		}
		if cause == "" {
			continue
		}
		if others, known := in.backends(selector, anyBackend); known && len(others) == 0 {
			shown := ""
			if in.mayName(r) {
				shown = " " + text.Safe(labels.Set(selector).String())
			}
			out = append(out, Finding{
				Field: strings.TrimSuffix(t.Field, "spec") + "metadata.labels", Subject: r.String(), Basis: []ref.Ref{r},
				Cause: fmt.Sprintf(cause, in.name(r), shown), WayOut: "give the Pods those labels, or change the selector",
			})
		}
	}
	return out
}
