package reconcile

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/text"
)

// Summary is the one of Ready, Reconciling and Stalled that is True, and why.
type Summary struct {
	Condition string
	// Reason is one CamelCase word.
	Reason  string
	Message string
}

// Ready sums up an object that has reached the state that its spec asks for.
func Ready(reason, message string) Summary { return Summary{v1alpha1.ConditionReady, reason, message} }

// Reconciling sums up an object that is on its way there, or waits.
func Reconciling(reason, message string) Summary {
	return Summary{v1alpha1.ConditionReconciling, reason, message}
}

// Stalled sums up an object that gets no further without the user.
func Stalled(reason, message string) Summary {
	return Summary{v1alpha1.ConditionStalled, reason, message}
}

// Summarize marks a status as current, and sets the three conditions that kstatus reads. Others are kept.
func Summarize(status *v1alpha1.CommonStatus, generation int64, now time.Time, s Summary) {
	status.ObservedGeneration = generation
	for _, name := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled} {
		message := ""
		if name == s.Condition || name == v1alpha1.ConditionReady {
			message = s.Message
		}
		SetCondition(status, now, name, name == s.Condition, s.Reason, message)
	}
}

// SetCondition sets one condition, at the status's observedGeneration. Its time changes only when its value does.
func SetCondition(status *v1alpha1.CommonStatus, now time.Time, name string, value bool, reason, message string) {
	const maxMessage = 4096
	condition := metav1.Condition{
		Type: name, Status: metav1.ConditionFalse, ObservedGeneration: status.ObservedGeneration,
		LastTransitionTime: Time(now), Reason: reason, Message: text.Cut(message, maxMessage),
	}
	if value {
		condition.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, condition)
}

// Time is an instant as the API server stores it, so that a status compares equal to its stored form.
func Time(t time.Time) metav1.Time {
	return metav1.NewTime(t.Truncate(time.Second))
}
