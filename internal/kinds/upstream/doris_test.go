package upstream_test

import "testing"

func TestDoris(t *testing.T) {
	cluster := func(spec string) string { return object("DorisCluster", "x", "spec: {"+spec+"}") }
	groups := func(list string) string { return object("DorisDis", "x", "spec: {computeGroups: ["+list+"]}") }
	const clash = "configMaps: [{name: conf}, {name: extra}]"
	run(t, map[string]example{
		"the default path against its spelling": {
			object: cluster("cnSpec: {configMapInfo: {configMapName: conf, configMaps: [{configMapName: extra, mountPath: /etc/doris/}]}}"),
			want: []string{
				`denied [mount-repeated] spec.cnSpec.configMapInfo.configMaps[0].mountPath: ` +
					`"extra" would hide "conf" at /etc/doris; give it another mountPath`,
			},
		},
		"a Secret against a ConfigMap": {
			object: cluster("brokerSpec: {configMapInfo: {configMapName: conf}, secrets: [{secretName: tls}]}"),
			want:   []string{"denied [mount-repeated] spec.brokerSpec.secrets[0].mountPath: "},
		},
		"the operator's own mounts": {
			object: cluster("authSecret: auth, kerberosInfo: {krb5ConfigMap: none}, feSpec: {secrets: [{secretName: tls, mountPath: " +
				"/etc/basic_auth}, {secretName: krb5}]}"),
			want: []string{
				"denied [mount-repeated] spec.feSpec.secrets[0].mountPath: ",
				`denied [spec-broken] spec.feSpec.secrets[1].secretName: this and spec.kerberosInfo.krb5ConfigMap would both be the volume "krb5"`,
				"warned [reference-missing] spec.kerberosInfo.krb5ConfigMap: configmap/none does not exist",
			},
		},
		"one name twice": {
			object: cluster("beSpec: {configMapInfo: {configMapName: conf}, secrets: [{secretName: conf, mountPath: /s}]}"),
			want: []string{
				"denied [spec-broken] spec.beSpec.secrets[0].secretName: this and spec.beSpec.configMapInfo.configMapName would both be",
			},
		},
		"a name with a dot": {
			object: cluster("feSpec: {secrets: [{secretName: fe.conf}]}"),
			want: []string{
				`denied [spec-broken] spec.feSpec.secrets[0].secretName: the operator names the volume after the Secret, ` +
					`and "fe.conf" cannot name a volume`,
			},
		},
		"FoundationDB's ConfigMap": {
			object: object("DorisDis", "x", "spec: {metaService: {fdb: {configMapNamespaceName: {name: extra, namespace: default}}}}"),
			want:   []string{`warned [reference-missing] spec.metaService.fdb.configMapNamespaceName: configmap/extra has no key "cluster-file"`},
		},
		"a repeated group": {
			object: groups("{uniqueId: cg_1}, {uniqueId: cg-1}"),
			want: []string{
				`denied [spec-broken] spec.computeGroups[1].uniqueId: "cg-1" gives this group the StatefulSet of spec.computeGroups[0]`,
			},
		},
		"an old clash that moves, and a new one": {
			old:    groups("{uniqueId: a, " + clash + "}"),
			object: groups("{uniqueId: b, " + clash + "}, {uniqueId: a, " + clash + "}"),
			want: []string{
				"denied [mount-repeated] spec.computeGroups[0].configMaps[1].mountPath: ",
				"warned [mount-repeated] spec.computeGroups[1].configMaps[1].mountPath: ",
			},
		},
	})
}
