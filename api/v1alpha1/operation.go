package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Operation is reserved: nothing acts on it yet.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Operation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Status OperationStatus `json:"status,omitempty"`
}

// OperationStatus is the observed state.
type OperationStatus struct {
	CommonStatus `json:",inline"`
}

// OperationList is a list of Operations.
//
// +kubebuilder:object:root=true
type OperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Operation `json:"items"`
}
