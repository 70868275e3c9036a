package workload

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/ref"
)

// Use says what a Pod does with an object that it refers to.
type Use int

// The uses.
const (
	// InVolume is a claim, or a ConfigMap or Secret whose keys become files.
	InVolume Use = iota
	// InEnv is a ConfigMap or Secret whose keys become environment variables.
	InEnv
	// AsAccount is the Pod's ServiceAccount.
	AsAccount
	// ForImagePull is a Secret in imagePullSecrets.
	ForImagePull
	// AsClass is the Pod's PriorityClass or RuntimeClass.
	AsClass
	// AsDriver is the CSIDriver of an inline volume.
	AsDriver
	// ForDevices is a ResourceClaim or a ResourceClaimTemplate.
	ForDevices
)

// Reference is one place where a pod spec names another object.
type Reference struct {
	Ref ref.Ref
	// Key is one key of a ConfigMap or Secret. It is empty for a reference to the object as a whole.
	Key string
	// Optional is true if the reference has optional: true.
	Optional bool
	Use      Use
	// Field returns the path of the reference. Most references are sound, so the path is built only on demand.
	Field func() string
}

// References yields what the Pods refer to: in volumes, then in each container's env and envFrom, then their ServiceAccount,
// pull Secrets, devices and classes. A volume with items yields its object, and then each item's key.
//
// It leaves out the volumes that Kubernetes never sets up: one that a claim template replaces, and a ConfigMap or Secret
// that no container mounts. The scheduler needs a claim whether or not it is mounted.
func (p *Template) References(namespace string) iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		walk := referenceWalk{pod: p, namespace: namespace, yield: yield}
		walk.volumes()
		for c := range p.AllContainers() {
			walk.environment(c)
		}
		walk.credentials()
		walk.devices()
		walk.add(ref.PriorityClass, p.PriorityClassName, Reference{Use: AsClass, Field: func() string { return p.Field + ".priorityClassName" }})
		walk.add(ref.RuntimeClass, p.RuntimeClassName, Reference{Use: AsClass, Field: func() string { return p.Field + ".runtimeClassName" }})
	}
}

type referenceWalk struct {
	pod       *Template
	namespace string
	yield     func(Reference) bool
	stopped   bool
}

func (w *referenceWalk) add(kind ref.Kind, name string, r Reference) {
	if r.Ref = ref.To(kind, w.namespace, name); r.Use == AsClass || r.Use == AsDriver {
		r.Ref.Namespace = ""
	}
	w.stopped = w.stopped || name != "" && !w.yield(r)
}

func (w *referenceWalk) volumes() {
	p := w.pod
	if len(p.Volumes) == 0 {
		return
	}
	mounted := p.MountedVolumes()
	for i := range p.Volumes {
		v := &p.Volumes[i]
		if slices.Contains(p.ClaimTemplates, v.Name) {
			continue
		}
		if claim := v.PersistentVolumeClaim; claim != nil {
			w.add(ref.Claim, claim.ClaimName, Reference{Field: func() string { return p.VolumeField(i, "persistentVolumeClaim.claimName") }})
		}
		if !mounted[v.Name] {
			continue
		}
		if v.CSI != nil {
			w.add(ref.CSIDriver, v.CSI.Driver, Reference{Use: AsDriver, Field: func() string { return p.VolumeField(i, "csi.driver") }})
		}
		for _, s := range v.FileSources(w.namespace) {
			field, nameField := s.Field, s.nameField
			w.add(s.Ref.Kind, s.Ref.Name, Reference{Optional: s.Optional, Field: func() string { return p.VolumeField(i, field+nameField) }})
			for j, item := range s.Items {
				w.add(s.Ref.Kind, s.Ref.Name, Reference{Key: item.Key, Optional: s.Optional, Field: func() string {
					return p.VolumeField(i, Index(field+".items", j)+".key")
				}})
			}
		}
	}
}

// MountedVolumes returns the names of the volumes that some container mounts, or uses as a device.
func (p *Template) MountedVolumes() map[string]bool {
	mounted := make(map[string]bool, len(p.Volumes))
	for c := range p.AllContainers() {
		for _, mount := range c.VolumeMounts {
			mounted[mount.Name] = true
		}
		for _, device := range c.VolumeDevices {
			mounted[device.Name] = true
		}
	}
	return mounted
}

func (w *referenceWalk) environment(c Place) {
	add := func(kind ref.Kind, name, key string, optional *bool, list string, i int, field string) {
		w.add(kind, name, Reference{Key: key, Optional: ptr.Deref(optional, false), Use: InEnv, Field: func() string {
			return Index(c.Path()+list, i) + field
		}})
	}
	for i, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		if s := env.ValueFrom.ConfigMapKeyRef; s != nil {
			add(ref.ConfigMap, s.Name, s.Key, s.Optional, ".env", i, ".valueFrom.configMapKeyRef")
		}
		if s := env.ValueFrom.SecretKeyRef; s != nil {
			add(ref.Secret, s.Name, s.Key, s.Optional, ".env", i, ".valueFrom.secretKeyRef")
		}
	}
	for i, from := range c.EnvFrom {
		if s := from.ConfigMapRef; s != nil {
			add(ref.ConfigMap, s.Name, "", s.Optional, ".envFrom", i, ".configMapRef.name")
		}
		if s := from.SecretRef; s != nil {
			add(ref.Secret, s.Name, "", s.Optional, ".envFrom", i, ".secretRef.name")
		}
	}
}

func (w *referenceWalk) credentials() {
	p := w.pod
	w.add(ref.ServiceAccount, cmp.Or(p.ServiceAccountName, p.DeprecatedServiceAccount), Reference{Use: AsAccount, Field: func() string {
		if p.ServiceAccountName == "" {
			return p.Field + ".serviceAccount"
		}
		return p.Field + ".serviceAccountName"
	}})
	for i, secret := range p.ImagePullSecrets {
		w.add(ref.Secret, secret.Name, Reference{Use: ForImagePull, Field: func() string {
			return Index(p.Field+".imagePullSecrets", i) + ".name"
		}})
	}
}

func (w *referenceWalk) devices() {
	for i, claim := range w.pod.ResourceClaims {
		add := func(kind ref.Kind, name *string, field string) {
			w.add(kind, ptr.Deref(name, ""), Reference{Use: ForDevices, Field: func() string {
				return Index(w.pod.Field+".resourceClaims", i) + field
			}})
		}
		add(ref.ResourceClaim, claim.ResourceClaimName, ".resourceClaimName")
		add(ref.ResourceClaimTemplate, claim.ResourceClaimTemplateName, ".resourceClaimTemplateName")
	}
}

// FileSource is one source of the files that the kubelet writes into a volume. Only a projected volume has several.
type FileSource struct {
	// Ref is the ConfigMap or Secret. It is zero for the downward API and for a token, whose Items have a path but no key.
	Ref      ref.Ref
	Optional bool
	Items    []corev1.KeyToPath
	// Unknown is true for a kind of projection that Sluice does not read, which may add any file.
	Unknown bool
	// Field is the path of the source below the volume, such as projected.sources[1].configMap.
	Field     string
	nameField string
}

// FileSources returns the sources of a ConfigMap, Secret, downward API or projected volume, and nil for any other.
func (v *Volume) FileSources(namespace string) []FileSource {
	object := func(kind ref.Kind, name string, optional *bool, items []corev1.KeyToPath, field, nameField string) FileSource {
		return FileSource{
			Ref: ref.To(kind, namespace, name), Optional: ptr.Deref(optional, false), Items: items, Field: field, nameField: nameField,
		}
	}
	switch {
	case v.ConfigMap != nil:
		return []FileSource{object(ref.ConfigMap, v.ConfigMap.Name, v.ConfigMap.Optional, v.ConfigMap.Items, "configMap", ".name")}
	case v.Secret != nil:
		return []FileSource{object(ref.Secret, v.Secret.SecretName, v.Secret.Optional, v.Secret.Items, "secret", ".secretName")}
	case v.DownwardAPI != nil:
		return []FileSource{downwardSource(v.DownwardAPI.Items, "downwardAPI")}
	case v.Projected == nil:
		return nil
	}
	sources := make([]FileSource, len(v.Projected.Sources))
	for i, p := range v.Projected.Sources {
		field := Index("projected.sources", i)
		switch {
		case p.ConfigMap != nil:
			sources[i] = object(ref.ConfigMap, p.ConfigMap.Name, p.ConfigMap.Optional, p.ConfigMap.Items, field+".configMap", ".name")
		case p.Secret != nil:
			sources[i] = object(ref.Secret, p.Secret.Name, p.Secret.Optional, p.Secret.Items, field+".secret", ".name")
		case p.DownwardAPI != nil:
			sources[i] = downwardSource(p.DownwardAPI.Items, field+".downwardAPI")
		case p.ServiceAccountToken != nil:
			sources[i] = FileSource{Items: []corev1.KeyToPath{{Path: p.ServiceAccountToken.Path}}, Field: field}
		default:
			sources[i] = FileSource{Unknown: true, Field: field}
		}
	}
	return sources
}

func downwardSource(files []corev1.DownwardAPIVolumeFile, field string) FileSource {
	s := FileSource{Field: field}
	for _, f := range files {
		s.Items = append(s.Items, corev1.KeyToPath{Path: f.Path})
	}
	return s
}
