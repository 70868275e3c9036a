package install

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/sluice-gate/sluice/test/harness"
)

// rightsOf returns all that the bindings among the objects grant, each as "verb resource".
func rightsOf(t *testing.T, objects []object) sets.Set[string] {
	t.Helper()
	bound, rights := sets.New[string](), sets.New[string]()
	for _, kind := range []string{"ClusterRole", "Role"} {
		for _, binding := range typed[rbacv1.RoleBinding](t, objects, kind+"Binding") {
			bound.Insert(binding.RoleRef.Name)
		}
		for _, role := range typed[rbacv1.ClusterRole](t, objects, kind) {
			for _, rule := range role.Rules {
				for _, resource := range rule.Resources {
					for _, verb := range rule.Verbs {
						if bound.Has(role.Name) {
							rights.Insert(verb + " " + resource)
						}
					}
				}
			}
		}
	}
	return rights
}

// webhooksOf returns the validating webhooks too, since a mutating one has all their fields.
func webhooksOf(t *testing.T, objects []object) (hooks []admissionv1.MutatingWebhook) {
	t.Helper()
	for _, kind := range []string{"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"} {
		for _, configuration := range typed[admissionv1.MutatingWebhookConfiguration](t, objects, kind) {
			hooks = append(hooks, configuration.Webhooks...)
		}
	}
	return hooks
}

// Unless it is told not to, AKS edits each namespaceSelector, and the next server-side apply then conflicts with that edit.
func TestTheWebhooksLeaveAKSNothingToEdit(t *testing.T) {
	objects := chart(t, "a", "b", "{profile: full, upstream: true}")
	for _, o := range objects {
		if strings.HasSuffix(o.GetKind(), "WebhookConfiguration") && o.GetAnnotations()["admissions.enforcer/disabled"] != "true" {
			t.Errorf("the %s has the annotations %v", o.GetKind(), o.GetAnnotations())
		}
	}
	for _, hook := range webhooksOf(t, objects) {
		selector, err := metav1.LabelSelectorAsSelector(hook.NamespaceSelector)
		harness.Must(t, err)
		if selector.Matches(labels.Set{"kubernetes.azure.com/managedby": "aks"}) || !selector.Matches(labels.Set{}) {
			t.Errorf("%s selects the namespaces %s", hook.Name, selector)
		}
	}
}

// The CRDs outlast a downgrade. Writing is another matter: the gate would admit an Operation with no access review.
func TestInTheGateUsersMayReadSluicesKindsButNotWriteThem(t *testing.T) {
	var aggregated []string
	for _, role := range typed[rbacv1.ClusterRole](t, kustomized(t, "gate"), "ClusterRole") {
		for label := range role.Labels {
			if builtIn, ok := strings.CutPrefix(label, "rbac.authorization.k8s.io/aggregate-to-"); ok {
				aggregated = append(aggregated, builtIn)
			}
		}
	}
	if diff := cmp.Diff([]string{"view"}, aggregated); diff != "" {
		t.Errorf("the built-in roles that get rights (-want +got):\n%s", diff)
	}
}

func TestEachProfileHasTheRightsThatTheDocsList(t *testing.T) {
	rows := regexp.MustCompile(`(?m)^\| (both|full) \| ([a-z, ]+) \| ([a-z/, ]+) \|`).FindAllStringSubmatch(
		string(read(t, "docs/administration.md")), -1)
	for _, profile := range []string{"gate", "full"} {
		want := sets.New[string]()
		for _, row := range rows {
			for verb := range strings.SplitSeq(row[2], ", ") {
				for resource := range strings.SplitSeq(row[3], ", ") {
					if row[1] == "both" || row[1] == profile {
						want.Insert(verb + " " + resource)
					}
				}
			}
		}
		if diff := cmp.Diff(sets.List(want), sets.List(rightsOf(t, kustomized(t, profile)))); diff != "" {
			t.Errorf("%s (-documented +granted):\n%s", profile, diff)
		}
	}
}

func TestTheGateHasNoCRDFailsOpenAndChangesNoWorkload(t *testing.T) {
	objects := kustomized(t, "gate", "secrets", "upstream")
	if slices.ContainsFunc(objects, func(o object) bool { return o.GetKind() == "CustomResourceDefinition" }) {
		t.Error("it has a CRD")
	}
	if slices.ContainsFunc(objects, func(o object) bool { return o.GetKind() == "MutatingWebhookConfiguration" }) {
		t.Error("it has a mutating webhook")
	}
	for _, hook := range webhooksOf(t, slices.Concat(objects, kustomized(t, "gate-spread"))) {
		if *hook.FailurePolicy != admissionv1.Ignore {
			t.Errorf("%s fails closed", hook.Name)
		}
	}
	// Two policies confine the last three to dry runs.
	allowed := regexp.MustCompile(`^(get|list|watch) | (events|policyreports|reports|leases)$|` +
		`^create (subjectaccessreviews|tokenreviews|pods|persistentvolumeclaims|secrets)$`)
	for right := range rightsOf(t, objects) {
		if !allowed.MatchString(right) {
			t.Errorf("it may %s", right)
		}
	}
}

// The API server converts the object anew for each webhook whose rules match, before it reads that webhook's conditions.
func TestTheGateHasOneWebhookForARequestAndNoConditionOnAnnotations(t *testing.T) {
	taken := map[string]string{}
	for _, hook := range webhooksOf(t, kustomized(t, "gate", "secrets")) {
		for _, condition := range hook.MatchConditions {
			if strings.Contains(condition.Expression, "annotations") {
				t.Errorf("%s has the condition %s", hook.Name, condition.Expression)
			}
		}
		for _, rule := range hook.Rules {
			for _, resource := range rule.Resources {
				for _, operation := range rule.Operations {
					request := fmt.Sprint(operation, rule.APIGroups, resource)
					if taken[request] != "" {
						t.Errorf("%s matches %s and %s", request, taken[request], hook.Name)
					}
					taken[request] = hook.Name
				}
			}
		}
	}
}

// Helm 3 takes the revision of a stopped rollback for the installed one, so the next rollback removes no field and no list item.
func TestARollbackThatRemovesNothingStillGivesTheWebhooksOfItsRevision(t *testing.T) {
	configurations := map[string]map[string]object{}
	for _, values := range []string{
		"profile: gate", "defaultSpread: true", "profile: full",
		"{profile: full, secrets: true, upstream: true, workloadKinds: [{kind: App.example.com, resource: apps, paths: [spec.template]}]}",
	} {
		configurations[values] = map[string]object{}
		for _, o := range chart(t, "a", "b", values) {
			if strings.HasSuffix(o.GetKind(), "WebhookConfiguration") {
				configurations[values][o.GetKind()] = o
			}
		}
	}
	for from := range configurations {
		for to := range configurations {
			for kind, want := range configurations[to] {
				installed := configurations[from][kind]
				if installed == nil {
					continue
				}
				got, err := strategicpatch.StrategicMergeMapPatch(installed.DeepCopy().Object, want.DeepCopy().Object,
					admissionv1.MutatingWebhookConfiguration{})
				harness.Must(t, err)
				if diff := cmp.Diff(essence(want.DeepCopy().Object), essence(map[string]any(got))); diff != "" {
					t.Errorf("the %s, from %s to %s (-want +got):\n%s", kind, from, to, diff)
				}
			}
		}
	}
}

func TestWithoutTheDefaultSpreadANewPlainWorkloadIsNotSentForAPatch(t *testing.T) {
	for values, want := range map[string]bool{"profile: full": true, "{profile: full, defaultSpread: false}": false} {
		hooks := typed[admissionv1.MutatingWebhookConfiguration](t, chart(t, "a", "b", values), "MutatingWebhookConfiguration")[0].Webhooks
		i := slices.IndexFunc(hooks, func(hook admissionv1.MutatingWebhook) bool { return hook.Name == "plain-workloads.sluice.dev" })
		if sent := hooks[i].Rules[0].Operations; slices.Contains(sent, admissionv1.Create) != want || !slices.Contains(sent, admissionv1.Update) {
			t.Errorf("with %s, the operations are %v", values, sent)
		}
	}
}

// The go command refuses to install a module from its repository if it has either directive.
func TestThePluginCanBeInstalledWithoutACheckout(t *testing.T) {
	if directive := regexp.MustCompile(`(?m)^(replace|exclude)\b`).Find(read(t, "go.mod")); directive != nil {
		t.Errorf("go.mod has a %s directive", directive)
	}
}

func TestTheRightToCreateNeitherPrecedesNorOutlastsItsPolicies(t *testing.T) {
	want := []string{
		"ClusterRole", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		"ValidatingAdmissionPolicyBinding", "ClusterRoleBinding",
	}
	for name, objects := range map[string][]object{
		"the chart": chart(t, "sluice", "a", ""), "gate": kustomized(t, "gate"), "gate-spread": kustomized(t, "gate-spread"),
		"default": kustomized(t, "default"), "full": kustomized(t, "full"),
	} {
		var kinds []string
		for _, o := range objects {
			if strings.Contains(o.GetName(), "dry-run") {
				kinds = append(kinds, o.GetKind())
			}
		}
		if slices.Sort(kinds[1 : len(kinds)-1]); !slices.Equal(kinds, want) {
			t.Errorf("%s has the order %v", name, kinds)
		}
		others := slices.DeleteFunc(objects, func(o object) bool { return o.GetName() == "sluice-dry-run" })
		if rightsOf(t, others).HasAny("create pods", "create secrets", "create persistentvolumeclaims", "get secrets", "list secrets",
			"watch secrets") {
			t.Errorf("in %s, another role may create or read what only a dry run may touch", name)
		}
	}
}
