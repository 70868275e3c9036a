package change

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/workload"
)

// neverPruned are the kinds that Sluice knows, and whose removal it does not judge.
var neverPruned = []ref.Kind{ref.Namespace, ref.Node, ref.NodePool, ref.DeviceClass, ref.EndpointSlice, ref.Clearance}

// findPruned adds the selected objects of some namespaces, and of the cluster, that were applied and that the input does not name.
func (c *Change) findPruned(ctx context.Context, namespaces []string, named sets.Set[ref.Ref]) error {
	o := c.options
	pages := lookup.Pages{REST: o.API.REST, Mapper: o.API.Mapper, Size: o.PageSize, Progress: o.Progress}
	for _, k := range kinds.Known() {
		scopes, selector := namespaces, o.Prune
		switch {
		case slices.Contains(neverPruned, k.ID):
			continue
		case k.Confidential && !o.Secrets:
			c.unlisted.Insert(k.ID)
			continue
		case k.ClusterScoped:
			scopes = []string{""}
		case k.Role == workload.SinglePod || k.Intermediate:
			bare, _ := kinds.MaybeBare.Requirements()
			selector = selector.Add(bare...)
		}
		for _, namespace := range scopes {
			err := pages.In(namespace).Each(ctx, k.GVK, metav1.ListOptions{LabelSelector: selector.String()}, func(raw []byte) {
				var stored metav1.PartialObjectMetadata
				_ = rawjson.Unmarshal(raw, &stored) // The API server has written it.
				if r := ref.To(k.ID, namespace, stored.Name); !named.Has(r) && prunable(&stored) {
					step := review.Step{Ref: r, Action: review.Pruned, Old: c.storedViews[r]}
					c.Objects = append(c.Objects, &Object{Step: step, Kind: k.GVK.Kind, Name: r.Name, turn: turn{phase: main}})
				}
			})
			if apierrors.IsForbidden(err) {
				c.unlisted.Insert(k.ID)
			} else if err != nil && !lookup.NotServed(err) {
				return fmt.Errorf("list %s: %w", k.ID, err)
			}
		}
	}
	return nil
}

// prunable reports whether kubectl, Helm, Argo CD or Flux has applied an object, and will remove it. A claim that a StatefulSet has
// made may have the same labels, but none of them has applied it.
func prunable(stored metav1.Object) bool {
	annotations := stored.GetAnnotations()
	kept := annotations[workload.HelmHook] != "" || annotations[argoHook] != "" || strings.Contains(annotations[argoOptions], "Prune=false") ||
		annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled" ||
		annotations[workload.HelmRelease] != "" && workload.UninstalledWith(annotations) == ""
	// cert-manager applies the Secret of a Certificate, with the labels that it is given and no owner.
	made := annotations["cert-manager.io/certificate-name"] != "" || metav1.GetControllerOfNoCopy(stored) != nil
	if kept || made || stored.GetDeletionTimestamp() != nil {
		return false
	}
	return annotations[corev1.LastAppliedConfigAnnotation] != "" || annotations[workload.HelmRelease] != "" ||
		slices.ContainsFunc(stored.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool {
			return m.Operation == metav1.ManagedFieldsOperationApply && m.Subresource == ""
		})
}

func labelsOf(object map[string]any) labels.Set {
	set := labels.Set{}
	for key, value := range rawjson.At[map[string]any](object, "metadata", "labels") {
		set[key] = fmt.Sprint(value)
	}
	return set
}
