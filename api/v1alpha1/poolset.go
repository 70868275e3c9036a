package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PoolSet is reserved: nothing acts on it yet.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type PoolSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Status PoolSetStatus `json:"status,omitempty"`
}

// PoolSetStatus is the observed state.
type PoolSetStatus struct {
	CommonStatus `json:",inline"`
}

// PoolSetList is a list of PoolSets.
//
// +kubebuilder:object:root=true
type PoolSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PoolSet `json:"items"`
}
