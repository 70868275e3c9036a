package validate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

func TestAClaimThatWillGetNoVolume(t *testing.T) {
	const wants = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}"
	class := func(name, provisioner string) string {
		return fixture.Object("storage.k8s.io/v1", "StorageClass", name, "provisioner: "+provisioner)
	}
	volume := func(class, size string) string {
		return fixture.Object("v1", "PersistentVolume", "pv-"+size, fmt.Sprintf(
			"spec: {storageClassName: %q, accessModes: [ReadWriteOnce], capacity: {storage: %s}}\nstatus: {phase: Available}", class, size))
	}
	fast, local := class("fast", "example.com/disk"), class("local", "kubernetes.io/no-provisioner")
	byDefault := withAnnotations(fast, `storageclass.kubernetes.io/is-default-class: "true"`)
	claim := func(spec, around string, want ...string) example {
		return example{object: fixture.Object("v1", "PersistentVolumeClaim", "c", "spec: {"+spec+wants+"}"), around: around, want: want}
	}
	set := func(class, around string, want ...string) example {
		templates := "replicas: 2, volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: " + class + ", " + wants + "}}]"
		return example{object: manifest{Kind: "StatefulSet", Name: "db", Spec: templates}.String(), around: around, want: want}
	}
	const pending = "[claim-unbindable] spec: this claim will stay Pending: "
	expect(t, map[string]example{
		"a provisioner":    claim("storageClassName: fast, ", fast),
		"a default class":  claim("", byDefault),
		"no default class": claim("", fast+volume("", "1Gi"), pending+"the cluster has no default StorageClass"),
		"an empty class":   claim(`storageClassName: "", `, byDefault+volume("", "1Gi"), pending+"an empty storageClassName"),
		"too small a volume": claim("storageClassName: local, ", local+volume("local", "1Gi"),
			pending+"storageclass/local creates no volumes"),
		"its absent volume": claim(`storageClassName: "", `+"volumeName: pv-2Gi, ", volume("", "1Gi"),
			pending+"persistentvolume/pv-2Gi does not exist"),
		"its small volume": claim(`storageClassName: "", `+"volumeName: pv-1Gi, ", volume("", "1Gi"), pending+"persistentvolume/pv-1Gi differs"),
		"its taken volume": claim(`storageClassName: "", `+"volumeName: pv-2Gi, ", strings.Replace(volume("", "2Gi"), "spec: {",
			"spec: {claimRef: {name: d}, ", 1),
			pending+"persistentvolume/pv-2Gi is taken"),
		"a free volume":         claim("storageClassName: local, ", local+volume("local", "2Gi")),
		"an absent class":       claim("storageClassName: fats, ", fast, "[reference-missing] spec.storageClassName: storageclass/fats does not"),
		"a class only by name":  claim("storageClassName: manual, ", fast+volume("manual", "2Gi")),
		"files without classes": claim("storageClassName: fast, ", ""),

		"a template's absent class": set("fats", fast, "[reference-missing] spec.volumeClaimTemplates[0].spec.storageClassName"),
		"a volume for one replica":  set("local", local+volume("local", "2Gi"), "[claim-unbindable] spec.volumeClaimTemplates[0]"),
		"a volume for each":         set("local", local+volume("local", "2Gi")+volume("local", "3Gi")),
	})
}

func TestARunningPodKeepsItsEphemeralClaim(t *testing.T) {
	const volumes = "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: manual}}}}]"
	web := manifest{Kind: "Deployment", Name: "web", PodSpec: volumes}.String()
	web = strings.Replace(web, "name: web", `name: web, resourceVersion: "1"`, 1)
	class := fixture.Object("storage.k8s.io/v1", "StorageClass", "fast", "provisioner: example.com/disk")
	bound := fixture.Object("v1", "PersistentVolumeClaim", "web-5d8f7-x2x4k-v", "spec: {volumeName: pv}")
	expect(t, map[string]example{
		"with its claim": {object: web, around: class + bound},
		"without one":    {object: web, around: class, want: say("[reference-missing] spec.template.spec.volumes[0].ephemeral")},
	})
}
