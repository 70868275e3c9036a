package workload

import (
	"iter"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

// PodSpec is the part of a pod spec that Sluice reads. Decoding no more than this is what keeps a review cheap.
type PodSpec struct {
	InitContainers            []Container                `json:"initContainers"`
	Containers                []Container                `json:"containers"`
	Volumes                   []Volume                   `json:"volumes"`
	NodeName                  string                     `json:"nodeName"`
	NodeSelector              map[string]string          `json:"nodeSelector"`
	OS                        *corev1.PodOS              `json:"os"`
	Affinity                  *corev1.Affinity           `json:"affinity"`
	TopologySpreadConstraints []struct{}                 `json:"topologySpreadConstraints"`
	SchedulingGates           []corev1.PodSchedulingGate `json:"schedulingGates"`

	ServiceAccountName       string                        `json:"serviceAccountName"`
	DeprecatedServiceAccount string                        `json:"serviceAccount"`
	ImagePullSecrets         []corev1.LocalObjectReference `json:"imagePullSecrets"`
	PriorityClassName        string                        `json:"priorityClassName"`
	RuntimeClassName         string                        `json:"runtimeClassName"`
	ResourceClaims           []corev1.PodResourceClaim     `json:"resourceClaims"`
}

// Container is the part of a container that Sluice reads.
type Container struct {
	// Field is the container's path where that is not below the pod spec's.
	Field string `json:"-"`

	Name                   string                 `json:"name"`
	Image                  string                 `json:"image"`
	Env                    []Env                  `json:"env"`
	EnvFrom                []corev1.EnvFromSource `json:"envFrom"`
	VolumeMounts           []Mount                `json:"volumeMounts"`
	VolumeDevices          []corev1.VolumeDevice  `json:"volumeDevices"`
	TerminationMessagePath string                 `json:"terminationMessagePath"`
}

// Env is the part of an environment variable that can refer to another object.
type Env struct {
	ValueFrom *corev1.EnvVarSource `json:"valueFrom"`
}

// Mount is a volume mount.
type Mount struct {
	// Field is the user's field for a mount that Sluice or another operator derives from it.
	Field string `json:"-"`

	Name        string `json:"name"`
	MountPath   string `json:"mountPath"`
	SubPath     string `json:"subPath"`
	SubPathExpr string `json:"subPathExpr"`
	ReadOnly    bool   `json:"readOnly"`
}

// Volume is a volume. One with none of these sources has unknown content.
type Volume struct {
	// Field is the user's field for a volume that Sluice or another operator derives from it.
	Field string `json:"-"`

	Name                  string                                    `json:"name"`
	ConfigMap             *corev1.ConfigMapVolumeSource             `json:"configMap"`
	Secret                *corev1.SecretVolumeSource                `json:"secret"`
	DownwardAPI           *corev1.DownwardAPIVolumeSource           `json:"downwardAPI"`
	Projected             *corev1.ProjectedVolumeSource             `json:"projected"`
	EmptyDir              *struct{}                                 `json:"emptyDir"`
	HostPath              *corev1.HostPathVolumeSource              `json:"hostPath"`
	PersistentVolumeClaim *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim"`
	CSI                   *InlineVolume                             `json:"csi"`
}

// InlineVolume is a volume that a CSI driver makes for one Pod, with no claim.
type InlineVolume struct {
	Driver string `json:"driver"`
}

// TemplateOf returns a Template that has only the references and mounts of a pod spec. It shares memory with that spec.
func TemplateOf(spec *corev1.PodSpec) *Template {
	return &Template{PodSpec: PodSpec{
		InitContainers: convertAll(spec.InitContainers, containerOf), Containers: convertAll(spec.Containers, containerOf),
		Volumes: convertAll(spec.Volumes, volumeOf), NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, OS: spec.OS,
		Affinity: spec.Affinity, TopologySpreadConstraints: make([]struct{}, len(spec.TopologySpreadConstraints)),
		SchedulingGates: spec.SchedulingGates, ServiceAccountName: spec.ServiceAccountName,
		DeprecatedServiceAccount: spec.DeprecatedServiceAccount, ImagePullSecrets: spec.ImagePullSecrets,
		PriorityClassName: spec.PriorityClassName, RuntimeClassName: ptr.Deref(spec.RuntimeClassName, ""), ResourceClaims: spec.ResourceClaims,
	}}
}

func containerOf(c *corev1.Container) Container {
	return Container{
		Name: c.Name, Image: c.Image, EnvFrom: c.EnvFrom, VolumeDevices: c.VolumeDevices, TerminationMessagePath: c.TerminationMessagePath,
		Env: convertAll(c.Env, func(e *corev1.EnvVar) Env { return Env{ValueFrom: e.ValueFrom} }),
		VolumeMounts: convertAll(c.VolumeMounts, func(m *corev1.VolumeMount) Mount {
			return Mount{Name: m.Name, MountPath: m.MountPath, SubPath: m.SubPath, SubPathExpr: m.SubPathExpr, ReadOnly: m.ReadOnly}
		}),
	}
}

func volumeOf(v *corev1.Volume) Volume {
	volume := Volume{
		Name: v.Name, ConfigMap: v.ConfigMap, Secret: v.Secret, DownwardAPI: v.DownwardAPI, Projected: v.Projected, HostPath: v.HostPath,
		PersistentVolumeClaim: v.PersistentVolumeClaim,
	}
	if v.EmptyDir != nil {
		volume.EmptyDir = &struct{}{}
	}
	if v.CSI != nil {
		volume.CSI = &InlineVolume{Driver: v.CSI.Driver}
	}
	return volume
}

func convertAll[From, To any](all []From, convert func(*From) To) []To {
	converted := make([]To, len(all))
	for i := range all {
		converted[i] = convert(&all[i])
	}
	return converted
}

// Place is a container and its position in a pod spec. Its field paths are built only when a finding needs one.
type Place struct {
	*Container
	pod   *Template
	list  string
	index int
}

// AllContainers yields the init and sidecar containers, then the ordinary ones.
func (p *Template) AllContainers() iter.Seq[Place] {
	return func(yield func(Place) bool) {
		for i := range p.InitContainers {
			if !yield(Place{&p.InitContainers[i], p, ".initContainers", i}) {
				return
			}
		}
		for i := range p.Containers {
			if !yield(Place{&p.Containers[i], p, ".containers", i}) {
				return
			}
		}
	}
}

// Path is the container's field path.
func (c Place) Path() string {
	if c.Field != "" {
		return c.Field
	}
	return Index(c.pod.Field+c.list, c.index)
}

// Scope is that of the container's pod spec.
func (c Place) Scope() string { return c.pod.Scope }

// MountField is the path of one field of the container's i-th mount.
func (c Place) MountField(i int, field string) string {
	if own := c.VolumeMounts[i].Field; own != "" {
		return own
	}
	return Index(c.Path()+".volumeMounts", i) + "." + field
}

// VolumeField is the path of one field of the i-th volume.
func (p *Template) VolumeField(i int, field string) string {
	if own := p.Volumes[i].Field; own != "" {
		return own
	}
	return Index(p.Field+".volumes", i) + "." + field
}

// Windows reports whether the Pod runs on Windows.
func (p *Template) Windows() bool {
	return p.OS != nil && p.OS.Name == corev1.Windows || p.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows)
}

// GateIndex returns the position of Sluice's gate, or -1.
func GateIndex(gates []corev1.PodSchedulingGate) int {
	return slices.IndexFunc(gates, func(g corev1.PodSchedulingGate) bool { return g.Name == v1alpha1.Gate })
}

// Index returns the path of a list's i-th element.
func Index(field string, i int) string {
	return field + "[" + strconv.Itoa(i) + "]"
}
