package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/test/fixture"
)

var (
	soundJob  = strings.TrimPrefix(fixture.Of("Job", "sound", ""), "\n---\n")
	helmChart = "---\n# Source: shop/templates/web.yaml\n" + clash
)

func TestTextWithNoObjectIsNoCleanResult(t *testing.T) {
	for _, input := range []string{
		"404: Not Found", "<!DOCTYPE html>\n<html>\n<style>a: b: c</style>\n", "Error: chart \"shop\" not found in index\n",
		`{"message": "Bad credentials"}`, "replicas: 3\n", "[]",
	} {
		start, _, _ := strings.Cut(input, "\n")
		got := sluice(t, input, "check", "-f", "-")
		want := "no Kubernetes object in this text, which starts with " + text.Quote(start)
		if got.Code != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("want exit code 2 and %s, got %+v", want, got)
		}
		if got := sluice(t, input, "check", "-f", "-", "--allow-empty"); got.Code != 0 || !strings.HasPrefix(got.Stderr, "Warning: ") {
			t.Errorf("%q with --allow-empty: want exit code 0 and a warning, got %+v", input, got)
		}
	}
}

func TestInputThatIsRightlyEmptyGetsAWarning(t *testing.T) {
	for _, input := range []string{"\n", " \n\t\n", "---\n# Source: shop/templates/off.yaml\n", "{apiVersion: v1, kind: List, items: []}"} {
		got := sluice(t, input, "check", "-f", "-")
		if got.Code != 0 || got.Stderr != "Warning: <stdin>: there is no Kubernetes object to check\n" {
			t.Errorf("%q: want exit code 0 and a warning, got %+v", input, got)
		}
	}
}

func TestCheckSaysWhatAFolderIs(t *testing.T) {
	const patch = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: a, annotations: {sluice.dev/after: job/b}}\n$patch: delete\n"
	writeFiles(t, map[string]string{
		"none/README.md": "# Soon", "settings/application.yml": "v: @project.version@\n", "download/a.yaml": "404: Not Found",
		"mixed/application.yml": "v: @project.version@\n", "mixed/job.yaml": soundJob,
		"overlay/kustomization.yaml": "patches: [{path: patch.yaml}]\n", "overlay/patch.yaml": patch,
		"chart/Chart.yaml": "apiVersion: v2\nname: shop\n", "chart/templates/a.yaml": "kind: {{ .Values.kind }}\n{{- end }}\n",
	})
	const noObject = ": none of the folder's YAML and JSON files has a Kubernetes object; name another folder, or pass --allow-empty\n"
	for path, want := range map[string]result{
		"none":     {Stderr: "Warning: none: there is no Kubernetes object to check\n"},
		"mixed":    {},
		"settings": {Code: 2, Stderr: "error: settings" + noObject},
		"download": {Code: 2, Stderr: "error: download" + noObject},
		"overlay":  {Code: 2, Stderr: "error: overlay: this is a kustomization, which must be rendered; give it as -k overlay\n"},
		"chart": {
			Code: 2, Stderr: "error: chart: this is a Helm chart, which must be rendered; run helm template chart | kubectl sluice check -f -\n",
		},
	} {
		got := sluice(t, "", "check", "-f", path)
		if got.Code != want.Code || got.Stderr != want.Stderr || strings.Count(got.Stdout, "\n") != 1 {
			t.Errorf("%s: want %+v and no finding, got %+v", path, want, got)
		}
	}
}

func TestTextThatYAMLMisreadsIsNamedWithItsCause(t *testing.T) {
	for name, c := range map[string]struct{ input, want string }{
		"no marker":           {clash + soundJob, ":17: a second object starts here, and would replace the first"},
		"non-breaking spaces": {strings.ReplaceAll(clash, "  ", "\u00a0\u00a0"), "non-breaking or other special space"},
		"one such line":       {strings.Replace(clash, "  annotations:", "\u00a0\u00a0annotations:", 1), ":5: YAML does not read this"},
		"one after a colon":   {strings.Replace(soundJob, "kind: ", "kind:\u00a0", 1), "non-breaking or other special space"},
		"a tab":               {"kind: Pod\nspec:\n\ta: 1\n", "cannot start any token; the line is indented with a tab"},
		"a fence":             {"```yaml\n" + clash + "```\n", "the text has a Markdown fence"},
		"a comment in JSON":   {"{\n// web\n\"apiVersion\": \"v1\", \"kind\": \"Pod\"}", ":2: not valid JSON; JSON has no comments"},
		"one before JSON":     {"// web\n{\"apiVersion\": \"v1\", \"kind\": \"Pod\"}", "JSON has no comments"},
	} {
		if got := sluice(t, c.input, "check", "-f", "-"); got.Code != 2 || !strings.Contains(got.Stderr, c.want) {
			t.Errorf("%s: want exit code 2 and %q, got %+v", name, c.want, got)
		}
	}
}

func TestANonBreakingSpaceInAValueIsText(t *testing.T) {
	input := "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  price: 5\u00a0€\n  page: |\n    \u00a0\u00a0indented\n---\n"
	if got := sluice(t, input+soundJob, "check", "-f", "-"); got.Code != 0 || got.Stderr != "" {
		t.Errorf("got %+v", got)
	}
}

func TestHelmsNotesLoseNoObject(t *testing.T) {
	const header = "NAME: shop\nLAST DEPLOYED: Mon Mar  2 09:14:07 2026\nSTATUS: pending-install\nHOOKS:\nMANIFEST:\n"
	const notes = "\nNOTES:\n1. Get the URL: run\n\tkubectl get svc\n---\nkind: of: a: footer\n"
	for _, input := range []string{helmChart + notes, header + helmChart + notes} {
		if findings, got := check(t, input); len(findings) != 2 || got.Code != 1 || got.Stderr != "" {
			t.Errorf("want the two findings of the last object, got %+v", got)
		}
	}
}

func TestASlipInTheKindIsNoUnknownKind(t *testing.T) {
	for written, want := range map[string]string{
		"sluice.dev/v1alpha1, kind: Datset":   "write Dataset and sluice.dev/v1alpha1",
		"sluice.io/v1alpha1, kind: Operation": "write Operation and sluice.dev/v1alpha1",
		"apps/v1, kind: Deploymnet":           "write Deployment and apps/v1",
		"apps.k8s.io/v1, kind: Deployment":    "write Deployment and apps/v1",
		"v1, kind: Status":                    "there is no Kubernetes object",
	} {
		got := sluice(t, "{apiVersion: "+written+", metadata: {name: a}}", "check", "-f", "-")
		if got.Code != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: want exit code 2 and %q, got %+v", written, want, got)
		}
	}
}

func TestNoKindOfKubernetesIsTakenForASlip(t *testing.T) {
	var all strings.Builder
	for gvk := range scheme.Scheme.AllKnownTypes() {
		if gvk.Version == "v1" && gvk.Group != "extensions" {
			fmt.Fprintf(&all, "---\n{apiVersion: %s, kind: %s, metadata: {name: a}}\n", gvk.GroupVersion(), gvk.Kind)
		}
	}
	if got := sluice(t, all.String(), "check", "-f", "-"); got.Stderr != "" {
		t.Errorf("got %s", got.Stderr)
	}
}

func TestAValueOfTheWrongTypeDoesNotPassInSilence(t *testing.T) {
	for container, want := range map[string]string{
		"env: [{name: A, value: 1}]":           "env[0].value",
		`ports: [{containerPort: "80"}]`:       "ports[0].containerPort",
		"command: sleep":                       "command",
		"resources: {limits: {memory: 512MB}}": "resources.limits.memory",
	} {
		input := "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {containers: [{name: c, image: i, " +
			container + "}]}}}}"
		findings, got := check(t, input, "--fail-on", "warning")
		want = "spec.template.spec.containers[0]." + want
		if len(findings) != 1 || findings[0].Rule != "unchecked" || findings[0].Field != want || got.Code != 1 {
			t.Errorf("%s: got %+v", container, got)
		}
	}
}

func TestOtherToolsFilesAreCountedAndPassedOver(t *testing.T) {
	writeFiles(t, map[string]string{
		"job.yaml": soundJob, "download.yaml": "404: Not Found", "drone.yml": "kind: pipeline\nname: a\n",
		"application.yml": "spring:\n  kind: a\n  metadata: b\nv: @project.version@\n",
	})
	if got := sluice(t, "", "check", "-f", "."); got.Code != 0 || !strings.Contains(got.Stdout, "3 files with no Kubernetes object") {
		t.Errorf("got %+v", got)
	}
}

func TestASecondKustomizationIsRefused(t *testing.T) {
	if got := sluice(t, "", "check", "-k", "a", "-k", "b"); got.Code != 2 || !strings.Contains(got.Stderr, "only one kustomization") {
		t.Errorf("got %+v", got)
	}
}

func TestJSONHasTheErrorsToo(t *testing.T) {
	if _, got := check(t, "404"); !strings.Contains(got.Stdout, `"errors": [`) {
		t.Errorf("got %+v", got)
	}
}

func TestATemplateIsPlacedInItsChartsFolder(t *testing.T) {
	writeFiles(t, map[string]string{"deploy/chart/Chart.yaml": "apiVersion: v2\nname: shop\n"})
	for _, format := range []string{"github", "sarif"} {
		if got := sluice(t, helmChart, "check", "-f", "-", "-o", format); !strings.Contains(got.Stdout, "deploy/chart/templates/web.yaml") {
			t.Errorf("%s: got %+v", format, got)
		}
	}
}
