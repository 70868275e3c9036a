package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
)

// parseObject reads KIND/NAME or, as kubectl does, KIND NAME.
func parseObject(args []string) (ref.Ref, error) {
	if len(args) != 1 && (len(args) != 2 || strings.Contains(args[0], "/")) {
		return ref.Ref{}, errors.New("name one object, as in deployment/web")
	}
	r, err := ref.Parse("", strings.Join(args, "/"))
	return r.Object(), err
}

// otherKinds are those that why and wait take without a group, though no reference can name them so.
var otherKinds = map[ref.Kind][]string{
	ref.HorizontalPodAutoscaler: {"hpa", "horizontalpodautoscalers"}, ref.Ingress: {"ing", "ingresses"},
	ref.HTTPRoute: {"httproutes"}, ref.GRPCRoute: {"grpcroutes"}, ref.Rollout: {"ro", "rollouts"},
}

// parseExplained is parseObject, which also takes otherKinds.
func (a *app) parseExplained(args []string) (ref.Ref, error) {
	spelling, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if spelling = strings.ToLower(spelling); name == "" || strings.Contains(name, "/") {
		return parseObject(args)
	}
	for kind, names := range otherKinds {
		if bare := strings.TrimSuffix(spelling, "."+kind.Group); strings.EqualFold(bare, kind.Name) || slices.Contains(names, bare) {
			return ref.To(kind, "", name), nil
		}
	}
	if _, err := ref.ParseKind(spelling); err != nil {
		if served := a.servedKind(spelling); served.Kind != "" && strings.Contains(served.Group, ".") {
			return parseObject([]string{ref.KindOf(served).String(), name})
		} else if served.Kind != "" {
			return ref.Ref{}, fmt.Errorf("a %s is not a kind that Sluice explains or waits for; see kubectl describe %s", served.Kind,
				text.Safe(spelling+"/"+name))
		}
	}
	return parseObject(args)
}

// servedKind returns the kind that the cluster knows by a name or a short name. It is empty if there is none, or no cluster to ask.
func (a *app) servedKind(spelling string) schema.GroupKind {
	mapper, err := a.flags.ToRESTMapper()
	if err != nil {
		return schema.GroupKind{}
	}
	kind, _ := mapper.KindFor(schema.ParseGroupResource(spelling).WithVersion(""))
	return kind.GroupKind()
}

// mustExist returns an error for an object that is absent or cannot be read.
func mustExist(s *lookup.Snapshot, r ref.Ref) error {
	switch _, answer := s.Get(r); answer {
	case snapshot.Absent:
		return fmt.Errorf("%s %s%s", r.From(""), cmp.Or(s.Why(r), "does not exist"), validate.NearestHint(s, r, ref.Ref{}))
	case snapshot.Unknown:
		return errors.New(cmp.Or(strings.Join(s.Failures(), "; "), "you may not read "+r.From("")))
	}
	return nil
}
