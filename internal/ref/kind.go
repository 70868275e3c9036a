package ref

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

// Kind is an API group and a kind. The name of a custom kind is in lower case, and may be a plural if a user wrote it.
type Kind struct {
	Group string
	Name  string
}

// The kinds that a reference may name without a group.
var (
	ConfigMap   = Kind{"", "ConfigMap"}
	Claim       = Kind{"", "PersistentVolumeClaim"}
	Pod         = Kind{"", "Pod"}
	Service     = Kind{"", "Service"}
	DaemonSet   = Kind{"apps", "DaemonSet"}
	Deployment  = Kind{"apps", "Deployment"}
	StatefulSet = Kind{"apps", "StatefulSet"}
	CronJob     = Kind{"batch", "CronJob"}
	Job         = Kind{"batch", "Job"}
	Dataset     = Kind{v1alpha1.Group, "Dataset"}
	Operation   = Kind{v1alpha1.Group, "Operation"}
	PoolSet     = Kind{v1alpha1.Group, "PoolSet"}
	StatusCheck = Kind{v1alpha1.Group, "StatusCheck"}

	ReplicaSet            = Kind{"apps", "ReplicaSet"}
	ReplicationController = Kind{"", "ReplicationController"}
)

// Kinds that Sluice looks up, but that have no readiness, so a workload cannot wait for them.
var (
	Secret         = Kind{"", "Secret"}
	ServiceAccount = Kind{"", "ServiceAccount"}
	Node           = Kind{"", "Node"}
	Volume         = Kind{"", "PersistentVolume"}
	ResourceQuota  = Kind{"", "ResourceQuota"}
	PriorityClass  = Kind{"scheduling.k8s.io", "PriorityClass"}
	RuntimeClass   = Kind{"node.k8s.io", "RuntimeClass"}
	Clearance      = Kind{v1alpha1.Group, "Clearance"}
	Namespace      = Kind{"", "Namespace"}
	EndpointSlice  = Kind{"discovery.k8s.io", "EndpointSlice"}
	StorageClass   = Kind{"storage.k8s.io", "StorageClass"}
	CSIDriver      = Kind{"storage.k8s.io", "CSIDriver"}
	LimitRange     = Kind{"", "LimitRange"}
	Event          = Kind{"", "Event"}

	HorizontalPodAutoscaler = Kind{"autoscaling", "HorizontalPodAutoscaler"}
)

// Kinds that Sluice does not cache. A cluster may not serve them.
var (
	Rollout     = Kind{"argoproj.io", "rollout"}
	NodePool    = Kind{"karpenter.sh", "nodepool"}
	DeviceClass = Kind{"resource.k8s.io", "deviceclass"}

	ResourceClaim         = Kind{"resource.k8s.io", "resourceclaim"}
	ResourceClaimTemplate = Kind{"resource.k8s.io", "resourceclaimtemplate"}

	Ingress        = Kind{"networking.k8s.io", "ingress"}
	IngressClass   = Kind{"networking.k8s.io", "ingressclass"}
	HTTPRoute      = Kind{"gateway.networking.k8s.io", "httproute"}
	GRPCRoute      = Kind{"gateway.networking.k8s.io", "grpcroute"}
	Gateway        = Kind{"gateway.networking.k8s.io", "gateway"}
	ReferenceGrant = Kind{"gateway.networking.k8s.io", "referencegrant"}

	Certificate    = Kind{"cert-manager.io", "certificate"}
	ExternalSecret = Kind{"external-secrets.io", "externalsecret"}
	SealedSecret   = Kind{"bitnami.com", "sealedsecret"}
)

// otherNames has the plural and the short name of each target kind. It is fixed so that the CLI agrees offline.
var otherNames = map[Kind][]string{
	ConfigMap:   {"configmaps", "cm"},
	Claim:       {"persistentvolumeclaims", "pvc"},
	Pod:         {"pods", "po"},
	Service:     {"services", "svc"},
	DaemonSet:   {"daemonsets", "ds"},
	Deployment:  {"deployments", "deploy"},
	StatefulSet: {"statefulsets", "sts"},
	CronJob:     {"cronjobs", "cj"},
	Job:         {"jobs"},
	Dataset:     {"datasets", "dset"},
	Operation:   {"operations", "op"},
	PoolSet:     {"poolsets", "pset"},
	StatusCheck: {"statuschecks", "check"},

	ReplicaSet:            {"replicasets", "rs"},
	ReplicationController: {"replicationcontrollers", "rc"},
}

var byName = func() map[string]Kind {
	kinds := map[string]Kind{}
	for kind, names := range otherNames {
		suffixes := []string{"", "." + kind.Group, "." + kind.Version() + "." + kind.Group}
		for _, name := range append([]string{strings.ToLower(kind.Name)}, names...) {
			for _, suffix := range suffixes {
				kinds[name+suffix] = kind
			}
		}
	}
	return kinds
}()

// builtInGroups are the API groups whose kinds Sluice has Go types for.
var builtInGroups = []string{
	"", "apps", "autoscaling", "batch", "discovery.k8s.io", "node.k8s.io", "scheduling.k8s.io", "storage.k8s.io", v1alpha1.Group,
}

// KindOf returns the Kind of an object.
func KindOf(gk schema.GroupKind) Kind {
	if kind := (Kind{gk.Group, gk.Kind}); kind.BuiltIn() {
		return kind
	}
	return Kind{gk.Group, strings.ToLower(gk.Kind)}
}

// BuiltIn reports whether the kind is Kubernetes' or Sluice's own, and so has a fixed name and version.
func (k Kind) BuiltIn() bool {
	return k.Name != "" && unicode.IsUpper(rune(k.Name[0])) && slices.Contains(builtInGroups, k.Group)
}

// Version is the API version of a built-in kind.
func (k Kind) Version() string {
	switch k.Group {
	case v1alpha1.Group:
		return v1alpha1.GroupVersion.Version
	case "autoscaling":
		return "v2"
	}
	return "v1"
}

// GroupVersionKind is the full type of a built-in kind.
func (k Kind) GroupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: k.Group, Version: k.Version(), Kind: k.Name}
}

// Matches reports whether k, as a user wrote it, is the singular or the regular plural of an object's kind.
func (k Kind) Matches(other Kind) bool {
	if k.Group != other.Group {
		return false
	}
	stem, y := strings.CutSuffix(other.Name, "y")
	return k.Name == other.Name || k.Name == other.Name+"s" || k.Name == other.Name+"es" || y && k.Name == stem+"ies"
}

// String is the kind as it is written in a reference.
func (k Kind) String() string {
	if k.BuiltIn() || k.Group == "" {
		return strings.ToLower(k.Name)
	}
	return k.Name + "." + k.Group
}
