package validate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice-gate/sluice/internal/ref"
)

// mountBroken finds layouts with which a container cannot start, and files that turn into directories.
func mountBroken(in *input) (out []Finding) {
	for _, l := range in.layouts() {
		if l.Windows() {
			continue
		}
		for _, m := range l.mounts {
			message := m.broken()
			if message == "" {
				continue
			}
			blamed := m
			if m.Mount == nil {
				blamed = m.parent
			}
			out = append(out, Finding{
				Rule: MountBroken, Level: Error, Field: blamed.field("mountPath"), Subject: blamed.subject(), Message: message, Basis: m.basis(),
			})
		}
		for i := range l.volumes {
			out = append(out, fileAndDirectory(&l.volumes[i])...)
		}
	}
	return out
}

// broken says why the mount cannot work, or returns "".
func (m *mount) broken() string {
	const cannotStart = ", so the container cannot start; "
	at := ref.Plain(m.at)
	switch {
	case m.ambiguous:
		return ""
	case m.hidesSystem():
		return fmt.Sprintf("the runtime does not let %s take the place of %s%smount it at another path", m, at, cannotStart)
	case m.turnsIntoDirectory():
		return fmt.Sprintf("another mount's mount point takes the place of this file in volume %s, so %s would be a directory; "+
			"remove that mount or this one, or take the file from a second volume", ref.Quote(m.Name), at)
	case m.parent == nil || m.fits():
		return ""
	}
	p, parentAt := m.parent, ref.Plain(m.parent.at)
	switch {
	case m.Mount == nil:
		return fmt.Sprintf("%s at %s leaves the runtime no place for %s%smount a directory below it, or single files with subPath",
			p, parentAt, at, cannotStart)
	case p.shape() == fileShape:
		return fmt.Sprintf("%s lies under %s, which is a file%suse another path", at, parentAt, cannotStart)
	case p.volume.EmptyDir != nil:
		return fmt.Sprintf("the mount point %s cannot be made in %s, which is empty and read-only%sdrop readOnly from the mount at %s, or use another path",
			at, p, cannotStart, parentAt)
	case m.shape() == fileShape:
		return fmt.Sprintf("a single file cannot be mounted at %s, inside the read-only volume %s%smerge both in one projected volume, or use another path",
			at, p, cannotStart)
	}
	return fmt.Sprintf("the mount point %s cannot be made in the read-only volume %s%smerge both in one projected volume, or use another path", at, p, cannotStart)
}

// hidesSystem reports whether a volume that the Pod fills itself is at a path that the runtime needs.
func (m *mount) hidesSystem() bool {
	if m.Mount == nil || m.volume == nil || !m.volume.generated() && m.volume.EmptyDir == nil {
		return false
	}
	// A few files of /proc may be replaced, but no directory.
	return m.at == "/" || m.at == "/dev" || m.at == "/proc" || strings.HasPrefix(m.at, "/proc/") && m.shape() == dirShape
}

// fits is false if the parent is sure to have no mount point of the right shape, and the runtime cannot make one.
func (m *mount) fits() bool {
	p, v := m.parent, m.parent.volume
	switch {
	case p.hidesSystem():
		return true // reported on the parent
	case p.shape() == fileShape:
		return false
	case v == nil || p.SubPathExpr != "":
		return true
	}
	inVolume := path.Join(p.sub, m.inParent())
	if v.EmptyDir != nil {
		return v.writable || v.anyMade || v.made[inVolume]
	}
	if !v.generated() || v.anyMade || p.shape() != dirShape {
		return true
	}
	if v.made[inVolume] {
		return m.shape() != fileShape
	}
	c := v.content()
	switch {
	case c.files[inVolume] != nil:
		return m.shape() != dirShape
	case c.dirs[inVolume] != nil:
		return m.shape() != fileShape
	}
	// A volume whose keys are unknown is not taken to have the runtime's files.
	return c.open && m.Mount != nil
}

// fileAndDirectory finds a volume that the kubelet cannot write, since one path is needed as both.
func fileAndDirectory(v *volume) (out []Finding) {
	if !v.mounted || !v.canClash() {
		return nil
	}
	c := v.content()
	for dir, below := range c.dirs {
		if f := c.files[dir]; f != nil {
			out = append(out, Finding{
				Rule: MountBroken, Level: Error, Field: v.pod.VolumeField(v.index, below.source.field), Subject: v.subject(dir), Basis: c.basis,
				Message: fmt.Sprintf("%s would be both a file and the directory of %s, so the volume cannot be set up; give one of them another path",
					ref.Plain(dir), ref.Plain(below.path)),
			})
		}
	}
	return out
}

// canClash is true for a volume whose files do not all come straight from one object's keys.
func (v *volume) canClash() bool {
	sources := v.sources()
	return len(sources) > 1 || slices.ContainsFunc(sources, func(s source) bool { return len(s.items) > 1 })
}
