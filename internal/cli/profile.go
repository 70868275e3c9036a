package cli

import (
	"context"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// profileOf returns the cluster's profile. It tells the user of a guess only if that matters.
func (a *app) profileOf(ctx context.Context, c *cluster, inv *inventory.Inventory, matters bool, status *progress) validate.Profile {
	profile, sure := c.profile(ctx, inv)
	if !sure && matters {
		status.clear()
		a.note("Judged for the %s profile, since the webhook configurations could not be listed; --profile sets another.", profile)
	}
	return profile
}

// profile returns the one that the cluster has installed. Without Sluice it is full, in which every rule applies.
// It is not sure if the webhook configurations cannot be listed.
func (c *cluster) profile(ctx context.Context, inv *inventory.Inventory) (_ validate.Profile, sure bool) {
	var configurations admissionregistrationv1.ValidatingWebhookConfigurationList
	if err := c.List(ctx, &configurations, client.MatchingLabels{"app.kubernetes.io/name": "sluice"}); err != nil {
		// Few users may list those. But a cluster serves Datasets only if it has, or once had, the full profile.
		if inv.HasDatasets || slices.Contains(inv.Forbidden, ref.Dataset) {
			return validate.Full, false
		}
		return validate.Gate, false
	}
	// The CRDs do not tell, since they outlast the full profile. No webhook of the gate fails closed.
	for _, configuration := range configurations.Items {
		if !slices.ContainsFunc(configuration.Webhooks, func(w admissionregistrationv1.ValidatingWebhook) bool {
			return ptr.Deref(w.FailurePolicy, admissionregistrationv1.Fail) == admissionregistrationv1.Fail
		}) {
			return validate.Gate, true
		}
	}
	return validate.Full, true
}

// usesAnnotations reports whether an object has an annotation of Sluice's. The profiles differ for no other.
func usesAnnotations(w *workload.View) bool {
	for _, metadata := range w.Metadata {
		for key := range metadata.Annotations {
			if strings.HasPrefix(key, v1alpha1.Prefix) {
				return true
			}
		}
	}
	return false
}
