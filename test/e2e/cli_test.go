//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/harness"
)

// cliJob is a Job that runs a shell command, with annotations in YAML's flow style.
func cliJob(name, annotations, command string) string {
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata: {name: %s, annotations: {%s}}
spec:
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: busybox, imagePullPolicy: IfNotPresent, command: [sh, -c, %q]}]
`, name, annotations, command)
}

// cliSays is a check that a command succeeds, and prints each of the parts in order.
func cliSays(t *testing.T, ns *harness.Namespace, command string, parts ...string) func() error {
	program := cluster.Build(t, "cmd/kubectl-sluice")
	return func() error {
		out := cluster.Exec("", program, append(strings.Fields(command), "--namespace", ns.Name)...)
		if out.Err != nil {
			return out.Err
		}
		rest := out.Stdout
		for _, part := range parts {
			var found bool
			if _, rest, found = strings.Cut(rest, part); !found {
				return fmt.Errorf("%s lacks %q:\n%s", command, part, out.Stdout)
			}
		}
		t.Logf("kubectl sluice %s\n%s", command, out.Stdout)
		return nil
	}
}

func TestWhyExplainsAThreeStepWait(t *testing.T) {
	t.Parallel()
	ns := cluster.Namespace(t)
	ns.MustApply(cliJob("report", "sluice.dev/after: job/load", "true") + cliJob("load", "sluice.dev/after: job/migrate", "true") +
		cliJob("migrate", "sluice.dev/after: configmap/schema", "true"))
	harness.Eventually(t, cliSays(t, ns, "why job/report",
		"job/report has 1 held Pod", "job/load has not completed", "job/migrate has not completed",
		"Root cause: configmap/schema does not exist", "create configmap/schema"))

	ns.MustKubectl("create", "configmap", "schema")
	harness.Eventually(t, cliSays(t, ns, "why job/report", "job/report is ready"))
}

func TestWhyExplainsALockQueueAndUnholdNeedsNoSluice(t *testing.T) {
	ns := cluster.Namespace(t)
	const writes = "sluice.dev/writes: raw"
	ns.MustApply("{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: raw}}\n" + cliJob("first", writes, "sleep 3600"))
	harness.Eventually(t, cliSays(t, ns, "why dataset/raw", "is being written by job/first"))
	ns.MustApply(cliJob("second", writes, "true"))
	harness.Eventually(t, cliSays(t, ns, "why job/second", "is being written by job/first"))
	ns.MustApply(cliJob("third", writes, "true"))
	queued := cliSays(t, ns, "why job/third", "is being written by job/first", "job/second is ahead in the queue", "Root cause: ")
	harness.Eventually(t, queued)

	stopSluiceUntilTheEnd(t)
	harness.Must(t, queued())
	harness.Must(t, cliSays(t, ns, "unhold job/second", "released",
		"bypasses the write lock on dataset/raw, which is being written by job/first")())
	ns.MustKubectl("wait", "--for=condition=Complete", "--timeout=3m", "job/second")
	harness.Must(t, cliSays(t, ns, "why job/third", "job/third has 1 held Pod")())
}

func stopSluiceUntilTheEnd(t *testing.T) {
	t.Helper()
	const system = "sluice-system"
	var sluice appsv1.Deployment
	harness.Must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: system, Name: "sluice"}, &sluice))
	scale := func(replicas int32) {
		harness.Must(t, cluster.Kubectl("scale", "--namespace", system, "deployment/sluice", fmt.Sprint("--replicas=", replicas)).Err)
	}
	t.Cleanup(func() {
		scale(*sluice.Spec.Replicas)
		harness.Must(t, cluster.Kubectl("rollout", "status", "--namespace", system, "--timeout=3m", "deployment/sluice").Err)
		harness.Eventually(t, cluster.Answers)
	})
	scale(0)
	harness.Eventually(t, func() error {
		var pods corev1.PodList
		err := cluster.Client.List(t.Context(), &pods, client.InNamespace(system), client.MatchingLabels(sluice.Spec.Selector.MatchLabels))
		if err == nil && len(pods.Items) > 0 {
			err = fmt.Errorf("%d replicas are left", len(pods.Items))
		}
		return err
	})
}
