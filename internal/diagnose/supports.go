package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// diagnoseSupport is diagnose for a Service, a claim, a route or an autoscaler.
func (e *explainer) diagnoseSupport(step *text.Tree, object *snapshot.Object) {
	before := len(step.Children)
	if e.explain(step, object, symptom{}); len(step.Children) > before && object.Ref.Kind != ref.Service {
		return
	}
	var s symptom
	switch raw := object.Raw.(type) {
	case *corev1.Service:
		if object.State.Phase == snapshot.Waiting && !e.ownOnly {
			e.followAll(step, e.backendsOf(object))
		}
		s = addressSymptom(raw)
	case *corev1.PersistentVolumeClaim:
		s = e.claimSymptom(raw)
	case *autoscalingv2.HorizontalPodAutoscaler:
		s = autoscalerSymptom(raw)
	case *unstructured.Unstructured:
		if s = routeSymptom(raw); s.Text == "" && !e.ownOnly && !e.Waiting && object.Route != nil {
			e.followAll(step, servicesOf(object.Route))
		}
	}
	if s.Text != "" {
		step.Add(s.Text)
		e.add(s.Cause)
	}
}

// followAll adds those of some objects that are not ready, and why.
func (e *explainer) followAll(step *text.Tree, all []ref.Ref) {
	for _, r := range all {
		if object, _ := e.snap.Get(r); object == nil || r.Namespace != e.namespace {
			e.NotChecked = append(e.NotChecked, "whether "+r.From(e.namespace)+" is ready")
		} else if object.State.Phase != snapshot.Ready {
			wayOut := "see kubectl describe " + r.String()
			if object.ScaledToZero() && r.Kind != ref.DaemonSet {
				wayOut = "scale it up"
			}
			e.follow(step.Add(r.String()+" "+object.State.Reason), r, cmp.Or(object.State.WayOut, wayOut))
		}
	}
}

// backendsOf returns the workloads whose Pods a Service selects, or would if they existed.
func (e *explainer) backendsOf(object *snapshot.Object) (backends []ref.Ref) {
	selector := object.Raw.(*corev1.Service).Spec.Selector
	if len(selector) == 0 {
		return nil
	}
	e.TemplateIndex = cmp.Or(e.TemplateIndex, &validate.TemplateIndex{})
	for _, w := range e.TemplateIndex.Selected(e.snap, e.namespace, selector) {
		if w.Role == workload.LongRunning && object.Selects(w.PodMeta.Labels) {
			backends = append(backends, w.Ref)
		}
	}
	if backends != nil {
		return backends
	}
	pods, _ := e.snap.Pods(snapshot.PodSelection{Namespace: e.namespace, Labels: labels.SelectorFromValidatedSet(selector)})
	for _, pod := range pods {
		if r := e.workloadOf(pod); !slices.Contains(backends, r) {
			backends = append(backends, r)
		}
	}
	return backends
}

// backendsIdle reports whether a Service has no endpoint only because its workloads want no Pod.
func (e *explainer) backendsIdle(service *snapshot.Object) bool {
	backends := e.backendsOf(service)
	return len(backends) > 0 && !slices.ContainsFunc(backends, func(r ref.Ref) bool {
		object, _ := e.snap.Get(r)
		return object == nil || !object.ScaledToZero()
	})
}

func awaitsAddress(object metav1.Object) bool {
	service, _ := object.(*corev1.Service)
	return service != nil && service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0
}

func addressSymptom(service *corev1.Service) symptom {
	if !awaitsAddress(service) {
		return symptom{}
	}
	s := slow(service.CreationTimestamp.Time)
	s.Summary = "service/" + service.Name + " is of the type LoadBalancer, and no controller has given it an external address"
	s.Text, s.WayOut = s.Summary, "see its Events, and that the cluster has a controller for load balancers; or use the type NodePort"
	return s
}

// awaitsVolume reports whether an object is a claim for whose Pod the scheduler has chosen a node, and which has no volume yet.
func awaitsVolume(object metav1.Object) bool {
	claim, _ := object.(*corev1.PersistentVolumeClaim)
	return claim != nil && claim.Status.Phase == corev1.ClaimPending && claim.Annotations[volumehelper.AnnSelectedNode] != ""
}

// mayAwaitFirstPod reports whether an object is a claim whose class the user may not read, and which no provisioner has been asked
// for. Such a class binds on the first consumer.
func (e *explainer) mayAwaitFirstPod(object metav1.Object) bool {
	claim, _ := object.(*corev1.PersistentVolumeClaim)
	if claim == nil || claim.Status.Phase != corev1.ClaimPending || claim.Spec.VolumeName != "" || awaitsVolume(claim) ||
		claim.Annotations[volumehelper.AnnStorageProvisioner] != "" || volumehelper.GetPersistentVolumeClaimClass(claim) == "" {
		return false
	}
	_, answer := e.snap.Get(ref.To(ref.StorageClass, "", volumehelper.GetPersistentVolumeClaimClass(claim)))
	hadTime := claim.CreationTimestamp.Add(settlingTime)
	e.expireAt(hadTime)
	return answer == snapshot.Unknown && !e.Now.Before(hadTime) && len(e.snap.Warnings(claim.Namespace, claim.UID)) == 0
}

func (e *explainer) claimSymptom(claim *corev1.PersistentVolumeClaim) symptom {
	object, _ := e.snap.Get(ref.To(ref.Claim, claim.Namespace, claim.Name))
	if object == nil || claim.Status.Phase != corev1.ClaimPending || object.State.Phase == snapshot.Ready && !awaitsVolume(claim) ||
		e.mayAwaitFirstPod(claim) {
		return symptom{}
	}
	s := slow(claim.CreationTimestamp.Time)
	s.Summary, s.WayOut = object.Ref.String()+" is not bound", "create a volume that matches it, or name a StorageClass"
	provisioner := ""
	if name := volumehelper.GetPersistentVolumeClaimClass(claim); name != "" && claim.Spec.VolumeName == "" {
		r := ref.To(ref.StorageClass, "", name)
		s.Summary += ", since the provisioner of " + text.Safe(r.String()) + " has made no volume for it"
		s.WayOut = "see that this provisioner runs, or name another class"
		if class, _ := snapshot.Typed[*storagev1.StorageClass](e.snap, r); class != nil {
			provisioner = " (" + text.Safe(class.Provisioner) + ")"
		}
	}
	s.Text = s.Summary + provisioner
	if event := eventOf(e.snap.Warnings(claim.Namespace, claim.UID), "ProvisioningFailed", "VolumeMismatch", "FailedBinding"); event != nil {
		s.Text, s.WayOut = s.Text+detail(event.Message), "correct what the message names"
	}
	return s
}

// withClaim blames a claim that is not bound for a Pod that has no node.
func (e *explainer) withClaim(s symptom, pod *corev1.Pod) symptom {
	for _, v := range pod.Spec.Volumes {
		name := pod.Name + "-" + v.Name
		if v.PersistentVolumeClaim != nil {
			name = v.PersistentVolumeClaim.ClaimName
		} else if v.Ephemeral == nil {
			continue
		}
		if claim, _ := snapshot.Typed[*corev1.PersistentVolumeClaim](e.snap, ref.To(ref.Claim, pod.Namespace, name)); claim != nil {
			if unbound := e.claimSymptom(claim); unbound.Text != "" {
				s.Text, s.Summary, s.WayOut = "cannot be scheduled: "+unbound.Text, unbound.Summary, unbound.WayOut
				return s
			}
		}
	}
	return s
}

func obstaclesOf(object metav1.Object) []autoscalingv2.HorizontalPodAutoscalerCondition {
	if a, _ := object.(*autoscalingv2.HorizontalPodAutoscaler); a != nil {
		return a.Status.Conditions // A trimmed autoscaler has no others.
	}
	return nil
}

// autoscalerSymptom quotes the controller. Metrics are often late, and the workload runs without them, so their lack is no failure.
func autoscalerSymptom(a *autoscalingv2.HorizontalPodAutoscaler) (s symptom) {
	for _, c := range obstaclesOf(a) {
		s.Text = fmt.Sprintf("horizontalpodautoscaler/%s has the condition %s=False (%s)%s", a.Name, c.Type, c.Reason, detail(c.Message))
		s.WayOut = "see that the cluster has a server for these metrics, such as metrics-server, and that the Pods are ready"
		if c.Type == autoscalingv2.AbleToScale {
			s.WayOut = "correct scaleTargetRef"
			break
		}
	}
	return s
}

// routeSymptom quotes the first Gateway's controller that has not accepted a route, or could not resolve its references.
func routeSymptom(route *unstructured.Unstructured) symptom {
	for _, parent := range rawjson.Object(rawjson.At[map[string]any](route.Object, "status")).Items("parents") {
		for _, c := range parent.Items("conditions") {
			observed, _, _ := unstructured.NestedInt64(c, "observedGeneration")
			if kind := c["type"]; c["status"] != "False" || kind != "Accepted" && kind != "ResolvedRefs" || observed < route.GetGeneration() {
				continue
			}
			s := lastingAfterGrace(route.GetCreationTimestamp().Time)
			s.Text = fmt.Sprintf("gateway %s gives it the condition %s=False (%s)%s", text.Safe(rawjson.At[string](parent, "parentRef", "name")),
				c["type"], rawjson.At[string](c, "reason"), detail(rawjson.At[string](c, "message")))
			s.WayOut, s.stage = "correct what the message names", validate.NoSymptom
			return s
		}
	}
	return symptom{}
}

func servicesOf(route *workload.Route) (services []ref.Ref) {
	for _, backend := range route.Backends {
		if !slices.Contains(services, backend.Service) {
			services = append(services, backend.Service)
		}
	}
	return services
}

// describeReady words an object in which nothing was found. It says no more than has been looked at.
func (e *explainer) describeReady(object *snapshot.Object) string {
	switch raw := object.Raw.(type) {
	case *corev1.Service:
		if raw.Spec.Type == corev1.ServiceTypeExternalName {
			return "stands for an external name, which was not looked up"
		}
		e.NotChecked = append(e.NotChecked, "whether the Pods of a Service answer on its ports")
		return "has ready endpoints"
	case *corev1.PersistentVolumeClaim:
		if raw.Status.Phase != corev1.ClaimBound {
			return "is not bound, and waits for the first Pod that uses it"
		}
	case *autoscalingv2.HorizontalPodAutoscaler:
		return "has its target, and reports no failure"
	case *unstructured.Unstructured:
		if object.Route == nil {
			break
		}
		e.NotChecked = append(e.NotChecked, "whether requests reach a route")
		if object.Ref.Kind == ref.Ingress && len(rawjson.At[[]any](raw.Object, "status", "loadBalancer", "ingress")) == 0 {
			return "has no broken reference, but no controller has given it an address"
		}
		return "has no broken reference"
	}
	switch {
	case !e.Waiting:
		return "is ready, and waits for nothing"
	case object.Result == v1alpha1.Succeeded:
		return "has completed"
	}
	return "is ready"
}
