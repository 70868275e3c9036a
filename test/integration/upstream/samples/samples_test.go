//go:build shared

// Package samples tests the adapters against the operators' own CRDs and samples, from $SLUICE_SHARED/upstream.
package samples

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/kinds/upstream"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

var suite = harness.Suite{Components: []string{"upstream"}}

func TestMain(m *testing.M) {
	suite.CRDPaths, _ = filepath.Glob(filepath.Join(os.Getenv("SLUICE_SHARED"), "upstream", "*", "crds"))
	os.Exit(suite.Run(m))
}

// read returns a manifest that is meant for the namespace default or openebs, moved to ns.
func read(t *testing.T, ns *harness.Namespace, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return strings.NewReplacer(
		"namespace: default", "namespace: "+ns.Name, "namespace: openebs", "namespace: "+ns.Name, "dataset://default/", "dataset://"+ns.Name+"/",
	).Replace(string(text))
}

func TestAdaptersReadTheStoredVersionOfEachCRD(t *testing.T) {
	harness.Shared(t)
	for _, gvk := range upstream.Kinds() {
		if mapping, err := suite.Client.RESTMapper().RESTMapping(gvk.GroupKind()); err != nil || mapping.GroupVersionKind != gvk {
			t.Errorf("%v is served as %+v (%v)", gvk, mapping, err)
		}
	}
}

func TestEverySampleIsAdmitted(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(harness.Shared(t, "upstream", "*", "samples", "*.yaml"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no samples (%v)", err)
	}
	absent := regexp.MustCompile(`-missing\] .* (does|do) not exist`)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			ns := suite.Namespace(t)
			result := ns.MustApply(read(t, ns, path))
			for _, warning := range result.Warnings {
				if !absent.MatchString(warning) {
					t.Errorf("a warning that is not about an absent object: %s", warning)
				}
			}
			for _, u := range result.Objects {
				if u.GetAPIVersion() != "v1" && upstream.View(u) == nil {
					t.Errorf("%s %s is passed over", u.GetKind(), u.GetName())
				}
			}
		})
	}
}

// Each fault is the first occurrence of a text in a sample, replaced.
var faults = []struct{ sample, from, to, want string }{
	{"fluid/dataflow-run-after", "    name: load-a", "    name: load-b", "[dependency-cycle] spec.runAfter: "},
	{
		"fluid/dataflow-run-after", "policy: Require", "policy: Require\n      dependOn: {kind: DataLoad, name: load-b}",
		"[dependency-cycle] spec.runAfter.affinityStrategy.dependOn: ",
	},
	{"fluid/dataset-reference", "/curvine-demo\n", "/curvine-demo-ref\n", "[dependency-cycle] spec.mounts[0].mountPoint: "},
	{"fluid/written-dataprocess", "mountPath: /scratch", "mountPath: /data/", "[mount-repeated] spec.dataset.mountPath: "},
	{"fluid/databackup", "local://", "s3://", "[spec-broken] spec.backupPath: "},
	{
		"azure/written-appdeployments-truncated", "abcdef\n  provision", "abcdef\n  dependencies: [api]\n  provision",
		"[dependency-cycle] spec.dependencies[0]: ",
	},
	{
		"azure/written-operation", "name: my-app-1\n", "name: my-app-1\n    dependencies: [my-app-2]\n",
		"[dependency-cycle] spec.applications[0].dependencies[0]: ",
	},
	{"azure/written-operation", "[my-app-1]", "[my-app-3]", "[spec-broken] spec.applications[1].dependencies[0]: "},
	{"azure/written-operation", "name: my-app-2", "name: my-app-1", "[spec-broken] spec.applications[1].name: "},
	{"doris/doriscluster-secret", "\n      mountPath: /opt/doris", "", "[mount-repeated] spec.feSpec.secrets[1].mountPath: "},
	{
		"doris/doriscluster-configmap", "configMapName: fe-configmap", "configMapName: fe.conf",
		"[spec-broken] spec.feSpec.configMapInfo.configMapName: ",
	},
	{"doris/ddc-configmap", "uniqueId: cg2", "uniqueId: cg1", "[spec-broken] spec.computeGroups[1].uniqueId: "},
	{"chaos-mesh/workflow-serial", "children:\n", "children:\n        - the-entry\n", "[dependency-cycle] spec.templates[0].children[0]: "},
	{
		"chaos-mesh/workflow-custom-task", "target: on-failed", "target: on-fail",
		"[spec-broken] spec.templates[0].conditionalBranches[2].target: ",
	},
	{
		"chaos-mesh/workflow-custom-task", "image: busybox",
		"image: busybox\n          volumeMounts: [{name: a, mountPath: /c}, {name: b, mountPath: /c/}]",
		"[mount-repeated] spec.templates[0].task.container.volumeMounts[1].mountPath: ",
	},
	{"cstor/cspc-mirror", `hostname: "worker-2"`, `hostname: "worker-1"`, "[spec-broken] spec.pools[1].nodeSelector: "},
	{
		"cstor/cspc-mirror", "47vda6789fdae209bdd489fe56775c", "45vda34921fdae209bdd489fe56775d",
		"[spec-broken] spec.pools[1].dataRaidGroups[0].blockDevices[0].blockDeviceName: ",
	},
}

func sample(t *testing.T, ns *harness.Namespace, name string) string {
	system, file, _ := strings.Cut(name, "/")
	return read(t, ns, harness.Shared(t, "upstream", system, "samples", file+".yaml"))
}

func TestSmallFaultInASampleIsDenied(t *testing.T) {
	t.Parallel()
	for _, f := range faults {
		t.Run(f.sample, func(t *testing.T) {
			ns := suite.Namespace(t)
			text := sample(t, ns, f.sample)
			if !strings.Contains(text, f.from) {
				t.Fatalf("the sample has no %q", f.from)
			}
			if err := ns.Create(strings.Replace(text, f.from, f.to, 1)).Err; err == nil || !strings.Contains(err.Error(), f.want) {
				t.Errorf("got %v, want a denial with %q", err, f.want)
			}
		})
	}
}

func setStatus(t *testing.T, u *unstructured.Unstructured, status string) {
	t.Helper()
	harness.Must(t, suite.Client.Status().Patch(t.Context(), u, client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`))))
}

func TestMigrationBesideALoadIsReported(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	dataset := ns.MustApply(sample(t, ns, "fluid/dataset-spark")).Objects[0]
	setStatus(t, dataset, `{"conditions": [], "phase": "Bound", "operationRef": {"DataLoad": "spark-dataload"}}`)
	ns.MustApply(sample(t, ns, "fluid/dataload-spark"))
	ns.MustKubectl("create", "secret", "generic", "jfs-secret")
	warnings := ns.MustApply(strings.Replace(sample(t, ns, "fluid/datamigrate"), "jfsdemo", "spark", 1)).Warnings
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "[dataset-locked] spec.to.dataset.name: ") {
		t.Errorf("the warnings are %q, want dataset-locked", warnings)
	}
}

func TestExampleJobWaitsForTheDataLoad(t *testing.T) {
	t.Parallel()
	harness.Shared(t)
	ns := suite.Namespace(t)
	suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"hold"}})
	load := ns.MustApply(read(t, ns, sandbox.Path("examples", "upstream", "wait-for-dataload.yaml"))).Objects[0]
	pod := ns.JobPod("train")
	setStatus(t, load, `{"conditions": [], "duration": "-", "phase": "Executing"}`)
	harness.Eventually(t, ns.Held(pod.Name, "dataload.data.fluid.io/warm is in phase Executing"))
	setStatus(t, load, `{"phase": "Complete"}`)
	harness.Eventually(t, ns.Released(pod.Name))
}
