package review

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// PodReferences explains a stuck Pod by the objects that its spec refers to. Kubernetes itself reports a failed mount or a
// refused Pod only in Events.
type PodReferences struct {
	// ReadsSecrets is true if Sluice runs with --watch-secrets.
	ReadsSecrets bool
}

// MissingAccount returns a sentence, with the way out, if a pod spec names a ServiceAccount that does not exist.
func MissingAccount(s snapshot.Snapshot, namespace string, spec *corev1.PodSpec) []string {
	name := cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	if name == "" {
		return nil
	}
	if _, answer := s.Get(ref.To(ref.ServiceAccount, namespace, name)); answer != snapshot.Absent {
		return nil
	}
	return []string{"serviceaccount/" + text.Safe(name) + " does not exist; create it, or remove the reference"}
}

// Missing returns a sentence, with the way out, for each ConfigMap, Secret, key and claim that a pod spec needs and cannot have.
// The hint, if there is one, names the Secrets that Sluice could not check. A claim template replaces the volume of its name.
func (p PodReferences) Missing(
	s snapshot.Snapshot, namespace string, spec *corev1.PodSpec, claimTemplates ...string,
) (missing []string, hint string) {
	pod := workload.TemplateOf(spec)
	pod.ClaimTemplates = claimTemplates
	seen := &referenceRecorder{Snapshot: s, readsSecrets: p.ReadsSecrets}
	for _, finding := range validate.StartBlockers(namespace, pod, seen) {
		missing = append(missing, finding.Message())
	}
	if len(seen.unreadSecrets) > 0 {
		hint = "check " + strings.Join(seen.unreadSecrets, ", ") + ", which Sluice may not read"
	}
	return missing, hint
}

// referenceRecorder hides the Secrets that Sluice may not read, and notes them.
type referenceRecorder struct {
	snapshot.Snapshot
	readsSecrets  bool
	unreadSecrets []string
}

func (r *referenceRecorder) Get(target ref.Ref) (*snapshot.Object, snapshot.Answer) {
	if target.Kind != ref.Secret || r.readsSecrets {
		return r.Snapshot.Get(target)
	}
	if name := text.Safe(target.String()); !slices.Contains(r.unreadSecrets, name) {
		r.unreadSecrets = append(r.unreadSecrets, name)
	}
	return nil, snapshot.Unknown
}
