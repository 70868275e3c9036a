//go:build bench

package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/test/harness"
)

// releaseOf returns the Deployment, the Service and the ConfigMap of one application. Each differs from one version to the next.
func releaseOf(i, version int) []client.Object {
	app := fmt.Sprint("app-", i)
	d, conf := deployment(app), configMap(i)
	d.TypeMeta = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}
	conf.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}
	d.Spec.Template.Spec.Containers[0].Image += fmt.Sprint("-", version)
	conf.Data["version"] = fmt.Sprint(version)
	service := &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Name: app, Labels: chartLabels(app), Annotations: map[string]string{"version": fmt.Sprint(version)}},
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone, Selector: d.Spec.Selector.MatchLabels,
			Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("http")}},
		},
	}
	return []client.Object{d, service, conf}
}

// BenchmarkChange compares check --live -f with kubectl diff, for 500 objects in a namespace with 1,000 workloads and no Sluice.
func BenchmarkChange(b *testing.B) {
	const workloads, objects, rounds = 1000, 500, 3
	startCluster(b)
	removeWebhooks(b)
	harness.Must(b, suite.Kubectl("patch", "node", harness.DefaultNode, "--subresource=status", "--type=merge",
		`--patch={"status": {"allocatable": {"cpu": "1000", "memory": "4Ti", "pods": "10000"}}}`).Err)
	ns := suite.Namespace(b)
	inParallel(b, 0, workloads, func(i int) (err error) {
		for _, object := range releaseOf(i, 1) {
			applied, _ := json.Marshal(object)
			object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{corev1.LastAppliedConfigAnnotation: string(applied)}))
			err = errors.Join(err, ns.Client.Create(b.Context(), object, client.FieldOwner("kubectl-client-side-apply")))
		}
		return err
	})
	plugin := suite.Build(b, "cmd/kubectl-sluice")
	for _, c := range []struct {
		name    string
		changed int
	}{{"all-changed", objects}, {"a-tenth-changed", objects / 10}} {
		var manifests []string
		for i := 0; len(manifests) < objects; i++ {
			for kind := 0; kind < 3 && len(manifests) < objects; kind++ {
				version := 1
				if len(manifests) < c.changed {
					version = 2
				}
				manifest, err := yaml.Marshal(releaseOf(i, version)[kind])
				harness.Must(b, err)
				manifests = append(manifests, string(manifest))
			}
		}
		file := filepath.Join(b.TempDir(), "input.yaml")
		harness.Must(b, os.WriteFile(file, []byte(strings.Join(manifests, "---\n")), 0o600))
		var checks, diffs []time.Duration
		for range rounds {
			began := time.Now()
			out := suite.Exec("", plugin, "check", "--live", "--namespace", ns.Name, "--filename", file, "--fail-on=warning")
			if checks = append(checks, time.Since(began)); out.Err != nil || !strings.Contains(out.Stdout, fmt.Sprint(c.changed, " changed")) ||
				strings.Contains(out.Stdout, "would refuse") {
				b.Fatalf("check says: %s%s", out.Stdout, out.Stderr)
			}
			began = time.Now()
			out = ns.Kubectl("diff", "--filename", file)
			if exit, _ := errors.AsType[*exec.ExitError](out.Err); exit == nil || exit.ExitCode() != 1 {
				b.Fatalf("kubectl diff gives %v", out.Err)
			}
			diffs = append(diffs, time.Since(began))
		}
		check, diff := quantile(checks, 0.5).Seconds(), quantile(diffs, 0.5).Seconds()
		report(b, check, c.name+"-check-s")
		report(b, diff, c.name+"-diff-s")
		atMost(b, check/diff, 0.5, c.name+"-ratio")
	}
}
