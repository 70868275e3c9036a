package validate

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/pool"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/upstream"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Decode returns the view of an object's JSON, or nil for a kind or shape that Sluice does not judge.
func Decode(kind ref.Kind, namespace string, raw []byte) (*workload.Workload, error) {
	if workload.IsPlain(kind) {
		return workload.Decode(kind, namespace, raw)
	}
	var object metav1.Object
	var err error
	if upstream.Handles(kind) {
		u := &unstructured.Unstructured{}
		object, err = u, kjson.Unmarshal(raw, &u.Object)
	} else if object = newObject(kind); object != nil {
		err = workload.Unmarshal(raw, object)
	} else {
		return nil, nil //nolint:nilnil // Other kinds are passed over.
	}
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", kind, err)
	}
	object.SetNamespace(namespace)
	return View(object), nil
}

func newObject(kind ref.Kind) metav1.Object {
	switch kind {
	case ref.Dataset:
		return &v1alpha1.Dataset{}
	case ref.Operation:
		return &v1alpha1.Operation{}
	case ref.PoolSet:
		return &v1alpha1.PoolSet{}
	case ref.StatusCheck:
		return &v1alpha1.StatusCheck{}
	}
	return nil
}

// foreign reports whether the object is another operator's.
func foreign(w *workload.Workload) bool {
	_, ok := w.Object.(*unstructured.Unstructured)
	return ok
}

// View returns the view of one of Sluice's objects or another operator's, and nil for any other.
func View(object metav1.Object) *workload.Workload {
	switch o := object.(type) {
	case *v1alpha1.Dataset:
		return workload.FromDataset(o)
	case *v1alpha1.Operation:
		return workload.FromOperation(o)
	case *v1alpha1.PoolSet:
		return pool.View(o)
	case *v1alpha1.StatusCheck:
		return workload.FromStatusCheck(o)
	case *unstructured.Unstructured:
		return upstream.View(o)
	}
	return nil
}
