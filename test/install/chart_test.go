// Package install holds the chart, the kustomizations and what the docs say of them to each other.
package install

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

type object = *unstructured.Unstructured

func helm(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.Command(harness.Tool(t, "helm"),
		slices.Concat([]string{"template"}, args, []string{sandbox.Path("charts", "sluice"), "--kube-version=1.34.0", "--values=-"})...)
	cmd.Stdin = strings.NewReader(values)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// chart returns the objects of a release, without its hooks.
func chart(t *testing.T, release, namespace, values string) []object {
	t.Helper()
	return rendered(t, values, release, "--namespace="+namespace, "--no-hooks")
}

func rendered(t *testing.T, values string, args ...string) (objects []object) {
	t.Helper()
	out, err := helm(t, values, args...)
	if err != nil {
		t.Fatal(err, out)
	}
	for document := range strings.SplitSeq(out, "\n---\n") {
		o := &unstructured.Unstructured{}
		harness.Must(t, yaml.Unmarshal([]byte(document), o))
		if !o.IsList() {
			objects = append(objects, o)
			continue
		}
		harness.Must(t, o.EachListItem(func(item runtime.Object) error {
			objects = append(objects, item.(object))
			return nil
		}))
	}
	return objects
}

func kustomized(t *testing.T, profile string, components ...string) []object {
	t.Helper()
	objects, err := sandbox.RenderBase(profile, components...)
	harness.Must(t, err)
	return objects
}

func typed[T any](t *testing.T, objects []object, kind string) (all []T) {
	t.Helper()
	for _, o := range objects {
		if o.GetKind() == kind {
			var one T
			harness.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o.Object, &one, true))
			all = append(all, one)
		}
	}
	return all
}

// webhookName is "" for a value that is no webhook.
func webhookName(value any) string {
	if hook, _ := value.(map[string]any); hook["clientConfig"] != nil {
		return hook["name"].(string)
	}
	return ""
}

// essence drops what only one of the two tools adds, and what has no effect.
func essence(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range []string{
			"app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "helm.sh/resource-policy", "argocd.argoproj.io/sync-options",
		} {
			delete(v, key)
		}
		for key := range v {
			v[key] = essence(v[key])
		}
	case []any:
		v = slices.DeleteFunc(v, func(item any) bool {
			defaults := []any{"--profile=full", "--default-mode=enforce", "--audit-interval=5m", "--patience=5m"}
			return webhookName(item) != "" && len(rawjson.At[[]any](item, "rules")) == 0 || slices.Contains(defaults, item)
		})
		for i := range v {
			v[i] = essence(v[i])
		}
		// A patch moves its webhook to the front of the list.
		slices.SortStableFunc(v, func(a, b any) int { return strings.Compare(webhookName(a), webhookName(b)) })
		return v
	case string:
		return strings.TrimSuffix(v, ":dev")
	}
	return value
}

func TestTheChartInstallsWhatKustomizeDoes(t *testing.T) {
	byName := func(objects []object) map[string]any {
		named := map[string]any{}
		for _, o := range objects {
			named[o.GetKind()+" "+o.GetName()] = essence(o.Object)
		}
		delete(named, "Namespace sluice-system")
		return named
	}
	for profile, values := range map[string]string{"gate": "", "gate-spread": "defaultSpread: true", "full": "profile: full"} {
		for _, components := range [][]string{nil, {"secrets", "upstream", "alerts"}} {
			for _, component := range components {
				values += "\n" + component + ": true"
			}
			if diff := cmp.Diff(byName(kustomized(t, profile, components...)), byName(chart(t, "sluice", "sluice-system", values))); diff != "" {
				t.Errorf("%s with %v (-kustomize +chart):\n%s", profile, components, diff)
			}
		}
	}
}

func TestAReleaseKeepsNoFixedName(t *testing.T) {
	release := strings.Repeat("r", 53)
	for _, o := range chart(t, release, "123", "{profile: full, secrets: true, upstream: true, alerts: true}") {
		if o.GetKind() == "CustomResourceDefinition" {
			continue
		}
		if !strings.HasPrefix(o.GetName(), "rrr") || len(o.GetName()) > 63 || !slices.Contains([]string{"", "123"}, o.GetNamespace()) {
			t.Errorf("%s is named %s/%s", o.GetKind(), o.GetNamespace(), o.GetName())
		}
		raw, err := o.MarshalJSON()
		harness.Must(t, err)
		// That namespace stays among the ignored ones.
		text := strings.ReplaceAll(string(raw), `"cert-manager","sluice-system","123"`, "")
		if fixed := regexp.MustCompile(`sluice-(system|webhook|ca|re|leader|dry|secrets|metrics)`).FindString(text); fixed != "" {
			t.Errorf("%s %s refers to %s", o.GetKind(), o.GetName(), fixed)
		}
	}
}

func TestValuesReachTheFlagsTheWebhooksAndTheRole(t *testing.T) {
	objects := chart(t, "a", "platform", `
image: {repository: example/sluice, tag: 20260101}
mode: warn
rules: {unschedulable: off, reference-missing: deny}
ignoredNamespaces: [legacy]
workloadKinds: [{kind: CloneSet.apps.kruise.io, resource: clonesets, paths: [spec.template]}]
auditInterval: 0
defaultSpread: false
certManager: {issuerRef: {kind: ClusterIssuer, name: ours}}
`)
	container := typed[appsv1.Deployment](t, objects, "Deployment")[0].Spec.Template.Spec.Containers[0]
	want := []string{
		"--report-owner=a-sluice", "--profile=gate", "--default-mode=warn", "--audit-interval=0", "--patience=5m",
		"--default-spread=false", "--rule=reference-missing=deny", "--rule=unschedulable=off", "--ignore-namespace=platform,legacy",
		"--workload-kind=CloneSet.apps.kruise.io=spec.template",
	}
	if diff := cmp.Diff(want, container.Args[5:]); diff != "" || container.Image != "example/sluice:20260101" {
		t.Errorf("the image is %s, and the flags (-want +got):\n%s", container.Image, diff)
	}
	called := false
	for _, hook := range typed[admissionv1.ValidatingWebhookConfiguration](t, objects, "ValidatingWebhookConfiguration")[0].Webhooks {
		if ignored := hook.NamespaceSelector.MatchExpressions[0].Values; !sets.New(ignored...).HasAll("kube-system", "platform", "legacy") {
			t.Errorf("%s ignores %v", hook.Name, ignored)
		}
		called = called || len(hook.Rules) > 0 && slices.Contains(hook.Rules[0].Resources, "clonesets")
	}
	if !called || !rightsOf(t, objects).Has("list clonesets") {
		t.Errorf("the added kind reaches a webhook: %t; the rights are %v", called, sets.List(rightsOf(t, objects)))
	}
	for _, o := range objects {
		if issuer, _, _ := unstructured.NestedString(o.Object, "spec", "issuerRef", "name"); o.GetKind() == "Issuer" ||
			o.GetKind() == "Certificate" && issuer != "ours" {
			t.Errorf("the chart has made %s %s beside the given issuer", o.GetKind(), o.GetName())
		}
	}
}

func TestAWrongValueIsNamed(t *testing.T) {
	for values, want := range map[string]string{
		"profile: ful":                    "full",
		"replica: 3":                      "replica",
		"rules: {unschedulabel: warn}":    "unschedulabel",
		"rules: {unschedulable: warning}": "unschedulable",
		"auditInterval: 5":                "auditInterval",
		"ignoredNamespaces: [team-*]":     "ignoredNamespaces",

		"{profile: full, downgrade: true}": "--set downgrade=false",
	} {
		if out, err := helm(t, values, "a"); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s: got %v, %.300s", values, err, out)
		}
	}
}

func TestTheSchemaKnowsEveryRuleThatCanBeSoftened(t *testing.T) {
	var schema struct {
		Properties struct {
			Rules struct{ PropertyNames struct{ Enum []string } }
		}
	}
	harness.Must(t, json.Unmarshal(read(t, "charts/sluice/values.schema.json"), &schema))
	want := slices.DeleteFunc(validate.Rules.Names(), func(name string) bool { return name == validate.Invalid })
	if diff := cmp.Diff(want, schema.Properties.Rules.PropertyNames.Enum); diff != "" {
		t.Errorf("(-validate.Rules +schema):\n%s", diff)
	}
}

func TestWithoutCertManagerTheInstallSaysWhatToDo(t *testing.T) {
	// Only a real cluster lists its kinds.
	const cluster = "--api-versions=apps/v1/Deployment"
	if out, err := helm(t, "", "a", cluster); err == nil || !strings.Contains(out, "install cert-manager") {
		t.Errorf("got %v, %.300s", err, out)
	}
	if out, err := helm(t, "", "a", cluster, "--api-versions=cert-manager.io/v1"); err != nil {
		t.Error(err, out)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(sandbox.Path(path))
	harness.Must(t, err)
	return content
}
