package hold

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/lock"
)

func TestOnlyAPodThatComesBackNewerIsReplaced(t *testing.T) {
	type set = appsv1.StatefulSet
	for name, c := range map[string]struct {
		revision string
		change   func(*set)
		want     action
	}{
		"outdated":              {"old", func(*set) {}, replace},
		"current":               {"new", func(*set) {}, none},
		"a stale status":        {"old", func(s *set) { s.Generation++ }, none},
		"another set's Pod":     {"old", func(s *set) { s.UID = "other" }, none},
		"OnDelete":              {"old", func(s *set) { s.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType }, none},
		"at the partition":      {"old", func(s *set) { s.Spec.UpdateStrategy.RollingUpdate.Partition = new(int32(1)) }, replace},
		"below the partition":   {"old", func(s *set) { s.Spec.UpdateStrategy.RollingUpdate.Partition = new(int32(2)) }, none},
		"last of the old count": {"old", func(s *set) { s.Spec.UpdateStrategy.RollingUpdate, s.Status.CurrentReplicas = nil, 2 }, disown},
		"within the old count":  {"old", func(s *set) { s.Spec.UpdateStrategy.RollingUpdate, s.Status.CurrentReplicas = nil, 3 }, none},
		"out of the old count":  {disowned, func(s *set) { s.Spec.UpdateStrategy.RollingUpdate, s.Status.CurrentReplicas = nil, 1 }, replace},
		"ordinals from one": {"old", func(s *set) {
			s.Spec.Ordinals, s.Spec.UpdateStrategy.RollingUpdate.Partition = &appsv1.StatefulSetOrdinals{Start: 1}, new(int32(1))
		}, none},
	} {
		s := &set{ObjectMeta: metav1.ObjectMeta{Name: "db"}, Status: appsv1.StatefulSetStatus{CurrentRevision: "old", UpdateRevision: "new"}}
		s.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{}
		c.change(s)
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "db-1", Labels: map[string]string{appsv1.ControllerRevisionHashLabelKey: c.revision}},
		}
		if got := outdated(&lock.Pod{Pod: pod}, s); got != c.want {
			t.Errorf("%s: got action %d, want %d", name, got, c.want)
		}
	}
}
