package admission

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

func TestAbsentTargetsShareOneLine(t *testing.T) {
	t.Parallel()
	admitted(t, suite.Namespace(t).Apply(manifest{
		Kind: "Deployment", Name: "web", PodSpec: "serviceAccountName: robot, priorityClassName: high, imagePullSecrets: [{name: pull}]",
		Container: "envFrom: [{configMapRef: {name: app}}]",
	}.String()), "[reference-missing] spec.template.spec: "+
		"configmap/app, priorityclass/high, secret/pull and serviceaccount/robot do not exist;")
}

func TestWarningsFitTheAPIServersLimit(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "warn")
	ns.MustApply(fixture.ConfigMap("app"))
	const keys = 80
	var env []string
	for i := range keys {
		env = append(env, fmt.Sprintf("{name: E%[1]d, valueFrom: {configMapKeyRef: {name: app, key: key-%[1]d}}}", i))
	}
	got := ns.MustApply(manifest{
		Kind: "Deployment", Name: "web", Container: "resources: {limits: {memory: 512}}, env: [" + strings.Join(env, ", ") + "]",
	}.String()).Warnings
	if size := len(strings.Join(got, "")); size > 4096 {
		t.Errorf("the warnings have %d characters", size)
	}
	match(t, []string{got[0], got[len(got)-1]}, []string{"[container-broken]", fmt.Sprintf("and %d more;", keys+1-(len(got)-1))})
}
