//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// together runs subtests at once, whatever -parallel says. They spend their time waiting for a kubelet.
func together[Case any](t *testing.T, cases map[string]Case, run func(*testing.T, Case)) {
	var all sync.WaitGroup
	for name, c := range cases {
		all.Go(func() { t.Run(name, func(t *testing.T) { run(t, c) }) })
	}
	all.Wait()
}

// runPlugin runs the command line in a namespace, and returns all that it prints.
func runPlugin(t *testing.T, ns *harness.Namespace, stdin string, args ...string) (output string, code int) {
	t.Helper()
	out := cluster.Exec(stdin, cluster.Build(t, "cmd/kubectl-sluice"), append([]string{"--namespace", ns.Name}, args...)...)
	if exit, ok := errors.AsType[*exec.ExitError](out.Err); ok {
		code = exit.ExitCode()
	} else {
		harness.Must(t, out.Err)
	}
	return out.Stdout + out.Stderr, code
}

func standingEvents(t *testing.T, ns *harness.Namespace) []corev1.Event {
	t.Helper()
	var events corev1.EventList
	harness.Must(t, ns.Client.List(t.Context(), &events, client.HasLabels{"sluice.dev/rule"}))
	return events.Items
}

func wantNoEvent(t *testing.T, ns *harness.Namespace) func() error {
	return func() error {
		if events := standingEvents(t, ns); len(events) > 0 {
			return fmt.Errorf("%s has the Event %s", events[0].InvolvedObject.Name, events[0].Message)
		}
		return nil
	}
}

func hasEvent(t *testing.T, ns *harness.Namespace) func() error {
	return func() error {
		if len(standingEvents(t, ns)) == 0 {
			return errors.New("there is no Event yet")
		}
		return nil
	}
}

// rootCause checks that what why prints from its first root cause on matches a regular expression.
func rootCause(t *testing.T, ns *harness.Namespace, pattern string, args ...string) func() error {
	return func() error {
		out, _ := runPlugin(t, ns, "", append([]string{"why"}, args...)...)
		if _, cause, _ := strings.Cut(out, "Root cause:"); !regexp.MustCompile(pattern).MatchString(cause) {
			return fmt.Errorf("why does not name %q:\n%s", pattern, out)
		}
		t.Log(out)
		return nil
	}
}

func script(kind, name, shell, container, pod string) string {
	return fixture.Workload{
		Kind: kind, Name: name, Container: strings.TrimSuffix(fmt.Sprintf("command: [sh, -c, %q], %s", shell, container), ", "),
		PodSpec: strings.TrimSuffix("terminationGracePeriodSeconds: 1, "+pod, ", "),
	}.String()
}

func app(shell, container, pod string) string {
	return script("Deployment", "app", shell, container, pod)
}

const upProbe = "readinessProbe: {exec: {command: [cat, /tmp/up]}, periodSeconds: 2}"

func TestAfterTheApply(t *testing.T) {
	t.Parallel()
	type failing struct{ manifest, cause, event string }
	t.Run("what will not heal", func(t *testing.T) {
		together(t, map[string]failing{
			"a crash under a usage text": {app("httpd --listen", "", ""), "(?s)exit code 1.*Log: +> httpd: .*option", "crashes with exit code 1"},
			"a crash after a few seconds": {
				app("echo starting; sleep 3; echo 'FATAL: private words'; exit 3", "terminationMessagePolicy: FallbackToLogsOnError", ""),
				"> FATAL: private words", "crashes with exit code 3; ",
			},
			"a long log": {
				app("yes 'INFO all is well' | head -n 50000; sleep 1; echo 'panic: no config'; sleep 1; exit 2", "", ""),
				"> panic: no config", "exit code 2",
			},
			"another platform": {
				app("echo 'exec /app: exec format error'; exit 255", "", ""), "another platform than its node's linux/", "exit code 255",
			},
			"a command that ends":   {app("true", "", ""), "a command that keeps running", "ends with exit code 0"},
			"a root image":          {app("sleep 999", "securityContext: {runAsNonRoot: true}", ""), "set runAsUser", "runAsNonRoot"},
			"an absent key":         {fixture.ConfigMap("c", "a") + app("sleep 999", needsKey, ""), `has no key "b"`, `^\[reference-missing\]`},
			"an absent host path":   {app("sleep 999", mountsV, absentHostPath), "/absent is not a directory", "/absent"},
			"a failing postStart":   {app("sleep 999", "lifecycle: {postStart: {exec: {command: ['false']}}}", ""), "postStart hook", "postStart"},
			"a failing init":        {app("sleep 999", "", initContainer("echo 'no schema'; exit 4")), "> no schema", `"first" crashes`},
			"a Job that has failed": {failingJob("app"), "> table orders exists", "BackoffLimitExceeded.*exit code 5"},
			"a kill by a liveness probe": {
				app("sleep 999", "livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}, "+upProbe, ""),
				"(?s)killed by its liveness probe.*startupProbe", "liveness probe",
			},
		}, func(t *testing.T, c failing) {
			ns := cluster.Namespace(t, "warn")
			ns.MustApply(c.manifest)
			out, code := runPlugin(t, ns, c.manifest, "wait", "-f", "-", "--timeout=4m")
			if t.Log(out); code != 1 || !strings.Contains(out, "will not get ready") || !regexp.MustCompile(c.cause).MatchString(out) {
				t.Errorf("wait has exited with %d, and should name %q", code, c.cause)
			}
			harness.Eventually(t, func() error {
				if events := standingEvents(t, ns); len(events) != 1 || !regexp.MustCompile(c.event).MatchString(events[0].Message) {
					return fmt.Errorf("want one Event that matches %q, got %v", c.event, events)
				}
				return nil
			})
			if event := standingEvents(t, ns)[0]; strings.Contains(event.Message, "private words") {
				t.Errorf("the Event has a line of the log: %s", event.Message)
			}
		})
	})
	t.Run("what may be slow", func(t *testing.T) {
		together(t, map[string]func(*testing.T, *harness.Namespace){
			"an exec probe": isOnlySlow(app("echo warming up; sleep 999", upProbe, ""), `(?s)cat /tmp/up.*No such file.*> warming up`),
			"an init container": isOnlySlow(app("sleep 999", "", initContainer("echo waiting for db; sleep 999")),
				"(?s)init container first.*> waiting for db"),
			"a load balancer": isOnlySlow(app("sleep 999", "", "")+
				fixture.Object("v1", "Service", "app", "spec: {type: LoadBalancer, selector: {app: app}, ports: [{port: 80}]}"), "external address"),
			"a start of a minute": getsReady(app("sleep 60; touch /tmp/up; sleep 999", upProbe, "")),
			"one crash": getsReady(app("[ -f /data/tried ] || { touch /data/tried; exit 1; }; sleep 999", mountsV,
				"volumes: [{name: v, emptyDir: {}}]")),
			"a hold": getsReady(script("Job", "migrate", "sleep 40", "", "") +
				fixture.Workload{Kind: "Deployment", Name: "app", Annotations: "after: job/migrate", Container: "command: [sleep, '999']"}.String()),
			"a database that starts": getsReady(script("Deployment", "db", "sleep 5; touch /tmp/up; sleep 999", upProbe, "") +
				app("[ -f /data/1 ] || { touch /data/1; exit 1; }; [ -f /data/2 ] || { touch /data/2; exit 1; }; sleep 999", mountsV,
					"volumes: [{name: v, emptyDir: {}}]")),
			"a Job that takes turns under a quota": func(t *testing.T, ns *harness.Namespace) {
				ns.MustApply(fixture.Object("v1", "ResourceQuota", "one", "spec: {hard: {pods: '1'}}"))
				getsReady(strings.Replace(script("Job", "app", "sleep 25", "", ""), "spec: {", "spec: {completions: 2, parallelism: 2, ", 1))(t, ns)
			},
			"evictions": func(t *testing.T, ns *harness.Namespace) {
				const fills, limit = "dd if=/dev/zero of=/data/x bs=1M count=9; sleep 999", "volumes: [{name: v, emptyDir: {sizeLimit: 1Mi}}]"
				ns.MustApply(script("StatefulSet", "db", fills, mountsV, limit))
				harness.EventuallyWithin(t, 4*time.Minute, hasEvent(t, ns))
				harness.Eventually(t, rootCause(t, ns, "was evicted.*exceeds the limit"))
			},
			"a crash loop that is mended": mendsACrashLoop,
			"behind a failed migration": func(t *testing.T, ns *harness.Namespace) {
				ns.MustApply(failingJob("migrate") + fixture.Of("Deployment", "app", "after: job/migrate"))
				if out, code := runPlugin(t, ns, "", "wait", "deploy/app"); code != 1 || !strings.Contains(out, "> table orders exists") {
					t.Errorf("wait has exited with %d:\n%s", code, out)
				}
			},
		}, func(t *testing.T, run func(*testing.T, *harness.Namespace)) { run(t, cluster.Namespace(t)) })
	})
}

const (
	needsKey       = "env: [{name: B, valueFrom: {configMapKeyRef: {name: c, key: b}}}]"
	mountsV        = "volumeMounts: [{name: v, mountPath: /data}]"
	absentHostPath = "volumes: [{name: v, hostPath: {path: /absent, type: Directory}}]"
)

func initContainer(shell string) string {
	return fmt.Sprintf("initContainers: [{name: first, image: 'busybox:latest', imagePullPolicy: IfNotPresent, command: [sh, -c, %q]}]", shell)
}

func failingJob(name string) string {
	return strings.Replace(script("Job", name, "echo table orders exists; exit 5", "", ""), "spec: {", "spec: {backoffLimit: 0, ", 1)
}

func isOnlySlow(manifest, cause string) func(*testing.T, *harness.Namespace) {
	return func(t *testing.T, ns *harness.Namespace) {
		ns.MustApply(manifest)
		harness.Eventually(t, rootCause(t, ns, cause))
		out, code := runPlugin(t, ns, manifest, "wait", "-f", "-", "--timeout=30s")
		if code != 1 || !strings.Contains(out, "did not get ready within 30s") || !regexp.MustCompile(cause).MatchString(out) {
			t.Errorf("wait has exited with %d:\n%s", code, out)
		}
		harness.Must(t, wantNoEvent(t, ns)())
	}
}

func getsReady(manifest string) func(*testing.T, *harness.Namespace) {
	return func(t *testing.T, ns *harness.Namespace) {
		ns.MustApply(manifest)
		seen, err := cluster.Client.Watch(t.Context(), &corev1.EventList{}, client.InNamespace(ns.Name), client.HasLabels{"sluice.dev/rule"})
		harness.Must(t, err)
		defer seen.Stop()
		out, code := runPlugin(t, ns, manifest, "wait", "-f", "-")
		if t.Log(out); code != 0 {
			t.Errorf("wait has exited with %d", code)
		}
		select {
		case event := <-seen.ResultChan():
			t.Errorf("there was the Event %v", event.Object)
		case <-time.After(time.Second):
		}
	}
}

// mendsACrashLoop also shows that the old Pod, which still crashes, does not fail the wait for the new one.
func mendsACrashLoop(t *testing.T, ns *harness.Namespace) {
	ns.MustApply(app("exit 1", upProbe, ""))
	harness.Eventually(t, hasEvent(t, ns))
	ns.MustApply(app("sleep 10; touch /tmp/up; sleep 999", upProbe, ""))
	if out, code := runPlugin(t, ns, "", "wait", "deploy/app"); code != 0 {
		t.Errorf("wait has exited with %d:\n%s", code, out)
	}
	harness.Eventually(t, wantNoEvent(t, ns))
}
