package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/test/fixture"
)

func TestCheckRendersAKustomization(t *testing.T) {
	writeFiles(t, map[string]string{
		"base/kustomization.yaml": "resources: [web.yaml, pods.yaml]\nconfigMapGenerator: [{name: conf, literals: [level=info]}]\n",
		"base/web.yaml":           clash + fixture.Of("Job", "migrate", ""),
		"base/pods.yaml":          keyUser("reader", "conf", "level") + fixture.Of("Job", "gone", "after: job/gone"),
		"prod/kustomization.yaml": "resources: [../base]\nnamePrefix: prod-\npatches: [{path: delete.yaml}]\n",
		"prod/delete.yaml":        "apiVersion: batch/v1\nkind: Job\nmetadata: {name: gone}\n$patch: delete\n",
	})
	want := result{Code: 1, Stdout: "base/web.yaml:15: error: deployment/prod-web: [mount-repeated] " + clashField + ": " + clashMessage +
		"\nbase/web.yaml:6: warning: deployment/prod-web: [dependency-missing] metadata.annotations[sluice.dev/after]: job/migrate does not " +
		"exist, and nothing starts until it is ready; create it, or remove the reference (the nearest name is prod-migrate)\n" +
		"3 objects checked, 1 denied: 1 error, 1 warning\n"}
	if diff := cmp.Diff(want, sluice(t, "", "check", "-k", "prod")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAKustomizationThatCannotBeRenderedIsAnError(t *testing.T) {
	writeFiles(t, map[string]string{"broken/kustomization.yaml": "resources: [gone.yaml]\n", "plain/web.yaml": clash})
	for _, folder := range []string{"broken", "plain", "gone"} {
		got := sluice(t, "", "check", "-k", folder)
		if got.Code != 2 || !strings.HasPrefix(got.Stderr, "error: "+folder+": the kustomization cannot be rendered: ") {
			t.Errorf("%s: got %+v", folder, got)
		}
	}
}

// referrers refer to objects in each kind of field that the component config/components/renames names.
func referrers() string {
	const container = `[{name: %s, image: busybox, envFrom: [{configMapRef: {name: conf}}, {secretRef: {name: token}}], env: [
    {name: A, valueFrom: {configMapKeyRef: {name: conf, key: k}}}, {name: B, valueFrom: {secretKeyRef: {name: token, key: k}}}]}]`
	pod := "containers: " + fmt.Sprintf(container, "a") + ", initContainers: " + fmt.Sprintf(container, "b") + `,
    serviceAccountName: account, priorityClassName: urgent, imagePullSecrets: [{name: token}], volumes: [
    {name: a, configMap: {name: conf}}, {name: b, secret: {secretName: token}}, {name: c, persistentVolumeClaim: {claimName: scratch}},
    {name: d, projected: {sources: [{configMap: {name: conf}}, {secret: {name: token}}]}}]`
	jobTemplate := "{spec: {template: {spec: {restartPolicy: Never, " + pod + "}}}}"
	const own, http = "sluice.dev/v1alpha1", "{http: {service: api, port: 80}}"
	return fixture.Object("v1", "ServiceAccount", "account", "") + fixture.Object("scheduling.k8s.io/v1", "PriorityClass", "urgent", "") +
		fixture.Object("storage.k8s.io/v1", "StorageClass", "fast", "provisioner: example.com/fast") +
		fixture.Object("v1", "PersistentVolumeClaim", "disk", "spec: {storageClassName: fast}") +
		fixture.Object("v1", "PersistentVolumeClaim", "scratch", "spec: {storageClassName: fast}") +
		fixture.Object("v1", "Service", "api", "spec: {ports: [{port: 80}]}") +
		fixture.Dataset("raw", "spec: {claimName: disk}") + fixture.Dataset("reports", "") +
		fixture.Object(own, "StatusCheck", "up", "spec: "+http) +
		fixture.Object(own, "Operation", "load", "spec: {reads: [raw], writes: [reports], checks: [{name: up, spec: "+http+"}], "+
			"jobTemplate: "+jobTemplate+", teardownTemplate: "+jobTemplate+"}") +
		fixture.Object(own, "PoolSet", "db", "spec: {pools: [{name: main, configMaps: [{name: conf, mountPath: /etc/db}], "+
			"volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast, accessModes: [ReadWriteOnce], "+
			"resources: {requests: {storage: 1Gi}}}}], template: {spec: {"+pod+"}}}]}") +
		fixture.Of("Job", "writer", "writes: reports; reads: raw") +
		fixture.Object("apps/v1", "Deployment", "reader",
			"spec: {template: {metadata: {annotations: {sluice.dev/reads: raw}}, spec: {containers: [{name: a, image: busybox}]}}}")
}

func TestTheShippedComponentCarriesRenames(t *testing.T) {
	component, err := filepath.Abs("../../config/components/renames")
	if err != nil {
		t.Fatal(err)
	}
	const base = "resources: [../objects]\n"
	writeFiles(t, map[string]string{
		"objects/all.yaml": referrers(),
		"objects/kustomization.yaml": "resources: [all.yaml]\nconfigMapGenerator: [{name: conf, literals: [k=v]}]\n" +
			"secretGenerator: [{name: token, literals: [k=v]}]\n",
		"without/kustomization.yaml": base + "namePrefix: prod-\n",
		"base/kustomization.yaml":    base + "components: [../renames]\n",
		"with/kustomization.yaml":    "resources: [../base]\nnamePrefix: prod-\nnameSuffix: -eu\nnamespace: shop\n",
	})
	if err := os.CopyFS("renames", os.DirFS(component)); err != nil {
		t.Fatal(err)
	}
	if got := sluice(t, "", "check", "-k", "without"); !strings.Contains(got.Stdout, "(the nearest name is prod-conf-") {
		t.Errorf("without the component, want the generated name to be suggested, got %+v", got)
	}
	if got := sluice(t, "", "check", "-k", "with", "--fail-on", "warning"); got.Code != 0 {
		t.Errorf("with the component, want no finding, got %+v", got)
	}
	// A check is silent about a Secret that it does not have, so look for the old names too.
	oldName := regexp.MustCompile(`"(conf|token|account|urgent|fast|disk|scratch|api|raw|reports)"`)
	for _, o := range manifest.Read(manifest.Input{Kustomization: "with"}).Objects {
		if name := oldName.Find(o.JSON); name != nil {
			t.Errorf("%s is not renamed in %s", name, o.JSON)
		}
	}
}

func TestAReplacementCarriesAPrefixIntoAnAnnotation(t *testing.T) {
	page, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)\n(replacements:.*?)```").FindSubmatch(page)
	if example == nil {
		t.Fatal("docs/cli.md has no example of replacements")
	}
	writeFiles(t, map[string]string{
		"all.yaml":           fixture.Of("Job", "migrate", "") + fixture.Of("Deployment", "web", "after: job/migrate"),
		"kustomization.yaml": "resources: [all.yaml]\nnamePrefix: prod-\n" + string(example[1]),
	})
	if got := sluice(t, "", "check", "-k", ".", "--mode", "strict"); got.Code != 0 {
		t.Errorf("got %+v", got)
	}
}
