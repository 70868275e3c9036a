package validate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// mountBroken finds layouts with which a container cannot start, and files that turn into directories.
func mountBroken(in *input, l *layout) (out []Finding) {
	if l.Windows() {
		return nil
	}
	for _, m := range l.mounts {
		cause, wayOut := m.whyBroken()
		if cause == "" {
			continue
		}
		// A file that the runtime mounts has no field, so the finding goes to the mount that it lies in.
		blamed := m
		if m.Mount == nil {
			blamed = m.parent
		}
		f := Finding{Severity: Error, Field: blamed.field("mountPath"), Subject: blamed.subject(), Cause: cause, WayOut: wayOut,
			Basis: m.basis()}
		if m.runsOnCrun() && mayUseCrun(in, l.Template) {
			f.Severity, f.WayOut = Warning, wayOut+" (this holds for runc; crun, which these Pods may get, can make the mount point)"
		}
		out = append(out, f)
	}
	for i := range l.volumes {
		out = append(out, fileAndDirectory(&l.volumes[i])...)
	}
	return out
}

// whyBroken describes a mount that cannot work. The cause is "" for any other.
func (m *mount) whyBroken() (cause, wayOut string) {
	const cannotStart = ", so the container cannot start"
	const merge = "merge both in one projected volume, or use another path"
	at := text.Safe(m.at)
	switch {
	case m.ambiguous:
		return "", ""
	case m.coversSystemPath():
		return fmt.Sprintf("the runtime does not let %s take the place of %s", m, at) + cannotStart, "mount it at another path"
	case m.turnsIntoDirectory():
		return fmt.Sprintf("another mount lies on top of this file in volume %s, so %s would be a directory",
			text.Quote(m.Name), at), "remove that mount or this one, or take the file from a second volume"
	case m.parent == nil || m.hasMountPoint():
		return "", ""
	}
	p, parentAt := m.parent, text.Safe(m.parent.at)
	switch {
	case m.Mount == nil:
		return fmt.Sprintf("%s at %s keeps the runtime from creating %s", p, parentAt, at) + cannotStart,
			"mount a directory below it, or single files with subPath"
	case p.shape() == fileShape:
		return fmt.Sprintf("%s lies under %s, which is a file", at, parentAt) + cannotStart, "use another path"
	case p.volume.EmptyDir != nil:
		return fmt.Sprintf("the mount point %s cannot be made in %s, which is empty and read-only", at, p) + cannotStart,
			"drop readOnly from the mount at " + parentAt + ", or use another path"
	case m.shape() == fileShape:
		return fmt.Sprintf("a single file cannot be mounted at %s, inside the read-only volume %s", at, p) + cannotStart, merge
	}
	return fmt.Sprintf("the mount point %s cannot be made in the read-only volume %s", at, p) + cannotStart, merge
}

// runsOnCrun reports whether a broken mount only lacks a mount point in a read-only volume. Crun makes all mount points
// before it makes any mount read-only.
func (m *mount) runsOnCrun() bool {
	if m.coversSystemPath() || m.turnsIntoDirectory() || m.parent.shape() == fileShape {
		return false
	}
	// No runtime can mount a file over a directory, or a directory over a file.
	v, inVolume := m.parent.volume, path.Join(m.parent.sub, m.pathInParent())
	return v.EmptyDir != nil || !v.createdDirs[inVolume] && v.content().files[inVolume] == nil && v.content().dirs[inVolume] == nil
}

// mayUseCrun reports whether the Pods name a RuntimeClass, or a node runs CRI-O, whose default is crun.
func mayUseCrun(in *input, t *workload.Template) bool {
	if pod := t.Admitted(); t.RuntimeClassName != "" || pod != nil && pod.Spec.RuntimeClassName != nil {
		return true
	}
	return in.hasCRIO()
}

func (in *input) hasCRIO() bool {
	nodes, _ := snapshot.AllOf[*corev1.Node](in.snap, ref.Node, "")
	return slices.ContainsFunc(nodes, func(n *corev1.Node) bool {
		return strings.HasPrefix(n.Status.NodeInfo.ContainerRuntimeVersion, "cri-o:")
	})
}

// coversSystemPath reports whether a generated volume or an emptyDir is mounted at a path that the runtime needs.
// A hostPath there may be meant, and may work.
func (m *mount) coversSystemPath() bool {
	if m.Mount == nil || m.volume == nil || !m.volume.generated() && m.volume.EmptyDir == nil {
		return false
	}
	// A few files of /proc may be replaced, but no directory.
	return m.at == "/" || m.at == "/dev" || m.at == "/proc" || strings.HasPrefix(m.at, "/proc/") && m.shape() == dirShape
}

// hasMountPoint is false if the parent is sure to lack the file or directory to mount on, and the runtime cannot create it.
func (m *mount) hasMountPoint() bool {
	p, v := m.parent, m.parent.volume
	switch {
	case p.coversSystemPath():
		return true // The parent has the finding.
	case p.shape() == fileShape:
		return false
	case v == nil || p.SubPathExpr != "":
		return true
	}
	inVolume := path.Join(p.sub, m.pathInParent())
	if v.EmptyDir != nil {
		return v.writable || v.unknownDirs || v.createdDirs[inVolume]
	}
	if !v.generated() || v.unknownDirs || p.shape() != dirShape {
		return true
	}
	if v.createdDirs[inVolume] {
		return m.shape() != fileShape
	}
	c := v.content()
	switch {
	case c.files[inVolume] != nil:
		return m.shape() != dirShape
	case c.dirs[inVolume] != nil:
		return m.shape() != fileShape
	}
	// A key that Sluice cannot see may supply the mount point for a user's mount, but hardly for /etc/hosts or /etc/resolv.conf.
	return !c.complete() && m.Mount != nil
}

// fileAndDirectory finds a volume that the kubelet cannot write, since one path would be both a file and a directory.
func fileAndDirectory(v *volume) (out []Finding) {
	if !v.mounted || !v.pathsCanCollide() {
		return nil
	}
	c := v.content()
	for dir, below := range c.dirs {
		if f := c.files[dir]; f != nil {
			out = append(out, Finding{
				Severity: Error, Field: v.pod.VolumeField(v.index, below.source.Field), Subject: v.subject(dir), Basis: c.basis,
				Cause: fmt.Sprintf("%s would be both a file and the directory of %s, so the volume cannot be set up", text.Safe(dir),
					text.Safe(below.path)),
				WayOut: "give one of them another path",
			})
		}
	}
	return out
}

// pathsCanCollide is true for a volume with several sources or items. The keys of a single object are always distinct.
func (v *volume) pathsCanCollide() bool {
	sources := v.FileSources(v.in.Ref.Namespace)
	return len(sources) > 1 || slices.ContainsFunc(sources, func(s workload.FileSource) bool { return len(s.Items) > 1 })
}
