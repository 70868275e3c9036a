package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-gate/sluice/internal/ref"
)

// timing gives an unset field its API default, since a file has not been defaulted.
func timing(kind ref.Kind, spec *ownerSpec) (t Timing) {
	switch kind {
	case ref.Job:
		if spec.ActiveDeadlineSeconds != nil {
			t.Deadline = "spec.activeDeadlineSeconds"
		}
	case ref.CronJob:
		if spec.JobTemplate != nil && spec.JobTemplate.Spec.ActiveDeadlineSeconds != nil {
			t.Deadline = "spec.jobTemplate.spec.activeDeadlineSeconds"
		}
		if spec.ConcurrencyPolicy == "" || spec.ConcurrencyPolicy == string(batchv1.AllowConcurrent) {
			t.PilesUp = "spec.concurrencyPolicy"
		}
	case ref.Deployment:
		rolling := spec.Strategy.RollingUpdate
		switch {
		case spec.Strategy.Type == string(appsv1.RecreateDeploymentStrategyType):
			t.StopsAll = "spec.strategy.type"
		case rolling.MaxSurge != nil && isZero(rolling.MaxSurge):
			t.StopsAll = "spec.strategy.rollingUpdate.maxSurge"
		case rolling.MaxUnavailable != nil && rolling.MaxUnavailable.StrVal == "100%":
			t.StopsAll = "spec.strategy.rollingUpdate.maxUnavailable"
		}
	case ref.StatefulSet, ref.DaemonSet:
		surge := spec.UpdateStrategy.RollingUpdate.MaxSurge
		if spec.UpdateStrategy.Type != string(appsv1.OnDeleteStatefulSetStrategyType) && (surge == nil || isZero(surge)) {
			t.StopsOne = "spec.updateStrategy"
		}
	}
	return t
}

func isZero(v *intstr.IntOrString) bool {
	return v.String() == "0" || v.String() == "0%"
}
