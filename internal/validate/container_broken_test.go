package validate_test

import (
	"testing"
)

func TestABrokenContainerIsFoundInEveryKindAndPlace(t *testing.T) {
	const root = "securityContext: {runAsNonRoot: true, runAsUser: 0}"
	examples := map[string]example{}
	for kind, field := range map[string]string{
		"Pod": "spec", "Deployment": "spec.template.spec", "StatefulSet": "spec.template.spec", "DaemonSet": "spec.template.spec",
		"Job": "spec.template.spec", "CronJob": "spec.jobTemplate.spec.template.spec",
	} {
		examples[kind] = example{
			object: manifest{Kind: kind, Name: "w", Container: root}.String(),
			want:   say("![container-broken] " + field + ".containers[0].securityContext.runAsUser"),
		}
		examples[kind+"'s init container"] = example{
			object: manifest{Kind: kind, Name: "w", PodSpec: "initContainers: [{name: i, image: i, " + root + "}]"}.String(),
			want:   say("![container-broken] " + field + ".initContainers[0].securityContext.runAsUser"),
		}
	}
	expect(t, examples)
}

func TestWhatBreaksAContainer(t *testing.T) {
	const (
		field = "[container-broken] spec.template.spec.containers[0]."
		ports = "ports: [{name: http, containerPort: 80}], "
	)
	with := func(pod, container string, want ...string) example {
		return example{object: manifest{Kind: "Deployment", Name: "w", PodSpec: pod, Container: container}.String(), want: want}
	}
	image := func(name string, want ...string) example {
		return example{object: manifest{Kind: "Deployment", Name: "w", Image: name}.String(), want: want}
	}
	const device = "volumeDevices: [{name: v, devicePath: /dev/v}]"
	claimOf := func(mode string) string {
		return "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {volumeMode: " + mode + "}}}}]"
	}
	resourceOf := func(name string) string {
		return "env: [{name: E, valueFrom: {resourceFieldRef: {containerName: " + name + ", resource: limits.cpu}}}]"
	}
	expect(t, map[string]example{
		// Without a dry run, a webhook may still rewrite the image or add the container.
		"an image in upper case":  image("Shop/Web:1", field+"image: \"Shop/Web:1\" is not a valid image name"),
		"an image with no tag":    image("web:", field+"image"),
		"an unfilled variable":    image("web:${TAG}", field+"image"),
		"an image with a port":    image("localhost:5000/web:1.0_a"),
		"resources of a stranger": with("", resourceOf("other"), field+"env[0].valueFrom.resourceFieldRef.containerName"),
		"resources of its own":    with("", resourceOf("app")),
		"an image of a Pod, final": {
			object: manifest{Kind: "Pod", Name: "w", Image: "Web"}.String(), admission: true,
			want: say("![container-broken] spec.containers[0].image"),
		},

		"user 0 from the Pod": with("securityContext: {runAsUser: 0}", "securityContext: {runAsNonRoot: true}",
			"![container-broken] spec.template.spec.securityContext.runAsUser"),
		"an exception for one container": with("securityContext: {runAsNonRoot: true}", "securityContext: {runAsUser: 0, runAsNonRoot: false}"),
		"the image's own user":           with("securityContext: {runAsNonRoot: true}", ""),

		"a readiness probe": with("", ports+"readinessProbe: {httpGet: {port: web}}",
			"!"+field+`readinessProbe.httpGet.port: container "app" has no port named "web", so it can never be ready; write http`),
		"a startup probe":  with("", "startupProbe: {tcpSocket: {port: web}}", "!"+field+"startupProbe.tcpSocket.port"),
		"a liveness probe": with("", "livenessProbe: {httpGet: {port: web}}", field+"livenessProbe.httpGet.port"),
		"another container's port": with("initContainers: [{name: s, image: s, restartPolicy: Always, "+ports+"}]",
			"readinessProbe: {httpGet: {port: http}}", "!"+field+"readinessProbe"),
		"its own port": with("", ports+"readinessProbe: {httpGet: {port: http}}, livenessProbe: {tcpSocket: {port: 81}}"),

		"millibytes": with("", "resources: {limits: {memory: 512m}}", "!"+field+"resources.limits.memory: no runtime can start a container "+
			"with a memory limit of 512m, which is 1 byte; m means thousandths of a byte, so write 512Mi"),
		"no unit":       with("", "resources: {limits: {memory: 512}}", "!"+field+"resources.limits.memory"),
		"little memory": with("", "resources: {limits: {memory: 1Mi}}", field+"resources.limits.memory: runc may fail"),
		"a limit of the Pod": with("resources: {limits: {memory: 512m}}", "",
			"![container-broken] spec.template.spec.resources.limits.memory: no runtime"),
		"millibytes of storage": with("", "resources: {limits: {ephemeral-storage: 500m}}",
			field+"resources.limits.ephemeral-storage: the kubelet will evict"),
		"one field for two containers": with("securityContext: {runAsUser: 0, runAsNonRoot: true}, initContainers: [{name: i, image: i}]", "",
			"![container-broken] spec.template.spec.securityContext.runAsUser"),

		"a file system as a device": with(claimOf("Filesystem"), device, field+"volumeDevices: the claim of volume"),
		"a device that is mounted":  with(claimOf("Block"), "volumeMounts: [{name: v, mountPath: /v}]", field+"volumeMounts: the claim"),
		"a device":                  with(claimOf("Block"), device),

		"megabytes": with("", "resources: {limits: {memory: 512M}, requests: {memory: 512m}}"),
	})
}
