package validate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// maxPath is Linux's PATH_MAX. Nesting is not worked out for longer paths, which bounds the time that it takes.
const maxPath = 4096

// runtimeFiles are mounted into every container, unless it has a mount of its own at that path.
var runtimeFiles = []string{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf"}

// layout models what the kubelet and the container runtime do with one Pod's mounts.
type layout struct {
	*workload.Pod
	volumes []volume
	// mounts are those of all containers: the user's, and the runtime's where they lie in a volume.
	mounts []*mount
}

// volume is a volume and what the Pod's containers do with it.
type volume struct {
	*workload.Volume
	in    *input
	pod   *workload.Pod
	index int
	// replaced is true if a claim template of the same name takes its place.
	replaced bool
	mounted  bool
	// writable is true if some container mounts it read-write.
	writable bool
	// made has the directories that exist in the volume before any container starts.
	made map[string]bool
	// anyMade is true if there are more, whose names are unknown, as those of a subPathExpr are.
	anyMade bool

	read *content
}

// mount is one mount of one container.
type mount struct {
	// Mount is nil for a file that the runtime mounts.
	*workload.Mount
	container workload.Place
	index     int
	// at is the absolute, clean path, and sub the clean subPath.
	at, sub string
	// volume is nil if the Pod does not declare it, or a claim template supplies it.
	volume *volume
	// parent is the nearest mount above this one, unless a repeated path makes that ambiguous.
	parent *mount
	// repeats is the first earlier mount at the same path that conflicts with this one.
	repeats *mount
	// ambiguous is true for all mounts of a path that has such a conflict.
	ambiguous bool
}

// layouts returns one layout for each pod spec. The rules on volumes share them.
func (in *input) layouts() []*layout {
	if in.built == nil {
		for _, pod := range in.Pods {
			in.built = append(in.built, newLayout(in, pod))
		}
	}
	return in.built
}

func newLayout(in *input, pod *workload.Pod) *layout {
	l := &layout{Pod: pod, volumes: make([]volume, len(pod.Volumes))}
	byName := make(map[string]*volume, len(pod.Volumes))
	for i := range pod.Volumes {
		v := &l.volumes[i]
		*v = volume{Volume: &pod.Volumes[i], in: in, pod: pod, index: i}
		if v.replaced = slices.Contains(pod.ClaimTemplates, v.Name); !v.replaced {
			byName[v.Name] = v
		}
	}
	for c := range pod.AllContainers() {
		for _, device := range c.VolumeDevices {
			if v := byName[device.Name]; v != nil {
				v.mounted, v.writable = true, true
			}
		}
		if len(c.VolumeMounts) > 0 {
			l.addContainer(c, byName)
		}
	}
	return l
}

func (l *layout) addContainer(c workload.Place, volumes map[string]*volume) {
	own := make([]mount, len(c.VolumeMounts))
	byPath := make(map[string]*mount, len(own))
	bySpelling := make(map[string]*mount, len(own))
	for i := range own {
		m, spec := &own[i], &c.VolumeMounts[i]
		*m = mount{Mount: spec, container: c, index: i, at: absolute(spec.MountPath), sub: relative(spec.SubPath), volume: volumes[spec.Name]}
		m.useVolume()
		first, taken := byPath[m.at]
		switch {
		case !taken:
			byPath[m.at] = m
		case first.Name != m.Name || first.sub != m.sub || first.SubPathExpr != m.SubPathExpr:
			m.repeats, first.ambiguous = first, true
		default:
			m.repeats = bySpelling[m.MountPath]
		}
		bySpelling[m.MountPath] = m
		l.mounts = append(l.mounts, m)
	}
	for i := range own {
		m := &own[i]
		m.ambiguous = byPath[m.at].ambiguous
		m.parent = above(m.at, byPath)
		// The kubelet makes the mount points inside its read-only volumes. It ignores the outer mount's subPath,
		// and does not see that a relative path lies in an absolute one.
		if p := m.parent; p != nil && p.volume.generated() && path.IsAbs(p.MountPath) == path.IsAbs(m.MountPath) {
			p.volume.mkdirAll(m.inParent())
		}
	}
	addRuntimeFile := func(at string) {
		if parent := above(at, byPath); parent != nil && byPath[at] == nil {
			l.mounts = append(l.mounts, &mount{container: c, at: at, parent: parent})
		}
	}
	for _, at := range runtimeFiles {
		addRuntimeFile(at)
	}
	addRuntimeFile(absolute(cmp.Or(c.TerminationMessagePath, corev1.TerminationMessagePathDefault)))
}

func (m *mount) useVolume() {
	v := m.volume
	if v == nil {
		return
	}
	v.mounted, v.writable = true, v.writable || !m.ReadOnly
	if v.EmptyDir != nil {
		v.anyMade = v.anyMade || m.SubPathExpr != ""
		v.mkdirAll(m.sub)
	}
}

func (v *volume) mkdirAll(dir string) {
	if len(dir) > maxPath || v.in.entries >= maxEntries {
		v.anyMade = true
		return
	}
	for ; dir != "" && !v.made[dir]; dir = parentOf(dir) {
		if v.made == nil {
			v.made = map[string]bool{}
		}
		v.made[dir] = true
		v.in.entries++
	}
}

// above returns the nearest mount above a path. A mount at the root is a fault of its own, and no parent.
func above(at string, byPath map[string]*mount) *mount {
	if len(at) > maxPath || isWindowsPath(at) {
		return nil
	}
	for dir := parentOf(at); dir != ""; dir = parentOf(dir) {
		if m := byPath[dir]; m != nil {
			if m.ambiguous {
				return nil
			}
			return m
		}
	}
	return nil
}

// inParent is the mount's path below its parent's.
func (m *mount) inParent() string {
	return m.at[len(m.parent.at)+1:]
}

// subject identifies the mount whatever its position in the list.
func (m *mount) subject() string {
	return m.container.Scope() + m.container.Name + " " + m.at
}

// subject identifies a path in the volume whatever the volume's position in the list.
func (v *volume) subject(path string) string {
	return v.pod.Scope + "volume " + v.Name + " " + path
}

func (m *mount) field(name string) string {
	return m.container.MountField(m.index, name)
}

// String names what is mounted, for a message.
func (m *mount) String() string {
	if sub := cmp.Or(m.SubPath, m.SubPathExpr); sub != "" {
		return ref.Quote(m.Name) + " (subPath " + ref.Plain(sub) + ")"
	}
	// The user has never seen the name of a volume that is made for them.
	if v := m.volume; v != nil && v.Field != "" && v.ConfigMap != nil {
		return ref.Quote(v.ConfigMap.Name)
	}
	return ref.Quote(m.Name)
}

func absolute(p string) string {
	if !path.IsAbs(p) {
		p = "/" + p
	}
	return path.Clean(p)
}

// relative cleans a path within a volume. The volume's root is "".
func relative(p string) string {
	if p == "" {
		return ""
	}
	return absolute(p)[1:]
}

func parentOf(p string) string {
	return p[:max(0, strings.LastIndexByte(p, '/'))]
}

func topOf(p string) string {
	top, _, _ := strings.Cut(p, "/")
	return top
}

func isWindowsPath(at string) bool {
	return strings.Contains(at, `\`) || len(at) > 2 && at[2] == ':'
}
