package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Condition types.
const (
	// ConditionReady is True when the object has reached the state that its spec asks for.
	ConditionReady = "Ready"
	// ConditionReconciling is True while Sluice works towards that state or waits for it.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is True when only a change by the user can make progress.
	ConditionStalled = "Stalled"
	// ConditionComplete is True when an Operation's latest run succeeded.
	ConditionComplete = "Complete"
	// ConditionFailed is True when an Operation's latest run failed.
	ConditionFailed = "Failed"
	// ConditionAborted is True when a check stopped an Operation's latest run.
	ConditionAborted = "Aborted"
	// ConditionAvailable is True when every pool of a PoolSet has a ready Pod.
	ConditionAvailable = "Available"
)

// CommonStatus is the part of the status that kubectl wait, kstatus, Flux and Helm read.
type CommonStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions always include Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
