package validate

import (
	"cmp"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/workload"
)

// helmHook finds an Operation that is a Helm hook. Helm waits for a hook only if it is a Job or a Pod, and takes any other
// for done once it exists. A Cron or OnEvent Operation has no end that Helm could wait for, so it is no finding.
func helmHook(in *input) []Finding {
	op, ok := in.Object.(*v1alpha1.Operation)
	if !ok || op.Annotations[workload.HelmHook] == "" || cmp.Or(op.Spec.RunPolicy, v1alpha1.RunOnce) != v1alpha1.RunOnce {
		return nil
	}
	return []Finding{{
		Field: in.Levels[0].AnnotationField(workload.HelmHook), Subject: "hook",
		Message: "Helm does not wait for a hook that is an Operation, so it goes on at once and reports success even if the run fails; " +
			"make the hook a Job, or remove this annotation and hold the workloads with " + v1alpha1.AnnotationAfter,
	}}
}
