package upstream

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds/upstream"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestComponentCoversExactlyTheAdaptersKinds(t *testing.T) {
	t.Parallel()
	var configuration admissionv1.ValidatingWebhookConfiguration
	var role rbacv1.ClusterRole
	harness.Must(t, suite.Client.Get(t.Context(), client.ObjectKey{Name: "sluice"}, &configuration))
	harness.Must(t, suite.Client.Get(t.Context(), client.ObjectKey{Name: "sluice-upstream"}, &role))
	if role.Labels["app.kubernetes.io/name"] != "sluice" {
		t.Errorf("make undeploy would leave a role with the labels %v", role.Labels)
	}
	hook := configuration.Webhooks[len(configuration.Webhooks)-1]
	if diff := cmp.Diff(configuration.Webhooks[0].NamespaceSelector, hook.NamespaceSelector); diff != "" {
		t.Errorf("namespaces (-default +upstream):\n%s", diff)
	}
	var want, got []string
	for _, gvk := range upstream.Kinds() {
		name := resourceOf(gvk) + "." + gvk.Group
		want = append(want, name+" "+gvk.Version, name+" get", name+" list", name+" watch")
	}
	add := func(groups, resources, words []string) {
		for _, group := range groups {
			for _, resource := range resources {
				for _, word := range words {
					got = append(got, resource+"."+group+" "+word)
				}
			}
		}
	}
	for _, rule := range hook.Rules {
		add(rule.APIGroups, rule.Resources, rule.APIVersions)
	}
	for _, rule := range role.Rules {
		add(rule.APIGroups, rule.Resources, rule.Verbs)
	}
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("rules and rights (-want +got):\n%s", diff)
	}
}

// faults has, for a kind of each system, a spec that is denied and how the finding starts.
var faults = map[string][2]string{
	"DataBackup":    {"runAfter: {kind: DataBackup, name: x}", "[dependency-cycle] spec.runAfter: "},
	"AppDeployment": {"opId: '', dependencies: [db]", "[spec-broken] spec.opId: "},
	"Operation":     {"applications: [{name: a, dependencies: [a]}]", "[dependency-cycle] spec.applications[0].dependencies[0]: "},
	"DorisCluster":  {"feSpec: {secrets: [{secretName: a}, {secretName: b}]}", "[mount-repeated] spec.feSpec.secrets[1].mountPath: "},
	"DorisDis":      {"computeGroups: [{uniqueId: a}, {uniqueId: a}]", "[spec-broken] spec.computeGroups[1].uniqueId: "},
	"Workflow":      {"templates: [{name: a, templateType: Serial, children: [a]}]", "[dependency-cycle] spec.templates[0].children[0]: "},
	"CStor":         {"pools: [{nodeSelector: {a: b}}, {nodeSelector: {a: b}}]", "[spec-broken] spec.pools[1].nodeSelector: "},
}

func TestFaultIsDeniedAndUnknownShapeAdmitted(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	for prefix, fault := range faults {
		install(t, prefix)
		denied(t, ns.Create(object(prefix, "x", "spec: {"+fault[0]+"}")), fault[1])
		result := ns.Create(object(prefix, "x", "spec: [text]"))
		warned(t, result)
		for _, u := range result.Objects {
			if len(u.GetFinalizers())+len(u.GetAnnotations()) > 0 {
				t.Errorf("the %s was patched: %v", u.GetKind(), u.Object)
			}
		}
	}
}

func TestOnlyAChangeOfTheSpecIsJudged(t *testing.T) {
	t.Parallel()
	install(t, "CStor")
	ns, fault, u := suite.Namespace(t, "warn"), faults["CStor"], empty(kind("CStor"))
	warned(t, ns.Create(object("CStor", "x, finalizers: [example.com/keep]", "spec: {"+fault[0]+"}")), fault[1])
	warned(t, ns.TryPatch("x", u, "status: {healthyInstances: 1}"))
	warned(t, ns.TryPatch("x", u, "metadata: {labels: {a: b}, annotations: {a: b}}"))
	warned(t, ns.TryPatch("x", u, "spec: {priorityClassName: high}"), fault[1])
	denied(t, ns.TryPatch("x", u, "metadata: {annotations: {sluice.dev/ignor: spec-broken}}"), "[invalid]")
	ns.Delete("x", u)
	warned(t, ns.TryPatch("x", u, "{metadata: {finalizers: null}, spec: {priorityClassName: low}}"))
}

func TestCallsFailOpen(t *testing.T) {
	install(t, "CStor")
	ns := suite.Namespace(t)
	suite.StopAdmission(t)
	warned(t, ns.Create(object("CStor", "x", "spec: {"+faults["CStor"][0]+"}")))
}

func TestMigrationBesideAnotherOperation(t *testing.T) {
	t.Parallel()
	install(t, "Dataset", "DataMigrate", "DataBackup")
	ns := suite.Namespace(t)
	migrate := func(more string) string {
		return object("DataMigrate", "move", "spec: {to: {dataset: {name: raw}}, "+more+"}")
	}
	warned(t, ns.DryRun(migrate("")), "[dataset-missing] spec.to.dataset.name: dataset.data.fluid.io/raw does not exist")
	ns.MustApply(object("Dataset", "raw", "status: {operationRef: {DataBackup: save}}") + object("DataBackup", "save", "spec: {dataset: raw}"))
	const locked = "[dataset-locked] spec.to.dataset.name: dataset.data.fluid.io/raw is in use by databackup.data.fluid.io/save"
	warned(t, ns.DryRun(migrate("")), locked)
	ns.Patch("raw", empty(kind("Dataset")), "metadata: {annotations: {sluice.dev/when-locked: Deny}}")
	denied(t, ns.DryRun(migrate("")), locked)
	warned(t, ns.DryRun(migrate("runAfter: {kind: DataBackup, name: save}")))
}

func TestAnotherNamespaceIsFollowedOnlyForWhoMayReadIt(t *testing.T) {
	t.Parallel()
	install(t, "DataBackup")
	ns, other := suite.Namespace(t), suite.Namespace(t)
	after := func(name, namespace string) string {
		return "spec: {runAfter: {kind: DataBackup, name: " + name + ", namespace: " + namespace + "}}"
	}
	other.MustApply(object("DataBackup", "far", after("near", ns.Name)))
	cycle, absent := object("DataBackup", "near", after("far", other.Name)), object("DataBackup", "near", after("none", other.Name))
	denied(t, ns.DryRun(cycle), "[dependency-cycle]")
	warned(t, ns.DryRun(absent), "[dependency-missing] spec.runAfter: databackup.data.fluid.io/none in namespace "+other.Name)

	user := ns.User(rbacv1.PolicyRule{
		APIGroups: []string{"data.fluid.io"}, Resources: []string{"databackups"}, Verbs: []string{"create", "patch"},
	})
	warned(t, user.DryRun(cycle))
	warned(t, user.DryRun(absent))
}

// No other test installs DataLoad.
func TestPodWaitsForADataLoadWhoseCRDComesLater(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"hold"}})
	warned(t, ns.Create(`
apiVersion: v1
kind: Pod
metadata: {name: train, annotations: {sluice.dev/after: dataload.data.fluid.io/warm}}
spec: {containers: [{name: c, image: i}]}
`), "[dependency-missing]")
	harness.Eventually(t, ns.Held("train", "has no CRD"))

	install(t, "DataLoad")
	harness.Eventually(t, ns.Held("train", "dataload.data.fluid.io/warm does not exist"))
	denied(t, ns.Create(object("DataLoad", "warm", "spec: {runAfter: {kind: DataLoad, name: warm}}")), "[dependency-cycle]")
	for phase, cause := range map[string]string{"Executing": "is in phase Executing", "Failed": "has failed"} {
		ns.MustApply(object("DataLoad", "warm", "status: {phase: "+phase+"}"))
		harness.Eventually(t, ns.Held("train", "dataload.data.fluid.io/warm "+cause))
	}
	ns.MustApply(object("DataLoad", "warm", "status: {phase: Complete}"))
	harness.Eventually(t, ns.Released("train"))
}
