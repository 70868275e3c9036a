package operation_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

const needyTemplate = `{spec: {template: {spec: {restartPolicy: Never, serviceAccountName: cleaner,
  volumes: [{name: v, configMap: {name: script}}],
  containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v}], envFrom: [{secretRef: {name: login}}]}]}}}}`

func TestTeardownNamesWhatWasDeletedBeforeIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.MustApply(operation("a", "teardownTemplate: "+needyTemplate))
	r.complete("a", 1)
	r.Delete("a", &v1alpha1.Operation{})

	var job batchv1.Job
	r.UpdateStatus(r.job("a", "teardown", 1).Name, &job, func() {
		job.Status.StartTime = new(metav1.NewTime(r.clock.Now().Add(-time.Minute)))
	})
	r.await("a", v1alpha1.OperationDeleting, "PodCannotStart",
		"serviceaccount/cleaner does not exist", "configmap/script does not exist", "secret/login", "sluice.dev/skip-teardown")

	r.Patch("a", &v1alpha1.Operation{}, `metadata: {annotations: {sluice.dev/skip-teardown: "true"}}`)
	harness.Eventually(t, r.Gone("a", &v1alpha1.Operation{}))
}
