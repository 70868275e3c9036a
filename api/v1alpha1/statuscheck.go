package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// StatusCheck is reserved: nothing acts on it yet.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type StatusCheck struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Status StatusCheckStatus `json:"status,omitempty"`
}

// StatusCheckStatus is the observed state.
type StatusCheckStatus struct {
	CommonStatus `json:",inline"`
}

// StatusCheckList is a list of StatusChecks.
//
// +kubebuilder:object:root=true
type StatusCheckList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []StatusCheck `json:"items"`
}
