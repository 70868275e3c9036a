package workload_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-gate/sluice/test/fixture"
)

func TestReferences(t *testing.T) {
	w := fixture.View(t, fixture.Workload{
		Kind: "StatefulSet", Name: "w", Spec: "volumeClaimTemplates: [{metadata: {name: replaced}}]",
		PodSpec: `serviceAccountName: account, imagePullSecrets: [{name: pull}], volumes: [
  {name: replaced, persistentVolumeClaim: {claimName: replaced}}, {name: unmounted, secret: {secretName: unmounted}},
  {name: claim, persistentVolumeClaim: {claimName: data}},
  {name: v, projected: {sources: [{serviceAccountToken: {path: t}}, {secret: {name: s, optional: true, items: [{key: k, path: p}]}}]}}]`,
		Container: `volumeMounts: [{name: v, mountPath: /v}], envFrom: [{configMapRef: {name: all}}],
  env: [{name: A, value: a}, {name: B, valueFrom: {configMapKeyRef: {name: one, key: b}}}]`,
	}.String())
	var got []string
	for r := range w.Templates[0].References("ns") {
		got = append(got, fmt.Sprintf("%s %q %v %s", r.Ref, r.Key, r.Optional, r.Field()[len("spec.template.spec."):]))
	}
	want := []string{
		`persistentvolumeclaim/data "" false volumes[2].persistentVolumeClaim.claimName`,
		`secret/s "" true volumes[3].projected.sources[1].secret.name`,
		`secret/s "k" true volumes[3].projected.sources[1].secret.items[0].key`,
		`configmap/one "b" false containers[0].env[1].valueFrom.configMapKeyRef`,
		`configmap/all "" false containers[0].envFrom[0].configMapRef.name`,
		`serviceaccount/account "" false serviceAccountName`,
		`secret/pull "" false imagePullSecrets[0].name`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
