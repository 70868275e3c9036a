package mutate_test

import (
	"encoding/json"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/stored"
)

func TestStoredDefaults(t *testing.T) {
	const needs = "after: jobs/migrate@2,  cm/go; reads: near, plain; writes: fast"
	datasets := []string{
		fixture.Dataset("plain", ""),
		fixture.Dataset("near", `spec: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
  nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}}`),
		fixture.Dataset("fast", `spec: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
  {weight: 7, preference: {matchExpressions: [{key: disk, operator: Exists}]}}]}}`),
	}
	manifests := map[string]string{
		"Deployment with no annotation": fixture.Of("Deployment", "w", ""),
		"Dataset":                       fixture.Dataset("w", "spec: {}"),
		"Operation":                     fixture.Object("sluice.dev/v1alpha1", "Operation", "w", "spec: {}"),
		"PoolSet":                       fixture.Object("sluice.dev/v1alpha1", "PoolSet", "w", "spec: {}"),
	}
	for _, kind := range []string{"Pod", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"} {
		manifests[kind] = fixture.Of(kind, "w", needs)
	}
	admitted := map[string]json.RawMessage{}
	for name, manifest := range manifests {
		object, _ := admit(t, manifest, "", datasets...)
		admitted[name] = json.RawMessage(object)
		if _, patch := admit(t, object, object, datasets...); len(patch) > 0 {
			t.Errorf("an update that changes nothing in the stored %s gets the patch %v", name, patch)
		}
	}
	stored.Equal(t, "admitted.yaml", admitted)
}
