package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/cli/change"
	"github.com/sluice-gate/sluice/internal/cli/check"
	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/cli/report"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/text"
)

// checkChange is check --live with -f or -k.
func (a *app) checkChange(ctx context.Context, o *checkOptions, options check.Options) (*report.Report, error) {
	prune, err := o.pruneSelector()
	if err != nil {
		return nil, err
	}
	files := a.readManifests(&o.source)
	c, err := a.connectWith(true)
	if err != nil {
		return nil, err
	}
	status := newProgress(a.errOut)
	defer status.clear()
	proposed, err := change.Read(ctx, files, change.Options{
		Cluster: inventory.Cluster{API: c.api, Namespace: c.namespace, PageSize: o.chunkSize, Secrets: o.secrets, Progress: status.listing},
		Writer:  c, Ignored: a.ignored, Prune: prune, Stage: status.stage,
	})
	if err != nil {
		return nil, err
	}
	status.clear()
	a.notePruning(proposed, c.namespace)
	if options.Profile == "" {
		annotated := slices.ContainsFunc(proposed.Objects, func(o *change.Object) bool {
			return o.Source != nil && o.New != nil && usesAnnotations(o.New)
		})
		options.Profile = a.profileOf(ctx, c, proposed.Stored, annotated, status)
	}
	var unanswered unansweredImages
	nodes, _ := proposed.Before.All(ref.Node, "")
	options.Registries, options.Clock = o.askRegistries(nodes, &unanswered), c.clock
	r, err := check.RunChange(ctx, proposed, options)
	if err != nil {
		return nil, err
	}
	unread := proposed.Unanswered()
	more := append(gapsOf(proposed), unanswered.String())
	if o.secrets && unread.Has(ref.Secret) {
		more = append(more, "secrets, which you may not read")
		unread.Delete(ref.Secret)
	}
	r.NotChecked = notChecked(unread, false, more...)
	return r, nil
}

// notePruning says what the selector selects, and what it misses.
func (a *app) notePruning(proposed *change.Change, namespace string) {
	if unselected := proposed.Unselected; len(unselected) > 0 {
		a.note("Warning: the selector does not match %s of the input, such as %s, which kubectl apply -l would leave out",
			text.Count(len(unselected), "object"), text.Safe(unselected[0].String()))
	}
	var pruned []string
	for _, object := range proposed.Objects {
		if object.Action == review.Pruned {
			pruned = append(pruned, text.Safe(object.Ref.From(namespace)))
		}
	}
	if pruned != nil {
		a.note("Judged as pruned: %s.", text.List(pruned, 20))
	}
}

// pruneSelector returns nil without --prune.
func (o *checkOptions) pruneSelector() (labels.Selector, error) {
	switch given := strings.TrimSpace(o.selector) != ""; {
	case o.prune && !given:
		return nil, errors.New("--prune needs a selector, as in --prune -l app=shop")
	case !o.prune && o.selector != "":
		return nil, errors.New("--selector is for --prune; every object of the files is checked")
	case !o.prune:
		return nil, nil //nolint:nilnil // Nothing is pruned.
	}
	selector, err := labels.Parse(o.selector)
	if err != nil {
		return nil, fmt.Errorf("the selector %s: %w", text.Quote(o.selector), err)
	}
	return selector, nil
}

// gapsOf words the dry runs that could not be made, and the Secrets that have been taken on trust.
func gapsOf(c *change.Change) (parts []string) {
	gaps := c.Gaps.Clone()
	for _, o := range c.Objects {
		gaps.Insert(o.Gap)
	}
	var causes []string
	if gaps.Has(review.NoRight) {
		causes = append(causes, "you may not make the dry run")
	}
	if gaps.Has(review.NoNamespace) {
		names := sets.List(c.NewNamespaces)
		for i, name := range names {
			names[i] = text.Safe(name)
		}
		causes = append(causes, "the namespace does not exist yet ("+text.List(names, 4)+")")
	}
	if gaps.Has(review.NeedsChange) {
		causes = append(causes, "its answer depends on the rest of the change")
	}
	if causes != nil {
		parts = append(parts, "what the API server would refuse, where "+strings.Join(causes, ", or "))
	}
	if len(c.MayBeMade) > 0 {
		parts = append(parts, text.List(sets.List(c.MayBeMade), 4)+", which a Pod of the change may create")
	}
	return parts
}
