package inventory

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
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
	listed, err := inv.list(ctx, c, func(k *kinds.Kind) (labels.Selector, bool) {
		return labels.Everything(), k.Judged() || k.ID == ref.ConfigMap && c.Sources
	}, func(ref.Ref, []byte) {})
	if err != nil {
		return nil, err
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

// Around lists what a change to some namespaces may break, and shows seen the JSON of each object. It leaves out the Pods and
// ReplicaSets that controllers have made, which are most of a namespace. The Inventory has no Snapshot, and the Base no Writer.
func Around(ctx context.Context, c Cluster, namespaces []string, seen func(ref.Ref, []byte)) (*Inventory, *lookup.Base, error) {
	inv, listed := &Inventory{Origin: validate.Stored}, map[string]map[ref.Kind]bool{}
	for _, c.Namespace = range namespaces {
		var err error
		if listed[c.Namespace], err = inv.list(ctx, c, func(k *kinds.Kind) (labels.Selector, bool) {
			if k.Role == workload.SinglePod || k.Intermediate {
				return kinds.MaybeBare, true
			}
			return labels.Everything(), k.Judged() || k.ID == ref.ConfigMap || k.ID == ref.ServiceAccount
		}, seen); err != nil {
			return nil, nil, err
		}
	}
	_, err := c.API.Mapping(ctx, ref.Dataset)
	inv.HasDatasets = err == nil
	// A Snapshot looks again for a ReplicaSet that it misses.
	complete := func(kind ref.Kind, namespace string) bool { return listed[namespace][kind] && kind != ref.Pod }
	return inv, &lookup.Base{API: c.API, Listed: &inv.static, Complete: complete, Secrets: c.Secrets}, nil
}

// list adds the objects of the wanted kinds, and returns the kinds that it has listed.
func (inv *Inventory) list(
	ctx context.Context, c Cluster, wanted func(*kinds.Kind) (labels.Selector, bool), seen func(ref.Ref, []byte),
) (map[ref.Kind]bool, error) {
	pages := lookup.Pages{REST: c.API.REST, Mapper: c.API.Mapper, Namespace: c.Namespace, Size: c.PageSize, Progress: c.Progress}
	listed := map[ref.Kind]bool{}
	for _, k := range kinds.Known() {
		selector, wanted := wanted(k)
		if !wanted {
			continue
		}
		kind, gvk := k.ID, k.GVK
		err := pages.Each(ctx, gvk, metav1.ListOptions{LabelSelector: selector.String()}, func(raw []byte) {
			if err := inv.addListed(kind, gvk.Kind, raw, seen); err != nil {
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
	return listed, nil
}

func (inv *Inventory) addListed(kind ref.Kind, kindName string, raw []byte, seen func(ref.Ref, []byte)) error {
	object, err := kinds.DecodeTrimmed(kind, raw)
	if err != nil {
		return fmt.Errorf("decode a %s: %w", kindName, err)
	}
	inv.static.Add(kind, object)
	seen(ref.To(kind, object.GetNamespace(), object.GetName()), raw)
	if kinds.ControllerCreated(kind, object) {
		return nil
	}
	w, err := kinds.DecodeView(kind, object.GetNamespace(), raw)
	if err != nil {
		return fmt.Errorf("%s in namespace %s: %w", object.GetName(), object.GetNamespace(), err)
	}
	if w != nil {
		pod, _ := object.(*corev1.Pod)
		inv.Items = append(inv.Items, Item{
			View: w, Kind: kindName, Name: object.GetName(), Ended: !review.Stands(object),
			Running: pod != nil && pod.Status.Phase == corev1.PodRunning,
		})
	}
	return nil
}
