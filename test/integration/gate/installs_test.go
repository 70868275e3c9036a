//go:build shared

package gate

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// install is the objects of a file of cases/installs, in the order in which Helm or kubectl sends them.
type install []*unstructured.Unstructured

func readInstall(t *testing.T, file string) (objects install, namespace string) {
	t.Helper()
	content, err := os.ReadFile(file)
	harness.Must(t, err)
	for decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
		o := &unstructured.Unstructured{}
		if err := decoder.Decode(&o.Object); errors.Is(err, io.EOF) {
			break
		} else if harness.Must(t, err); o.Object == nil {
			continue
		}
		// These would send requests to Pods that never run. Helm sends a test only when it is asked to.
		if !strings.HasSuffix(o.GetKind(), "WebhookConfiguration") && o.GetKind() != "APIService" && !strings.HasPrefix(hookOf(o), "test") {
			objects = append(objects, o)
		}
	}
	order := func(o *unstructured.Unstructured) int {
		return slices.Index([]bool{o.GetKind() == "CustomResourceDefinition", strings.Contains(hookOf(o), "pre-install"), hookOf(o) == "", true},
			true)
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return order(a) - order(b) })
	return objects, string(regexp.MustCompile(` -n (\S+)`).FindSubmatch(content)[1])
}

func hookOf(o *unstructured.Unstructured) string { return o.GetAnnotations()["helm.sh/hook"] }

// kubectl returns Sluice's lines. It ignores other errors, such as that for an object of another project's CRD.
func (objects install) kubectl(t *testing.T, args ...string) []string {
	t.Helper()
	var all strings.Builder
	for _, o := range objects {
		raw, err := o.MarshalJSON()
		harness.Must(t, err)
		all.Write(raw)
	}
	out := suite.KubectlWithInput(all.String(), append(args, "--filename=-")...)
	if !strings.Contains(out.Stdout, "apps") {
		t.Errorf("kubectl %s has reached no workload: %s", args[0], out.Stderr)
	}
	return regexp.MustCompile(`\[[a-z-]+\] \S+: .*`).FindAllString(out.Stderr, -1)
}

// The API server has no scheduler, so none of their Pods runs.
func TestSoundPublicInstallsGetNoWord(t *testing.T) {
	files, err := filepath.Glob(harness.Shared(t, "cases", "installs", "*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no install: %v", err)
	}
	class := fixture.Object("storage.k8s.io/v1", "StorageClass", `disks, annotations: {storageclass.kubernetes.io/is-default-class: "true"}`,
		"provisioner: example.com/disks")
	linux := fixture.Object("v1", "Node", "linux, labels: {kubernetes.io/os: linux}", "")
	harness.Must(t, suite.KubectlWithInput(class+linux, "apply", "--filename=-").Err)
	t.Cleanup(func() { harness.Must(t, suite.KubectlWithInput(class+linux, "delete", "--filename=-").Err) })
	plugin := suite.Build(t, "cmd/kubectl-sluice")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			objects, namespace := readInstall(t, file)
			harness.Must(t, suite.KubectlWithInput(fixture.Object("v1", "Namespace", namespace, "")+
				fixture.Object("v1", "ServiceAccount", "default, namespace: "+namespace, ""), "apply", "--filename=-").Err)
			workloads := 0
			for _, o := range objects {
				if o.GetNamespace() == "" {
					o.SetNamespace(namespace)
				}
				if _, has, _ := unstructured.NestedMap(o.Object, "spec", "template"); has {
					workloads++
				}
			}
			if got := objects.kubectl(t, "apply", "--server-side"); len(got) > 0 {
				t.Errorf("the install got:\n%s", strings.Join(got, "\n"))
			}
			if out := suite.Exec("", plugin, "check", "--namespace", namespace, "--filename", file, "--fail-on=warning"); out.Err != nil {
				t.Errorf("check says:\n%s%s", out.Stdout, out.Stderr)
			}
			if got := objects.kubectl(t, "delete", "--wait=false"); len(got) > workloads {
				t.Errorf("deleting %d workloads got:\n%s", workloads, strings.Join(got, "\n"))
			}
		})
	}
}
