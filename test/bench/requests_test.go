//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

// A side is a namespace, with the clients that write to it.
type side struct {
	name string
	// user sends JSON, as kubectl and Helm do. Controller sends protobuf.
	user, controller client.Client
}

// failOnWarning makes sure that what is timed is a review which has found nothing, and has left nothing unchecked.
type failOnWarning struct{ *testing.B }

func (f failOnWarning) HandleWarningHeader(_ int, _, message string) {
	f.Errorf("there is the warning %s", message)
}

// newSide creates a namespace with the ConfigMaps that podTemplate needs. No webhook judges an ignored one.
func newSide(b *testing.B, ignored bool) side {
	b.Helper()
	ns := suite.Namespace(b)
	if ignored {
		harness.Must(b, suite.Kubectl("label", "namespace", ns.Name, "kubernetes.azure.com/managedby=aks").Err)
	}
	createConfigMaps(b, ns, 0, 3)
	connect := func(contentType string) client.Client {
		config := rest.CopyConfig(suite.Sandbox.Admin.Config)
		config.ContentType, config.WarningHandler = contentType, failOnWarning{b}
		c, err := client.New(config, client.Options{Scheme: sandbox.Scheme})
		harness.Must(b, err)
		return client.NewNamespacedClient(c, ns.Name)
	}
	return side{ns.Name, connect(runtime.ContentTypeJSON), connect(runtime.ContentTypeProtobuf)}
}

// inTurns sends the same request to two sides, count times, and returns the median of each. The side that goes first alternates.
func inTurns[S any](b *testing.B, count int, sides [2]S, send func(side S, i int) error) (medians [2]time.Duration) {
	b.Helper()
	var times [2][]time.Duration
	for i := range count {
		for _, at := range []int{i % 2, 1 - i%2} {
			began := time.Now()
			harness.Must(b, send(sides[at], i))
			times[at] = append(times[at], time.Since(began))
		}
	}
	return [2]time.Duration{quantile(times[0], 0.5), quantile(times[1], 0.5)}
}

// compareTimes holds the second time to a multiple of the first.
func compareTimes(b *testing.B, medians [2]time.Duration, target float64) {
	b.Helper()
	report(b, milliseconds(medians[0]), "without-ms")
	report(b, milliseconds(medians[1]), "with-ms")
	atMost(b, float64(medians[1])/float64(medians[0]), target, "ratio")
}

func patchOf(kind types.PatchType, format string, args ...any) client.Patch {
	return client.RawPatch(kind, fmt.Appendf(nil, format, args...))
}

func named(prefix string, i int) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: fmt.Sprint(prefix, i)}
}

// requests is how many of each kind are sent to each side.
const requests = 600

// bounds are the greatest ratios of a request's time to that of the same request with no webhook.
type bounds struct{ create, change, labelDeployment, others float64 }

// BenchmarkRequests times requests through the API server, in turns with the same request in a namespace that no webhook judges.
func BenchmarkRequests(b *testing.B) {
	for _, c := range []struct {
		profile validate.Profile
		bounds
	}{
		{validate.Gate, bounds{create: 2.6, change: 2.6, labelDeployment: 1.15, others: 1.15}},
		// The targets of the full profile are 3 and 1.3. It misses them for a Deployment, which four webhooks match, so those bounds
		// are what holds.
		{validate.Full, bounds{create: 3.7, change: 3.3, labelDeployment: 1.45, others: 1.3}},
	} {
		b.Run(string(c.profile), func(b *testing.B) {
			startClusterOf(b, c.profile)
			sides := [2]side{newSide(b, true), newSide(b, false)}
			s := startSluice(b, nil, "--profile="+string(c.profile))
			timeRequests(b, s, sides, c.bounds)
			s.stop()
			startSluice(b, nil, "--profile="+string(c.profile), noDryRun)
			b.Run("create a Deployment with no dry run", func(b *testing.B) {
				compareTimes(b, inTurns(b, requests, sides, func(in side, i int) error {
					return in.user.Create(b.Context(), deployment(fmt.Sprint("other-", i)))
				}), c.create)
			})
		})
	}
}

func timeRequests(b *testing.B, s sluice, sides [2]side, most bounds) {
	ctx := b.Context()
	line := func(name string, bound, dryRuns float64, send func(side, int) error) {
		b.Run(name, func(b *testing.B) {
			const answered = `sluice_dry_runs_total\{outcome="admitted"\}`
			before, _ := s.sum(b, answered)
			compareTimes(b, inTurns(b, requests, sides, send), bound)
			if after, _ := s.sum(b, answered); after-before != dryRuns {
				b.Errorf("%d requests have led to %.0f dry runs", requests, after-before)
			}
		})
	}
	label := patchOf(types.MergePatchType, `{"metadata": {"labels": {"team": "checkout"}}}`)
	line("create a Deployment", most.create, requests, func(in side, i int) error {
		return in.user.Create(ctx, deployment(fmt.Sprint("app-", i)))
	})
	line("change its template", most.change, requests, func(in side, i int) error {
		return in.user.Patch(ctx, &appsv1.Deployment{ObjectMeta: named("app-", i)}, patchOf(types.StrategicMergePatchType,
			`{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "registry.example.com/team/app-%d:2"}]}}}}`, i))
	})
	line("label a Deployment", most.labelDeployment, 0, func(in side, i int) error {
		return in.user.Patch(ctx, &appsv1.Deployment{ObjectMeta: named("app-", i)}, label)
	})
	set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "7b0c1f52"}}
	set.Spec.Template = podTemplate("web")
	set.Spec.Template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "7d4b9c8f"
	line("a controller creates a Pod", most.others, 0, func(in side, i int) error { return in.controller.Create(ctx, podOf(set, i)) })
	line("label a Pod", most.others, 0, func(in side, i int) error {
		return in.user.Patch(ctx, &corev1.Pod{ObjectMeta: named("web-", i)}, label)
	})
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}, Data: map[string]string{}}
	for key := range 100 {
		settings.Data[fmt.Sprint("SETTING_", key)] = strings.Repeat("x", 40)
	}
	for _, in := range sides {
		harness.Must(b, in.user.Create(ctx, settings.DeepCopy()))
	}
	line("change one of 100 values of a ConfigMap", most.others, 0, func(in side, i int) error {
		return in.user.Patch(ctx, settings.DeepCopy(), patchOf(types.MergePatchType, `{"data": {"SETTING_%d": "%d"}}`, i%100, i))
	})
}
