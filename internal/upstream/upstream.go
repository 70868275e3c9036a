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
func Kinds() []schema.GroupVersionKind { return nil }

// Handles reports whether an adapter knows the kind.
func Handles(ref.Kind) bool { return false }

// View returns the view of another operator's object, or nil for a kind or shape that no adapter knows.
func View(*unstructured.Unstructured) *workload.Workload { return nil }

// State returns the object's readiness, if an adapter knows its kind.
func State(*unstructured.Unstructured) (snapshot.State, bool) { return snapshot.State{}, false }
