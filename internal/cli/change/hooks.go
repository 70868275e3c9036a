package change

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

var crd = ref.KindOf(schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"})

// The annotations of Argo CD that say how an object is applied.
const (
	argoHook    = "argocd.argoproj.io/hook"
	argoOptions = "argocd.argoproj.io/sync-options"
)

// phase is a part of an install or an upgrade by Helm.
type phase int

// The phases. Without Helm, there is only main.
const (
	// first has the CRDs and the Namespaces.
	first phase = iota
	preHooks
	main
	postHooks
	// never has the hooks of other events, such as tests.
	never
)

// turn is when Helm applies an object.
type turn struct {
	phase  phase
	weight int
}

func (t turn) after(other turn) bool {
	return cmp.Or(cmp.Compare(t.phase, other.phase), cmp.Compare(t.weight, other.weight)) > 0
}

func annotation(object map[string]any, key string) string {
	return rawjson.At[string](object, "metadata", "annotations", key)
}

func isHook(object map[string]any) bool { return annotation(object, workload.HelmHook) != "" }

// turnOf returns an object's turn in an install, or in an upgrade.
func turnOf(kind ref.Kind, object map[string]any, upgrade bool) turn {
	event := "install"
	if upgrade {
		event = "upgrade"
	}
	events, _ := ref.Split(strings.ToLower(annotation(object, workload.HelmHook)))
	weight := workload.HookWeight(annotation(object, workload.HelmHookWeight))
	switch {
	case kind == crd || kind == ref.Namespace:
		return turn{phase: first}
	case len(events) == 0:
		return turn{phase: main}
	case slices.Contains(events, "pre-"+event):
		return turn{preHooks, weight}
	case slices.Contains(events, "post-"+event):
		return turn{postHooks, weight}
	}
	return turn{phase: never}
}

// alwaysRecreated reports whether Helm or Argo CD deletes the stored object before it applies this one.
func alwaysRecreated(object map[string]any) bool {
	options := annotation(object, argoOptions)
	return isHook(object) || annotation(object, argoHook) != "" ||
		strings.Contains(options, "Replace=true") && strings.Contains(options, "Force=true")
}

// recreatedIfRefused reports whether Flux does so when an immutable field has changed.
func recreatedIfRefused(object map[string]any) bool {
	const key = "kustomize.toolkit.fluxcd.io/force"
	return strings.EqualFold(cmp.Or(annotation(object, key), rawjson.At[string](object, "metadata", "labels", key)), "enabled")
}
