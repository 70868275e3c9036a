package gate

import (
	"errors"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/registries"
)

// withinAMinute lets a minute pass, which is less than the interval, and waits for a check.
func (a *auditor) withinAMinute(check func() error) {
	a.t.Helper()
	// The auditor must see the change before its clock moves.
	harness.Consistently(a.t, func() error {
		if check() == nil {
			return errors.New("the auditor has not waited")
		}
		return nil
	})
	a.clock.Step(50 * time.Second)
	harness.Eventually(a.t, check)
}

func TestWhatAdmissionLeftUnsaidComesAsAnEventWithinAMinute(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	a := startAuditor(t, ns, nil)
	cart := fixture.Workload{Kind: "Deployment", Name: "cart", PodSpec: "serviceAccountName: cart"}.String()
	scaler := fixture.Object("autoscaling/v2", "HorizontalPodAutoscaler", "db",
		"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}}")
	if got := ns.MustApply(cart + mountsSecret("serving-cert", "labels: {app.kubernetes.io/managed-by: Helm}") + scaler +
		lonelyService); len(got.Warnings) > 0 {
		t.Errorf("got the warnings %q", got.Warnings)
	}
	a.withinAMinute(hasEvents(t, ns, "AutoscalerBroken HorizontalPodAutoscaler/db", "ReferenceMissing Deployment/cart",
		"ReferenceMissing Deployment/web"))

	ns.MustApply(fixture.Object("v1", "ServiceAccount", "cart", "") + fixture.Object("v1", "Secret", "serving-cert", ""))
	ns.Delete("lonely", &corev1.Service{})
	a.withinAMinute(hasEvents(t, ns, "AutoscalerBroken HorizontalPodAutoscaler/db"))
	if audits := strings.Count(a.Logs(), "Audited the cluster"); audits != 1 {
		t.Errorf("there were %d whole audits", audits)
	}
}

func TestTheRevisionThatStillServesIsJudgedToo(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(fixture.ConfigMap("old") + fixture.ConfigMap("new") + uses("Deployment", "web", "old"))
	ns.ReadyPod(ns.DeploymentPod("web").Name)
	ns.MustApply(uses("Deployment", "web", "new"))
	ns.MustKubectl("annotate", "deployment/web", "deployment.kubernetes.io/revision=2", "--overwrite")
	web := &appsv1.Deployment{}
	ns.UpdateStatus("web", web, func() { web.Status.ObservedGeneration = web.Generation })
	ns.Delete("old", &corev1.ConfigMap{})
	startAuditor(t, ns, nil).until(hasEvents(t, ns, "ReferenceMissing Deployment/web"))
}

func TestImagesAndRoutesHaveStandingFindings(t *testing.T) {
	t.Parallel()
	r, ns := registries.Start(t), suite.Namespace(t)
	r.Push("web:1.0", registries.Image{})
	ns.MustApply(fixture.Workload{Kind: "Deployment", Name: "web", Image: r.Host + "/web:2.0"}.String() +
		fixture.Object("networking.k8s.io/v1", "Ingress", "shop", "spec: {defaultBackend: {service: {name: gone, port: {number: 80}}}}"))
	suite.StartReconcilers(ns, harness.Reconcilers{Tune: func(o *manager.Options) {
		o.AuditInterval = interval
		harness.Must(t, errors.Join(o.Registries.AddCA(r.CAFile), o.Registries.AddHost(r.Host)))
	}})
	harness.Eventually(t, hasEvents(t, ns, "ImageUnusable Deployment/web", "RouteBroken Ingress/shop"))
}
