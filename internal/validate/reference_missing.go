package validate

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// referenceMissing finds a ConfigMap, Secret, key or claim that is absent and not optional.
func referenceMissing(in *input) []Finding {
	m := missing{input: in}
	for _, l := range in.layouts() {
		for i := range l.volumes {
			m.volume(&l.volumes[i])
		}
		for _, each := range l.mounts {
			m.subPath(each)
		}
		for c := range l.AllContainers() {
			m.environment(c)
		}
	}
	for _, s := range in.Sources {
		m.require(s.Ref, s.Key, func() string { return s.Field })
	}
	return m.found
}

type missing struct {
	*input
	found []Finding
}

// require reports an absent object or, if a key is given, an object without that key.
func (m *missing) require(r ref.Ref, key string, field func() string) {
	f := Finding{Rule: ReferenceMissing, Level: Absent, Subject: r.From(m.Ref.Namespace)}
	switch keys, answer := keysOf(m.snap, r); {
	case answer == snapshot.Absent:
		f.Message = ref.Plain(f.Subject) + " does not exist; create it, or remove the reference"
	case answer == snapshot.Found && key != "" && !hasKey(keys, key):
		f.Message = fmt.Sprintf("%s has no key %s; %s", f.Subject, ref.Quote(key), addOrCorrect(key, keys))
		f.Subject, f.Basis = f.Subject+" "+key, []ref.Ref{r}
	default:
		return
	}
	f.Field = field()
	m.found = append(m.found, f)
}

func hasKey(keys []string, key string) bool {
	_, ok := slices.BinarySearch(keys, key)
	return ok
}

func addOrCorrect(name string, present []string) string {
	const mostCompared = 100
	if nearest := ref.Nearest(name, present[:min(len(present), mostCompared)]); nearest != "" {
		return "add it, or write " + ref.Plain(nearest)
	}
	return "add it, or correct the name"
}

func (m *missing) volume(v *volume) {
	// The scheduler needs a claim even if no container mounts it.
	if claim := v.PersistentVolumeClaim; claim != nil && !v.replaced {
		m.require(ref.To(ref.Claim, m.Ref.Namespace, claim.ClaimName), "", func() string {
			return v.pod.VolumeField(v.index, "persistentVolumeClaim.claimName")
		})
	}
	if !v.mounted {
		return
	}
	for _, s := range v.sources() {
		if s.optional || s.ref.Name == "" {
			continue
		}
		m.require(s.ref, "", func() string { return v.pod.VolumeField(v.index, s.field+"."+s.nameField) })
		for i, item := range s.items {
			m.require(s.ref, item.Key, func() string { return v.pod.VolumeField(v.index, workload.Index(s.field+".items", i)+".key") })
		}
	}
}

// subPath reports a subPath that names no file of its volume. The kubelet mounts an empty directory instead.
func (m *missing) subPath(mount *mount) {
	v := mount.volume
	if !v.generated() || mount.sub == "" || mount.internal() || v.made[mount.sub] {
		return
	}
	c := v.content()
	if c.open || c.at(mount.sub) != nil {
		return
	}
	m.found = append(m.found, Finding{
		Rule: ReferenceMissing, Level: Absent, Field: mount.field("subPath"), Subject: v.subject(mount.sub), Basis: c.basis,
		Message: fmt.Sprintf("volume %s has no file %s, so %s would be an empty directory; %s",
			ref.Quote(v.Name), ref.Quote(mount.sub), ref.Plain(mount.at), addOrCorrect(mount.sub, c.paths())),
	})
}

func (m *missing) environment(c workload.Place) {
	require := func(kind ref.Kind, name, key string, optional *bool, list string, i int, field string) {
		if !ptr.Deref(optional, false) {
			m.require(ref.To(kind, m.Ref.Namespace, name), key, func() string { return workload.Index(c.Path()+list, i) + field })
		}
	}
	for i, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		if s := env.ValueFrom.ConfigMapKeyRef; s != nil {
			require(ref.ConfigMap, s.Name, s.Key, s.Optional, ".env", i, ".valueFrom.configMapKeyRef")
		}
		if s := env.ValueFrom.SecretKeyRef; s != nil {
			require(ref.Secret, s.Name, s.Key, s.Optional, ".env", i, ".valueFrom.secretKeyRef")
		}
	}
	for i, from := range c.EnvFrom {
		if s := from.ConfigMapRef; s != nil {
			require(ref.ConfigMap, s.Name, "", s.Optional, ".envFrom", i, ".configMapRef.name")
		}
		if s := from.SecretRef; s != nil {
			require(ref.Secret, s.Name, "", s.Optional, ".envFrom", i, ".secretRef.name")
		}
	}
}
