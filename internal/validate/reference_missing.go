package validate

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// referenceMissing finds an object or a key that the API server, the scheduler or the kubelet will not find.
func referenceMissing(in *input, l *layout) (out []Finding) {
	for r := range l.References(in.Ref.Namespace) {
		if !mayBeSynced(l.Template, r) {
			out = append(out, unresolved(in, r)...)
		}
	}
	for _, m := range l.mounts {
		out = append(out, subPathMissing(m)...)
	}
	unlessMutated(l.Template, out)
	return out
}

// Referenced yields the objects that the rule reference-missing is going to look up, so that they can be read beside the dry run.
func Referenced(w *workload.View, p Policy) iter.Seq[ref.Ref] {
	return func(yield func(ref.Ref) bool) {
		if !p.Runs(ReferenceMissing) {
			return
		}
		for _, t := range w.Templates {
			for r := range t.References(w.Ref.Namespace) {
				if !r.Optional && !alwaysThere(r.Ref) && !mayBeSynced(t, r) && !yield(r.Ref) {
					return
				}
			}
		}
	}
}

// mayBeSynced reports whether a reference is to a Secret that the Pod may make for itself.
func mayBeSynced(t *workload.Template, r workload.Reference) bool {
	return r.Ref.Kind == ref.Secret && r.Use != workload.ForImagePull && syncsSecrets(t)
}

// syncsSecrets reports whether a Pod has a volume of the Secrets Store CSI driver, which makes Secrets as it mounts that volume.
func syncsSecrets(t *workload.Template) bool {
	return t.Pod() != nil && slices.ContainsFunc(t.Pod().Spec.Volumes, func(v corev1.Volume) bool {
		return v.CSI != nil && strings.HasPrefix(v.CSI.Driver, "secrets-store")
	})
}

// sourceMissing is referenceMissing for the objects and keys that are named outside of any pod template.
func sourceMissing(in *input) (out []Finding) {
	for _, s := range in.Sources {
		out = append(out, unresolved(in, workload.Reference{Ref: s.Ref, Key: s.Key, Field: func() string { return s.Field }})...)
	}
	return out
}

// unresolved returns the finding for one reference, if there is one.
// The Pod is kept from starting only if the finding's severity is Recoverable.
func unresolved(in *input, r workload.Reference) []Finding {
	configMapInEnv := r.Use == workload.InEnv && r.Ref.Kind == ref.ConfigMap
	if alwaysThere(r.Ref) || r.Optional && !configMapInEnv {
		return nil
	}
	if configMapInEnv {
		if found := binaryDataInEnv(in, r); found != nil || r.Optional {
			return found
		}
	}
	f := Finding{Severity: Recoverable}
	switch keys, answer := keysOf(in.snap, r.Ref); {
	case answer == snapshot.Absent:
		f.Subject, f.Target = r.Ref.From(in.Ref.Namespace), r.Ref
		f.Missing = text.Safe(f.Subject)
		f.Cause, f.WayOut, f.Premature = f.Missing+" does not exist", "create it, or remove the reference", in.comesLater(r)
		f.NeverDenies = f.Premature && r.Use == workload.AsDriver // No user can change Helm's order.
	case answer == snapshot.Found && (r.Ref.Kind == ref.Claim || r.Use == workload.AsDriver || r.Ref.Kind == ref.ResourceClaim):
		f.Subject, f.Basis = r.Ref.String(), []ref.Ref{r.Ref}
		if f.Cause, f.WayOut = unusable(in.snap, r.Ref); f.Cause == "" {
			return nil
		}
	case answer == snapshot.Found && r.Key != "" && !hasKey(keys, r.Key):
		name := r.Ref.From(in.Ref.Namespace)
		f.Subject, f.Basis = name+" "+r.Key, []ref.Ref{r.Ref}
		f.Cause, f.WayOut = fmt.Sprintf("%s has no key %s", name, text.Quote(r.Key)), text.AddOrCorrect(r.Key, in.keysFor(f.Basis, keys))
	default:
		return nil
	}
	if f.Field = r.Field(); r.Use == workload.ForImagePull {
		f.explains = ranks{Pulling: 3}
	}
	return []Finding{f}
}

// unusable says why no new Pod can use a claim or a CSIDriver that exists. The cause is "" if one can.
func unusable(s snapshot.Snapshot, r ref.Ref) (cause, wayOut string) {
	object, _ := s.Get(r)
	switch driver, isDriver := object.Raw.(*storagev1.CSIDriver); {
	case isDriver && !slices.Contains(driver.Spec.VolumeLifecycleModes, storagev1.VolumeLifecycleEphemeral):
		return r.String() + " serves no inline volume, since its volumeLifecycleModes lack Ephemeral", "use a claim for this volume"
	case !isDriver && object.Deleting():
		return r.String() + " is being deleted, so no new Pod can use it", "create it again once it has gone, or remove the reference"
	}
	return "", ""
}

// oldRevisionLacks finds what the Pods of an earlier template need, while they still serve because a rollout has not ended.
func oldRevisionLacks(in *input, t *workload.Template) (out []Finding) {
	if in.Origin != Stored || t.Revision == nil || t.Rollout.Keeps == 0 || !in.awaitsPods() {
		return nil
	}
	pods, _ := in.ownPods(t)
	current := in.currentPods(t)
	old := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return slices.Contains(current, pod) || pod.DeletionTimestamp != nil
	})
	if len(old) == 0 {
		return nil
	}
	effect := "still serve, but cannot be replaced if they stop"
	if !slices.ContainsFunc(old, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }) {
		// Pods that have never started do not matter once the new ones are free to take their place.
		if slices.ContainsFunc(current, func(pod *corev1.Pod) bool { return len(pod.Spec.SchedulingGates) == 0 }) || len(current) == 0 {
			return nil
		}
		effect = "must serve while the new ones are held, but cannot start"
	}
	for _, f := range startBlockers(in.Ref.Namespace, workload.TemplateOf(&newest(old).Spec), in.snap) {
		out = append(out, Finding{
			Field: t.Rollout.Field, Subject: f.Subject, NeverDenies: true, explains: ranks{Outdated: 2},
			Cause:  "the Pods of the previous revision " + effect + ", since " + f.Cause,
			WayOut: "put it back until the rollout has ended",
		})
	}
	return out
}

// alwaysThere reports whether Kubernetes creates an object by itself. It may still be missing briefly in a new namespace.
func alwaysThere(r ref.Ref) bool {
	switch r.Kind {
	case ref.ServiceAccount:
		return r.Name == "default"
	case ref.ConfigMap:
		return r.Name == "kube-root-ca.crt"
	case ref.PriorityClass:
		return r.Name == "system-cluster-critical" || r.Name == "system-node-critical"
	}
	return false
}

// hasKey searches sorted keys.
func hasKey(keys []string, key string) bool {
	_, ok := slices.BinarySearch(keys, key)
	return ok
}

// binaryDataInEnv finds an env or envFrom that expects a key of a ConfigMap's binaryData. The kubelet writes such a key
// into volumes, but takes environment variables from data alone.
func binaryDataInEnv(in *input, r workload.Reference) []Finding {
	configMap, answer := in.snap.Get(r.Ref)
	if answer != snapshot.Found || len(configMap.BinaryKeys) == 0 {
		return nil
	}
	f := Finding{Subject: r.Ref.String() + " binaryData " + r.Key, Basis: []ref.Ref{r.Ref}}
	switch {
	// One ConfigMap may well have settings for envFrom beside a binary file for a volume.
	case r.Key == "" && len(configMap.BinaryKeys) == len(configMap.Keys):
		f.Cause = r.Ref.String() + " has only binaryData, which envFrom skips, so no variable would be set"
		f.WayOut = "move the keys to data, or mount them as files"
	case r.Key != "" && hasKey(configMap.BinaryKeys, r.Key):
		effect := "the variable would not be set"
		if !r.Optional {
			effect, f.Severity, f.Subject = "the container cannot start", Recoverable, r.Ref.String()+" "+r.Key
		}
		f.Cause = fmt.Sprintf("%s has the key %s in binaryData, which env does not read, so %s", r.Ref, text.Quote(r.Key), effect)
		f.WayOut = "move the key to data, or mount it as a file"
	default:
		return nil
	}
	f.Field = r.Field()
	return []Finding{f}
}

// subPathMissing finds a subPath that names no file of a generated volume. The kubelet then creates a directory of that
// name and mounts it, even if the volume is optional.
func subPathMissing(m *mount) []Finding {
	v := m.volume
	if !v.generated() {
		return nil
	}
	sub, field := m.fileInVolume()
	if sub == "" || v.createdDirs[sub] {
		return nil
	}
	c := v.content()
	if c.mayHave(sub) || c.optional && !c.underFile(sub) && m.testedByScript() {
		return nil
	}
	f := Finding{Severity: Recoverable, Field: m.field(field), Subject: v.subject(sub), Basis: c.basis}
	if !c.optional {
		f.explains = ranks{Starting: 2, Running: 4, NoSymptom: 2} // A program may crash on the directory that it finds.
	}
	effect := text.Safe(m.at) + " would be an empty directory"
	// Whoever wrote optional: true accepts that the file may be absent, so not even strict mode denies it.
	if c.optional {
		f.Severity, effect = Warning, effect+", even though the volume is optional"
	}
	if c.underFile(sub) {
		effect = "the container cannot start"
	}
	if source := c.ofAbsent.sourceOf(sub); source != nil {
		f.Subject, f.Target = "optional "+source.Ref.String(), source.Ref
		f.Cause = fmt.Sprintf("%s does not exist, so %s", text.Safe(source.Ref.String()), effect)
		f.WayOut, f.Premature = "create it, or mount the volume without subPath", v.in.comesLater(workload.Reference{Ref: source.Ref})
	} else {
		f.Cause = fmt.Sprintf("volume %s has no file %s, so %s", text.Quote(v.Name), text.Quote(sub), effect)
		f.WayOut = text.AddOrCorrect(sub, v.in.keysFor(c.basis, c.paths()))
	}
	return []Finding{f}
}

// testedByScript reports whether the container's own command tests if there is a file at the mount's path, as in [ -f PATH ].
func (m *mount) testedByScript() bool {
	pod := m.volume.pod.Written()
	if pod == nil {
		return false
	}
	c := cmp.Or(containerNamed(pod, m.container.Name), &corev1.Container{})
	words := strings.FieldsFunc(strings.Join(slices.Concat(c.Command, c.Args), " "), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`"';`, r)
	})
	for i := 1; i < len(words); i++ {
		if words[i-1] == "-f" && words[i] == m.at && slices.Contains([]string{"[", "[[", "test", "!"}, words[max(i-2, 0)]) {
			return true
		}
	}
	return false
}

// fileInVolume returns the path that a mount selects in a generated volume, and the field that gives it.
// The path is "" if the mount takes the whole volume, or if the path is not known before the Pod runs.
func (m *mount) fileInVolume() (sub, field string) {
	sub, field = m.sub, "subPath"
	if m.SubPathExpr != "" && !strings.Contains(m.SubPathExpr, "$") {
		sub, field = relative(m.SubPathExpr), "subPathExpr"
	}
	// The kubelet keeps the real files behind the link ..data, so "..data/x" is the file x.
	if sub = strings.TrimPrefix(sub, "..data/"); strings.HasPrefix(sub, "..") {
		return "", field
	}
	return sub, field
}

// underFile reports whether the path leads through one of the volume's files, as a.conf/x does.
func (c *content) underFile(path string) bool {
	for dir := parentOf(path); dir != "" && len(dir) <= maxPath; dir = parentOf(dir) {
		if c.files[dir] != nil {
			return true
		}
	}
	return false
}

// StartBlockers returns those findings of reference-missing that keep a Pod from starting: an absent ConfigMap, Secret, key
// or claim. The reconcilers use it to explain a Pod that is stuck.
func StartBlockers(namespace string, pod *workload.Template, s snapshot.Snapshot) []Finding {
	return distinct(startBlockers(namespace, pod, s))
}

func startBlockers(namespace string, pod *workload.Template, s snapshot.Snapshot) (out []Finding) {
	in := &input{View: &workload.View{Ref: ref.To(ref.Pod, namespace, "")}, snap: s}
	for r := range pod.References(namespace) {
		if r.Use == workload.InVolume || r.Use == workload.InEnv {
			out = append(out, unresolved(in, r)...)
		}
	}
	return slices.DeleteFunc(out, func(f Finding) bool { return f.Severity != Recoverable })
}
