//go:build bench

package bench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// A shop is a namespace with a quota and many sound applications. Each has a Deployment with three ReplicaSets and two running Pods,
// a ConfigMap, a Service, an Ingress and an autoscaler. Every tenth comes after the tenth before it.
type shop struct {
	*harness.Namespace
	// file has the manifests of the applications.
	file string
	apps int
}

// aroundApp returns the manifests of an application's Service, Ingress and autoscaler.
func aroundApp(app string) string {
	return fixture.Object("v1", "Service", app,
		"spec: {clusterIP: None, selector: {app.kubernetes.io/name: "+app+"}, ports: [{port: 80, targetPort: http}]}") +
		ingressTo(app, app) + autoscalerOf(app, app)
}

func endpointsOf(service string) string {
	return fixture.Object("discovery.k8s.io/v1", "EndpointSlice", service+", labels: {kubernetes.io/service-name: "+service+"}",
		"addressType: IPv4\nendpoints: [{addresses: [10.1.0.1], conditions: {ready: true}}]")
}

func ingressTo(name, service string) string {
	return fixture.Object("networking.k8s.io/v1", "Ingress", name,
		"spec: {defaultBackend: {service: {name: "+service+", port: {number: 80}}}}")
}

func autoscalerOf(name, deployment string) string {
	return fixture.Object("autoscaling/v2", "HorizontalPodAutoscaler", name,
		"spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "+deployment+"}}")
}

// newShop needs the webhook configurations to be away.
func newShop(b *testing.B, apps int) shop {
	b.Helper()
	ctx, ns := b.Context(), suite.Namespace(b)
	ns.MustApply(fixture.Object("v1", "ResourceQuota", "q", "spec: {hard: {services.nodeports: 0, requests.example.com/gpu: 1}}"))
	var quota corev1.ResourceQuota
	ns.UpdateStatus("q", &quota, func() {
		quota.Status.Hard, quota.Status.Used = quota.Spec.Hard, corev1.ResourceList{}
		for name := range quota.Spec.Hard {
			quota.Status.Used[name] = resource.Quantity{}
		}
	})
	createConfigMaps(b, ns, 0, apps)
	manifests := make([]string, apps)
	inParallel(b, 0, apps, func(i int) error {
		app := fmt.Sprint("app-", i)
		comesAfter := func(t *corev1.PodTemplateSpec) {
			if i%10 == 0 && i > 0 {
				t.Annotations[v1alpha1.AnnotationAfter] = fmt.Sprint("deployment/app-", i-10)
			}
		}
		d, conf := deployment(app), configMap(i)
		d.TypeMeta = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}
		conf.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}
		comesAfter(&d.Spec.Template)
		first, firstErr := yaml.Marshal(d)
		second, secondErr := yaml.Marshal(conf)
		manifests[i] = fmt.Sprintf("---\n%s---\n%s%s", first, second, aroundApp(app))
		set, err := createDeployment(ctx, ns.Client, app, comesAfter)
		if err = errors.Join(err, firstErr, secondErr); err != nil {
			return err
		}
		revision := patchOf(types.MergePatchType, `{"metadata": {"annotations": {"deployment.kubernetes.io/revision": "3"}}}`)
		return errors.Join(ns.Client.Status().Patch(ctx, &appsv1.Deployment{ObjectMeta: named("app-", i)}, revision),
			ns.Client.Patch(ctx, set, revision), ns.Create(aroundApp(app)+endpointsOf(app)).Err,
			createRunningPod(ctx, ns.Client, set, 2*i), createRunningPod(ctx, ns.Client, set, 2*i+1))
	})
	file := filepath.Join(b.TempDir(), "shop.yaml")
	harness.Must(b, os.WriteFile(file, []byte(strings.Join(manifests, "")), 0o600))
	return shop{ns, file, apps}
}
