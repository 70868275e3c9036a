package kinds_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/test/fixture"
)

func TestAWorkloadKindFromAFlag(t *testing.T) {
	if err := kinds.AddWorkloadKind("Cluster.ray.example.com=spec.head.template,spec.workers[*].template"); err != nil {
		t.Fatal(err)
	}
	const template = "{template: {spec: {containers: [{name: c, image: i}]}}}"
	w := fixture.View(t, fixture.Object("ray.example.com/v1", "Cluster", "c",
		"spec: {head: "+template+", workers: ["+template+", "+template+"]}"))
	var fields []string
	for _, template := range w.Templates {
		fields = append(fields, template.Field)
	}
	want := []string{"spec.head.template.spec", "spec.workers[0].template.spec", "spec.workers[1].template.spec"}
	if !slices.Equal(fields, want) {
		t.Errorf("got the templates %q, want %q", fields, want)
	}
	for flag, want := range map[string]string{
		"Cluster=spec.template":             "write Kind.group=path",
		"Rollout.argoproj.io=spec.template": "is built in",
		"A.example.com=spec/template":       "is not a path",
	} {
		if err := kinds.AddWorkloadKind(flag); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", flag, err, want)
		}
	}
}
