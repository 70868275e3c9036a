package lookup

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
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

// mostListedBytes bounds the JSON that a Snapshot keeps of listed workloads. Those that do not fit are read one by one.
const mostListedBytes = 32 << 20

// wholeWorkloads has the JSON of the workloads of one namespace, for a Snapshot that needs many, as where each has an autoscaler.
type wholeWorkloads struct {
	namespace string
	// asked counts the workloads of each kind that were asked for.
	asked map[ref.Kind]int
	json  map[generationOf][]byte
	bytes int
}

type generationOf struct {
	uid        types.UID
	generation int64
}

// listedJSON returns a long-running workload as Get has it, from one list of its namespace. It is nil for the first few of a kind.
func (s *Snapshot) listedJSON(r ref.Ref) []byte {
	k, all := kinds.Of(r.Kind), &s.wholeWorkloads
	if !s.wholeNamespaces || k.Role != workload.LongRunning || k.Intermediate {
		return nil
	}
	if all.namespace != r.Namespace { // Callers take one namespace after another.
		*all = wholeWorkloads{namespace: r.Namespace, asked: map[ref.Kind]int{}, json: map[generationOf][]byte{}}
	}
	if all.asked[r.Kind]++; all.asked[r.Kind] == FewObjects+1 {
		api := s.live.(API)
		pages := Pages{REST: api.REST, Mapper: api.Mapper, Namespace: r.Namespace, Size: pageSize}
		_ = pages.Each(s.ctx, k.GVK, metav1.ListOptions{}, all.add) // If the list fails, the read of each workload says why.
	}
	object, _ := s.Get(r)
	return all.json[generationOf{object.UID(), object.Raw.GetGeneration()}]
}

func (w *wholeWorkloads) add(raw []byte) {
	var object struct {
		Metadata struct {
			UID        types.UID `json:"uid"`
			Generation int64     `json:"generation"`
		} `json:"metadata"`
	}
	if w.bytes += len(raw); w.bytes <= mostListedBytes && rawjson.Unmarshal(raw, &object) == nil {
		w.json[generationOf{object.Metadata.UID, object.Metadata.Generation}] = raw
	}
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
