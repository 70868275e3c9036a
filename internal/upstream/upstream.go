// Package upstream turns other operators' objects into the view that the rules read.
package upstream

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Kinds lists the kinds that the adapters know, each at the one version that they read.
func Kinds() []schema.GroupVersionKind {
	return []schema.GroupVersionKind{
		{Group: "data.fluid.io", Version: "v1alpha1", Kind: "Dataset"},
		{Group: "data.fluid.io", Version: "v1alpha1", Kind: "DataLoad"},
		{Group: "data.fluid.io", Version: "v1alpha1", Kind: "DataMigrate"},
		{Group: "data.fluid.io", Version: "v1alpha1", Kind: "DataProcess"},
		{Group: "data.fluid.io", Version: "v1alpha1", Kind: "DataBackup"},
		{Group: "controller.azure.github.com", Version: "v1alpha1", Kind: "AppDeployment"},
		{Group: "controller.azure.github.com", Version: "v1alpha1", Kind: "Operation"},
		{Group: "doris.selectdb.com", Version: "v1", Kind: "DorisCluster"},
		{Group: "disaggregated.cluster.doris.com", Version: "v1", Kind: "DorisDisaggregatedCluster"},
		{Group: "chaos-mesh.org", Version: "v1alpha1", Kind: "Workflow"},
		{Group: "chaos-mesh.org", Version: "v1alpha1", Kind: "StatusCheck"},
		{Group: "cstor.openebs.io", Version: "v1", Kind: "CStorPoolCluster"},
	}
}

// Handles reports whether an adapter knows the kind.
func Handles(ref.Kind) bool { return false }

// View returns the view of another operator's object, or nil for a kind or shape that no adapter knows.
func View(*unstructured.Unstructured) *workload.Workload { return nil }

// State returns the object's readiness, if an adapter knows its kind.
func State(*unstructured.Unstructured) (snapshot.State, bool) { return snapshot.State{}, false }
