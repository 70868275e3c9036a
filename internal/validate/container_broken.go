package validate

import (
	"cmp"
	_ "crypto/sha256" // An image's digest parses only if its algorithm is linked in.
	_ "crypto/sha512"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// brokenContainer collects the findings of one container.
type brokenContainer struct {
	*corev1.Container
	pod   *corev1.Pod
	place workload.Place
	// repairable is the severity of a fault that another webhook may repair.
	repairable Severity
	found      []Finding
}

// containerBroken finds what keeps the kubelet from starting a container, or from ever calling it ready.
func containerBroken(in *input, l *layout) (out []Finding) {
	t := l.Template
	if t.Written() == nil {
		return nil
	}
	pod, modes := t.Written(), in.claimModes(t)
	// final is true if no webhook can still repair a fault: there is an admitted Pod, or the object is itself a Pod after mutation.
	// The old object of an UPDATE gets no dry run, so its faults count as final too.
	final := t.Admitted() != nil && !t.Maker.Partial || in.Role == workload.SinglePod && !in.asWritten() || in.isOld
	// An unchanged template gets no dry run. Skip the faults that a webhook could repair, and assume that one has been doing so.
	asBefore := t.Admitted() == nil && !final && t.SameAs(in.old.Counterpart(t))
	for place := range t.AllContainers() {
		c := brokenContainer{Container: containerNamed(pod, place.Name), pod: pod, place: place}
		if c.Container == nil {
			continue
		}
		if final {
			c.repairable = Error
		}
		if !asBefore {
			c.image()
			c.resourceFields(t)
			for i := range c.found {
				c.found[i].Forecast = t.Admitted() == nil && !final
			}
		}
		c.user(t)
		c.ports()
		unlessMutated(t, c.found)
		c.limits()
		c.volumeModes(modes)
		// A field that several containers share is one cause.
		for _, f := range c.found {
			if !slices.ContainsFunc(out, func(earlier Finding) bool { return earlier.Field == f.Field }) {
				out = append(out, f)
			}
		}
	}
	return append(out, podLimits(t)...)
}

func containerNamed(pod *corev1.Pod, name string) *corev1.Container {
	for c := range workload.Containers(&pod.Spec) {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// addFault is the type of add and addShared.
type addFault func(severity Severity, field, subject, cause, wayOut string) *Finding

// add records a fault in one of the container's own fields, whose path starts at the container.
func (c *brokenContainer) add(severity Severity, field, subject, cause, wayOut string) *Finding {
	return c.addShared(severity, c.place.Path()+field, c.Name+" "+subject, cause, wayOut)
}

// addShared records a fault in a field that containers share. Its subject names no container, so it does not depend on their order.
func (c *brokenContainer) addShared(severity Severity, field, subject, cause, wayOut string) *Finding {
	c.found = append(c.found, Finding{Severity: severity, Field: field, Subject: c.place.Scope() + subject, Cause: cause, WayOut: wayOut})
	return &c.found[len(c.found)-1]
}

func (c *brokenContainer) image() {
	// The API server itself refuses a Pod with no image, or with spaces around it.
	if c.Image == "" || strings.TrimSpace(c.Image) != c.Image {
		return
	}
	if _, err := reference.ParseNormalizedNamed(c.Image); err != nil {
		f := c.add(c.repairable, ".image", "image "+c.Image,
			fmt.Sprintf("%s is not a valid image name (%s), so the container cannot start", text.Quote(c.Image),
				text.Line(text.Cut(err.Error(), 120))),
			"write [registry/]name[:tag][@digest], with the name in lower case")
		f.explains = ranks{Pulling: 2, NoSymptom: 3}
	}
}

func (c *brokenContainer) user(t *workload.Template) {
	if user, nonRoot := userOf(c.pod, c.Container); user == nil || *user != 0 || !nonRoot || t.Windows() {
		return
	}
	add, field := c.add, ".securityContext.runAsUser"
	if c.SecurityContext == nil || c.SecurityContext.RunAsUser == nil {
		add, field = c.addShared, t.Field+field
	}
	add(Error, field, "user",
		fmt.Sprintf("container %s would run as user 0, which runAsNonRoot forbids, so it cannot start", text.Quote(c.Name)),
		"use another user, or set runAsNonRoot to false in this container's securityContext")
}

// ports finds a probe or a hook that names a port which its container lacks. The kubelet does not look in other containers.
func (c *brokenContainer) ports() {
	check := func(field string, get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction, severity Severity, effect string) {
		var port intstr.IntOrString
		switch {
		case get != nil:
			port, field = get.Port, field+".httpGet.port"
		case socket != nil:
			port, field = socket.Port, field+".tcpSocket.port"
		}
		if _, err := strconv.Atoi(port.StrVal); port.Type == intstr.Int || err == nil {
			return
		}
		if names := portNames(slices.Values(c.Ports)); !slices.Contains(names, port.StrVal) {
			f := c.add(severity, field, field+" "+port.StrVal,
				fmt.Sprintf("container %s has no port named %s, so %s", text.Quote(c.Name), text.Quote(port.StrVal), effect),
				namePort(port.StrVal, names))
			if severity == Warning {
				f.explains = ranks{} // A liveness probe that cannot run stops nothing.
			}
		}
	}
	probe := func(field string, p *corev1.Probe, severity Severity, effect string) {
		if p != nil {
			check(field, p.HTTPGet, p.TCPSocket, severity, effect)
		}
	}
	probe(".startupProbe", c.StartupProbe, Error, "it can never count as started")
	// Nothing waits for the Pod of a Job to be ready.
	if c.pod.Spec.RestartPolicy == "" || c.pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		probe(".readinessProbe", c.ReadinessProbe, Error, "it can never be ready")
	}
	// The kubelet discards the result of a probe that it cannot run, so this container keeps running.
	probe(".livenessProbe", c.LivenessProbe, Warning, "this probe never runs")
	if c.Lifecycle != nil && c.Lifecycle.PostStart != nil {
		check(".lifecycle.postStart", c.Lifecycle.PostStart.HTTPGet, nil, Error, "the hook fails and the container is killed")
	}
}

func portNames(ports iter.Seq[corev1.ContainerPort]) (names []string) {
	for port := range ports {
		if port.Name != "" {
			names = append(names, port.Name)
		}
	}
	return names
}

// namePort is the way out for a port name that is absent.
func namePort(name string, present []string) string {
	if nearest := text.Nearest(name, present); nearest != "" || len(present) == 1 {
		return "write " + text.Safe(cmp.Or(nearest, present[0])) + ", or the port's number"
	}
	return "give a container port that name, or write the port's number"
}

// resourceFields finds a resourceFieldRef to an absent container, in the environment or in a volume that this one mounts.
func (c *brokenContainer) resourceFields(t *workload.Template) {
	check := func(selector *corev1.ResourceFieldSelector, field string, add addFault) {
		if selector != nil && selector.ContainerName != "" && containerNamed(c.pod, selector.ContainerName) == nil {
			add(c.repairable, field, "resourceFieldRef "+selector.ContainerName,
				fmt.Sprintf("a resourceFieldRef names the container %s, which the Pod does not have, so container %s cannot start",
					text.Quote(selector.ContainerName), text.Quote(c.Name)),
				"write "+text.Safe(c.Name))
		}
	}
	for i, env := range c.place.Env {
		if env.ValueFrom != nil {
			check(env.ValueFrom.ResourceFieldRef, workload.Index(".env", i)+".valueFrom.resourceFieldRef.containerName", c.add)
		}
	}
	for i, v := range t.Volumes {
		if !slices.ContainsFunc(c.place.VolumeMounts, func(m workload.Mount) bool { return m.Name == v.Name }) {
			continue
		}
		files := func(items []corev1.DownwardAPIVolumeFile, field string) {
			for j, item := range items {
				check(item.ResourceFieldRef, t.VolumeField(i, workload.Index(field+".items", j)+".resourceFieldRef.containerName"), c.addShared)
			}
		}
		if v.DownwardAPI != nil {
			files(v.DownwardAPI.Items, "downwardAPI")
		}
		for j, source := range ptr.Deref(v.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if source.DownwardAPI != nil {
				files(source.DownwardAPI.Items, workload.Index("projected.sources", j)+".downwardAPI")
			}
		}
	}
}

// No runtime starts a container with less than leastMemory. crun needs the least: 400 KiB works, but a few pages do not.
// With less than leastMemoryOfRunc, runc itself may be OOM-killed before the container's process starts.
const (
	leastMemory       = 128 << 10
	leastMemoryOfRunc = 4 << 20
)

// leastStorage is one block, which an empty directory takes.
const leastStorage = 4 << 10

// limits finds a limit that is too small for any container.
func (c *brokenContainer) limits() {
	for _, name := range []corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		limit := c.Resources.Limits[name]
		if severity, cause := tooSmall(name, limit); cause != "" {
			c.add(severity, ".resources.limits."+string(name), string(name), cause, raise(limit))
		}
	}
}

// podLimits judges the memory limit that all the containers of a Pod share.
func podLimits(t *workload.Template) []Finding {
	shared := t.Written().Spec.Resources
	if shared == nil {
		return nil
	}
	limit := shared.Limits[corev1.ResourceMemory]
	severity, cause := tooSmall(corev1.ResourceMemory, limit)
	if cause == "" {
		return nil
	}
	return []Finding{{
		Severity: severity, Field: t.Field + ".resources.limits.memory", Subject: t.Scope + "pod memory", Cause: cause, WayOut: raise(limit),
	}}
}

// tooSmall says what becomes of a container under a limit. The cause is "" if it can run.
func tooSmall(name corev1.ResourceName, limit resource.Quantity) (severity Severity, cause string) {
	var effect string
	switch {
	case limit.IsZero():
		return severity, ""
	case name == corev1.ResourceEphemeralStorage && limit.CmpInt64(leastStorage) < 0:
		severity, effect = Warning, "the kubelet will evict a container with an ephemeral-storage"
	case name == corev1.ResourceMemory && limit.CmpInt64(leastMemory) < 0:
		severity, effect = Error, "no runtime can start a container with a memory"
	case name == corev1.ResourceMemory && limit.CmpInt64(leastMemoryOfRunc) < 0:
		severity, effect = Warning, "runc may fail to start a container with a memory"
	default:
		return severity, ""
	}
	return severity, fmt.Sprintf("%s limit of %s, which is %s", effect, limit.String(), text.Count(int(limit.Value()), "byte"))
}

// raise is the way out for a limit that is too small.
func raise(limit resource.Quantity) string {
	if number, milli := strings.CutSuffix(limit.String(), "m"); milli {
		return "m means thousandths of a byte, so write " + number + "Mi"
	}
	if limit.Format == resource.DecimalSI && limit.CmpInt64(leastMemory) < 0 {
		return "give it a unit, such as Mi or Gi (m means thousandths of a byte)"
	}
	return "raise it"
}

// claimModes returns the volumeMode of each of a template's volumes that is a claim.
func (in *input) claimModes(t *workload.Template) map[string]corev1.PersistentVolumeMode {
	modes := map[string]corev1.PersistentVolumeMode{}
	for _, claim := range in.mountedClaims(t) {
		modes[claim.volumeName] = ptr.Deref(claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	}
	for _, claim := range t.AllClaims() {
		modes[claim.Volume] = ptr.Deref(claim.Template.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	}
	return modes
}

// volumeModes finds a block device that is mounted, and a file system that is used as a device. The kubelet refuses both.
// It only warns, since the claim can be made again.
func (c *brokenContainer) volumeModes(modes map[string]corev1.PersistentVolumeMode) {
	check := func(volume, field string, wrong corev1.PersistentVolumeMode, wayOut string) {
		if modes[volume] == wrong {
			c.add(Warning, field, "mode of "+volume,
				fmt.Sprintf("the claim of volume %s has the volumeMode %s, so container %s cannot start", text.Quote(volume), wrong,
					text.Quote(c.Name)),
				wayOut)
		}
	}
	for _, mount := range c.VolumeMounts {
		check(mount.Name, ".volumeMounts", corev1.PersistentVolumeBlock, "list it under volumeDevices, or use a Filesystem claim")
	}
	for _, device := range c.VolumeDevices {
		check(device.Name, ".volumeDevices", corev1.PersistentVolumeFilesystem, "list it under volumeMounts, or use a Block claim")
	}
}
