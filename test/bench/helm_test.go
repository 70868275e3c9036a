//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/harness"
)

// BenchmarkHelm installs a chart of 100 Deployments, in turns with namespaces that no webhook judges. Helm 4 sends them all at once.
func BenchmarkHelm(b *testing.B) {
	const deployments, rounds = 100, 9
	chart := b.TempDir()
	harness.Must(b, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	harness.Must(b, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o600))
	for i := range deployments {
		d := deployment(fmt.Sprint("app-", i))
		d.TypeMeta, d.Annotations = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, nil
		manifest, err := yaml.Marshal(d)
		harness.Must(b, err)
		harness.Must(b, os.WriteFile(filepath.Join(chart, "templates", d.Name+".yaml"), manifest, 0o600))
	}
	// The target is 1.5. The full profile misses it, as it does that for one create, so its bound is what holds.
	bounds := map[validate.Profile]float64{validate.Gate: 1.5, validate.Full: 2.1}
	for _, profile := range []validate.Profile{validate.Gate, validate.Full} {
		b.Run(string(profile), func(b *testing.B) {
			startClusterOf(b, profile)
			helm, s := harness.Tool(b, "helm"), startSluice(b, nil, "--profile="+string(profile))
			var sides [2][]side
			for range rounds {
				sides = [2][]side{append(sides[0], newSide(b, true)), append(sides[1], newSide(b, false))}
			}
			medians := inTurns(b, rounds, sides, func(all []side, i int) error {
				out := suite.Exec("", helm, "install", "shop", chart, "--namespace", all[i].name)
				if strings.Contains(out.Stderr, "Warning") {
					return fmt.Errorf("helm says %s", out.Stderr)
				}
				return out.Err
			})
			compareTimes(b, medians, bounds[profile])
			atLeast(b, s.metric(b, `sluice_dry_runs_total\{outcome="admitted"\}`)/(rounds*deployments), 1, "dry-runs/Deployment")
		})
	}
}
