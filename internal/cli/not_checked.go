package cli

import (
	"slices"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
)

// notChecked says in one line what the rules have asked a cluster about in vain, so that their silence is not taken for a clean
// result. It is "" if there is nothing. Forecast is true if a dry run could have changed a finding.
func notChecked(passedOver sets.Set[ref.Kind], forecast bool, more ...string) string {
	var forbidden, parts []string
	for kind := range passedOver {
		switch plural, _ := meta.UnsafeGuessKindToResource(kind.GroupVersionKind()); {
		case !kind.BuiltIn():
			forbidden = append(forbidden, plural.GroupResource().String())
		case kind != ref.Secret:
			forbidden = append(forbidden, plural.Resource)
		}
	}
	if slices.Sort(forbidden); len(forbidden) > 0 {
		parts = append(parts, text.List(forbidden, len(forbidden))+", which you may not read")
	}
	if forecast {
		parts = append(parts, "what webhooks would change in Pods that do not exist yet")
	}
	parts = append(parts, slices.DeleteFunc(more, func(part string) bool { return part == "" })...)
	if passedOver.Has(ref.Secret) {
		parts = append(parts, "secrets, without --secrets")
	}
	return strings.Join(parts, "; ")
}

// passedOver returns the kinds that were not listed for an inventory, or not read for its rules.
func passedOver(inv *inventory.Inventory) sets.Set[ref.Kind] {
	return sets.New(inv.Forbidden...).Union(inv.Snapshot().PassedOver())
}

// unansweredImages has the registries that have told nothing about an image.
type unansweredImages struct{ asked, notAsked []string }

func (u *unansweredImages) add(image string, asked bool) {
	hosts := &u.notAsked
	if asked {
		hosts = &u.asked
	}
	if named, err := reference.ParseNormalizedNamed(image); err == nil && !slices.Contains(*hosts, reference.Domain(named)) {
		*hosts = append(*hosts, reference.Domain(named))
	}
}

func (u *unansweredImages) String() string {
	var parts []string
	if slices.Sort(u.asked); len(u.asked) > 0 {
		parts = append(parts, "images of "+text.List(u.asked, 4)+", for lack of an answer, a trusted certificate, a login or the repository")
	}
	if slices.Sort(u.notAsked); len(u.notAsked) > 0 {
		parts = append(parts, "images of "+text.List(u.notAsked, 4)+", without --images")
	}
	return strings.Join(parts, "; ")
}
