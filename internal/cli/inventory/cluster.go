package inventory

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/validate"
)

// Cluster has the clients and options with which FromCluster lists objects.
type Cluster struct {
	API lookup.API
	// Namespace is the namespace to list, or "" for all namespaces.
	Namespace string
	// PageSize is how many objects to ask for at once, or 0 for all.
	PageSize int64
	// Sources also lists ConfigMaps, which is quicker than a GET for each one that a workload refers to.
	Sources bool
	// Secrets lets the Snapshot read the Secrets that it is asked for. They are never listed.
	Secrets bool
	// Progress is told how many objects of a resource have been read so far.
	Progress func(resource string, count int)
}

// FromCluster lists those of the kinds that Sluice judges which the cluster serves. If the user is forbidden to list one of Kubernetes'
// own, that is added to Errors. The Snapshot reads objects of other kinds from the API server when it is asked for them.
func FromCluster(ctx context.Context, c Cluster) (*Inventory, error) {
	inv := &Inventory{Origin: validate.Stored}
	pages := lookup.Pages{REST: c.API.REST, Mapper: c.API.Mapper, Namespace: c.Namespace, Size: c.PageSize, Progress: c.Progress}
	listed := map[ref.Kind]bool{}
	for _, k := range kinds.Known() {
		if !k.Judged() && (k.ID != ref.ConfigMap || !c.Sources) {
			continue
		}
		kind, gvk := k.ID, k.GVK
		err := pages.Each(ctx, gvk, metav1.ListOptions{}, func(raw []byte) {
			if err := inv.addListed(kind, gvk.Kind, raw); err != nil {
				inv.Errors = append(inv.Errors, err)
			}
		})
		switch {
		case err == nil:
			listed[kind] = true
			inv.HasDatasets = inv.HasDatasets || kind == ref.Dataset
		case lookup.NotServed(err):
			// A kind of Sluice's whose CRD is not installed counts as listed and empty.
			// Otherwise every mounted claim would cause another request for Datasets.
			listed[kind] = k.Cached()
		case !apierrors.IsForbidden(err):
			return nil, fmt.Errorf("list %s: %w", kind, err)
		case !k.ID.BuiltIn() || k.ID.Group == v1alpha1.Group || k.ID == ref.HorizontalPodAutoscaler:
			// The role view has no right to a custom kind, unless that kind's own install gives it one. No workload needs an autoscaler.
			inv.Forbidden = append(inv.Forbidden, kind)
		case k.Judged():
			inv.Errors = append(inv.Errors, fmt.Errorf("list %s: %w", kind, err))
		}
	}
	complete := func(kind ref.Kind, namespace string) bool {
		return listed[kind] && (c.Namespace == "" || c.Namespace == namespace)
	}
	inv.newSnapshot = func() *lookup.Snapshot {
		s := inv.static.SnapshotOver(ctx, c.API, complete, lookup.AllowSecrets(c.Secrets))
		s.AsUser = true
		return s
	}
	return inv, nil
}

func (inv *Inventory) addListed(kind ref.Kind, kindName string, raw []byte) error {
	object, err := kinds.DecodeTrimmed(kind, raw)
	if err != nil {
		return fmt.Errorf("decode a %s: %w", kindName, err)
	}
	inv.static.Add(kind, object)
	if kinds.ControllerCreated(kind, object) {
		return nil
	}
	w, err := kinds.DecodeView(kind, object.GetNamespace(), raw)
	if err != nil {
		return fmt.Errorf("%s in namespace %s: %w", object.GetName(), object.GetNamespace(), err)
	}
	if w != nil {
		inv.Items = append(inv.Items, Item{View: w, Kind: kindName, Name: object.GetName(), Ended: !review.Stands(object)})
	}
	return nil
}
