// Package v1alpha1 holds Sluice's kinds and the names of its annotations, labels and gate.
//
// +kubebuilder:object:generate=true
// +groupName=sluice.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Group is the API group of Sluice's kinds.
const Group = "sluice.dev"

// GroupVersion is the API group and version of this package.
var GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

// AddToScheme registers Sluice's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Clearance{}, &ClearanceList{},
		&Dataset{}, &DatasetList{},
		&Operation{}, &OperationList{},
		&PoolSet{}, &PoolSetList{},
		&StatusCheck{}, &StatusCheckList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
