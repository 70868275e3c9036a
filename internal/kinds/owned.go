package kinds

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// ControllerCreated reports whether Sluice or a known controller created an object. Such an object is not judged, because its
// findings would repeat those of its owner, and Sluice does not deny the requests of these controllers.
func ControllerCreated(kind ref.Kind, object metav1.Object) bool {
	if _, teardown := object.GetAnnotations()[v1alpha1.AnnotationTeardownOf]; teardown && kind == ref.Job {
		return true
	}
	controller := metav1.GetControllerOfNoCopy(object)
	if controller == nil {
		return false
	}
	owner := ref.Owner("", controller).Kind
	if k := Of(kind); k.Role != workload.SinglePod && k.Role != workload.Batch && !k.Intermediate {
		return owner.Group == v1alpha1.Group
	}
	return Of(owner).Role != workload.NoPods || owner.Group == v1alpha1.Group
}

// MaybeBare leaves out the Pods and ReplicaSets that have a label of one of Kubernetes' workload controllers.
var MaybeBare = func() labels.Selector {
	selector, err := labels.Parse(
		"!" + appsv1.DefaultDeploymentUniqueLabelKey + ",!" + appsv1.ControllerRevisionHashLabelKey + ",!" + batchv1.ControllerUidLabel)
	utilruntime.Must(err)
	return selector
}()
