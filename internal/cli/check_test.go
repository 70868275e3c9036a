package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-gate/sluice/internal/cli"
	"github.com/sluice-gate/sluice/internal/cli/report"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
)

type result struct {
	Code           int
	Stdout, Stderr string
}

func sluice(t testing.TB, stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	code := cli.Run(t.Context(), append([]string{"kubectl-sluice"}, args...), strings.NewReader(stdin), &stdout, &stderr)
	return result{code, stdout.String(), stderr.String()}
}

func check(t testing.TB, manifests string, args ...string) ([]report.Finding, result) {
	t.Helper()
	got := sluice(t, manifests, append([]string{"check", "-f", "-", "-o", "json"}, args...)...)
	var out struct{ Findings []report.Finding }
	if err := json.Unmarshal([]byte(got.Stdout), &out); err != nil || out.Findings == nil {
		t.Fatalf("no list of findings (%v) in %+v", err, got)
	}
	return out.Findings, got
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

const clash = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    sluice.dev/after: job/migrate
spec:
  template:
    spec:
      containers:
        - name: app
          volumeMounts:
            - {name: a, mountPath: /c}
            - name: b
              mountPath: /c/
      volumes: [{name: a, emptyDir: {}}, {name: b, emptyDir: {}}]
`

const (
	clashField   = "spec.template.spec.containers[0].volumeMounts[1].mountPath"
	clashMessage = `"b" would hide "a" at /c; use another path, or merge both in one projected volume`
)

// job is one line and a marker. Its metadata is YAML in flow style.
func job(metadata string) string {
	return "{apiVersion: batch/v1, kind: Job, metadata: {" + metadata + "}, spec: {template: {spec: {containers: [{name: c}]}}}}\n---\n"
}

func after(name, targets string) string {
	return job(fmt.Sprintf("name: %s, annotations: {sluice.dev/after: %q}", name, targets))
}

func TestCheckNamesFileAndLineAndGoesOnAfterABrokenFile(t *testing.T) {
	writeFiles(t, map[string]string{
		"broken.yaml": "kind: Job\nspec: a: b\n",
		"typed.yaml":  "apiVersion: v1\nkind: Pod\nmetadata:\n  annotations:\n    sluice.dev/spread: false\n",
		"web.yaml":    clash,
	})
	want := result{
		Code: 2,
		Stdout: "web.yaml:15: error: deployment/web: [mount-repeated] " + clashField + ": " + clashMessage + "\n" +
			"web.yaml:6: warning: deployment/web: [dependency-missing] metadata.annotations[sluice.dev/after]: " +
			"job/migrate does not exist, and nothing starts until it is ready; create it, or remove the reference\n" +
			"1 object checked, 1 denied: 1 error, 1 warning; some input could not be read\n",
		Stderr: "error: broken.yaml:2: not valid YAML: mapping values are not allowed in this context\n" +
			"error: typed.yaml:5: metadata.annotations[sluice.dev/spread] is a boolean, but must be a string; put it in quotes\n",
	}
	for _, args := range [][]string{{"check", "-f", "."}, {"check", "-f", "broken.yaml", "typed.yaml", "web.yaml"}} {
		if diff := cmp.Diff(want, sluice(t, "", args...)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", args, diff)
		}
	}
}

func TestCheckPrintsJSON(t *testing.T) {
	_, got := check(t, job("name: migrate")+clash, "-n", "shop")
	var out any
	if err := json.Unmarshal([]byte(got.Stdout), &out); err != nil || got.Code != 1 {
		t.Fatalf("%v: %+v", err, got)
	}
	want := map[string]any{"findings": []any{map[string]any{
		"rule": "mount-repeated", "level": "error", "kind": "Deployment", "namespace": "shop", "name": "web",
		"field": clashField, "message": clashMessage, "file": "<stdin>", "line": 17.0, "fingerprint": text.Digest("shop/deployment/web app /c"),
	}}}
	if diff := cmp.Diff(want, out); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCheckPrintsSARIF(t *testing.T) {
	writeFiles(t, map[string]string{"my web#1.yaml": clash, "z.yaml": "\nkind: a: b"})
	type located struct {
		RuleID, Level string
		RuleIndex     int
		Locations     []struct {
			PhysicalLocation struct {
				ArtifactLocation struct{ URI string }
				Region           struct{ StartLine int }
			}
		}
	}
	var log struct {
		Version string
		Runs    [1]struct {
			Tool struct {
				Driver struct {
					Rules []struct {
						ID               string
						ShortDescription struct{ Text string }
					}
				}
			}
			Results     []located
			Invocations [1]struct {
				ExecutionSuccessful        bool
				ToolExecutionNotifications []located
			}
		}
	}
	if err := json.Unmarshal([]byte(sluice(t, "", "check", "-f", ".", "-o", "sarif").Stdout), &log); err != nil {
		t.Fatal(err)
	}
	run := log.Runs[0]
	rules := run.Tool.Driver.Rules
	if log.Version != "2.1.0" || len(rules) != len(validate.Rules.Names()) || run.Invocations[0].ExecutionSuccessful {
		t.Fatalf("got %+v", log)
	}
	for _, rule := range rules {
		if rule.ShortDescription.Text == "" {
			t.Errorf("rule %s has no description", rule.ID)
		}
	}
	var got []string
	for _, r := range append(run.Results, run.Invocations[0].ToolExecutionNotifications...) {
		if r.RuleID != "" && rules[r.RuleIndex].ID != r.RuleID {
			t.Errorf("rule %s has the index %d", r.RuleID, r.RuleIndex)
		}
		at := r.Locations[0].PhysicalLocation
		got = append(got, fmt.Sprintf("%s %s %s:%d", r.Level, r.RuleID, at.ArtifactLocation.URI, at.Region.StartLine))
	}
	want := []string{"error mount-repeated my%20web%231.yaml:15", "warning dependency-missing my%20web%231.yaml:6", "error  z.yaml:2"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCheckVerdicts(t *testing.T) {
	namespace := func(mode string) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {sluice.dev/mode: " + mode + "}}}\n---\n"
	}
	secretUser := func(name, key string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{env: [{valueFrom: {secretKeyRef: {name: %s, "+
			"key: %s}}}]}]}}\n---\n", name, key)
	}
	const encrypted = "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {token: 'ENC[AES256_GCM,data:x]'}}\n---\n"
	const unreadable = "{apiVersion: batch/v1, kind: Job, metadata: {name: x}, spec: {suspend: '${S}'}}\n---\n"
	for name, c := range map[string]struct {
		manifests, mode string
		code            int
		want            []string
	}{
		"the files see each other":     {after("a", "job/b") + job("name: b"), "strict", 0, nil},
		"but not across namespaces":    {after("a", "job/b") + job("name: b, namespace: other"), "", 0, []string{"warning dependency-missing a"}},
		"strict denies what is absent": {after("a", "job/b"), "strict", 1, []string{"error dependency-missing a"}},
		"a strict label does not":      {namespace("strict") + after("a", "job/b"), "", 0, []string{"warning dependency-missing a"}},
		"a label lowers the mode":      {after("a", "job/a") + namespace("warn"), "", 0, []string{"warning dependency-cycle a"}},
		"the flag beats the label":     {namespace("warn") + after("a", "job/a"), "enforce", 1, []string{"error dependency-cycle a"}},
		"a wrong label is reported":    {namespace("strikt") + job("name: a"), "", 0, []string{"warning unchecked a"}},
		"invalid needs no mode":        {after("a", "migrate") + after("b", "job/b"), "disabled", 1, []string{"error invalid a"}},
		"an ignored namespace":         {job("name: a, namespace: kube-system, annotations: {sluice.dev/after: x}"), "", 0, nil},
		"a generated name":             {job("generateName: a-, annotations: {sluice.dev/after: x}"), "", 1, []string{"error invalid a-"}},
		"only the members of a cycle": {
			after("in", "job/a") + after("a", "jobs/b") + after("b", "job.batch/a job/out") + job("name: out"), "", 1,
			[]string{"error dependency-cycle a", "error dependency-cycle b"},
		},
		"each object of one name": {after("a", "job/a") + after("a", "job/b") + job("name: b"), "", 1, []string{"error dependency-cycle a"}},
		"any kind is a target": {
			after("a", "certificates.cert-manager.io/tls") +
				"{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: tls}}", "strict", 0, nil,
		},
		"a Secret that is elsewhere": {secretUser("s", "token"), "strict", 0, nil},
		"an encrypted Secret has keys": {
			encrypted + secretUser("s", "token") + secretUser("s", "tokn"), "", 0, []string{"warning reference-missing p"},
		},
		"a failure reaches only those that depend on it": {
			unreadable + after("a", "job/x") + job("name: b") + after("c", "job/x"),
			"strict", 0, []string{"warning unchecked a", "warning unchecked c"},
		},
	} {
		findings, out := check(t, c.manifests, "--mode="+c.mode)
		var got []string
		for _, f := range findings {
			got = append(got, fmt.Sprint(f.Level, " ", f.Rule, " ", f.Name))
		}
		if diff := cmp.Diff(c.want, got); diff != "" || out.Code != c.code {
			t.Errorf("%s: exit code %d, want %d; %s(-want +got):\n%s", name, out.Code, c.code, out.Stderr, diff)
		}
	}
}

func isUnprintable(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }

func TestNamesStayOnTheirLine(t *testing.T) {
	const name = `"a\n\e[2J\r\u009b\u202e\u2028"`
	writeFiles(t, map[string]string{"x\n\x1b.yaml": after(name, "job/b"), "y\n\x1b.yaml": "kind: *\x1b"})
	for _, format := range []string{"text", "json", "sarif", "github"} {
		got := sluice(t, "", "check", "-f", ".", "-o", format)
		if strings.ContainsFunc(got.Stdout+got.Stderr, isUnprintable) || strings.Count(got.Stderr, "\n") != 1 ||
			format == "text" && strings.Count(got.Stdout, "\n") != 2 {
			t.Errorf("%s: %#v", format, got)
		}
	}
	if findings, _ := check(t, after(name, "job/b")); findings[0].Name != "a\n\x1b[2J\r\u009b\u202e\u2028" {
		t.Errorf("JSON has the name %q", findings[0].Name)
	}
}

func TestAWrongCommandLineNamesItsCause(t *testing.T) {
	for line, want := range map[string]string{
		"chekc":                     `"chekc" is not a command; write check`,
		"check":                     "check takes -f with files, folders or -, or -k with a kustomization, or --live, alone or with one of those",
		"check -f - --prune -l a=b": "--prune and --selector are for --live with -f or -k",
		"check -f - --live --prune": "--prune needs a selector, as in --prune -l app=shop",
		"check -f - --live -l a=b":  "--selector is for --prune; every object of the files is checked",
		"check a.yaml":              "a path needs -f before it",
		"check -f - -o yaml":        `"yaml" is not a format; use one of github, json, sarif, text`,
		"check -f - --mode max":     `"max" is not a mode; use disabled, warn, enforce or strict`,
		"check --fail-on all": `invalid argument "all" for "--fail-on" flag: "all" is not an allowed value; use error, missing-key or warning; ` +
			"see kubectl sluice check --help",
		"check --file x": "unknown flag: --file; see kubectl sluice check --help",
	} {
		if diff := cmp.Diff(result{Code: 2, Stderr: "error: " + want + "\n"}, sluice(t, "", strings.Fields(line)...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", line, diff)
		}
	}
}

func TestKubectlGetsCompletionsUnderTheCompletersName(t *testing.T) {
	var out, debug strings.Builder
	cli.Run(t.Context(), []string{"/bin/kubectl_complete-sluice", "check", "--mode", ""}, nil, &out, &debug)
	if want := "disabled\nwarn\nenforce\nstrict\n:4\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestCheckFindsACycleThroughAService(t *testing.T) {
	findings, got := check(t, fixture.Of("Deployment", "a", "after: svc/s")+fixture.Object("v1", "Service", "s", "spec: {selector: {app: a}}"))
	if len(findings) != 1 || findings[0].Rule != "dependency-cycle" || got.Code != 0 {
		t.Errorf("want one warning of a cycle, got %+v", got)
	}
}
