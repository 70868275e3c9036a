package validate

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// rootCA is in every namespace, though it appears a moment after the namespace does.
const rootCA = "kube-root-ca.crt"

// generated reports whether the kubelet writes the volume's files. It always mounts such a volume read-only.
func (v *volume) generated() bool {
	return v != nil && (v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil || v.Projected != nil)
}

// source is a ConfigMap or Secret of a generated volume, or a group of files from elsewhere.
type source struct {
	// ref is zero for files from elsewhere, whose items have no key.
	ref      ref.Ref
	optional bool
	items    []corev1.KeyToPath
	// field is the source's path below the volume, and nameField the path of its name below that.
	field, nameField string
}

func (v *volume) sources() []source {
	object := func(kind ref.Kind, name string, optional *bool, items []corev1.KeyToPath, field, nameField string) source {
		return source{ref.To(kind, v.in.Ref.Namespace, name), ptr.Deref(optional, false), items, field, nameField}
	}
	switch {
	case v.ConfigMap != nil:
		return []source{object(ref.ConfigMap, v.ConfigMap.Name, v.ConfigMap.Optional, v.ConfigMap.Items, "configMap", "name")}
	case v.Secret != nil:
		return []source{object(ref.Secret, v.Secret.SecretName, v.Secret.Optional, v.Secret.Items, "secret", "secretName")}
	case v.DownwardAPI != nil:
		return []source{downward(v.DownwardAPI.Items, "downwardAPI")}
	case v.Projected == nil:
		return nil
	}
	sources := make([]source, len(v.Projected.Sources))
	for i, p := range v.Projected.Sources {
		field := workload.Index("projected.sources", i)
		switch {
		case p.ConfigMap != nil:
			sources[i] = object(ref.ConfigMap, p.ConfigMap.Name, p.ConfigMap.Optional, p.ConfigMap.Items, field+".configMap", "name")
		case p.Secret != nil:
			sources[i] = object(ref.Secret, p.Secret.Name, p.Secret.Optional, p.Secret.Items, field+".secret", "name")
		case p.DownwardAPI != nil:
			sources[i] = downward(p.DownwardAPI.Items, field+".downwardAPI")
		case p.ServiceAccountToken != nil:
			sources[i] = source{items: []corev1.KeyToPath{{Path: p.ServiceAccountToken.Path}}, field: field}
		default:
			sources[i] = source{optional: true, field: field} // a newer kind of source, which may add any file
		}
	}
	return sources
}

func downward(files []corev1.DownwardAPIVolumeFile, field string) source {
	s := source{field: field}
	for _, f := range files {
		s.items = append(s.items, corev1.KeyToPath{Path: f.Path})
	}
	return s
}

// keysOf returns the key names of a ConfigMap or Secret, in order.
func keysOf(s snapshot.Snapshot, r ref.Ref) ([]string, snapshot.Answer) {
	if r.Name == "" {
		return nil, snapshot.Unknown
	}
	object, answer := s.Get(r)
	if answer == snapshot.Found {
		return object.Keys, answer
	}
	if r.Kind == ref.ConfigMap && r.Name == rootCA {
		return []string{"ca.crt"}, snapshot.Found
	}
	return nil, answer
}

// file is a file that a generated volume is sure to have.
type file struct {
	path, key string
	source    *source
}

// String names where the file comes from, for a message.
func (f *file) String() string {
	if f.key == "" {
		return "the file " + ref.Plain(f.path)
	}
	return "key " + ref.Plain(f.key) + " of " + ref.Plain(f.source.ref.String())
}

// content is what is known of a generated volume's files.
type content struct {
	files map[string]*file
	// dirs has, for each directory, one of the files below it.
	dirs map[string]*file
	// overwritten pairs each file that is lost with the later one at its path.
	overwritten [][2]*file
	// open is true if there may be more files.
	open bool
	// unread is true if some of them come from a ConfigMap or Secret that is required, but whose keys are unknown.
	unread bool
	basis  []ref.Ref

	sorted  []string
	entries *int
}

func (v *volume) content() *content {
	if v.read != nil {
		return v.read
	}
	c := &content{entries: &v.in.entries, files: map[string]*file{}, dirs: map[string]*file{}}
	sources := v.sources()
	for i := range sources {
		c.addSource(v.in.snap, &sources[i])
	}
	v.read = c
	return c
}

func (c *content) addSource(snap snapshot.Snapshot, s *source) {
	c.open = c.open || s.optional
	var keys []string
	if s.ref.Name != "" && (s.optional || len(s.items) == 0) {
		var answer snapshot.Answer
		if keys, answer = keysOf(snap, s.ref); answer == snapshot.Found {
			c.basis = append(c.basis, s.ref)
		} else if !s.optional {
			c.open, c.unread = true, true
		}
	}
	for _, item := range s.items {
		if !s.optional || hasKey(keys, item.Key) {
			c.add(&file{path: relative(item.Path), key: item.Key, source: s})
		}
	}
	if len(s.items) == 0 {
		for _, key := range keys {
			if c.full() {
				break
			}
			c.add(&file{path: key, key: key, source: s})
		}
	}
}

// maxEntries bounds the memory that the models of one object's volumes take together.
const maxEntries = 20000

// full reports whether no more files can be modelled, in which case the volume may have any.
func (c *content) full() bool {
	full := *c.entries >= maxEntries
	c.open = c.open || full
	return full
}

func (c *content) add(f *file) {
	if c.full() || len(f.path) > maxPath {
		c.open = true
		return
	}
	*c.entries++
	if old := c.files[f.path]; old != nil && (old.key != f.key || old.source.ref != f.source.ref) {
		c.overwritten = append(c.overwritten, [2]*file{old, f})
	}
	c.files[f.path] = f
	for dir := parentOf(f.path); dir != "" && c.dirs[dir] == nil; dir = parentOf(dir) {
		c.dirs[dir] = f
		*c.entries++
	}
}

// at returns the file at a path or, for a directory, one below it.
func (c *content) at(path string) *file {
	if f := c.files[path]; f != nil {
		return f
	}
	return c.dirs[path]
}

// paths returns the files' paths in order.
func (c *content) paths() []string {
	if c.sorted == nil {
		c.sorted = slices.Sorted(maps.Keys(c.files))
	}
	return c.sorted
}

// shape is what a mount puts at its path.
type shape int

const (
	unknownShape shape = iota
	fileShape
	dirShape
)

// shape is what the user means to mount; see turnsIntoDirectory for when the kubelet makes something else of it.
func (m *mount) shape() shape {
	v := m.volume
	switch {
	case m.Mount == nil:
		return fileShape
	case m.SubPathExpr != "":
		return unknownShape
	case v != nil && v.HostPath != nil:
		return hostPathShape(ptr.Deref(v.HostPath.Type, ""), m.sub)
	case m.sub == "":
		return dirShape
	case !v.generated() || m.internal():
		return unknownShape
	}
	c := v.content()
	switch {
	case c.files[m.sub] != nil, c.unread && c.dirs[m.sub] == nil && !strings.Contains(m.sub, "/"):
		return fileShape
	case c.dirs[m.sub] != nil:
		return dirShape
	}
	return unknownShape
}

// internal reports whether the subPath goes through the kubelet's own ..data link, which no key can be named like.
func (m *mount) internal() bool {
	return strings.HasPrefix(m.sub, "..")
}

func hostPathShape(kind corev1.HostPathType, sub string) shape {
	switch {
	case sub != "" || kind == corev1.HostPathUnset:
		return unknownShape
	case kind == corev1.HostPathDirectory || kind == corev1.HostPathDirectoryOrCreate:
		return dirShape
	}
	return fileShape
}

// turnsIntoDirectory reports whether a mount point takes the place of the file that this subPath names.
// The kubelet makes mount points first, and then leaves out every file whose first path element is taken.
func (m *mount) turnsIntoDirectory() bool {
	return m.Mount != nil && m.volume.generated() && m.volume.made[topOf(m.sub)] && m.shape() == fileShape
}

// basis returns the objects that were read for this mount and its parent.
func (m *mount) basis() (basis []ref.Ref) {
	for _, each := range []*mount{m, m.parent} {
		if each != nil && each.volume != nil && each.volume.read != nil {
			basis = append(basis, each.volume.read.basis...)
		}
	}
	return basis
}
