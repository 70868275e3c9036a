package validate_test

import (
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

func TestRestartIgnored(t *testing.T) {
	const restarts, mount = "restartOnConfigChange: true, ", "volumeMounts: [{name: v, mountPath: /v}]"
	pool := func(fields, configMap, container string, want ...string) example {
		spec := "spec: {pools: [{name: first, restartOnConfigChange: true, template: {spec: {containers: [{name: c}]}}}, " +
			"{name: second, " + fields +
			"template: {spec: {volumes: [{name: v, configMap: {name: " + configMap + "}}], containers: [{name: c, " + container + "}]}}}]}"
		around := configs + fixture.Object("v1", "ConfigMap", "fixed", "immutable: true")
		return example{object: fixture.Object("sluice.dev/v1alpha1", "PoolSet", "db", spec), around: around, want: want}
	}
	const finding = "[restart-ignored] spec.pools[1].template.spec."
	expect(t, map[string]example{
		"a volume": pool(restarts, "a", mount, finding+"volumes[0].configMap.name: restartOnConfigChange follows only the pool's configMaps, "+
			"so a change of configmap/a rolls no Pod; list it in spec.pools[1].configMaps, with a mountPath of its own"),
		"envFrom":                  pool(restarts, "a", "envFrom: [{configMapRef: {name: b}}]", finding+"containers[0].envFrom[0]"),
		"beside a listed one":      pool(restarts+"configMaps: [{name: b}], ", "a", mount, finding+"volumes[0]"),
		"listed as well":           pool(restarts+"configMaps: [{name: a}], ", "a", mount),
		"not mounted":              pool(restarts, "a", "image: i"),
		"immutable":                pool(restarts, "fixed", mount),
		"the cluster's CA":         pool(restarts, "kube-root-ca.crt", mount),
		"only another pool has it": pool("", "a", mount),
	})
}
