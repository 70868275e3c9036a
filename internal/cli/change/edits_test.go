package change

import (
	"slices"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestEditsAreWhatAFileSetsOrSurelyDrops(t *testing.T) {
	for _, c := range []struct {
		stored, next string
		want         []string
	}{
		{"spec: {replicas: 1}", "spec: {replicas: 0}", []string{"spec.replicas"}},
		{"spec: {dnsPolicy: ClusterFirst}", "spec: {}", nil},
		{"spec: {dnsPolicy: ClusterFirst}", "spec: {dnsPolicy: ''}", nil},
		{"spec: {}", "spec: {args: [], affinity: {nodeAffinity: {}}}", nil},
		{"spec: {}", "spec: {runAsUser: 0}", []string{"spec.runAsUser"}},
		{"template: {spec: {ref: {name: a, optional: true}}}", "template: {spec: {ref: {name: a}}}", []string{"template.spec.ref.optional"}},
		{"spec: {args: [a]}", "spec: {}", []string{"spec.args"}},
		{"spec: {args: [a, b]}", "spec: {args: [a]}", []string{"spec.args"}},
		{"spec: {nodeSelector: {a: b, c: d}}", "spec: {nodeSelector: {a: b}}", []string{"spec.nodeSelector.c"}},
		{"resources: {limits: {cpu: 500m}}", "resources: {limits: {cpu: 0.5}}", nil},
		{"env: [{value: '1.0'}]", "env: [{value: '1'}]", []string{"env[0].value"}},
		{"data: {a.conf: x, b: x}", "data: {b: z}", []string{"data.b", "data[a.conf]"}},
		{"data: {a: ''}", "data: {b: ''}", []string{"data.a", "data.b"}},
		{"data: {a: x}", "data: {a: ''}", []string{"data.a"}},
		{"status: {phase: Bound}\nmetadata: {generation: 1}", "metadata: {generation: 2}", nil},
	} {
		var stored, next map[string]any
		if yaml.Unmarshal([]byte(c.stored), &stored) != nil || yaml.Unmarshal([]byte(c.next), &next) != nil {
			t.Fatal("bad YAML in", c)
		}
		if got := edits(stored, next, evidence{removal: sureRemoval}); !slices.Equal(got, c.want) {
			t.Errorf("from %q to %q: got %q, want %q", c.stored, c.next, got, c.want)
		}
	}
}
