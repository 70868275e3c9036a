package change

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/text"
)

// layOver makes the snapshots, and the steps that the review takes.
func (c *Change) layOver(ctx context.Context) {
	before := &lookup.Overlay{Views: c.storedViews}
	after := c.overlay(turn{phase: never})
	c.Before, c.After, c.Around = before.Snapshot(ctx, c.base, true), after.Snapshot(ctx, c.base, true), after.Snapshot(ctx, c.base, false)
	turns, sights := map[ref.Ref]turn{}, map[turn]*lookup.Snapshot{}
	for _, o := range c.Objects {
		if o.ignored {
			continue
		}
		if c.Steps = append(c.Steps, &o.Step); o.Source == nil {
			continue
		}
		if o.Action != review.Unchanged {
			turns[o.Ref] = o.turn
		}
		if !o.Ref.Kind.BuiltIn() && !kinds.Of(o.Ref.Kind).Judged() {
			c.CustomObjects = append(c.CustomObjects, o.Ref)
		}
		if isHook(o.file) && (o.Ref.Kind == ref.Job || o.Ref.Kind == ref.Pod) {
			if sights[o.turn] == nil {
				sights[o.turn] = c.overlay(o.turn).Snapshot(ctx, c.base, true)
			}
			o.Sees, o.Early = sights[o.turn], o.turn.phase == preHooks
			o.Edit.Later = func(r ref.Ref) bool { return turns[r].after(o.turn) }
		}
	}
}

// overlay returns all that has been applied by the end of a turn.
func (c *Change) overlay(until turn) *lookup.Overlay {
	applied := slices.DeleteFunc(slices.Clone(c.Objects), func(o *Object) bool { return o.Action == review.Outside || o.turn.after(until) })
	byPods := madeByPods(applied)
	overlay := &lookup.Overlay{
		Views: maps.Clone(c.storedViews), Removed: sets.New[ref.Ref](), Kinds: sets.KeySet(c.crds), FilledLater: filledLater(applied),
		MadeLater: claimsMade(applied),
		MayBeMade: func(secret ref.Ref) bool {
			may, needed := byPods(secret)
			if may && needed {
				c.MayBeMade.Insert(text.Safe(secret.String()))
			}
			return may
		},
	}
	for _, o := range c.Objects {
		// A first install has none of its objects yet.
		if o.Action == review.NotCompared && !c.upgrade && o.turn.after(until) {
			overlay.Removed.Insert(o.Ref)
		}
	}
	for _, o := range applied {
		if o.Action == review.Pruned {
			overlay.Removed.Insert(o.Ref)
			continue
		}
		if o.malformed {
			overlay.MadeLater.Insert(o.Ref) // It has a finding, and will be there once that is mended.
			continue
		}
		_ = inventory.Add(&overlay.Objects, o.Ref, o.nextJSON) // decode has reported the error.
		overlay.Views[o.Ref] = o.New
	}
	return overlay
}

// claimsMade returns the claims that controllers will make from the claim templates of some objects.
func claimsMade(objects []*Object) sets.Set[ref.Ref] {
	const mostReplicas = 1000
	claims := sets.New[ref.Ref]()
	for _, o := range objects {
		if o.New == nil {
			continue
		}
		for _, t := range o.New.Templates {
			for _, claim := range t.Claims {
				for i := range min(t.Replicas, mostReplicas) {
					claims.Insert(ref.To(ref.Claim, o.Ref.Namespace, claim.Name(i)))
				}
			}
		}
	}
	return claims
}
