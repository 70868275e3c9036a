package pool_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds/pool"
)

func parse(t *testing.T, text string) pool.Pool {
	t.Helper()
	var set v1alpha1.PoolSet
	if err := yaml.UnmarshalStrict([]byte("{metadata: {name: db, namespace: ns}, spec: {pools: [{name: fe, "+text+"}]}}"), &set); err != nil {
		t.Fatal(err)
	}
	return pool.All(&set)[0]
}

func build(t *testing.T, p pool.Pool, s pool.Settings) []*unstructured.Unstructured {
	t.Helper()
	s.Ports = p.Ports
	objects, err := p.Build(s)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func field(object *unstructured.Unstructured, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	return value
}

func wantField(t *testing.T, object *unstructured.Unstructured, path, want string) {
	t.Helper()
	wanted := map[string]any{}
	if err := yaml.Unmarshal([]byte("value: "+want), &wanted); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wanted["value"], field(object, path)); diff != "" {
		t.Errorf("%s of %s %s (-want +got):\n%s", path, object.GetKind(), object.GetName(), diff)
	}
}

func TestBuild(t *testing.T) {
	objects := build(t, parse(t, `configMaps: [{name: conf}], ports: [{name: query, port: 9030}], template: {
  metadata: {labels: {app: x, sluice.dev/pool: other}},
  spec: {future: 9007199254740993, initContainers: [{name: i}], containers: [{name: c, novel: true}]}}`), pool.Settings{Spread: true})
	headless, service, set := objects[0], objects[1], objects[2]
	const labels = "{sluice.dev/poolset: db, sluice.dev/pool: fe}"
	const common = "selector: " + labels + ", sessionAffinity: ClientIP, ports: [{name: query, port: 9030, protocol: TCP, targetPort: query}]"
	wantField(t, headless, "metadata.name", "db-fe-headless")
	wantField(t, headless, "spec", "{clusterIP: None, publishNotReadyAddresses: true, "+common+"}")
	wantField(t, service, "spec", "{"+common+"}")
	const mounts = "volumeMounts: [{name: conf-0c326c4f02, mountPath: /etc/config, readOnly: true}]"
	for path, want := range map[string]string{
		"replicas": "1", "serviceName": "db-fe-headless", "podManagementPolicy": "Parallel", "revisionHistoryLimit": "5",
		"updateStrategy":               "{type: RollingUpdate, rollingUpdate: {partition: 0}}",
		"selector.matchLabels":         labels,
		"template.metadata.labels":     "{app: x, sluice.dev/poolset: db, sluice.dev/pool: fe}",
		"template.spec.future":         "9007199254740993",
		"template.spec.volumes":        "[{name: conf-0c326c4f02, configMap: {name: conf}}]",
		"template.spec.initContainers": "[{name: i, " + mounts + "}]",
		"template.spec.containers":     "[{name: c, novel: true, ports: [{name: query, containerPort: 9030, protocol: TCP}], " + mounts + "}]",
		"template.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution": "[{weight: 20, podAffinityTerm: " +
			"{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: " + labels + "}}}]",
	} {
		wantField(t, set, "spec."+path, want)
	}
}

func TestPortsThatAContainerDeclares(t *testing.T) {
	for _, c := range []struct{ name, port, own, want, target string }{
		{"the file's number wins", "fromConfig: k", "{name: query, containerPort: 1}", "{name: query, containerPort: 9030}", "query"},
		{"a fixed port maps to the container's", "protocol: TCP", "{name: query, containerPort: 1}", "{name: query, containerPort: 1}", "query"},
		{"a missing number is filled in", "protocol: TCP", "{name: query}", "{name: query, containerPort: 9030}", "query"},
		{"an unnamed port is named", "protocol: TCP", "{containerPort: 9030}", "{name: query, containerPort: 9030}", "query"},
		{"another name is aimed at", "protocol: TCP", "{name: sql, containerPort: 9030}", "{name: sql, containerPort: 9030}", "sql"},
	} {
		t.Run(c.name, func(t *testing.T) {
			objects := build(t, parse(t, "ports: [{name: query, port: 9030, "+c.port+
				"}], template: {spec: {containers: [{name: a}, {name: b, ports: ["+c.own+"]}]}}"), pool.Settings{})
			wantField(t, objects[2], "spec.template.spec.containers", "[{name: a}, {name: b, ports: ["+c.want+"]}]")
			wantField(t, objects[1], "spec.ports", "[{name: query, port: 9030, protocol: TCP, targetPort: "+c.target+"}]")
		})
	}
}

func TestPortsThatOnlyAnInitContainerDeclares(t *testing.T) {
	for _, c := range []struct{ name, own, want, target string }{
		{"by number", "ports: [{containerPort: 9030}]", "ports: [{name: query, containerPort: 9030}]", "9030"},
		{"by name", "ports: [{name: query, containerPort: 1}]", "ports: [{name: query, containerPort: 1}]", "9030"},
		{"by another name", "ports: [{name: sql, containerPort: 9030}]", "ports: [{name: sql, containerPort: 9030}]", "9030"},
		{
			"as a sidecar", "restartPolicy: Always, ports: [{containerPort: 9030}]",
			"restartPolicy: Always, ports: [{name: query, containerPort: 9030}]", "query",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			template := "template: {spec: {containers: [{name: a}], initContainers: [{" + c.own + "}]}}"
			objects := build(t, parse(t, "ports: [{name: query, port: 9030}], "+template), pool.Settings{})
			// Any other template would roll the Pods of such a pool on an upgrade.
			wantField(t, objects[2], "spec.template.spec", "{containers: [{name: a}], initContainers: [{"+c.want+"}]}")
			for _, service := range objects[:2] {
				wantField(t, service, "spec.ports", "[{name: query, port: 9030, protocol: TCP, targetPort: "+c.target+"}]")
			}
		})
	}
}

func TestDeclaredPortTakesThePoolsProtocol(t *testing.T) {
	objects := build(t, parse(t,
		"ports: [{name: dns, port: 53, protocol: UDP}], template: {spec: {containers: [{ports: [{name: dns}]}]}}"), pool.Settings{})
	wantField(t, objects[2], "spec.template.spec.containers", "[{ports: [{name: dns, containerPort: 53, protocol: UDP}]}]")
}

func TestVolumeNamesAreValidWhereverANameIsCut(t *testing.T) {
	seen := map[any]bool{}
	for length := 1; length <= 251; length++ {
		for _, tail := range []string{".b", "-b"} {
			name := strings.Repeat("a", length) + tail
			set := build(t, parse(t, "configMaps: [{name: "+name+"}], template: {}"), pool.Settings{})[2]
			volume := field(set, "spec.template.spec.volumes").([]any)[0].(map[string]any)["name"].(string)
			if len(validation.IsDNS1123Label(volume)) > 0 || seen[volume] {
				t.Fatalf("ConfigMap %s gets the volume %s, which is invalid or taken", name, volume)
			}
			seen[volume] = true
		}
	}
}

func TestPortDoesNotAimAtANumberThatTheFileReplaces(t *testing.T) {
	objects := build(t, parse(t, `ports: [{name: a, port: 80}, {name: b, fromConfig: k, port: 81}],
  template: {spec: {containers: [{ports: [{name: b, containerPort: 80}]}]}}`), pool.Settings{})
	wantField(t, objects[2], "spec.template.spec.containers",
		"[{ports: [{name: b, containerPort: 81}, {name: a, containerPort: 80, protocol: TCP}]}]")
	wantField(t, objects[1], "spec.ports",
		"[{name: a, port: 80, protocol: TCP, targetPort: a}, {name: b, port: 81, protocol: TCP, targetPort: b}]")
}

// A release that computed another hash would roll every pool in the cluster.
func TestConfigHashStaysTheSame(t *testing.T) {
	objects := build(t, parse(t, "ports: [{name: a, port: 80}], restartOnConfigChange: true, template: {}"),
		pool.Settings{Content: "0123456789abcdef"})
	wantField(t, objects[2], "spec.template.metadata.annotations", "{sluice.dev/config-hash: ffe49e47a2}")
}
