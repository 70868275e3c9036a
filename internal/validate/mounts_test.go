package validate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

var configs = fixture.ConfigMap("a", "a.conf", "same.conf") + fixture.ConfigMap("b", "b.conf", "same.conf") +
	fixture.ConfigMap("etc", "hosts", "hostname", "resolv.conf")

const volumes = `volumes: [
  {name: a, configMap: {name: a}}, {name: b, configMap: {name: b}}, {name: etc, configMap: {name: etc}}, {name: s, secret: {secretName: s}},
  {name: tmp, emptyDir: {}}, {name: host, hostPath: {path: /usr}}, {name: hostfile, hostPath: {path: /etc/passwd, type: File}},
  {name: both, projected: {sources: [{configMap: {name: a}}, {configMap: {name: b}}]}},
  {name: items, configMap: {name: a, items: [{key: a.conf, path: dir/a.conf}, {key: same.conf, path: dir/sub/s}]}},
  {name: clash, configMap: {name: a, items: [{key: a.conf, path: x}, {key: same.conf, path: x/y}]}},
  {name: twice, configMap: {name: a, items: [{key: a.conf, path: x}, {key: same.conf, path: x}]}},
  {name: wrong, configMap: {name: a, items: [{key: a.cnof, path: x}]}},
  {name: absent, configMap: {name: absent}}, {name: optional, configMap: {name: absent, optional: true}},
  {name: token, projected: {sources: [{serviceAccountToken: {path: token}}, {configMap: {name: kube-root-ca.crt}}]}}]`

// mountList formats mounts that are given as "volume[:ro] path [subPath|$subPathExpr]".
func mountList(mounts ...string) string {
	var list []string
	for _, m := range mounts {
		parts := append(strings.Fields(m), "")
		name, readOnly := strings.CutSuffix(parts[0], ":ro")
		sub := "subPath"
		if strings.HasPrefix(parts[2], "$") {
			sub = "subPathExpr"
		}
		list = append(list, fmt.Sprintf("{name: %s, readOnly: %v, mountPath: %q, %s: %q}", name, readOnly, parts[1], sub, parts[2]))
	}
	return "volumeMounts: [" + strings.Join(list, ", ") + "]"
}

func mounting(mounts ...string) manifest {
	return manifest{Kind: "Job", Name: "w", PodSpec: volumes, Container: mountList(mounts...)}
}

// layouts maps mounts, separated by commas, to the finding that they should give, if any.
func layouts(t *testing.T, cases map[string]string) {
	t.Helper()
	examples := map[string]example{}
	for mounts, want := range cases {
		e := example{object: mounting(strings.Split(mounts, ",")...).String(), around: configs}
		if want != "" {
			e.want = say(strings.Replace(want, "] #", "] spec.template.spec.containers[0].volumeMounts", 1))
		}
		examples[mounts] = e
	}
	expect(t, examples)
}

func TestMountRepeated(t *testing.T) {
	layouts(t, map[string]string{
		"a /c, b /c/": `![mount-repeated] #[1].mountPath: "b" would hide "a" at /c; use another path, ` +
			`or merge both in one projected volume`,
		"a /c/d, b c/./x/../d": "![mount-repeated] #[1]",
		"a /c/f a.conf, a /c//f same.conf": `![mount-repeated] #[1].mountPath: ` +
			`"a" (subPath same.conf) would hide "a" (subPath a.conf) at /c/f`,
		"a /c, a /c":                           `![mount-repeated] #[1].mountPath: "a" is mounted twice at /c; remove one of the mounts`,
		"a /c, a /c/":                          "",
		"a /c/f a.conf, a /c//f ./a.conf":      "",
		`a C:\conf, b C:\conf\b.conf b.conf`:   "",
		"a C:/conf, b C:/conf/b.conf b.conf":   "",
		"a /c/conf, b /c/conf.d/b.conf b.conf": "",
	})
}

// Each of these outcomes was observed on Kubernetes 1.34 with containerd and runc.
func TestMountBroken(t *testing.T) {
	layouts(t, map[string]string{
		"a /c, b /c/b.conf b.conf": `![mount-broken] #[1].mountPath: a single file cannot be mounted at /c/b.conf, ` +
			`inside the read-only volume "a", ` +
			"so the container cannot start; merge both in one projected volume, or use another path",
		"a /c, hostfile /c/p":      "![mount-broken] #[1]",
		"a /c, a /c/other a.conf":  "![mount-broken] #[1]",
		"a /c, a /c/a.conf a.conf": "![mount-broken] #[1].mountPath: another mount lies on top of this file",
		"a /c/f a.conf, b /c/f/d":  "![mount-broken] #[1].mountPath: /c/f/d lies under /c/f, which is a file",
		"tmp:ro /c, a /c/d": `![mount-broken] #[1].mountPath: the mount point /c/d cannot be made in "tmp", ` +
			`which is empty and read-only`,
		"a c, b /c/d":               "![mount-broken] #[1].mountPath: the mount point /c/d cannot be made",
		"items /c dir, b /c/x":      "![mount-broken] #[1]",
		"items /c dir, b /c/a.conf": "![mount-broken] #[1]",
		"a /etc":                    `![mount-broken] #[0].mountPath: "a" at /etc keeps the runtime from creating /etc/hosts`,
		"tmp:ro /etc":               "![mount-broken] #[0]",
		"a /etc a.conf":             "![mount-broken] #[0]",
		"a /":                       `![mount-broken] #[0].mountPath: the runtime does not let "a" take the place of /`,
		"tmp /":                     "![mount-broken] #[0]",
		"tmp /dev":                  "![mount-broken] #[0]",
		"a /proc/x":                 "![mount-broken] #[0]",
		"clash /c": "![mount-broken] spec.template.spec.volumes[9].configMap: " +
			"x would be both a file and the directory of x/y",
		"etc /etc":                        "",
		"tmp /etc":                        "",
		"a /sys, b /dev/x":                "",
		"a c, b c/d":                      "",
		"b /c, a /c/d .":                  "",
		"tmp:ro /c, tmp:ro /c/d d":        "",
		"a /c, tmp /c/d, b /c/d/f b.conf": "",
	})
}

func TestMountsOfUnknownContentAreNoFinding(t *testing.T) {
	layouts(t, map[string]string{
		"host:ro /c, a /c/d a.conf":                       "",
		"host /dev, host /proc, host /sys":                "",
		"host /c x, a /c/d":                               "",
		"a /c, host /c/f x":                               "",
		"a /c, b /c/f $(NAME)":                            "",
		"a /c $(NAME), b /c/f b.conf":                     "",
		"s /c/f token":                                    "",
		"token /c/ca ca.crt, token /c/t token":            "",
		"a /c/f ..data/a.conf":                            "",
		"s /var/run/secrets/kubernetes.io/serviceaccount": "",
		"a /c, s /c/f token":                              "![mount-broken] #[1]", // an unread key is taken for a file
	})
}

func TestMountsOfOtherContainersCount(t *testing.T) {
	with := func(podSpec string, mounts ...string) string {
		w := mounting(mounts...)
		w.PodSpec += ", " + podSpec
		return w.String()
	}
	sidecar := func(mounts ...string) string {
		return "initContainers: [{name: side, restartPolicy: Always, " + mountList(mounts...) + "}]"
	}
	expect(t, map[string]example{
		"one that can write the mount point": {object: with(sidecar("tmp /w"), "tmp:ro /c", "a /c/d"), around: configs},
		"one whose mount point displaces a key": {object: with(sidecar("a /c", "tmp /c/a.conf"), "a /e/f a.conf"), around: configs, want: say(
			"![mount-broken] spec.template.spec.containers[0].volumeMounts[0]",
			"[mount-hides-file] spec.template.spec.initContainers[0].volumeMounts[1]")},
		"Windows": {object: with("os: {name: windows}", "a /c", "b /c/b.conf b.conf"), around: configs},
	})
}

func TestMountHidesFile(t *testing.T) {
	layouts(t, map[string]string{
		"a /c, b /c/a.conf": `[mount-hides-file] #[1].mountPath: "b" at /c/a.conf hides key a.conf of configmap/a; ` +
			`use another path`,
		"items /c, b /c/dir/x":             `[mount-hides-file] #[1].mountPath: "b" at /c/dir/x hides key a.conf of configmap/a`,
		"items /c dir, b /c/a.conf b.conf": "[mount-hides-file] #[1]",
		"items /c dir, b /c/sub":           `[mount-hides-file] #[1].mountPath: "b" at /c/sub hides key same.conf`,
		"twice /c": "[mount-hides-file] spec.template.spec.volumes[10].configMap: " +
			"key same.conf of configmap/a hides key a.conf of configmap/a at x",
		"both /c": "[mount-hides-file] spec.template.spec.volumes[7].projected.sources[1].configMap: key same.conf of configmap/b hides " +
			"key same.conf of configmap/a at same.conf; give one of them another path with items",
		"a /c, b /c/d": "",
	})
}

func TestReferenceMissing(t *testing.T) {
	layouts(t, map[string]string{
		"absent /c f": "[reference-missing] spec.template.spec.volumes[12].configMap.name: configmap/absent does not exist; " +
			"create it, or remove the reference",
		"wrong /c": `[reference-missing] spec.template.spec.volumes[11].configMap.items[0].key: ` +
			`configmap/a has no key "a.cnof"; add it, or write a.conf`,
		"a /c/f nope": `[reference-missing] #[0].subPath: volume "a" has no file "nope", so /c/f would be an empty directory; ` +
			`add it, or correct the name`,
		"items /c/f a.conf": "[reference-missing] #[0].subPath",
		"optional /c":       "",
	})
	const claim = "volumes: [{name: data, persistentVolumeClaim: {claimName: absent}}]"
	expect(t, map[string]example{
		"environment": {
			object: manifest{Kind: "Pod", Name: "w", Container: `envFrom: [{configMapRef: {name: gone}},
  {configMapRef: {name: maybe, optional: true}}, {secretRef: {name: unread}}],
  env: [{name: A, value: x}, {name: B, valueFrom: {configMapKeyRef: {name: a, key: nope}}},
  {name: C, valueFrom: {secretKeyRef: {name: s, key: nope}}}]`}.String(),
			around: configs + fixture.Object("v1", "Secret", "s", "stringData: {token: t}"),
			want: say("[reference-missing] spec.containers[0].env[1].valueFrom.configMapKeyRef: configmap/a has no key",
				"[reference-missing] spec.containers[0].envFrom[0].configMapRef.name",
				"[reference-missing] spec.containers[0].env[2].valueFrom.secretKeyRef"),
		},
		"a claim, mounted or not": {
			object: manifest{Kind: "Pod", Name: "w", PodSpec: claim}.String(),
			want:   say("[reference-missing] spec.volumes[0].persistentVolumeClaim.claimName: persistentvolumeclaim/absent does not exist"),
		},
		"a claim that a template replaces": {object: manifest{
			Kind: "StatefulSet", Name: "w", PodSpec: claim, Container: mountList("data /d"), Spec: "volumeClaimTemplates: [{metadata: " +
				"{name: data}}]",
		}.String()},
	})
}
