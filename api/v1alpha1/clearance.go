package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Clearance records what one workload no longer waits for. Sluice writes it, names it after the workload's UID,
// and makes the workload its owner.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=clr,categories=sluice
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.metadata.ownerReferences[0].kind`
// +kubebuilder:printcolumn:name="Workload",type=string,JSONPath=`.metadata.ownerReferences[0].name`
// +kubebuilder:printcolumn:name="Revisions",type=string,JSONPath=`.spec.revisions`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Clearance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec lists the released revisions, and the dependencies that have succeeded.
	// +optional
	Spec ClearanceSpec `json:"spec,omitempty"`
}

// The limits of a Clearance's lists. When a list is full, its oldest entry is dropped.
const (
	MaxRevisions = 10
	MaxSuccesses = 128
)

// ClearanceSpec lists the released revisions, and the dependencies that have succeeded.
type ClearanceSpec struct {
	// Revisions are the last ten revisions of the workload that were released, oldest first.
	// Their later Pods do not wait for dependencies.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Revisions []string `json:"revisions,omitempty"`

	// Succeeded are the targets that the workload has seen succeed. They count as ready once they are removed.
	// +listType=map
	// +listMapKey=target
	// +kubebuilder:validation:MaxItems=128
	// +optional
	Succeeded []Success `json:"succeeded,omitempty"`
}

// Success is a Job, Operation or StatusCheck that a workload has seen succeed.
type Success struct {
	// Target is the reference, without a version.
	Target string `json:"target"`
	// UID distinguishes the target from a later one of the same name.
	UID types.UID `json:"uid"`
	// Version is the app.kubernetes.io/version label that the target carried.
	// +optional
	Version string `json:"version,omitempty"`
}

// ClearanceList is a list of Clearances.
//
// +kubebuilder:object:root=true
type ClearanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Clearance `json:"items"`
}
