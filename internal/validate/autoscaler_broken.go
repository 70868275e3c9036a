package validate

import (
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

type autoscaler = autoscalingv2.HorizontalPodAutoscaler

// autoscalerBroken finds why a HorizontalPodAutoscaler cannot scale its target.
func autoscalerBroken(in *input) []Finding {
	a, _ := in.Object.(*autoscaler)
	if a == nil {
		return nil
	}
	target := kinds.ScaleTarget(in.Ref.Namespace, a.Spec.ScaleTargetRef)
	if found := in.scaleKindWrong(a.Spec.ScaleTargetRef, target); found != nil {
		return found
	}
	found := in.rivals(target)
	// Sluice may have no right to read a kind that it does not judge.
	if kinds.Of(target.Kind).Role != workload.LongRunning {
		return found
	}
	if _, answer := in.snap.Get(target); answer == snapshot.Absent {
		return append(found, in.scaleTargetMissing(target))
	}
	return append(found, in.requestsMissing(a, target)...)
}

// scaleKindWrong finds a kind that the cluster does not have, or that has no replicas.
func (in *input) scaleKindWrong(written autoscalingv2.CrossVersionObjectReference, target ref.Ref) []Finding {
	if slices.Contains(kinds.Scalable, target.Kind) {
		return nil
	}
	gk := schema.FromAPIVersionAndKind(written.APIVersion, written.Kind).GroupKind()
	f := Finding{
		Field: "spec.scaleTargetRef.kind", Subject: "kind", WayOut: "correct the kind and its apiVersion, or install its CRD",
		Cause: fmt.Sprintf("the cluster has no kind %s in the apiVersion %s, so nothing is scaled", text.Quote(gk.Kind),
			text.Quote(written.APIVersion)),
	}
	var names []string
	for _, kind := range kinds.Scalable {
		names = append(names, kind.Name)
	}
	// The groups of Kubernetes' workloads have no dot, unlike that of any CRD.
	switch custom, meant := strings.Contains(gk.Group, "."), text.Nearest(gk.Kind, names); {
	case custom && in.snap.Serves(gk) != snapshot.Absent:
		return nil
	case custom:
		f.Premature = in.fromHelm()
	case slices.Contains([]ref.Kind{ref.DaemonSet, ref.Job, ref.CronJob, ref.Pod}, target.Kind):
		f.Cause, f.WayOut = fmt.Sprintf("a %s has no replicas that an autoscaler could set", gk.Kind), "scale a Deployment or a StatefulSet"
	case meant != "":
		version := kinds.Scalable[slices.Index(names, meant)].GroupVersionKind().GroupVersion()
		if f.WayOut = fmt.Sprintf("write apiVersion: %s and kind: %s", version, meant); meant == gk.Kind {
			f.Field = "spec.scaleTargetRef.apiVersion"
		}
	}
	return []Finding{f}
}

// rivals finds another autoscaler of the same target. The controller then stops both.
func (in *input) rivals(target ref.Ref) []Finding {
	for _, other := range in.autoscalersOf(target) {
		if r := ref.To(ref.HorizontalPodAutoscaler, other.Namespace, other.Name); r != in.Ref {
			return []Finding{{
				Field: "spec.scaleTargetRef", Subject: "rival", Basis: []ref.Ref{r},
				Cause:  fmt.Sprintf("%s also scales %s, and Kubernetes stops both", in.name(r), text.Safe(target.String())),
				WayOut: "keep one, and give it the metrics of both",
				// Helm deletes a renamed object last.
				Premature: in.sameRelease(other) && !in.justCreated(other),
			}}
		}
	}
	return nil
}

func (in *input) autoscalersOf(target ref.Ref) (all []*autoscaler) {
	for _, object := range in.snap.Referrers(target, ref.HorizontalPodAutoscaler) {
		if a, ok := object.Raw.(*autoscaler); ok && !object.Deleting() && kinds.ScaleTarget(a.Namespace, a.Spec.ScaleTargetRef) == target {
			all = append(all, a)
		}
	}
	return all
}

func (in *input) scaleTargetMissing(target ref.Ref) Finding {
	f := Finding{
		Field: "spec.scaleTargetRef.name", Subject: "target", Target: target,
		Cause: text.Safe(target.String()) + " does not exist, so nothing is scaled", WayOut: "create it, or correct the name",
	}
	for _, kind := range kinds.Scalable {
		other := ref.To(kind, target.Namespace, target.Name)
		if _, answer := in.snap.Get(other); answer == snapshot.Found && in.mayName(other) {
			f.Field, f.WayOut, f.Target = "spec.scaleTargetRef.kind", fmt.Sprintf("if you mean %s, write kind: %s", other, kind.Name), ref.Ref{}
			return f
		}
	}
	// Helm sends an autoscaler before a StatefulSet or a Rollout. Manifests put one of the workload's own name on either side of it.
	comesFirst := !in.fromHelm() && withoutKindSuffix(in.Ref.Name) == withoutKindSuffix(target.Name) && len(in.newAccounts()) > 0
	f.Premature = in.inFluxDryRun() || (comesFirst || target.Kind != ref.Deployment) && nearest(in.snap, target, in.Ref) == ""
	return f
}

// utilization is a metric that compares what containers use with what they request.
type utilization struct {
	resource corev1.ResourceName
	// container is "" for all containers.
	container, field string
}

func utilizationsOf(a *autoscaler) (all []utilization) {
	if len(a.Spec.Metrics) == 0 {
		return []utilization{{resource: corev1.ResourceCPU, field: "spec"}} // That is the default, and all that autoscaling/v1 has.
	}
	for i, m := range a.Spec.Metrics {
		field := workload.Index("spec.metrics", i)
		switch {
		case m.Resource != nil && m.Resource.Target.AverageValue == nil:
			all = append(all, utilization{m.Resource.Name, "", field})
		case m.ContainerResource != nil && m.ContainerResource.Target.AverageValue == nil:
			all = append(all, utilization{m.ContainerResource.Name, m.ContainerResource.Container, field})
		}
	}
	return all
}

// without returns a container that the metric counts and that has no request. It is the metric's own if the Pod lacks that one.
func (u utilization) without(pod *corev1.Pod) (container string) {
	if u.container == "" && pod.Spec.Resources != nil && len(pod.Spec.Resources.Requests)+len(pod.Spec.Resources.Limits) > 0 {
		return ""
	}
	container = u.container
	for c := range workload.RunningContainers(&pod.Spec) {
		if _, requests := c.Resources.Requests[u.resource]; !requests && (u.container == "" || u.container == c.Name) {
			return c.Name
		} else if u.container == c.Name {
			container = ""
		}
	}
	return container
}

// ScaledBy reads, once, the workload whose requests an autoscaler depends on. It is nil for any other object.
func ScaledBy(w *workload.View, s snapshot.Snapshot) *workload.View {
	a, _ := w.Object.(*autoscaler)
	if a != nil && w.Scaled == nil && len(utilizationsOf(a)) > 0 {
		if target := kinds.ScaleTarget(w.Ref.Namespace, a.Spec.ScaleTargetRef); kinds.Of(target.Kind).Role == workload.LongRunning {
			w.Scaled = s.View(target)
		}
	}
	return w.Scaled
}

// requestsMissing finds a utilization that cannot be worked out for the target's Pods, as webhooks and LimitRanges have made them.
func (in *input) requestsMissing(a *autoscaler, target ref.Ref) (out []Finding) {
	scaled := ScaledBy(in.View, in.snap)
	if scaled == nil || len(scaled.Templates) != 1 || scaled.Templates[0].Written() == nil {
		return nil
	}
	t := scaled.Templates[0]
	lacking := func(u utilization) bool { return u.without(t.Written()) != "" }
	if in.Origin == Stored || in.Origin == Proposed && t.Admitted() == nil && slices.ContainsFunc(utilizationsOf(a), lacking) {
		(&input{View: scaled, Conditions: Conditions{Origin: Stored}, snap: in.snap}).takeSamples()
	}
	for _, u := range utilizationsOf(a) {
		if container := in.withoutRequest(t, u); container != "" {
			f := Finding{Field: u.field, Subject: fmt.Sprint("request ", u.resource, " ", u.container), Basis: in.basisInChange(target)}
			f.Cause, f.WayOut = describeNoRequest(t, u, container, text.Safe(target.String()), in.mayGet(target))
			f.Cause += ", so this autoscaler cannot work out a utilization"
			f.Premature = in.helmSendsLater(target.Kind) || in.inFluxDryRun()
			out = append(out, f)
		}
	}
	return out
}

// withoutRequest is utilization.without for a template. It is "" if only an admitted Pod could tell, and there is none.
func (in *input) withoutRequest(t *workload.Template, u utilization) string {
	container := u.without(t.Pod())
	if container == "" || t.Admitted() != nil {
		return container
	}
	ranges, _ := in.snap.All(ref.LimitRange, in.Ref.Namespace)
	if len(ranges) > 0 || containerNamed(t.Written(), container) == nil && in.Origin != Manifest {
		return ""
	}
	return container
}

// describeNoRequest names the container only if named is true.
func describeNoRequest(t *workload.Template, u utilization, container, owner string, named bool) (cause, wayOut string) {
	which, resource := "a container", text.Safe(string(u.resource))
	if named {
		which = "container " + text.Quote(container)
	}
	switch {
	case resource != strings.ToLower(resource):
		return "no Pod has a resource named " + text.Quote(resource), "write " + strings.ToLower(resource) + " in the autoscaler's metric"
	case containerNamed(t.Pod(), container) == nil:
		return fmt.Sprintf("there is no container %s in %s", text.Quote(container), owner), "correct the name in the autoscaler's metric"
	case containerNamed(t.Written(), container) == nil:
		return fmt.Sprintf("%s, which a webhook adds to %s, requests no %s", which, owner, resource),
			"have that webhook set a request, or scale by a ContainerResource metric for your own container"
	}
	return fmt.Sprintf("%s of %s requests no %s", which, owner, resource),
		"set resources.requests." + resource + ", or scale by an averageValue"
}

// autoscalerLeftBehind finds Pods that lack a request which their autoscaler needs. It runs only at admission. Elsewhere, the
// finding is reported on the autoscaler.
func autoscalerLeftBehind(in *input, t *workload.Template) (out []Finding) {
	if in.Origin != Admission || in.Role != workload.LongRunning || t.SameAs(in.old.Counterpart(t)) {
		return nil
	}
	for _, a := range in.autoscalersOf(in.Ref) {
		r := ref.To(ref.HorizontalPodAutoscaler, a.Namespace, a.Name)
		for _, u := range utilizationsOf(a) {
			container := in.withoutRequest(t, u)
			if container == "" || containerNamed(t.Pod(), container) == nil && !in.mayGet(r) {
				continue
			}
			f := Finding{Field: t.Field + ".containers", Subject: fmt.Sprint(r, " ", u.resource, " ", u.container), Basis: []ref.Ref{r}}
			for place := range t.AllContainers() {
				if place.Name == container {
					f.Field = place.Path() + ".resources"
				}
			}
			f.Cause, f.WayOut = describeNoRequest(t, u, container, "the Pods", true)
			f.Cause += ", so " + in.name(r) + " cannot work out a utilization"
			out = append(out, f)
		}
	}
	return out
}
