package validate_test

import (
	"testing"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
)

// The outcomes in this file were observed on Kubernetes 1.34.

func TestASubPathThatBecomesADirectory(t *testing.T) {
	const (
		finding  = "[reference-missing] spec.containers[0].volumeMounts[0].subPath"
		optional = "optional: true, "
		items    = "items: [{key: nope, path: d/f}]"
	)
	mounted := func(source, mount string, want ...string) example {
		pod := manifest{Kind: "Pod", Name: "p", PodSpec: "volumes: [{name: v, " + source + "}]", Container: mountList("v /f " + mount)}
		return example{object: pod.String(), around: configs, mode: validate.Strict, want: want}
	}
	projected := func(sources string) string { return "projected: {sources: [{configMap: {name: a}}, " + sources + "]}" }
	expression := func(text string, want ...string) example {
		pod := manifest{Kind: "Pod", Name: "p", PodSpec: volumes}
		pod.Container = "volumeMounts: [{name: a, mountPath: /f, subPathExpr: " + text + "}]"
		return example{object: pod.String(), around: configs, mode: validate.Strict, want: want}
	}
	expect(t, map[string]example{
		"an optional volume lacks the key": mounted("configMap: {"+optional+"name: a}", "a.cnof", finding+
			`: volume "v" has no file "a.cnof", so /f would be an empty directory, even though the volume is optional; add it, or write a.conf`),
		"an optional volume has the key": mounted("configMap: {"+optional+"name: a}", "a.conf"),
		"an optional object is absent": mounted("configMap: {"+optional+"name: gone}", "f", finding+": configmap/gone does not exist, "+
			"so /f would be an empty directory, even though the volume is optional; create it, or mount the volume without subPath"),
		"an optional item lacks its key":    mounted("configMap: {"+optional+"name: a, "+items+"}", "d/f", finding),
		"an optional volume, mounted whole": mounted("configMap: {"+optional+"name: a, "+items+"}", ""),
		"an unread Secret":                  mounted("secret: {"+optional+"secretName: s}", "f"),
		"an item of an unread Secret":       mounted("secret: {"+optional+"secretName: s, "+items+"}", "d/f"),
		"the directory of such an item":     mounted("secret: {"+optional+"secretName: s, "+items+"}", "d"),
		"no item of an unread Secret":       mounted("secret: {"+optional+"secretName: s, "+items+"}", "nope", finding),
		"a slash, which no key has":         mounted("secret: {secretName: s}", "certs/tls.crt", "!"+finding),
		"no projected source has the key":   mounted(projected("{configMap: {"+optional+"name: etc}}"), "f", finding),
		"an unread source may have the key": mounted(projected("{configMap: {"+optional+"name: gone}}, {secret: {name: s}}"), "f"),
		"another source has the key":        mounted(projected("{configMap: {"+optional+"name: gone}}"), "a.conf"),
		"a projection that Sluice skips":    mounted(projected("{clusterTrustBundle: {name: t, path: d/f}}"), "d/f"),
		"through the kubelet's link":        mounted("configMap: {name: a}", "..data/nope", "!"+finding),
		"below a file": mounted("configMap: {name: a}", "a.conf/x",
			"!"+finding+`: volume "v" has no file "a.conf/x", so the container cannot start`),
		"a subPathExpr without a variable": expression("nope", "!"+finding+"Expr"),
		"a subPathExpr that names a key":   expression("a.conf"),
		"a subPathExpr with a variable":    expression("$(NAME)"),
	})
}

func TestAnAbsentOptionalObjectIsReportedOnce(t *testing.T) {
	layouts(t, map[string]string{
		"optional /f f, optional /g g": "[reference-missing] #[0].subPath: configmap/absent does not exist",
		"a /c, optional /c/f f":        "[reference-missing] #[1].subPath: configmap/absent does not exist",
	})
}

func TestEnvDoesNotSeeBinaryData(t *testing.T) {
	around := fixture.Object("v1", "ConfigMap", "mixed", "data: {text: x}\nbinaryData: {blob: eA==}") +
		fixture.Object("v1", "ConfigMap", "binary", "binaryData: {blob: eA==}") + fixture.ConfigMap("empty")
	container := func(fields string, want ...string) example {
		pod := manifest{Kind: "Pod", Name: "p", Container: fields}
		pod.PodSpec = "volumes: [{name: v, configMap: {name: mixed, items: [{key: blob, path: b}]}}]"
		return example{object: pod.String(), around: around, mode: validate.Strict, want: want}
	}
	env := func(fields string) string {
		return "env: [{name: A, valueFrom: {configMapKeyRef: {name: mixed, " + fields + "}}}]"
	}
	const finding = `[reference-missing] spec.containers[0].env[0].valueFrom.configMapKeyRef: configmap/mixed has the key "blob" ` +
		"in binaryData, which env does not read, so "
	expect(t, map[string]example{
		"required": container(env("key: blob"),
			"!"+finding+"the container cannot start; move the key to data, or mount it as a file"),
		"optional":               container(env("key: blob, optional: true"), finding+"the variable would not be set"),
		"optional and absent":    container(env("key: nope, optional: true")),
		"a key of data":          container(env("key: text")),
		"a volume":               container(mountList("v /f b")),
		"envFrom with some data": container("envFrom: [{configMapRef: {name: mixed}}, {configMapRef: {name: empty}}]"),
		"envFrom with none": container("envFrom: [{configMapRef: {name: binary}}]",
			"[reference-missing] spec.containers[0].envFrom[0].configMapRef.name: configmap/binary has only binaryData"),
	})
}
