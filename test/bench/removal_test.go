//go:build bench

package bench

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

// warningCounter counts the warnings of one rule, and fails the benchmark for any other.
type warningCounter struct {
	*testing.B
	rule  string
	count atomic.Int64
}

func (w *warningCounter) HandleWarningHeader(_ int, _, message string) {
	if w.count.Add(1); !strings.HasPrefix(message, "["+w.rule+"]") {
		w.Errorf("there is the warning %s", message)
	}
}

// BenchmarkRemoval deletes ConfigMaps among 1,000 Deployments, each with its ReplicaSets, in turns with a namespace in which
// still-used is off.
func BenchmarkRemoval(b *testing.B) {
	const workloads, count = 1000, 300
	startClusterOf(b, validate.Gate)
	ctx, warnings := b.Context(), &warningCounter{B: b, rule: validate.StillUsed}
	config := rest.CopyConfig(suite.Sandbox.Admin.Config)
	config.WarningHandler = warnings
	counted, err := client.New(config, client.Options{Scheme: sandbox.Scheme})
	harness.Must(b, err)
	off, on := suite.Namespace(b), suite.Namespace(b)
	harness.Must(b, suite.Kubectl("annotate", "namespace", off.Name, "sluice.dev/rules=still-used=off").Err)
	sides := [2]client.Client{client.NewNamespacedClient(counted, off.Name), client.NewNamespacedClient(counted, on.Name)}
	// Every Deployment needs conf-0 to conf-2, and one other ConfigMap of its own. No workload needs the last.
	for _, ns := range []*harness.Namespace{off, on} {
		createConfigMaps(b, ns, 0, 3+workloads+1)
	}
	inParallel(b, 0, workloads, func(i int) error {
		_, err := createDeployment(ctx, on.Client, fmt.Sprint("app-", i), func(t *corev1.PodTemplateSpec) {
			own := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap(3 + i).Name}}
			t.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: own}}
		})
		return err
	})
	startSluice(b, nil, "--profile=gate")
	for _, c := range []struct {
		name     string
		which    func(i int) int
		warnings int64
	}{
		{"that no workload needs", func(int) int { return 3 + workloads }, 0},
		{"that one needs", func(i int) int { return 3 + i }, count},
		{"that all need", func(int) int { return 0 }, count},
	} {
		b.Run(c.name, func(b *testing.B) {
			compareTimes(b, inTurns(b, count, sides, func(in client.Client, i int) error {
				return in.Delete(ctx, configMap(c.which(i)), client.DryRunAll)
			}), 2)
			if got := warnings.count.Swap(0); got != c.warnings {
				b.Errorf("there are %d warnings, want %d", got, c.warnings)
			}
		})
	}
	b.Run("a collection of 1004", func(b *testing.B) {
		var times [2]time.Duration
		for i, in := range sides {
			began := time.Now()
			harness.Must(b, in.DeleteAllOf(ctx, &corev1.ConfigMap{}))
			times[i] = time.Since(began)
		}
		compareTimes(b, times, 2)
	})
}
