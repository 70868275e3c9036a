package operation_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

func wantDenied(t *testing.T, result harness.Result, part string) {
	t.Helper()
	if result.Err == nil || !strings.Contains(result.Err.Error(), part) {
		t.Errorf("got %v, want a denial with %q", result.Err, part)
	}
}

func TestBadFieldsAreDeniedByName(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "warn")
	code := func(text string) string {
		return `checks: [{name: api, spec: {http: {service: api, port: 80, statusCode: "` + text + `"}}}]`
	}
	for fields, field := range map[string]string{
		`runPolicy: Cron, schedule: "0 0 30 2 *"`:                     "spec.schedule",
		`runPolicy: Cron, schedule: TZ=UTC`:                           "spec.schedule",
		`runPolicy: Cron, schedule: "0 4 * * *", timeZone: Mars/Base`: "spec.timeZone",
		code("400-200"):    "spec.checks[0].spec.http.statusCode",
		code("200-"):       "spec.checks[0].spec.http.statusCode",
		code("2000"):       "spec.checks[0].spec.http.statusCode",
		code("ok"):         "spec.checks[0].spec.http.statusCode",
		`after: [migrate]`: "spec.after[0]",
		`checks: [{name: api, spec: {http: {url: "http://api.invalid/"}}}]`: "spec.checks[0].spec.http.url",
	} {
		wantDenied(t, ns.Apply(operation("bad", fields)), "[invalid] "+field+": ")
	}
	harness.Must(t, ns.Gone("bad", &v1alpha1.Operation{})())
}

func TestBothTemplatesAreDryRun(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	for _, field := range []string{"jobTemplate", "teardownTemplate"} {
		apply := func(from, to string) harness.Result {
			return ns.Apply(operation("bad", field+": "+strings.Replace(template, from, to, 1)))
		}
		at := "[invalid] spec." + field
		wantDenied(t, apply("image: i", "image: i, comand: [x]"), at+".spec.template.spec.containers[0].comand: the API server has no such field")
		wantDenied(t, apply("Never", "Always"), at+".spec.template.spec.restartPolicy: the API server refuses this")
		wantDenied(t, apply("{spec:", "{sepc:"), at+".sepc: the API server has no such field")
		wantDenied(t, apply("[{name: c, image: i}]", "c"), at+": this is not a Job's metadata and spec")
	}
}

func TestPolicyAndScopeAreImmutableButChecksAreNot(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(operation("a", "checks: [{name: api, spec: {"+probe+"}}]"))
	wantDenied(t, ns.TryPatch("a", &v1alpha1.Operation{}, `spec: {runPolicy: Cron, schedule: "@daily"}`), "runPolicy is immutable")
	wantDenied(t, ns.TryPatch("a", &v1alpha1.Operation{}, `spec: {scope: pr-1}`), "scope is immutable")
	ns.Patch("a", &v1alpha1.Operation{}, "spec: {checks: [{name: api, spec: {intervalSeconds: 3, "+probe+"}}]}")
}

func TestNobodyGainsTheRightToCreateJobs(t *testing.T) {
	t.Parallel()
	const refusal = "may not create jobs.batch in this namespace"
	ns := suite.Namespace(t, "disabled")
	user := ns.User(rbacv1.PolicyRule{APIGroups: []string{v1alpha1.Group}, Resources: []string{"operations"}, Verbs: []string{"*"}})
	wantDenied(t, user.Apply(operation("a")), refusal)

	harness.Must(t, ns.User().Apply(operation("a")).Err)
	wantDenied(t, user.TryPatch("a", &v1alpha1.Operation{}, "spec: {retries: 1}"), refusal)
	user.Patch("a", &v1alpha1.Operation{}, "metadata: {annotations: {sluice.dev/run: again}}")
	user.Delete("a", &v1alpha1.Operation{})
	wantDenied(t, user.TryPatch("a", &v1alpha1.Operation{}, "spec: {"+teardown+"}"), refusal)
}

func TestFinalizerComesOffAnOperationThatWouldNowBeDenied(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t, "warn")
	clash := `jobTemplate: {spec: {template: {spec: {restartPolicy: Never, volumes: [{name: a, emptyDir: {}}, {name: b, emptyDir: {}}],
  containers: [{name: c, image: i, volumeMounts: [{name: a, mountPath: /c}, {name: b, mountPath: /c/}]}]}}}}`
	ns.MustApply(operation("a", clash))
	ns.SetMode("strict")
	harness.Eventually(t, func() error {
		if ns.DryRun(operation("b", clash)).Err == nil {
			return errors.New("the namespace is not strict yet")
		}
		return nil
	})
	wantDenied(t, ns.Apply(operation("b", clash)), "[mount-repeated] spec.jobTemplate.spec.template.spec.containers[0]")

	user := ns.User()
	user.Delete("a", &v1alpha1.Operation{})
	harness.Must(t, ns.Exists("a", &v1alpha1.Operation{})())
	user.Patch("a", &v1alpha1.Operation{}, "metadata: {finalizers: null}")
	harness.Must(t, ns.Gone("a", &v1alpha1.Operation{})())
}

func TestLoopOfTriggersIsDenied(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	ns.MustApply(dataset("raw") + operation("a", "runPolicy: OnEvent, triggers: [dataset/raw]"))
	wantDenied(t, ns.Apply(operation("b", "runPolicy: OnEvent, triggers: [operation/a], writes: [raw]")),
		"[dependency-cycle] spec.triggers[0]: operation/b -> operation/a -> dataset/raw -> operation/b")
}

func TestExamplesApplyAsWritten(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(sandbox.Path("examples", "operation", "*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no example: %v", err)
	}
	for _, file := range files {
		if out := suite.Namespace(t, "strict").User().Kubectl("apply", "-f", file); out.Err != nil || out.Stderr != "" {
			t.Errorf("%s: %v %s", file, out.Err, out.Stderr)
		}
	}
}
