package validate_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
)

// node has 4 CPUs and 8 GiB.
func node(name, labels, spec string) string {
	return fmt.Sprintf(`
---
apiVersion: v1
kind: Node
metadata: {name: %[1]s, labels: {kubernetes.io/hostname: %[1]s, %s}}
spec: {%s}
status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}
`, name, labels, spec)
}

// asStored is the metadata of a workload that the API server has.
const asStored = `uid: w, resourceVersion: "1"`

// ownPod is a Pod of the stored workload w. Spec and status are the insides of those mappings.
func ownPod(name, spec, status string) string {
	return fixture.Object("v1", "Pod", name+", labels: {app: w}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: w, uid: w, "+
		"controller: true}]", "spec: {"+spec+"}\nstatus: {"+status+"}")
}

const (
	apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
		"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: w}}}]}}"
	mounts   = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
	hostPort = "ports: [{containerPort: 80, hostPort: 80}]"
)

func TestNoNodeFits(t *testing.T) {
	const (
		field   = "[unschedulable] spec.template.spec."
		taint   = "taints: [{key: gpu, effect: NoSchedule}]"
		ssd     = "nodeSelector: {disk: ssd}"
		inZoneB = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"{nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [b]}]}]}}}"
	)
	const twoZones = "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, minDomains: 2, whenUnsatisfiable: DoNotSchedule, " +
		"labelSelector: {matchLabels: {app: w}}}]"
	const gpu = "resources: {limits: {example.com/gpu: 1}}"
	deviceClass := fixture.Object("resource.k8s.io/v1", "DeviceClass", "gpu", "spec: {extendedResourceName: example.com/gpu}")
	single := fixture.Object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOncePod]}\nstatus: {phase: Bound}")
	user := func(restart string) string {
		return fixture.Object("v1", "Pod", "user", "spec: {nodeName: a, restartPolicy: "+restart+", "+mounts+"}")
	}
	one, two := node("a", "zone: a", ""), node("a", "zone: a", "")+node("b", "zone: b, disk: ssd", "")
	on := func(nodes string, m manifest, want ...string) example {
		m.Kind, m.Name = cmp.Or(m.Kind, "Deployment"), "w"
		return example{object: m.String(), around: nodes, mode: validate.Strict, want: want}
	}
	expect(t, map[string]example{
		"a selector":        on(one, manifest{PodSpec: ssd}, field+"nodeSelector: no node has the labels disk=ssd;"),
		"a selected node":   on(two, manifest{PodSpec: ssd}),
		"an affinity":       on(one, manifest{PodSpec: inZoneB}, field+"affinity.nodeAffinity: no node matches"),
		"an affine node":    on(two, manifest{PodSpec: inZoneB}),
		"a node's name":     on(one, manifest{PodSpec: "nodeName: b"}, field+"nodeName"),
		"a tainted node":    on(node("a", "", taint), manifest{}, field+"tolerations"),
		"a tolerated taint": on(node("a", "", taint), manifest{PodSpec: "tolerations: [{key: gpu, operator: Exists}]"}),
		"a soft taint":      on(node("a", "", "taints: [{key: gpu, effect: PreferNoSchedule}]"), manifest{}),
		"selected but tainted": on(one+node("b", "disk: ssd", taint), manifest{PodSpec: ssd},
			field+"tolerations: every node that the Pods may use has a taint that they do not tolerate, such as gpu:NoSchedule on b"),
		"a request":          on(two, manifest{Container: "resources: {requests: {cpu: 100}}"}, field+"containers[0].resources"),
		"a limit alone":      on(two, manifest{Container: "resources: {limits: {memory: 1Ti}}"}, field+"containers[0].resources"),
		"an absent resource": on(two, manifest{Container: "resources: {limits: {example.com/gpu: 1}}"}, field+"containers[0].resources"),
		"a whole node":       on(two, manifest{Container: "resources: {requests: {cpu: 4}}"}),

		"too many apart": on(two, manifest{Spec: "replicas: 3", PodSpec: apart},
			field+"affinity.podAntiAffinity: the required podAntiAffinity on kubernetes.io/hostname leaves room for 2 of 3 Pods"),
		"one on each":          on(two, manifest{Spec: "replicas: 2", PodSpec: apart}),
		"too many on one port": on(one, manifest{Spec: "replicas: 2", Container: hostPort}, field+"containers[0].ports[0]"),

		"too few zones": on(one, manifest{Spec: "replicas: 2", PodSpec: twoZones}, field+"topologySpreadConstraints[0].minDomains"),
		"enough zones":  on(two, manifest{Spec: "replicas: 3", PodSpec: twoZones}),

		"a DaemonSet with a slip of case": on(two, manifest{Kind: "DaemonSet", PodSpec: "nodeSelector: {disk: SSD}"}, field+"nodeSelector"),
		"a claim that a server has": on(one+single+user("Always"), manifest{Kind: "Job", PodSpec: mounts},
			field+"volumes[0].persistentVolumeClaim.claimName: persistentvolumeclaim/data is ReadWriteOncePod, and pod/user is using it"),
		"a claim that a Job has": on(one+single+user("Never"), manifest{Kind: "Job", PodSpec: mounts}),

		"a toleration that the cluster adds for a device": on(strings.Replace(node("a", "",
			"taints: [{key: example.com/gpu, effect: NoSchedule}]"),
			"pods: 110", "example.com/gpu: 1", 1), manifest{Container: gpu}),
		"a device that a DeviceClass serves": on(one+deviceClass, manifest{Container: gpu}),
		"such a device and too many CPUs": on(one+deviceClass, manifest{Container: "resources: {limits: {example.com/gpu: 1, memory: 1Ti}}"},
			field+"containers[0].resources"),
		"an autoscaler's label": on(node("a", "karpenter.sh/nodepool: p", ""), manifest{PodSpec: ssd}),
		"an autoscaler's pool":  on(node("a", "", taint)+fixture.Object("karpenter.sh/v1", "NodePool", "p", ""), manifest{}),
		"an autoscaler's status": on(one+fixture.Object("v1", "ConfigMap", "cluster-autoscaler-status, namespace: kube-system", ""),
			manifest{Spec: "replicas: 2", PodSpec: apart}),
		"an autoscaler and a node's name": on(node("a", "karpenter.sh/nodepool: p", ""), manifest{PodSpec: "nodeName: b"},
			field+"nodeName"),
		"no nodes at all": on("", manifest{Spec: "replicas: 3", PodSpec: ssd, Container: hostPort}),
		"no replicas":     on(one, manifest{Spec: "replicas: 0", PodSpec: ssd}),
		"a DaemonSet for a label that nobody has set": on(one, manifest{Kind: "DaemonSet", PodSpec: ssd}, field+"nodeSelector"),
		"a DaemonSet for Windows":                     on(one, manifest{Kind: "DaemonSet", PodSpec: "nodeSelector: {kubernetes.io/os: windows}"}),
		"a DaemonSet for nodes that may come":         on(node("a", "karpenter.sh/nodepool: p", ""), manifest{Kind: "DaemonSet", PodSpec: ssd}),
		"another scheduler":                           on(one, manifest{PodSpec: ssd + ", schedulerName: batch"}),
		"another operator's gate":                     on(one, manifest{PodSpec: ssd + ", schedulingGates: [{name: example.com/queue}]"}),
	})
}

func TestARolloutThatCannotFinish(t *testing.T) {
	const stuck = "[rollout-stuck] spec.strategy: the rollout cannot finish: the old Pods stay until a new one is ready, but "
	one, two := node("a", "", ""), node("a", "", "")+node("b", "", "")
	bound := func(mode string) string {
		return fixture.Object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: ["+mode+"]}\nstatus: {phase: Bound}")
	}
	update := func(around string, m manifest, want ...string) example {
		m.Kind, m.Name, m.Metadata = "Deployment", "w", asStored
		old := m.String()
		m.Image = "busybox:2"
		pods := ownPod("w-a", "nodeName: a, containers: [{name: app}]", "")
		if m.Spec == "replicas: 2" {
			pods += ownPod("w-b", "nodeName: b", "")
		}
		return example{object: m.String(), old: old, around: around + pods, admission: true, want: want}
	}
	volume := func(modes, source string) string {
		return fixture.Object("v1", "PersistentVolumeClaim", "data",
			"spec: {accessModes: [ReadWriteOnce], volumeName: v}\nstatus: {phase: Bound}") +
			fixture.Object("v1", "PersistentVolume", "v", "spec: {accessModes: ["+modes+"], "+source+"}")
	}
	driver := func(attaches string) string {
		return fixture.Object("storage.k8s.io/v1", "CSIDriver", "d", "spec: {attachRequired: "+attaches+"}")
	}
	noPods := update(one, manifest{Container: hostPort})
	noPods.around = one
	unchanged := update(one, manifest{Container: hostPort})
	unchanged.object = unchanged.old
	expect(t, map[string]example{
		"a claim for one Pod": update(one+bound("ReadWriteOncePod"), manifest{PodSpec: mounts}, stuck+"only one Pod can use"),
		"a claim for one node": update(two+bound("ReadWriteOnce"), manifest{PodSpec: mounts},
			stuck+"a new Pod that lands on another node"),
		"the only node's claim":    update(one+bound("ReadWriteOnce"), manifest{PodSpec: mounts}),
		"a shared claim":           update(two+bound("ReadWriteMany"), manifest{PodSpec: mounts}),
		"a host port":              update(one, manifest{Container: hostPort}, stuck+"the hostPort 80"),
		"a port and a spare node":  update(two, manifest{Container: hostPort}),
		"a replica on every node":  update(two, manifest{Spec: "replicas: 2", PodSpec: apart}, stuck+"the required podAntiAffinity"),
		"most of the only node":    update(one, manifest{Container: "resources: {requests: {cpu: 3}}"}, stuck+"no node has enough cpu"),
		"old Pods that stop first": update(one, manifest{Spec: "strategy: {type: Recreate}", Container: hostPort}),
		"one that may be missing":  update(one, manifest{Spec: "strategy: {rollingUpdate: {maxUnavailable: 1}}", Container: hostPort}),
		"a disk": update(two+volume("ReadWriteOnce", "csi: {driver: d}")+driver("true"), manifest{PodSpec: mounts},
			stuck+"a new Pod"),
		"a driver that attaches nothing": update(two+volume("ReadWriteOnce", "csi: {driver: d}")+driver("false"), manifest{PodSpec: mounts}),
		"a volume for many nodes":        update(two+volume("ReadWriteOnce, ReadWriteMany", "csi: {driver: d}"), manifest{PodSpec: mounts}),
		"a file share":                   update(two+volume("ReadWriteOnce", "azureFile: {shareName: s}"), manifest{PodSpec: mounts}),
		"no old Pod":                     noPods,
		"a node that an autoscaler adds": update(node("a", "karpenter.sh/nodepool: p", ""), manifest{Container: hostPort}),
		"no new template":                unchanged,
		"a full quota": update(one+fixture.Object("v1", "ResourceQuota", "q",
			"spec: {hard: {pods: 1}}\nstatus: {hard: {pods: 1}, used: {pods: 1}}"),
			manifest{}, stuck+"resourcequota/q has 0 of its pods left"),
	})
}

func TestRoomIsSoughtOnEveryNodeBeforeAWarning(t *testing.T) {
	var nodes strings.Builder
	for i := range 1200 {
		nodes.WriteString(node(fmt.Sprint("a-", i), "zone: a", ""))
	}
	second, third := node("b", "zone: b", ""), node("c", "zone: c", "")
	inZones := manifest{Kind: "Deployment", Name: "w", Spec: "replicas: 2"}
	inZones.PodSpec = strings.Replace(apart, "kubernetes.io/hostname", "zone", 1)
	updated := inZones
	updated.Image = "busybox:2"
	expect(t, map[string]example{
		"the closest is the last": {
			object: manifest{Kind: "Deployment", Name: "w", PodSpec: "nodeSelector: {zone: b}"}.String(),
			around: nodes.String() + node("b", "zone: b", "unschedulable: true"),
			want:   say("[unschedulable] spec.template.spec: every node that the Pods may use is cordoned; run kubectl uncordon b"),
		},
		"one zone":     {object: inZones.String(), around: nodes.String(), want: say("[unschedulable]")},
		"a second":     {object: inZones.String(), around: nodes.String() + second},
		"a spare zone": {object: updated.String(), old: inZones.String(), around: nodes.String() + second + third},
	})
}

func TestABrokenPodThatAnUpdateDoesNotReplace(t *testing.T) {
	crashing := ownPod("w-0", "nodeName: a", "containerStatuses: [{name: app, state: {waiting: {reason: CrashLoopBackOff}}}]")
	update := func(spec string, want ...string) example {
		m := manifest{Kind: "StatefulSet", Name: "w", Metadata: asStored, Spec: "replicas: 2, " + spec}
		old := m.String()
		m.Image = "busybox:2"
		return example{object: m.String(), old: old, around: crashing, admission: true, want: want}
	}
	const stuck = "[rollout-stuck] spec.template: pod/w-0 " +
		"crash-loops in container app, and the StatefulSet replaces no Pod, not even that one, until it is ready; "
	expect(t, map[string]example{
		"a rolling update":        update("", stuck+"once this is applied, run kubectl delete pod w-0"),
		"Recreate":                update("updateStrategy: {type: Recreate}"),
		"a partition of all":      update("updateStrategy: {rollingUpdate: {partition: 2}}"),
		"a partition of this Pod": update("updateStrategy: {rollingUpdate: {partition: 1}}", stuck+"lower the partition to 0, and then run"),
	})
}
