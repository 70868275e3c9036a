package lookup

import (
	"context"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/rawjson"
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
	} else if raw := s.wholeJSON(r); raw != nil {
		w, err = kinds.DecodeView(snapshot.Identify(s, r).Kind, r.Namespace, raw)
	} else {
		w, err = request(s, func(ctx context.Context) (*workload.View, error) { return s.live.(API).View(ctx, r) })
	}
	if err != nil {
		s.Fail(fmt.Errorf("%s could not be read: %w", text.Safe(r.String()), err))
	}
	return w
}

// wholeJSON returns an object that a watch or a list has brought, or nil.
func (s *Snapshot) wholeJSON(r ref.Ref) []byte {
	if watches, ok := s.cached.(*Watches); ok {
		return watches.raw(r)
	}
	return s.listedJSON(r)
}

// mostListedBytes bounds the JSON that a Snapshot keeps of one list of workloads. Those that do not fit are read one by one.
const mostListedBytes = 32 << 20

// listedJSON returns a long-running workload from one list of its namespace, since each may have an autoscaler. It may return nil.
func (s *Snapshot) listedJSON(r ref.Ref) []byte {
	k, q := kinds.Of(r.Kind), query{kind: r.Kind, namespace: r.Namespace}
	if !s.wholeNamespaces || k.Role != workload.LongRunning || k.Intermediate {
		return nil
	}
	if s.wholeWorkloads[q] == nil {
		api, byName, size := s.live.(API), map[string][]byte{}, 0
		pages := Pages{REST: api.REST, Mapper: api.Mapper, Namespace: r.Namespace, Size: pageSize}
		// If the list fails, the read of each workload says why.
		_ = pages.Each(s.ctx, k.GVK, metav1.ListOptions{}, func(raw []byte) {
			var object struct {
				Metadata struct {
					Name string `json:"name"`
				} `json:"metadata"`
			}
			if size += len(raw); size <= mostListedBytes && rawjson.Unmarshal(raw, &object) == nil {
				byName[object.Metadata.Name] = raw
			}
		})
		// Callers take one namespace after another, so only the lists of the current one are kept.
		maps.DeleteFunc(s.wholeWorkloads, func(other query, _ map[string][]byte) bool { return other.namespace != r.Namespace })
		if s.wholeWorkloads == nil {
			s.wholeWorkloads = map[query]map[string][]byte{}
		}
		s.wholeWorkloads[q] = byName
	}
	return s.wholeWorkloads[q][r.Name]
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
