package upstream_test

import "testing"

func TestCStor(t *testing.T) {
	pools := func(list string) string { return object("CStor", "x", "spec: {pools: ["+list+"]}") }
	const data, cache = "{dataRaidGroups: [{blockDevices: [{blockDeviceName: d}]}]}",
		"{writeCacheRaidGroups: [{blockDevices: [{blockDeviceName: d}]}]}"
	run(t, map[string]example{
		"a repeated device": {
			object: pools(data + ", " + cache),
			want: []string{"denied [spec-broken] spec.pools[1].writeCacheRaidGroups[0].blockDevices[0].blockDeviceName: " +
				`"d" is already used at spec.pools[0].dataRaidGroups[0].blockDevices[0]; use another device`},
		},
		"an old repeat in another order": {
			old: pools(data + ", " + cache), object: pools(cache + ", " + data), want: []string{"warned [spec-broken] "},
		},
		"a repeated node": {
			object: pools("{nodeSelector: {a: b, c: d}}, {nodeSelector: {a: b}}, {nodeSelector: {c: d, a: b}}"),
			want:   []string{`denied [spec-broken] spec.pools[2].nodeSelector: spec.pools[0] has the selector "a=b,c=d" too`},
		},
	})
}
