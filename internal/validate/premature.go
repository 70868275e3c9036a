package validate

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Admission sees one object of an apply at a time. These functions read the signs that an absent object is still to come.

// applyTime is how recently an object must have been created to count as a part of the same apply.
const applyTime = time.Minute

func (in *input) justCreated(object metav1.Object) bool {
	return in.Now.Sub(object.GetCreationTimestamp().Time) < applyTime
}

// fromHelm reports whether the object comes from a chart, and so in Helm's order of kinds.
func (in *input) fromHelm() bool {
	return in.Metadata[0].Annotations[workload.HelmRelease] != "" || in.Labels["app.kubernetes.io/managed-by"] == "Helm"
}

// inFluxDryRun reports whether the request is a dry run of a Kustomization of Flux, which dry-runs a whole set before it stores any of it.
func (in *input) inFluxDryRun() bool {
	return in.DryRun && in.Labels["kustomize.toolkit.fluxcd.io/name"] != ""
}

// helmOrder has the kinds that can be waited for or scaled, in the order in which Helm sends them. Custom kinds follow them all.
var helmOrder = []ref.Kind{
	ref.ConfigMap, ref.Claim, ref.Service, ref.DaemonSet, ref.Pod, ref.ReplicationController, ref.ReplicaSet, ref.Deployment,
	ref.HorizontalPodAutoscaler, ref.StatefulSet, ref.Job, ref.CronJob,
}

// helmSendsLater reports whether the object is of a chart, and Helm may send objects of the given kind after it.
func (in *input) helmSendsLater(kind ref.Kind) bool {
	own, other := slices.Index(helmOrder, in.Ref.Kind), slices.Index(helmOrder, kind)
	return in.fromHelm() && (other < 0 || own >= 0 && other >= own)
}

// newAccounts returns the ServiceAccounts that the apply has probably brought, the newest first.
func (in *input) newAccounts() (accounts []metav1.Object) {
	all, _ := in.snap.All(ref.ServiceAccount, in.Ref.Namespace)
	for _, account := range all {
		if in.justCreated(account) && account.GetName() != "default" {
			accounts = append(accounts, account)
		}
	}
	slices.SortFunc(accounts, func(a, b metav1.Object) int { return b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time) })
	return accounts
}

// comesLater reports whether an absent object that a Pod refers to is probably on its way.
func (in *input) comesLater(r workload.Reference) bool {
	switch {
	case in.Origin != Admission || in.isOld:
		return false
	case in.inFluxDryRun(), in.DryRun && text.WithoutHash(r.Ref.Name) != r.Ref.Name:
		// A name with a hash is one that the same kustomization generates.
		return true
	case r.Use == workload.AsAccount:
		// Manifests often put an account of the workload's own name right after it. Helm always sends accounts first.
		return r.Ref.Name == in.Ref.Name && in.old == nil && in.Role != workload.SinglePod && !in.fromHelm()
	case r.Ref.Kind == ref.Secret:
		return r.Use == workload.InVolume && in.certificateFollows(r.Ref.Name) ||
			slices.ContainsFunc(kinds.MakersOf(in.snap, r.Ref), in.justCreated) ||
			r.Use != workload.ForImagePull && in.newAccountMakesSecrets()
	}
	return (r.Use == workload.ForDevices || r.Use == workload.AsDriver) && in.fromHelm()
}

// certificateFollows reports whether a Secret is named like a certificate, and the workload comes in an order in which a Certificate
// would follow it. Helm sends custom kinds last. So does Kustomize, whose order shows in a Service that came just before.
func (in *input) certificateFollows(secret string) bool {
	if !strings.Contains(secret, "cert") && !strings.Contains(secret, "tls") {
		return false
	}
	services, _ := snapshot.AllOf[*corev1.Service](in.snap, ref.Service, in.Ref.Namespace)
	return in.fromHelm() || len(in.newAccounts()) > 0 && slices.ContainsFunc(services, func(s *corev1.Service) bool {
		return in.justCreated(s) && slices.ContainsFunc(in.Templates, func(t *workload.Template) bool {
			return selectsTemplate(s.Spec.Selector, t.Maker.Owner, t.Labels)
		})
	})
}

// newAccountMakesSecrets reports whether the apply has brought an account that may create Secrets, so that one of its Pods may.
func (in *input) newAccountMakesSecrets() bool {
	const mostAsked = 24
	accounts := in.newAccounts()
	return slices.ContainsFunc(accounts[:min(len(accounts), mostAsked)], func(account metav1.Object) bool {
		return in.snap.MayCreateSecrets(ref.To(ref.ServiceAccount, in.Ref.Namespace, account.GetName()))
	})
}

// serviceFollows reports whether a route has come between a workload and its Service, as the files of a folder do in order of name.
func (in *input) serviceFollows(service ref.Ref) bool {
	const moments = 10 * time.Second
	if in.fromHelm() || in.DryRun || service.Namespace != in.Ref.Namespace || nearest(in.snap, service, in.Ref) != "" {
		return false
	}
	return slices.ContainsFunc(in.index().byName[withoutKindSuffix(service.Name)], func(w *snapshot.Object) bool {
		return in.Now.Sub(w.Raw.GetCreationTimestamp().Time) < moments && !in.hasOtherService(service.Name, w.Ref, w.PodMeta.Labels)
	})
}

// sameRelease reports whether another object is of the judged object's Helm release.
func (in *input) sameRelease(other metav1.Object) bool {
	release := in.Metadata[0].Annotations[workload.HelmRelease]
	return release != "" && other.GetAnnotations()[workload.HelmRelease] == release
}
