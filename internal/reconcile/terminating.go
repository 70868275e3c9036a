package reconcile

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// NamespaceTerminating reports whether a namespace is known to be terminating. No finalizer of Sluice's may hold that up.
func NamespaceTerminating(s snapshot.Snapshot, name string) bool {
	namespace, answer := s.Get(lookup.Namespace(name))
	return answer == snapshot.Found && namespace.Deleting()
}

// CRDTerminating reads the CRD of one of Sluice's resources, such as operations. No watch reports its deletion.
func (e Env) CRDTerminating(ctx context.Context, resource string) (bool, error) {
	kind := schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
	crd, err := e.ReadMetadata(ctx, kind, client.ObjectKey{Name: resource + "." + v1alpha1.Group})
	return err == nil && crd.DeletionTimestamp != nil, err
}

// ReadMetadata reads an object's metadata from the API server.
func (e Env) ReadMetadata(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey) (*metav1.PartialObjectMetadata, error) {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	if err := e.Live.Get(ctx, key, object); err != nil {
		return nil, fmt.Errorf("read %s %s: %w", kind.Kind, key.Name, err)
	}
	return object, nil
}
