package lookup

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// View implements snapshot.Snapshot.
func (s *Snapshot) View(r ref.Ref) (w *workload.View) {
	if _, answer := s.Get(r); answer != snapshot.Found {
		return nil
	}
	var err error
	if files, ok := s.cached.(*Static); ok {
		w, err = kinds.DecodeView(r.Kind, r.Namespace, files.objects[r].raw)
	} else if change, ok := s.cached.(*layers); ok && change.Views[r] != nil {
		w = change.Views[r]
	} else if watches, ok := s.cached.(*Watches); ok && watches.raw(r) != nil {
		w, err = kinds.DecodeView(snapshot.Identify(s, r).Kind, r.Namespace, watches.raw(r))
	} else {
		w, err = request(s, func(ctx context.Context) (*workload.View, error) { return s.live.(API).View(ctx, r) })
	}
	if err != nil {
		s.Fail(fmt.Errorf("%s could not be read: %w", text.Safe(r.String()), err))
	}
	return w
}

// View reads one object. It returns nil for one that is absent, or that Sluice does not judge.
func (a API) View(ctx context.Context, r ref.Ref) (*workload.View, error) {
	mapping, err := a.Mapping(ctx, r.Kind)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := a.Reader.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: r.Name}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	raw, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return kinds.DecodeView(ref.KindOf(mapping.GroupVersionKind.GroupKind()), r.Namespace, raw)
}
