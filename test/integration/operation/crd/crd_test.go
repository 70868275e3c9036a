// Package crd_test deletes Sluice's CRDs, and so has an API server of its own.
package crd_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

func TestOperationNeverHoldsUpItsCRD(t *testing.T) {
	const template = "{spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}"
	ns := suite.Namespace(t)
	sluice := suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"operation"}})
	ns.MustApply(fmt.Sprintf("{apiVersion: sluice.dev/v1alpha1, kind: Operation, metadata: {name: a}, spec: {jobTemplate: %[1]s, "+
		"teardownTemplate: %[1]s}}", template))
	ns.MustKubectl("wait", "--timeout=90s", "--for=jsonpath={.status.phase}=Running", "operation/a")
	job := harness.Get[v1alpha1.Operation](ns, "a").Status.JobName

	// The CRDs that no finalizer keeps are gone before this one.
	ns.MustKubectl("delete", "--timeout=90s", "crd/statuschecks.sluice.dev", "crd/clearances.sluice.dev", "crd/datasets.sluice.dev",
		"crd/poolsets.sluice.dev")
	ns.MustKubectl("delete", "--timeout=90s", "crd/operations.sluice.dev")
	harness.Must(t, ns.Gone(job, &batchv1.Job{})())
	harness.Eventually(t, func() error {
		if jobs := sluice.Writes("POST", "/jobs"); len(jobs) != 1 || !strings.Contains(sluice.Logs(), `"reason"="crd"`) {
			return fmt.Errorf("the Jobs made are %q; want the run's alone, and a log line of the skip", jobs)
		}
		return nil
	})
}
