package lookup

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Serves implements snapshot.Snapshot. A kind must be spelt as the API server spells it, or in lower case.
func (s *Snapshot) Serves(kind schema.GroupKind) snapshot.Answer {
	if s.live == nil {
		return snapshot.Unknown
	}
	if change, ok := s.cached.(*layers); ok && change.Kinds.Has(kind) {
		return snapshot.Found
	}
	served, err := request(s, func(ctx context.Context) (string, error) {
		mapping, err := s.live.(API).AnyMapping(ctx, ref.Kind{Group: kind.Group, Name: strings.ToLower(kind.Kind)})
		if err != nil {
			return "", err
		}
		return mapping.GroupVersionKind.Kind, nil
	})
	switch {
	case err != nil && !errors.Is(err, errNoCRD):
		return snapshot.Unknown
	case err == nil && (kind.Kind == served || kind.Kind == strings.ToLower(served)):
		return snapshot.Found
	}
	return snapshot.Absent
}

// OlderThan implements snapshot.Snapshot.
func (s *Snapshot) OlderThan(minor uint) bool {
	api, live := s.live.(API)
	if live && s.version == nil {
		s.version, _ = request(s, func(ctx context.Context) (*utilversion.Version, error) {
			var info version.Info
			raw, err := api.REST.Get().AbsPath("/version").DoRaw(ctx)
			if err != nil || rawjson.Unmarshal(raw, &info) != nil {
				return nil, err
			}
			return utilversion.ParseGeneric(info.GitVersion)
		})
	}
	return s.version != nil && s.version.LessThan(utilversion.MajorMinor(1, minor))
}
