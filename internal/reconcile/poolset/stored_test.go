package poolset

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sluice-gate/sluice/internal/kinds/pool"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/stored"
)

// The second half of a spec-hash is a digest of the spec as protobuf, so an update of k8s.io/api can fail this test too.
func TestStoredStatefulSetsAndServices(t *testing.T) {
	const config = "query_port = 9031\n"
	w := newWorld(t)
	w.defaultMode = validate.Enforce
	must(t, yaml.UnmarshalStrict([]byte(stored.Read(t, "poolset.yaml")), w.set))
	for name, data := range map[string]map[string]string{
		"conf": {"db.conf": config, "empty": ""}, "own": {"a": "b"}, w.set.Spec.Pools[1].ConfigMaps[1].Name: nil,
	} {
		w.objects.Add(ref.ConfigMap, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Data: data})
	}
	ports, err := pool.ReadPorts(w.set.Spec.Pools[3].Ports, []byte(config))
	must(t, err)
	w.files, w.Snapshot = map[string]file{"from-file": {ports: ports}}, w.objects.Snapshot()

	written := map[string][]*unstructured.Unstructured{}
	for _, each := range decide(w.observed).pools {
		for _, write := range each.writes {
			must(t, pool.Seal(write, write))
		}
		written[each.Name] = each.writes
	}
	stored.Equal(t, "objects.yaml", written)
}
