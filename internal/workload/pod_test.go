package workload_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/sluice-gate/sluice/internal/workload"
)

func TestTemplateOfHasEachFieldThatDecodingFills(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.2).NumElements(0, 2).Funcs(
		func(q *resource.Quantity, _ randfill.Continue) { *q = resource.MustParse("1") },
		func(*intstr.IntOrString, randfill.Continue) {},
		func(*metav1.ObjectMeta, randfill.Continue) {},
	)
	for range 100 {
		var spec corev1.PodSpec
		filler.Fill(&spec)
		raw, err := json.Marshal(spec)
		var decoded workload.PodSpec
		if err != nil || json.Unmarshal(raw, &decoded) != nil {
			t.Fatalf("%s cannot be decoded: %v", raw, err)
		}
		if diff := cmp.Diff(decoded, workload.TemplateOf(&spec).PodSpec, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("(-decoded +converted):\n%s", diff)
		}
	}
}
