package cli

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

func TestAwaitedRunEndsWithTheRunThatServesIt(t *testing.T) {
	state := func(requested, handled string, phase v1alpha1.OperationPhase) *v1alpha1.Operation {
		return &v1alpha1.Operation{
			ObjectMeta: metav1.ObjectMeta{UID: "u", Annotations: map[string]string{v1alpha1.AnnotationRunRequest: requested}},
			Status:     v1alpha1.OperationStatus{LastHandledRunRequest: handled, Phase: phase},
		}
	}
	replaced, deleted := state("mine", "mine", v1alpha1.OperationComplete), state("mine", "mine", v1alpha1.OperationDeleting)
	replaced.UID, deleted.DeletionTimestamp = "other", &metav1.Time{}
	for name, c := range map[string]struct {
		states []*v1alpha1.Operation
		err    error
	}{
		"an earlier result does not count": {states: []*v1alpha1.Operation{
			state("mine", "old", v1alpha1.OperationComplete), state("mine", "mine", v1alpha1.OperationRunning),
			state("mine", "mine", v1alpha1.OperationFailed),
		}},
		"a later request shares the run": {states: []*v1alpha1.Operation{
			state("later", "old", v1alpha1.OperationComplete), state("later", "later", v1alpha1.OperationComplete),
		}},
		"a request during the run does not prolong it": {states: []*v1alpha1.Operation{state("later", "mine", v1alpha1.OperationComplete)}},
		"withdrawn": {[]*v1alpha1.Operation{state("", "", v1alpha1.OperationComplete)}, errRunWithdrawn},
		"replaced":  {[]*v1alpha1.Operation{replaced}, errRunDeleted},
		"deleted":   {[]*v1alpha1.Operation{deleted}, errRunDeleted},
	} {
		run := &awaitedRun{uid: "u", request: "mine"}
		for i, op := range c.states {
			if run.see(op); run.over() != (i == len(c.states)-1) {
				t.Errorf("%s: after state %d, over is %t", name, i, run.over())
			}
		}
		if !errors.Is(run.err, c.err) {
			t.Errorf("%s: got %v, want %v", name, run.err, c.err)
		}
	}
}
