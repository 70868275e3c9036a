//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/registries"
)

// BenchmarkWide times each rule, each command and the audit, in a shop of 100 applications and in one of 1,000.
func BenchmarkWide(b *testing.B) {
	startCluster(b)
	restore := removeWebhooks(b)
	inParallel(b, 0, 100, func(i int) error { return suite.Client.Create(b.Context(), node(i)) })
	auditOnce := func() (took time.Duration, requests float64) {
		s, began := startReady(b, nil, "--controllers="), time.Now()
		defer s.stop()
		s.awaitAudits(b, 1)
		if findings, _ := s.sum(b, "sluice_standing_findings"); findings > 0 {
			b.Errorf("the audit has %.0f findings", findings)
		}
		return time.Since(began), s.apiCalls(b)
	}
	small := newShop(b, 100)
	smallTook, smallRequests := auditOnce()
	shops := [2]shop{small, newShop(b, 1000)}
	b.Run("audit", func(b *testing.B) {
		took, requests := auditOnce()
		report(b, smallTook.Seconds(), "small-s")
		report(b, took.Seconds(), "both-s")
		// Lists come in pages of 100.
		atMost(b, (requests-smallRequests)/1000, 0.25, "requests/application")
	})
	b.Run("commands", func(b *testing.B) { timeCommands(b, shops) })
	restore()
	b.Run("rules", func(b *testing.B) { timeRules(b, shops) })
}

// linear is the bound on the growth of a time that follows the size of an input, which grows tenfold.
const linear = 13

// compareSizes holds the time for the large input to a multiple of that for the small one.
func compareSizes(b *testing.B, medians [2]time.Duration, target float64) {
	b.Helper()
	report(b, milliseconds(medians[0]), "small-ms")
	report(b, milliseconds(medians[1]), "large-ms")
	atMost(b, float64(medians[1])/float64(medians[0]), target, "ratio")
}

func timeCommands(b *testing.B, shops [2]shop) {
	plugin := suite.Build(b, "cmd/kubectl-sluice")
	for _, command := range []string{
		"check -f FILE", "check --live", "check --live -f FILE", "graph -f FILE", "graph", "why", "why deployment/app-1", "why service/app-1",
		"wait deployment/app-1", "wait -l app.kubernetes.io/managed-by=Helm",
	} {
		b.Run(strings.ReplaceAll(command, "/", " "), func(b *testing.B) {
			compareSizes(b, inTurns(b, 3, shops, func(in shop, _ int) error {
				args := append(strings.Fields(strings.Replace(command, "FILE", in.file, 1)), "--namespace", in.Name)
				out := suite.Exec("", plugin, args...)
				if out.Err != nil {
					return fmt.Errorf("%w\n%.2000s", out.Err, out.Stdout)
				}
				return nil
			}), linear)
		})
	}
}

// faults returns, for each rule that admission applies to Kubernetes' kinds and Sluice's, a manifest with a finding of that rule.
func faults(absentImage string) map[string]string {
	app := func(podSpec, container string) string {
		return fixture.Workload{Kind: "Deployment", Name: "new", PodSpec: podSpec, Container: container}.String()
	}
	const volumes = "volumes: [{name: a, configMap: {name: conf-0}}, {name: b, configMap: {name: conf-1}}]"
	mounts := func(second string) string {
		return app(volumes, "volumeMounts: [{name: a, mountPath: /c}, {name: b, "+second+"}]")
	}
	return map[string]string{
		validate.Invalid:       fixture.Of("Deployment", "new", "afer: job/a"),
		validate.MountRepeated: mounts("mountPath: /c/"),
		validate.MountBroken:   mounts("mountPath: /c/b.conf, subPath: app.conf"),
		validate.MountHidesFile: app("volumes: [{name: a, projected: {sources: [{configMap: {name: conf-0}}, {configMap: {name: conf-1}}]}}]",
			"volumeMounts: [{name: a, mountPath: /c}]"),
		validate.ReferenceMissing: app("", "envFrom: [{configMapRef: {name: cnof-7}}, {secretRef: {name: db}}, {secretRef: {name: mail}}]"),
		validate.PodRefused:       app("", "resources: {limits: {example.com/gpu: 2}}"),
		validate.ContainerBroken:  app("", "resources: {limits: {memory: 512m}}"),
		validate.ImageUnusable:    fixture.Workload{Kind: "Deployment", Name: "new", Image: absentImage}.String(),
		validate.Unschedulable:    app("nodeSelector: {disk: nvme}", ""),
		validate.ClaimUnbindable: fixture.Object("v1", "PersistentVolumeClaim", "new",
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
		validate.RolloutStuck: single("busybox:new"),
		validate.ServiceUnmatched: fixture.Object("v1", "Service", "new",
			"spec: {selector: {app.kubernetes.io/name: app-7}, ports: [{port: 80, targetPort: web}]}"),
		validate.RouteBroken:       ingressTo("new", "ap-7"),
		validate.AutoscalerBroken:  autoscalerOf("new", "ap-7"),
		validate.DependencyCycle:   fixture.Of("Deployment", "first", "after: deployment/second"),
		validate.DependencyMissing: fixture.Of("Deployment", "new", "after: deployment/ap-7"),
		validate.DependencyFailed:  fixture.Of("Deployment", "new", "after: job/failed"),
		validate.DatasetMissing:    fixture.Of("Job", "new", "writes: absent"),
		validate.DatasetLocked:     fixture.Of("Job", "new", "writes: locked"),
		validate.DatasetUndeclared: app("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]",
			"volumeMounts: [{name: v, mountPath: /v}]"),
		validate.HoldRisk: fixture.Workload{
			Kind: "Job", Name: "new", Annotations: "after: deployment/app-1", Spec: "activeDeadlineSeconds: 60",
		}.String(),
		validate.HelmRisk: fixture.Object("sluice.dev/v1alpha1", "Operation", "new, annotations: {helm.sh/hook: pre-install}",
			"spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}}"),
		validate.RestartIgnored: fixture.Object("sluice.dev/v1alpha1", "PoolSet", "new", "spec: {pools: [{name: p, restartOnConfigChange: true, "+
			"template: {spec: {containers: [{name: c, image: i, envFrom: [{configMapRef: {name: conf-0}}]}]}}}]}"),
	}
}

// single returns a Deployment whose one Pod takes a port of the only node that it may use.
func single(image string) string {
	return fixture.Workload{
		Kind: "Deployment", Name: "single", Image: image, PodSpec: "nodeSelector: {kubernetes.io/hostname: " + harness.DefaultNode + "}",
		Container: "ports: [{containerPort: 80, hostPort: HOST_PORT}]",
	}.String()
}

// withOwnPort keeps the two shops from taking the same port.
func (s shop) withOwnPort(manifest string) string {
	return strings.ReplaceAll(manifest, "HOST_PORT", strconv.Itoa(s.apps))
}

const portOfARoute = "a port that a route uses"

// allowedGrowth is how much longer a review may take in the large shop. Three of them list Pods or routes on the API server.
func allowedGrowth(review string) float64 {
	if review == validate.RolloutStuck || review == validate.ServiceUnmatched || review == portOfARoute {
		return linear
	}
	return 3
}

// timeRules applies a faulty manifest in a dry run, and waits for its finding.
func timeRules(b *testing.B, shops [2]shop) {
	r := registries.Start(b)
	all := faults(r.Push("app:1", registries.Image{}) + "1")
	// No manifest alone causes these. BenchmarkRemoval and BenchmarkFailures time the first two.
	others := []string{validate.StillUsed, validate.Failing, validate.SpecBroken, validate.Unchecked}
	startSluice(b, nil, "--audit-interval=1h", "--registry="+r.Host, "--registry-ca="+r.CAFile)
	harness.Eventually(b, suite.Answers)
	for _, ns := range shops {
		ns.MustApply(fixture.Of("Deployment", "second", "after: deployment/first") + fixture.Of("Job", "failed", "") +
			fixture.Object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}") +
			fixture.Dataset("locked", "spec: {claimName: data, manualLock: {reason: audit}}") +
			ns.withOwnPort(single("busybox:old")))
		ns.FailJob("failed")
		pod := ns.ObservedDeploymentPod("single")
		ns.BindPod(pod.Name, harness.DefaultNode)
		ns.ReadyPod(pod.Name)
		ns.RollOutDeployment("single")
	}
	time.Sleep(10 * time.Second) // for the audits that follow those changes
	for _, rule := range validate.Rules.Names() {
		if slices.Contains(others, rule) {
			continue
		}
		b.Run(rule, func(b *testing.B) {
			compareSizes(b, inTurns(b, 41, shops, func(in shop, _ int) error {
				if result := in.DryRun(in.withOwnPort(all[rule])); !strings.Contains(fmt.Sprint(result.Warnings, result.Err), "["+rule+"]") {
					return fmt.Errorf("the answer is %q and %w", result.Warnings, result.Err)
				}
				return nil
			}), allowedGrowth(rule))
		})
	}
	for name, send := range map[string]func(in shop) harness.Result{
		"a sound Deployment": func(in shop) harness.Result { return in.DryRun(fixture.Of("Deployment", "new", "")) },
		"a sound Service": func(in shop) harness.Result {
			return in.DryRun(fixture.Object("v1", "Service", "new", "spec: {clusterIP: None, selector: {app: new}, ports: [{port: 80}]}"))
		},
		"a sound Ingress": func(in shop) harness.Result { return in.DryRun(ingressTo("new", "app-7")) },
		portOfARoute: func(in shop) harness.Result {
			return harness.Result{Err: in.Client.Patch(b.Context(), &corev1.Service{ObjectMeta: named("app-", 7)},
				patchOf(types.MergePatchType, `{"spec": {"ports": [{"port": 81, "targetPort": "http"}]}}`), client.DryRunAll)}
		},
	} {
		b.Run(name, func(b *testing.B) {
			compareSizes(b, inTurns(b, 41, shops, func(in shop, _ int) error { return send(in).Err }), allowedGrowth(name))
		})
	}
}
