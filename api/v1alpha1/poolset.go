package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// The labels of a pool's StatefulSet, Services, Pods and claims.
const (
	// LabelPoolSet is the PoolSet's name.
	LabelPoolSet = Prefix + "poolset"
	// LabelPool is the pool's name.
	LabelPool = Prefix + "pool"
)

// PoolSet is a clustered service as a set of pools. Each pool is a StatefulSet and two Services.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=pset,categories=sluice
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.status.desiredInstances`
// +kubebuilder:printcolumn:name="Provisioned",type=integer,JSONPath=`.status.provisionedInstances`
// +kubebuilder:printcolumn:name="Healthy",type=integer,JSONPath=`.status.healthyInstances`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type PoolSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec declares the pools.
	Spec PoolSetSpec `json:"spec"`

	// Status counts the Pods, and says which pools are not ready and why.
	// +kubebuilder:default={}
	// +optional
	Status PoolSetStatus `json:"status,omitempty"`
}

// MaxPools bounds spec.pools, so that admission can dry-run a Pod of each in time.
const MaxPools = 32

// PoolSetSpec declares the pools.
type PoolSetSpec struct {
	// Pools are the groups of identical Pods. One that is removed loses its StatefulSet and Services, and keeps its claims.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Pools []Pool `json:"pools"`
}

// Pool is a group of identical Pods.
type Pool struct {
	// Name is the pool's name. Its StatefulSet and Service are named POOLSET-POOL, which can have at most 52 characters.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Replicas is the number of Pods.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	// +kubebuilder:default=1
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// After lists what must be ready before the pool first starts: other pools, as pool/name, or any reference.
	// It never holds back a change to a pool that has started. Deletion goes in the reverse order.
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=640
	// +optional
	After []string `json:"after,omitempty"`

	// ConfigMaps are mounted read-only in every container, init containers included.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	ConfigMaps []PoolConfigMap `json:"configMaps,omitempty"`

	// ConfigFile is the key of the Java properties file that ports are read from, in the first of the ConfigMaps
	// that has it. ${...} is not expanded.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ConfigFile string `json:"configFile,omitempty"`

	// Ports are the ports of the pool's Services. Probes can use them by name. A changed port rolls the Pods.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Ports []PoolPort `json:"ports,omitempty"`

	// RestartOnConfigChange rolls the Pods whenever the content of one of the ConfigMaps changes.
	// +optional
	RestartOnConfigChange bool `json:"restartOnConfigChange,omitempty"`

	// Template is a PodTemplateSpec. The API server checks it in a dry run of a Pod.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Template runtime.RawExtension `json:"template"`

	// VolumeClaimTemplates are those of the StatefulSet. More storage expands the claims; no other change is allowed.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	VolumeClaimTemplates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates,omitempty"`
}

// DefaultMountPath is where a pool's ConfigMap is mounted unless it names a path.
const DefaultMountPath = "/etc/config"

// PoolConfigMap is a ConfigMap and where it is mounted.
type PoolConfigMap struct {
	// Name is that of a ConfigMap in the PoolSet's namespace.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// MountPath is the directory that holds the ConfigMap's keys.
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:default=/etc/config
	// +optional
	MountPath string `json:"mountPath,omitempty"`
}

// PoolPort is a port of a pool's Pods and Services.
//
// +kubebuilder:validation:XValidation:rule="has(self.port) || has(self.fromConfig)",message="[invalid] the port has no number; set port, fromConfig or both"
type PoolPort struct {
	// Name is the port's name on the Services and in the Pods: at most 15 lower-case letters, digits and '-'.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// FromConfig is the key in configFile whose value is the port's number.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	FromConfig string `json:"fromConfig,omitempty"`

	// Port is the number where there is no fromConfig, or the file lacks that key.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// Protocol is TCP, UDP or SCTP.
	// +kubebuilder:validation:Enum=TCP;UDP;SCTP
	// +kubebuilder:default=TCP
	// +optional
	Protocol corev1.Protocol `json:"protocol,omitempty"`
}

// PoolSetStatus counts the Pods, and says which pools are not ready and why.
type PoolSetStatus struct {
	CommonStatus `json:",inline"`

	// DesiredInstances is the sum of the pools' replicas.
	// +kubebuilder:default=0
	// +optional
	DesiredInstances int32 `json:"desiredInstances"`

	// ProvisionedInstances is the number of the pools' Pods that exist and are not terminating.
	// +kubebuilder:default=0
	// +optional
	ProvisionedInstances int32 `json:"provisionedInstances"`

	// HealthyInstances is the number of those that are ready.
	// +kubebuilder:default=0
	// +optional
	HealthyInstances int32 `json:"healthyInstances"`

	// Pools has one entry for each pool of the spec.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Pools []PoolStatus `json:"pools,omitempty"`
}

// PoolStatus is the state of one pool.
type PoolStatus struct {
	// Name is the pool's name.
	Name string `json:"name"`
	// Phase is Ready when all Pods are ready at the current revision, Failed when a Pod has failed or the pool
	// cannot be reconciled, and Creating otherwise.
	// +optional
	Phase PoolPhase `json:"phase,omitempty"`
	// Reason is one word for why the pool is not Ready.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Message says why the pool is not Ready.
	// +optional
	Message string `json:"message,omitempty"`
	// Available is true with at least one ready Pod.
	// +optional
	Available bool `json:"available"`
	// Ready is the number of ready Pods.
	// +optional
	Ready int32 `json:"ready"`
	// Creating is the number of Pods that are neither ready nor failed.
	// +optional
	Creating int32 `json:"creating"`
	// Failed is the number of Pods that crash-loop, cannot pull an image or cannot start a container.
	// +optional
	Failed int32 `json:"failed"`
	// Started is true once the pool has had a StatefulSet. From then on it does not wait for after.
	// +optional
	Started bool `json:"started,omitempty"`
	// Spread is true if the pool started with the default anti-affinity, which it then keeps.
	// +optional
	Spread bool `json:"spread,omitempty"`
}

// PoolPhase sums up a pool.
//
// +kubebuilder:validation:Enum=Creating;Ready;Failed
type PoolPhase string

// The phases of a pool.
const (
	PoolCreating PoolPhase = "Creating"
	PoolReady    PoolPhase = "Ready"
	PoolFailed   PoolPhase = "Failed"
)

// ReasonClaimNotExpandable is the reason of a pool that asks for more storage than its claims can be given.
const ReasonClaimNotExpandable = "ClaimNotExpandable"

// PoolSetList is a list of PoolSets.
//
// +kubebuilder:object:root=true
type PoolSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PoolSet `json:"items"`
}
