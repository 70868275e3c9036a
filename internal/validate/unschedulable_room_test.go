package validate_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

func asks(memory string) string { return "resources: {requests: {memory: " + memory + "}}" }

// neighbour is a Pod of another namespace. Metadata and spec add to those.
func neighbour(node, memory, metadata, spec string) string {
	return fixture.Object("v1", "Pod", fmt.Sprintf("on-%s, namespace: kube-system%s", node, metadata),
		fmt.Sprintf("spec: {nodeName: %s, containers: [{name: c, %s}]%s}", node, asks(memory), spec))
}

func placing(around string, m manifest, want ...string) example {
	m.Kind, m.Name = cmp.Or(m.Kind, "Deployment"), "w"
	return example{object: m.String(), around: around, admission: true, want: want}
}

func TestNodesThatAreFull(t *testing.T) {
	const full = "[unschedulable] spec.template.spec.containers[0].resources: each Pod requests "
	two := node("a", "", "") + node("b", "", "")
	busy := func(metadata, spec string) string { return two + neighbour("a", "6Gi", metadata, spec) }
	three := manifest{Spec: "replicas: 3", Container: asks("3Gi")}
	first := manifest{Spec: "replicas: 3", Container: asks("3Gi"), PodSpec: "priority: 10, preemptionPolicy: Never"}
	ownPod := fixture.Object("v1", "Pod",
		"w-1, labels: {pod-template-hash: h}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: w-h, controller: true}]",
		"spec: {nodeName: a, containers: [{name: c, "+asks("6Gi")+"}]}")
	var many strings.Builder
	for i := range 40 {
		many.WriteString(node(fmt.Sprint("n", i), "", "") + neighbour(fmt.Sprint("n", i), "6Gi", "", ""))
	}
	expect(t, map[string]example{
		"a neighbour": placing(busy("", ""), three,
			full+"3Gi of memory, but the nodes that it may use have room for 2 of the 3 Pods beside what they already run "+
				"(together they request 9Gi of memory);"),
		"none": placing(two, three),
		"an update that starts no Pod": {object: placing("", three).object, old: placing("", three).object, around: busy("", ""),
			admission: true},
		"more replicas than CPUs": placing(two, manifest{Spec: "replicas: 9", Container: "resources: {requests: {cpu: 900m}}"},
			full+"900m of cpu"),
		"a lower priority":         placing(busy("", ", priority: -1"), three),
		"which may not be evicted": placing(busy("", ""), first, full),
		"a class of unknown value": placing(busy("", ""), manifest{Spec: "replicas: 3", Container: asks("3Gi"), PodSpec: "priorityClassName: p"}),
		"a terminating Pod":        placing(busy(", deletionTimestamp: 2026-01-01T00:00:00Z", ""), three),
		"a Job's Pod":              placing(busy("", ", restartPolicy: Never"), three),
		"its own Pod":              placing(two+ownPod, three),
		"an autoscaler":            placing(busy("", "")+node("c", "eks.amazonaws.com/compute-type: fargate", "unschedulable: true"), three),
		"a CronJob":                placing(node("a", "", "")+neighbour("a", "6Gi", "", ""), manifest{Kind: "CronJob", Container: asks("3Gi")}),
		"room on the last of many": placing(many.String()+node("z", "", ""), manifest{Container: asks("3Gi")}),
		"room on none of many": placing(many.String(), manifest{Container: asks("3Gi")},
			full+"3Gi of memory, but the nodes that it may use have no"),
		"too many Pods": placing(strings.Replace(node("a", "", ""), "pods: 110", "pods: 2", 1)+neighbour("a", "0", "", ""),
			manifest{Spec: "replicas: 2"}, "[unschedulable] spec.template.spec: each node runs a limited number of Pods"),
		"a CPU request with no unit": placing(two, manifest{Container: "resources: {requests: {cpu: 500}}"},
			full+"500 CPUs, but the largest node that it may use has 4; if you mean thousandths of a CPU, write 500m"),
		"a node that is too small": placing(two, manifest{Container: asks("512Gi")},
			full+"512Gi of memory, but the largest node that it may use has 8Gi; request less, or add a larger node"),
	})
}

func TestARolloutOnNodesThatAreNearlyFull(t *testing.T) {
	update := func(spec, before, after string, want ...string) example {
		m := manifest{Kind: "Deployment", Name: "w", Metadata: asStored, Spec: spec, Container: asks(before)}
		old := m.String()
		m.Image, m.Container = "busybox:2", asks(after)
		around := node("a", "", "") + neighbour("a", "3Gi", "", "") + ownPod("w-a", "nodeName: a", "")
		return example{object: m.String(), old: old, around: around, admission: true, want: want}
	}
	expect(t, map[string]example{
		"no room beside the old Pod": update("", "3Gi", "3Gi", "[rollout-stuck] spec.strategy: the rollout cannot finish"),
		"a strategy that frees it":   update("strategy: {type: Recreate}", "3Gi", "3Gi"),
		"room for both":              update("", "2Gi", "2Gi"),
		"no room even without it":    update("", "3Gi", "6Gi", "[unschedulable]"),
	})
}

func TestAHardSpreadOverADomainThatThePodsCannotUse(t *testing.T) {
	const uneven = "[unschedulable] spec.template.spec.topologySpreadConstraints[0]: the Pods must spread evenly over " +
		"kubernetes.io/hostname, " +
		"but the scheduler also counts node/c, which "
	spread := func(replicas int, more, podSpec string) manifest {
		return manifest{Spec: fmt.Sprint("replicas: ", replicas), Container: asks("1Gi"), PodSpec: podSpec + "topologySpreadConstraints: [{" +
			more +
			"maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: w}}}]"}
	}
	workers := node("a", "pool: w", "") + node("b", "pool: w", "")
	tainted := workers + node("c", "", "taints: [{key: control-plane, effect: NoSchedule}]")
	cordoned := workers + node("c", "", "unschedulable: true")
	onC := strings.Replace(ownPod("w-c", "nodeName: c", ""), "StatefulSet", "Deployment", 1)
	expect(t, map[string]example{
		"a tainted node": placing(tainted, spread(3, "", ""), uneven+"has a taint that they do not tolerate, so only 2 of 3 Pods can be placed; "+
			"set whenUnsatisfiable to ScheduleAnyway, or set nodeTaintsPolicy to Honor"),
		"one Pod for each worker": placing(tainted, spread(2, "", "")),
		"Honor":                   placing(tainted, spread(3, "nodeTaintsPolicy: Honor, ", "")),
		"a selector":              placing(tainted, spread(3, "", "nodeSelector: {pool: w}, ")),
		"an ignored selector":     placing(tainted, spread(3, "nodeAffinityPolicy: Ignore, ", "nodeSelector: {pool: w}, "), uneven),
		"a cordoned node":         placing(cordoned, spread(3, "", ""), uneven+"is cordoned"),
		"which still has a Pod":   placing(cordoned+onC, spread(3, "", "")),
		"a full node":             placing(workers+node("c", "", "")+neighbour("c", "8Gi", "", ""), spread(3, "", ""), uneven+"is full"),
	})
}

func TestReplicasOnOneDisk(t *testing.T) {
	two := node("a", "", "") + node("b", "", "")
	claim := func(spec string) string {
		return fixture.Object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], "+spec+"}\nstatus: {phase: Bound}")
	}
	volume := func(source string) string {
		return claim("volumeName: v") + fixture.Object("v1", "PersistentVolume", "v", "spec: {accessModes: [ReadWriteOnce], "+source+"}")
	}
	class := claim("storageClassName: c") + fixture.Object("storage.k8s.io/v1", "StorageClass", "c", "provisioner: d")
	driver := func(spec string) string {
		return fixture.Object("storage.k8s.io/v1", "CSIDriver", "d", "spec: {"+spec+"}")
	}
	disk, pair := volume("csi: {driver: d}"), manifest{Spec: "replicas: 2", PodSpec: mounts}
	const shared = "[unschedulable] spec.template.spec.volumes[0].persistentVolumeClaim.claimName: all the Pods mount " +
		"persistentvolumeclaim/data"
	expect(t, map[string]example{
		"a disk":      placing(two+disk, pair, shared),
		"a DaemonSet": placing(two+disk, manifest{Kind: "DaemonSet", PodSpec: mounts}, shared),
		"one replica": placing(two+disk, manifest{PodSpec: mounts}),
		"one node":    placing(node("a", "", "")+disk, pair),
		"Pods tied to one node": placing(two+disk, manifest{Spec: "replicas: 2", PodSpec: mounts +
			", nodeSelector: {kubernetes.io/hostname: a}"}),
		"a file system":             placing(two+volume("nfs: {server: s, path: /}"), pair),
		"a driver that needs none":  placing(two+disk+driver("attachRequired: false"), pair),
		"a class of disks":          placing(two+class+driver(""), pair, shared),
		"a class of unknown making": placing(two+class, pair),
	})
}

func TestSelectorsAndTaintsAgainstNodePools(t *testing.T) {
	pool := func(template string) string {
		return node("a", "karpenter.sh/nodepool: general", "") + fixture.Object("karpenter.sh/v1", "NodePool", "p",
			"spec: {template: {"+template+"}}")
	}
	selects := func(labels string) manifest { return manifest{PodSpec: "nodeSelector: {" + labels + "}"} }
	const gpus, tainted = "metadata: {labels: {team: ml}}", "spec: {taints: [{key: gpu, effect: NoSchedule}]}"
	const onlyAMD = "spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}"
	const none = "[unschedulable] spec.template.spec.nodeSelector: no node has the labels "
	expect(t, map[string]example{
		"a pool's label":     placing(pool(gpus), selects("team: ml")),
		"a pool's name":      placing(pool(""), selects("karpenter.sh/nodepool: p")),
		"a label of no pool": placing(pool(gpus), selects("team: ai"), none+"team=ai, and none of Karpenter's NodePools offers the labels"),
		"a well-known label": placing(pool(gpus), selects("kubernetes.io/arch: arm64")),
		"which it rules out": placing(pool(onlyAMD), selects("kubernetes.io/arch: arm64"), none),
		"a pool's taint":     placing(pool(gpus+", "+tainted), selects("team: ml"), none+"team=ml, and each of Karpenter's NodePools that could"),
		"which is tolerated": placing(pool(gpus+", "+tainted), manifest{PodSpec: "nodeSelector: {team: ml}, tolerations: [{operator: Exists}]"}),
		"a startup taint":    placing(pool(gpus+", spec: {startupTaints: [{key: cni, effect: NoSchedule}]}"), selects("team: ml")),
		"a larger node":      placing(pool(""), manifest{Container: asks("512Gi")}),
	})
}
