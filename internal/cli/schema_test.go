package cli_test

import (
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
)

func TestSluicesKindsAreValidatedAgainstTheirCRDs(t *testing.T) {
	const pod, http = "{spec: {containers: [{name: c, image: busybox}]}}", "http: {service: api, port: 80"
	object := func(kind, spec string) string {
		return fixture.Object("sluice.dev/v1alpha1", kind, "a", "spec: {"+spec+"}")
	}
	operation := func(spec string) string {
		return object("Operation", "jobTemplate: {spec: {template: "+pod+"}}, "+spec)
	}
	pool := func(fields string) string { return "{name: a, template: " + pod + ", " + fields + "}" }
	pools := func(all ...string) string { return object("PoolSet", "pools: ["+strings.Join(all, ", ")+"]") }
	probe := "{name: a, spec: {" + http + "}}}"
	for input, want := range map[string]string{
		operation("retries: 1"):  "",
		operation("wirtes: [a]"): "spec.wirtes: Operation has no such field; rename it to writes",
		operation("color: red"):  "spec.color: Operation has no such field; remove it",
		operation("runPolicy: Weekly, schedule: '@weekly'"): `spec.runPolicy: "Weekly" is not an allowed value; write Once, Cron ` +
			`or OnEvent`,
		operation("retries: -1"): "spec.retries: -1 is too small; use 0 or more, or leave it out",
		operation("placement: {from: op/db, policy: Force}"): `spec.placement.policy: "Force" is not an allowed value; write Prefer ` +
			`or Require`,
		operation("placement: {from: op/db, polcy: Prefer}"):         "spec.placement.polcy: Operation has no such field; rename it to policy",
		operation("checks: [" + probe + ", " + probe + "]"):          `spec.checks[1].name: "a" is in the list twice; rename or remove one`,
		operation("checks: [{onFailure: Ignore, " + probe[1:] + "]"): `spec.checks[0].onFailure: "Ignore" is not an allowed value`,
		operation("after: [" + strings.Repeat("job/a, ", 65) + "]"):  "spec.after: the list has more than 64 entries; shorten it",

		object("Operation", ""):                                    "spec.jobTemplate: there is nothing to run",
		object("Dataset", "whenLocked: Wait"):                      `spec.whenLocked: "Wait" is not an allowed value; write Queue or Deny`,
		object("Dataset", "claimname: a"):                          "spec.claimname: Dataset has no such field; rename it to claimName",
		object("StatusCheck", http+", method: get}"):               `spec.http.method: "get" is not an allowed value; write GET, HEAD or POST`,
		object("StatusCheck", http+"}, intervalSeconds: 0"):        "spec.intervalSeconds: 0 is too small",
		object("StatusCheck", http+"}, recordsHistoryLimit: 1001"): "spec.recordsHistoryLimit: 1001 is out of range; use 0 to 1000",

		pools():                                                   "spec.pools: there is no pool; add one",
		pools(pool(""), pool("")):                                 `spec.pools[1].name: "a" is in the list twice`,
		pools(pool("replicas: -1")):                               "spec.pools[0].replicas: -1 is out of range",
		pools(pool("ports: [{name: a}]")):                         "spec.pools[0].ports[0]: the port has no number; set port, fromConfig or both",
		pools(pool("ports: [{name: a, port: 70000}]")):            "spec.pools[0].ports[0].port: 70000 is out of range; use 1 to 65535",
		pools(pool("ports: [{name: a, port: 1, protocol: tcp}]")): `spec.pools[0].ports[0].protocol: "tcp" is not an allowed value`,

		fixture.Object("sluice.dev/v1", "Dataset", "a", ""): `apiVersion: no cluster serves "sluice.dev/v1"; write sluice.dev/v1alpha1`,
		fixture.Dataset("a, anotations: {}", ""):            "metadata.anotations: Dataset has no such field",
		fixture.Dataset("a", "status: {phase: Gone}"):       "",
	} {
		findings, out := check(t, input)
		var got []string
		for _, f := range findings {
			if f.Rule == validate.Invalid {
				got = append(got, f.Field+": "+f.Message)
			}
		}
		if want == "" && (out.Code != 0 || got != nil) || want != "" && (out.Code != 1 || len(got) != 1 || !strings.HasPrefix(got[0], want)) {
			t.Errorf("%s\n got %q, exit code %d %s\nwant %q", input, got, out.Code, out.Stderr, want)
		}
	}
}

func TestSchemaFindingsComeInOneOrder(t *testing.T) {
	input := fixture.Object("sluice.dev/v1alpha1", "StatusCheck", "c",
		"spec: {mode: Twice, intervalSeconds: -1, http: {headers: [{name: a}]}}")
	_, first := check(t, input)
	for range 20 {
		if _, again := check(t, input); again != first {
			t.Fatalf("got %+v, and then %+v", first, again)
		}
	}
}
