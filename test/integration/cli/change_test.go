package cli_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// viewsAll has the role view in all namespaces.
const viewsAll = "viewer"

var grantView sync.Once

func asViewer(t *testing.T) string {
	grantView.Do(func() {
		harness.Must(t, suite.Kubectl("create", "clusterrolebinding", viewsAll, "--clusterrole=view", "--user="+viewsAll).Err)
		harness.Eventually(t, func() error { return suite.Kubectl("get", "pods", "--all-namespaces", "--as="+viewsAll).Err })
	})
	return "--as=" + viewsAll
}

// appliers are the ways in which the stored objects got there. Each leaves other managed fields.
var appliers = map[string][]string{
	"client-side": {"apply"}, "server-side": {"apply", "--server-side"}, "Helm 3": {"create", "--field-manager=helm"},
}

// changeCase is some stored objects, and an input that is checked against them. NS stands for the namespace.
type changeCase struct {
	stored, input string
	// then runs once the objects are stored.
	then func(*testing.T, *harness.Namespace)
	args []string
	// want has a regular expression for each finding. If wantAsViewer is not nil, the role view gets those instead.
	want, wantAsViewer []string
	// last is a regular expression for the last line.
	last string
}

func (c changeCase) run(t *testing.T, applier []string) {
	ns := suite.Namespace(t, "warn")
	if c.stored != "" {
		harness.Must(t, ns.KubectlWithInput(strings.ReplaceAll(c.stored, "NS", ns.Name), append(slices.Clip(applier), "--filename=-")...).Err)
	}
	if c.then != nil {
		c.then(t, ns)
	}
	for _, as := range []string{"--as=", asViewer(t)} {
		got := sluiceAt(t, suite.Kubeconfig, strings.ReplaceAll(c.input, "NS", ns.Name),
			slices.Concat([]string{"check", "--live", "-f", "-", "-n", ns.Name, "--fail-on=warning", as}, c.args)...)
		want := c.want
		if as != "--as=" && c.wantAsViewer != nil {
			want = c.wantAsViewer
		}
		lines := strings.Split(strings.TrimSpace(got.Stdout), "\n")
		if !slices.EqualFunc(append(slices.Clip(want), c.last), lines, func(pattern, line string) bool {
			return regexp.MustCompile(pattern).MatchString(line)
		}) || got.Code != min(len(want), 1) {
			t.Errorf("%s: want %q and %q, got the exit code %d and:\n%s%s", as, want, c.last, got.Code, got.Stdout, got.Stderr)
		}
	}
}

// runChanges runs each case after each of the named appliers, or after all if none is named.
func runChanges(t *testing.T, cases map[string]changeCase, names ...string) {
	t.Parallel()
	for name, c := range cases {
		for by, applier := range appliers {
			if len(names) == 0 || slices.Contains(names, by) {
				t.Run(name+" "+by, func(t *testing.T) {
					t.Parallel()
					c.run(t, applier)
				})
			}
		}
	}
}

type deploy fixture.Workload

func (d deploy) String() string {
	d.Kind, d.Name = cmp.Or(d.Kind, "Deployment"), cmp.Or(d.Name, "web")
	return fixture.Workload(d).String()
}

func readsKey(name, configMap, key string) string {
	env := fmt.Sprintf("env: [{name: V, valueFrom: {configMapKeyRef: {name: %s, key: %s}}}]", configMap, key)
	return deploy{Name: name, Container: env}.String()
}

func listensOn(port string, number int) string {
	return deploy{Container: fmt.Sprintf("ports: [{name: %s, containerPort: %d}]", port, number)}.String()
}

func serviceTo(app, port string) string {
	return fixture.Object("v1", "Service", "web",
		fmt.Sprintf("spec: {selector: {app: %s}, ports: [{name: p, port: 80, targetPort: %s}]}", app, port))
}

var ingressToWeb = fixture.Object("networking.k8s.io/v1", "Ingress", "shop",
	"spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}")

// runPods gives each Deployment one Pod that is ready.
func runPods(names ...string) func(*testing.T, *harness.Namespace) {
	return func(_ *testing.T, ns *harness.Namespace) {
		for _, name := range names {
			ns.ReadyPod(ns.ObservedDeploymentPod(name).Name)
			ns.RollOutDeployment(name)
		}
	}
}

func TestARenameIsSilentInBothObjectsAndFoundInOne(t *testing.T) {
	old, renamed := fixture.ConfigMap("app", "kept", "old"), fixture.ConfigMap("app", "kept", "new")
	withKey, withPort := old+readsKey("web", "app", "old"), listensOn("http", 80)+serviceTo("web", "http")
	runChanges(t, map[string]changeCase{
		"a key in both": {stored: withKey, input: readsKey("web", "app", "new") + renamed, last: "2 changed, 1 rollout"},
		"a key in the ConfigMap": {stored: withKey, input: renamed + readsKey("web", "app", "old"), last: "1 changed, 1 unchanged, 0 rollouts",
			want: []string{`deployment/web: \[reference-missing\] .*configmap/app has no key "old"`}},
		"a key in the workload": {stored: withKey, input: readsKey("web", "app", "new"),
			want: []string{`deployment/web: \[reference-missing\] .*configmap/app has no key "new"`}},
		"a key whose users are outside": {stored: withKey + readsKey("worker", "app", "old"), input: renamed,
			want: []string{`:6: warning: configmap/app: \[still-used\] data.old: this breaks deployment/web and deployment/worker, since`}},
		"a key that is only removed": {stored: withKey, input: fixture.ConfigMap("app", "kept"),
			want: []string{`configmap/app: \[still-used\] data.old`}},
		"a port in both":        {stored: withPort, then: runPods("web"), input: serviceTo("web", "web") + listensOn("web", 80)},
		"a port's number":       {stored: withPort, then: runPods("web"), input: listensOn("http", 8080), last: "1 rollout"},
		"a port in the Service": {stored: withPort, input: serviceTo("web", "web"), want: []string{`service/web: .*has no port named "web"`}},
		"a port whose Service is outside": {stored: withPort, then: runPods("web"), input: listensOn("web", 80),
			want: []string{`deployment/web: \[service-unmatched\] \S+ports\[0\].name: this breaks service/web, .* no port named "http"`}},
		"a Service's port under a route": {stored: withPort + ingressToWeb,
			input: strings.Replace(serviceTo("web", "http"), "port: 80", "port: 81", 1),
			want:  []string{`service/web: \[route-broken\] spec.ports\[0\].port: this breaks ingress.*/shop`}},
	})
}

func TestWhatAChangeBreaksOutsideItsInput(t *testing.T) {
	tiered := func(tier string) string {
		return strings.Replace(deploy{}.String(), "{labels: {app: web}}", "{labels: {app: web, tier: "+tier+"}}", 1)
	}
	scaler := fixture.Object("autoscaling/v2", "HorizontalPodAutoscaler", "web",
		"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	broken := readsKey("broken", "nowhere", "k") + serviceTo("nothing", "80")
	runChanges(t, map[string]changeCase{
		"a label": {stored: tiered("front") + serviceTo("web, tier: front", "80"), then: runPods("web"), input: tiered("back"),
			want: []string{`deployment/web: \[service-unmatched\] spec.template.metadata.labels.tier: this breaks service/web`}},
		"a request": {stored: deploy{Container: "resources: {requests: {cpu: 10m}}"}.String() + scaler, input: deploy{}.String(),
			want: []string{`deployment/web: \[autoscaler-broken\] \S+resources\S*: this breaks horizontalpodautoscaler/web`}},
		"Pod Security": {
			stored: deploy{}.String(), input: fixture.Object("v1", "Namespace", "NS, labels: {pod-security.kubernetes.io/enforce: restricted}", ""),
			want: []string{`namespace/\S+: \[pod-refused\] metadata.labels\S*: this breaks deployment/web .* PodSecurity`}},
		"a label that a Pod gets while it runs": {
			stored: deploy{}.String() + serviceTo("web, shard: a", "80"), input: deploy{Image: "busybox:2"}.String(),
			then: func(t *testing.T, ns *harness.Namespace) {
				ns.Patch(ns.ObservedDeploymentPod("web").Name, &corev1.Pod{}, "metadata: {labels: {shard: a}}")
			}},
		"faults outside that were there": {stored: broken, input: fixture.ConfigMap("other", "k")},
		"faults inside that were there":  {stored: broken, input: broken, last: "2 unchanged"},
		"a fault that stops the new Pods": {stored: broken, input: strings.Replace(broken, "busybox:latest", "busybox:2", 1),
			want: []string{`deployment/broken: .*configmap/nowhere does not exist`}},
		"a new Service that selects nothing": {input: serviceTo("gone", "80"), want: []string{`service/web: .*app=gone matches no Pod`}},
		"a Service of a new bare Pod":        {input: serviceTo("bare", "80") + deploy{Kind: "Pod", Metadata: "labels: {app: bare}"}.String()},
		"a claim that a StatefulSet makes": {
			input: strings.NewReplacer("replicas: 0", "replicas: 1", "accessModes", "storageClassName: NS, accessModes").
				Replace(statefulSet("1Gi")) +
				fixture.Object("storage.k8s.io/v1", "StorageClass", "NS", "provisioner: example.com/disks") +
				deploy{Kind: "Job", PodSpec: "volumes: [{name: d, persistentVolumeClaim: {claimName: d-db-0}}]"}.String()},
		"a key that was created, applied and then edited": {
			input: fixture.ConfigMap("app", "a"), want: []string{`\[still-used\] data.b`}, stored: readsKey("web", "app", "b"),
			then: func(t *testing.T, ns *harness.Namespace) {
				for _, verb := range []string{"create", "apply"} {
					harness.Must(t, ns.KubectlWithInput(fixture.ConfigMap("app", "a", "b"), verb, "--filename=-").Err)
				}
				ns.MustKubectl("patch", "configmap/app", `--patch={"data": {"b": "edited"}}`)
			}},
		"a Service of a leader": {input: serviceTo("web, role: primary", "80") + deploy{}.String()},
	}, "client-side")
}

func TestAFirstInstallIsSilentInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, own := range []bool{true, false} {
		ns := suite.Namespace(t)
		name := ns.Name
		objects := []string{
			fixture.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.first.example.com", `spec:
  group: first.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`),
			fixture.Object("first.example.com/v1", "Widget", "one", ""),
			fixture.Object("scheduling.k8s.io/v1", "PriorityClass", "first-install", "value: 5"),
			fixture.Object("storage.k8s.io/v1", "StorageClass", "first-install", "provisioner: example.com/disks"),
			fixture.Object("v1", "ServiceAccount", "shop", ""), fixture.ConfigMap("app", "k"), serviceTo("web", "http"), ingressToWeb,
			fixture.Object("v1", "Secret", "login", "stringData: {token: x}"),
			fixture.Object("v1", "Service", "widget", "spec: {selector: {first.example.com/name: one}, ports: [{port: 80}]}"),
			fixture.Object("v1", "PersistentVolumeClaim", "data",
				"spec: {storageClassName: first-install, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
			deploy{
				PodSpec: "serviceAccountName: shop, priorityClassName: first-install, volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]",
				Container: "ports: [{name: http, containerPort: 80}], envFrom: [{configMapRef: {name: app}}], " +
					"env: [{name: T, valueFrom: {secretKeyRef: {name: login, key: token}}}]",
			}.String(),
			deploy{Kind: "Pod", Name: "bare", PodSpec: "priorityClassName: first-install"}.String(),
			deploy{Kind: "Job", Name: "late", Annotations: "after: widget.first.example.com/one"}.String(),
		}
		if own {
			name += "-new"
			objects = append(objects, fixture.Object("v1", "Namespace", name, ""))
		}
		for turn := range 4 {
			objects = append(objects[5:], objects[:5]...)
			slices.Reverse(objects[turn:])
			for _, as := range []string{"--as=", asViewer(t)} {
				got := sluiceAt(t, suite.Kubeconfig, strings.Join(objects, ""), "check", "--live", "-f", "-", "-n", name, "--fail-on=warning", as)
				if got.Code != 0 || !strings.HasPrefix(got.Stdout, fmt.Sprint(len(objects), " objects checked")) {
					t.Errorf("%s in %s: %+v", as, name, got)
				}
			}
		}
	}
}

func TestTheObjectsOfAChangeShareAQuota(t *testing.T) {
	asks := func(name, cpu string) string {
		return deploy{Name: name, Metadata: "labels: {of: shop}", Container: "resources: {requests: {cpu: " + cpu + "}}"}.String()
	}
	claim := func(name string) string {
		return fixture.Object("v1", "PersistentVolumeClaim", name,
			"spec: {storageClassName: NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}")
	}
	quota := func(cpu string) string {
		return fixture.Object("v1", "ResourceQuota", "budget", "spec: {hard: {requests.cpu: "+cpu+", requests.storage: 3Gi}}")
	}
	counted := func(used string, running ...string) func(*testing.T, *harness.Namespace) {
		return func(t *testing.T, ns *harness.Namespace) {
			runPods(running...)(t, ns)
			ns.MustKubectl("patch", "quota/budget", "--subresource=status", "--type=merge", "--patch", fmt.Sprintf(
				`{"status": {"hard": {"requests.cpu": "1", "requests.storage": "3Gi"}, "used": {"requests.cpu": %q, "requests.storage": "0"}}}`, used))
		}
	}
	const shared = `deployment/b: \[pod-refused\] .*budget has 400m of its requests.cpu left beside what this change adds for deployment/a`
	full := quota("1") + asks("a", "900m")
	runChanges(t, map[string]changeCase{
		"one":                  {stored: quota("1"), then: counted("0"), input: asks("a", "600m")},
		"two":                  {stored: quota("1"), then: counted("0"), input: asks("a", "600m") + asks("b", "600m"), want: []string{shared}},
		"two, the other way":   {stored: quota("1"), then: counted("0"), input: asks("b", "600m") + asks("a", "600m"), want: []string{shared}},
		"a quota of the input": {input: quota("1") + asks("a", "600m") + asks("b", "600m"), want: []string{shared}},
		"a new quota over Pods that run": {stored: asks("a", "600m"), then: runPods("a"), input: quota("1") + asks("b", "600m"),
			want: []string{`deployment/b: \[pod-refused\] .*budget has 400m of its requests.cpu left, and`}},
		"one that makes room and takes other room": {stored: full, then: counted("900m", "a"),
			input: asks("b", "600m") + asks("a", "100m, memory: 1Mi")},
		"a quota that is lowered": {stored: full, then: counted("900m", "a"), input: quota("500m"),
			want: []string{`resourcequota/budget: \[pod-refused\] spec.hard\[requests.cpu\]: this allows 500m .* the Pods take 900m`}},
		"a hook before the quota is raised": {stored: full, then: counted("900m", "a"), want: []string{`job/hook: \[pod-refused\]`},
			input: asks("a", "900m") + asks("b", "600m") + quota("3") + deploy{
				Kind: "Job", Name: "hook", Metadata: "annotations: {helm.sh/hook: pre-upgrade}", Container: "resources: {requests: {cpu: 500m}}",
			}.String()},
		"one that is too large": {stored: quota("1"), then: counted("0"), input: asks("a", "2") + asks("b", "600m"),
			want: []string{`deployment/a: \[pod-refused\]`}},
		"a quota that is raised": {stored: full, then: counted("900m", "a"), input: asks("b", "600m") + quota("2")},
		"one that makes room": {stored: full, then: counted("900m", "a"),
			input: asks("0first", "600m") + strings.Replace(asks("a", "900m"), "spec: {selector", "spec: {replicas: 0, selector", 1)},
		"one that is pruned": {stored: full, then: counted("900m", "a"), input: asks("b", "600m"), args: []string{"--prune", "-l", "of=shop"},
			last: "1 new, 1 pruned"},
		"no room for a rollout": {stored: full, then: counted("900m", "a"), input: strings.Replace(asks("a", "900m"), ":latest", ":2", 1),
			want: []string{`deployment/a: \[rollout-stuck\]`}},
		"no rollout in a full quota": {stored: full, then: counted("900m", "a"), input: asks("a", "0.9"), last: "1 unchanged, 0 rollouts"},
		"two claims": {stored: quota("1"), then: counted("0"),
			input: claim("a") + claim("b") + fixture.Object("storage.k8s.io/v1", "StorageClass", "NS", "provisioner: example.com/disks"),
			want:  []string{`persistentvolumeclaim/b: \[pod-refused\] .* has 1Gi of its requests.storage left`}},
	}, "client-side")
}

// The role view cannot read nodes, and is told so.
func TestTheObjectsOfAChangeShareTheNodes(t *testing.T) {
	t.Parallel()
	node := suite.Node(t, map[string]string{"shared": "by-a-change"})
	harness.Must(t, suite.Kubectl("patch", "node", node, "--subresource=status", "--type=merge",
		`--patch={"status": {"allocatable": {"cpu": "4", "pods": "110"}}}`).Err)
	on := func(name, container string) string {
		return deploy{Name: name, Container: container, PodSpec: "nodeSelector: {shared: by-a-change}"}.String()
	}
	const large, port = "resources: {requests: {cpu: 3}}", "ports: [{containerPort: 80, hostPort: 28080}]"
	for _, c := range []changeCase{
		{input: on("a", large)},
		{input: on("b", large) + on("a", large), want: []string{`deployment/b: \[unschedulable\] .* what this change adds for deployment/a`}},
		{input: on("a", port) + on("b", port), want: []string{`deployment/b: .*hostPort 28080 .* deployment/a of this change is in the way`}},
		{input: on("a", "resources: {requests: {cpu: 64}}"), want: []string{`deployment/a: \[unschedulable\] .*64 CPUs`}},
	} {
		c.wantAsViewer = []string{}
		c.run(t, nil)
	}
	if got := sluiceAt(t, suite.Kubeconfig, on("a", large), "check", "--live", "-f", "-", asViewer(t)); !strings.Contains(got.Stdout,
		"nodes, which you may not read") {
		t.Errorf("got %+v", got)
	}
}

func statefulSet(size string) string {
	return deploy{Kind: "StatefulSet", Name: "db", Spec: "replicas: 0, volumeClaimTemplates: [{metadata: {name: d}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}]"}.String()
}

func TestAnUpdateThatCannotBeAppliedOrRolledOut(t *testing.T) {
	onePod := fixture.Object("v1", "PersistentVolumeClaim", "data",
		`spec: {storageClassName: "", accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}`)
	mounts := deploy{PodSpec: "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]"}
	next, recreated := mounts, mounts
	next.Image, recreated.Image, recreated.Spec = "busybox:2", "busybox:2", "strategy: {type: Recreate}"
	bind := func(t *testing.T, ns *harness.Namespace) {
		ns.MustKubectl("patch", "pvc/data", "--subresource=status", "--type=merge", `--patch={"status": {"phase": "Bound"}}`)
		runPods("web")(t, ns)
	}
	const immutable, hook = `error: \S+ \[invalid\] `, "annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}"
	frozen := func(key string) string { return fixture.ConfigMap("frozen", key) + "immutable: true\n" }
	runChanges(t, map[string]changeCase{
		"a claim for one Pod": {stored: onePod + mounts.String(), then: bind, input: next.String(), want: []string{`\[rollout-stuck\]`}},
		"the same unchanged":  {stored: onePod + mounts.String(), then: bind, input: onePod + mounts.String(), last: "2 unchanged, 0 rollouts"},
		"a selector": {stored: deploy{}.String(), input: strings.ReplaceAll(deploy{}.String(), "app: web", "app: other"),
			want: []string{immutable + `spec.selector.matchLabels.app: .*spec.selector cannot be changed`}},
		"a Job's template": {stored: deploy{Kind: "Job"}.String(), input: deploy{Kind: "Job", Image: "busybox:2"}.String(),
			want: []string{immutable + `spec.template.spec.containers\[0\].image: `}},
		"a hook's template": {
			stored: deploy{Kind: "Job", Metadata: hook}.String(), input: deploy{Kind: "Job", Metadata: hook, Image: "busybox:2"}.String()},
		"a claim template": {stored: statefulSet("1Gi"), input: statefulSet("2Gi"),
			want: []string{immutable + `spec.volumeClaimTemplates\[0\].spec.resources.requests.storage: `}},
		"an immutable ConfigMap": {stored: frozen("a"), input: frozen("b"), want: []string{immutable + "data.b: "}},
		"another kind of probe": {
			stored: deploy{Container: "livenessProbe: {httpGet: {port: 80}}"}.String(),
			input:  deploy{Container: "livenessProbe: {tcpSocket: {port: 80}}"}.String(), last: "1 changed, 1 rollout"},
		"a zero that is added": {
			stored: deploy{Container: "securityContext: {runAsNonRoot: true}"}.String(),
			input:  deploy{Container: "securityContext: {runAsNonRoot: true, runAsUser: 0}"}.String(), want: []string{`\[container-broken\]`}},
		"a false that is dropped": {
			stored: deploy{PodSpec: "automountServiceAccountToken: false"}.String(), input: deploy{}.String(), last: "1 changed, 1 rollout"},
		"a reference that is no longer optional": {
			stored: readsKey("web", "absent", "k, optional: true"), input: readsKey("web", "absent", "k"), want: []string{`configmap/absent`}},
		"a key of a nodeSelector that is dropped": {
			stored: deploy{Spec: "replicas: 0", PodSpec: "nodeSelector: {a: b, c: d}"}.String(),
			input:  deploy{Spec: "replicas: 0", PodSpec: "nodeSelector: {a: b}"}.String(), last: "1 changed"},
		"a fault that is taken out": {
			stored: deploy{PodSpec: "priorityClassName: gone"}.String(), input: deploy{Image: "busybox:2"}.String(), last: "1 rollout"},
	})
	t.Run("another strategy", func(t *testing.T) {
		changeCase{stored: onePod + mounts.String(), then: bind, input: recreated.String()}.run(t, appliers["client-side"])
	})
}

// Only a dry run shows most of these, so the role view is told that none was made.
func TestAnObjectThatTheAPIServerRefuses(t *testing.T) {
	const last = "0 errors.* not checked: .*what the API server would refuse, where you may not make the dry run|1 error"
	none := []string{}
	secret := func(value string) string {
		return fixture.Object("v1", "Secret", "login", "data: {other: c2VjcmV0, token: "+value+"}")
	}
	runChanges(t, map[string]changeCase{
		"an invalid value": {input: deploy{Spec: "minReadySeconds: -1"}.String(), last: last, wantAsViewer: none,
			want: []string{`:6: error: deployment/web: \[invalid\] spec.minReadySeconds: the API server refuses this: Invalid value`}},
		"an unknown field": {input: deploy{Container: "comand: [x]"}.String(), last: last, wantAsViewer: none,
			want: []string{`\[invalid\] spec.template.spec.containers\[0\].comand: the API server has no such field`}},
		"an unknown field in an update": {stored: deploy{}.String(), input: deploy{Spec: "replcas: 2"}.String(), last: last, wantAsViewer: none,
			want: []string{`\[invalid\] spec.replcas: the API server has no such field`}},
		"a Secret, which is not quoted": {stored: secret("eA=="), input: secret("'not base64'"), args: []string{"--secrets"}, last: last,
			want: []string{`secret/login: \[invalid\] data.token: this has a bad value: illegal base64[^{]*$`}},
		"a placeholder, beside a Service": {stored: deploy{}.String() + serviceTo("web", "80"), input: deploy{Spec: "replicas: $COUNT"}.String(),
			want: []string{`\[invalid\] spec.replicas: this is a string, but must be a whole number`}},
		"a number for a string": {input: deploy{Container: "env: [{name: PORT, value: 80}]"}.String(),
			want: []string{`\[invalid\] spec.template.spec.containers\[0\].env\[0\].value: .*put it in quotes`}},
		"a Service that becomes headless": {stored: fixture.Object("v1", "Service", "s", "spec: {ports: [{port: 80}]}"),
			input: fixture.Object("v1", "Service", "s", "spec: {clusterIP: None, ports: [{port: 80}]}"), want: []string{`spec.clusterIP: `}},
		"a version that is gone": {input: strings.Replace(deploy{Kind: "CronJob"}.String(), "batch/v1", "batch/v1beta1", 1),
			want: []string{`error: .*apiVersion: the cluster has no kind "CronJob" in the apiVersion "batch/v1beta1"; use batch/v1`}},
		"a kind with no CRD": {input: fixture.Object("example.com/v1", "Gadget", "g", ""), want: []string{`error: .* no kind "Gadget"`}},
		"an absent namespace": {input: deploy{Metadata: "namespace: NS-absent"}.String(),
			want: []string{`error: .*namespace \S+-absent does not exist`}},
		"a Pod over a LimitRange, with a new account": {
			stored: fixture.Object("v1", "LimitRange", "small", "spec: {limits: [{type: Container, max: {memory: 1Gi}}]}"),
			input: fixture.Object("v1", "ServiceAccount", "shop", "") +
				deploy{PodSpec: "serviceAccountName: shop", Container: "resources: {limits: {memory: 2Gi}}"}.String(),
			want: []string{`\[pod-refused\] .*maximum memory usage`}, wantAsViewer: none},
		"an object that Sluice's webhook denies": {
			then: func(_ *testing.T, ns *harness.Namespace) { ns.SetMode("enforce") }, input: conf + service("Deployment", "web", "", clash),
			want: []string{`error: deployment/web: \[mount-repeated\]`}},
	}, "client-side")
}

func TestAnUnchangedManifestIsNoRollout(t *testing.T) {
	t.Parallel()
	manifests := fixture.ConfigMap("app", "k") + serviceTo("web", "http") + ingressToWeb + statefulSet("1024Mi") +
		deploy{Kind: "Job"}.String() + deploy{Kind: "CronJob"}.String() + deploy{Kind: "DaemonSet", Name: "agent"}.String() +
		deploy{Kind: "Pod", Name: "bare"}.String() + operation("load", "") +
		fixture.Object("autoscaling/v1", "HorizontalPodAutoscaler", "web",
			"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}") +
		deploy{
			PodSpec: "nodeSelector: {}, hostNetwork: false, tolerations: null, " +
				"volumes: [{name: t, projected: {sources: [{serviceAccountToken: {path: t}}]}}]",
			Container: "ports: [{name: http, containerPort: 80}], resources: {requests: {cpu: 0.5, memory: 1024Mi}}, args: [], " +
				"readinessProbe: {httpGet: {port: http}}, env: [{name: E, value: ''}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]",
		}.String()
	const last = "0 warnings; 11 unchanged, 0 rollouts"
	for by, applier := range appliers {
		t.Run(by, func(t *testing.T) {
			t.Parallel()
			changeCase{stored: manifests, input: manifests, last: last, then: func(t *testing.T, ns *harness.Namespace) {
				ns.MustKubectl("rollout", "restart", "deployment/web")
				ns.MustKubectl("scale", "deployment/web", "--replicas=2")
				exported := ns.MustKubectl("get", "cm,svc,ing,sts,job,cj,ds,pod,operation,hpa,deploy", "--output=yaml")
				for _, as := range []string{"--as=", asViewer(t)} {
					if got := sluiceAt(t, suite.Kubeconfig, exported, "check", "--live", "-f", "-", as); !strings.Contains(got.Stdout, last) {
						t.Errorf("%s: the export gives %+v", as, got)
					}
				}
			}}.run(t, applier)
		})
	}
}

func TestAnUnchangedKustomizationIsNoChange(t *testing.T) {
	t.Parallel()
	ns, folder := suite.Namespace(t), t.TempDir()
	harness.Must(t, errors.Join(os.WriteFile(filepath.Join(folder, "web.yaml"), []byte(readsKey("web", "app", "k")), 0o600),
		os.WriteFile(filepath.Join(folder, "kustomization.yaml"),
			[]byte("resources: [web.yaml]\nconfigMapGenerator: [{name: app, literals: [k=v]}]"), 0o600)))
	ns.MustKubectl("apply", "--kustomize", folder)
	for _, as := range []string{"--as=", asViewer(t)} {
		if got := sluice(t, ns, "check", "--live", "-k", folder, as); !strings.Contains(got.Stdout, "0 warnings; 2 unchanged, 0 rollouts") {
			t.Errorf("%s: %+v", as, got)
		}
	}
}

// The applier still owns a field that a webhook has changed on its way in.
func TestWhatAWebhookHasChangedIsNoEdit(t *testing.T) {
	t.Parallel()
	written := deploy{Kind: "Job"}.String()
	changeCase{input: written, last: "1 unchanged", then: func(t *testing.T, ns *harness.Namespace) {
		_, raw := fixture.JSON(t, written)
		annotations := fmt.Sprintf("annotations: {%s: %q}", corev1.LastAppliedConfigAnnotation, raw)
		mirrored := deploy{Kind: "Job", Image: "mirror/busybox", Metadata: annotations}
		harness.Must(t, ns.Create(mirrored.String()).Err)
	}}.run(t, nil)
}

func TestPruning(t *testing.T) {
	labelled := func(manifest string) string {
		return strings.Replace(manifest, "metadata: {name:", "metadata: {labels: {of: shop}, name:", 1)
	}
	release := func(hash string) string {
		return labelled(fixture.ConfigMap("app-"+hash, "k")) + labelled(readsKey("web", "app-"+hash, "k"))
	}
	prune, old, next := []string{"--prune", "-l", "of=shop"}, release("5d8f7c9b64"), release("7h2k9m4t6b")
	worker := readsKey("worker", "app-5d8f7c9b64", "k")
	runChanges(t, map[string]changeCase{
		"its only user moves on": {stored: old, then: runPods("web"), input: next, args: prune, last: "1 new, 1 changed, 1 pruned, 1 rollout"},
		"a user outside stays": {stored: old + worker, input: next, args: prune,
			want: []string{`warning: configmap/app-5d8f7c9b64: \[still-used\] .*pruning this breaks deployment/worker, since afterwards config`}},
		"a user in the input stays": {stored: old, input: labelled(readsKey("web", "app-5d8f7c9b64", "k")), args: prune,
			want: []string{`deployment/web: .*once it is pruned, configmap/app-5d8f7c9b64 does not exist; keep it in the input`}},
		"without the flag": {stored: old + worker, input: next, last: "1 new, 1 changed, 1 rollout"},
		"a workload under a Service": {
			stored: old + serviceTo("web", "80"), then: runPods("web"), input: labelled(fixture.ConfigMap("app-5d8f7c9b64", "k")), args: prune,
			want: []string{`deployment/web: \[service-unmatched\] .*pruning this breaks service/web`}},
		"what Argo CD keeps": {input: next, args: prune, last: "2 new, 0 rollouts", stored: readsKey("worker", "kept", "k") +
			labelled(fixture.ConfigMap("kept, annotations: {argocd.argoproj.io/sync-options: Prune=false}", "k"))},
		"what nobody has applied": {stored: readsKey("worker", "made", "k"), input: next, args: prune, last: "2 new, 0 rollouts",
			then: func(t *testing.T, ns *harness.Namespace) {
				harness.Must(t, ns.Create(labelled(fixture.ConfigMap("made", "k"))).Err)
			}},
	}, "client-side", "server-side")
}

func TestSecretsAndHooksOfAChange(t *testing.T) {
	uses := func(kind, metadata, secret string) string {
		return deploy{Kind: kind, Metadata: metadata,
			Container: "env: [{name: V, valueFrom: {secretKeyRef: {name: " + secret + ", key: k}}}]"}.String()
	}
	secret := func(metadata, key string) string {
		return fixture.Object("v1", "Secret", "login"+metadata, "stringData: {"+key+": x}")
	}
	hook := func(events, weight string) string {
		return fmt.Sprintf("annotations: {helm.sh/hook: '%s', helm.sh/hook-weight: '%s'}", events, weight)
	}
	harness.InstallStandIn(t, suite.Namespace(t), "external-secrets.io", "v1", "ExternalSecret")
	maker := fixture.Object("external-secrets.io/v1", "ExternalSecret", "vault", "spec: {target: {name: login}}")
	creator := fixture.Object("v1", "ServiceAccount", "certs", "") +
		fixture.Object("rbac.authorization.k8s.io/v1", "Role", "certs", `rules: [{apiGroups: [""], resources: [secrets], verbs: [create]}]`) +
		fixture.Object("rbac.authorization.k8s.io/v1", "RoleBinding", "certs",
			"roleRef: {kind: Role, name: certs}\nsubjects: [{kind: ServiceAccount, name: certs}]")
	none, absent, web := []string{}, []string{`secret/login does not exist`}, uses("", "", "login")
	otherUser := strings.NewReplacer("web", "worker", "key: k", "key: other").Replace(web)
	early := uses("Job", hook("pre-install,pre-upgrade", "0"), "login")
	runChanges(t, map[string]changeCase{
		"absent":             {input: web, want: absent, wantAsViewer: none},
		"an absent pull one": {input: creator + deploy{PodSpec: "imagePullSecrets: [{name: login}]"}.String(), want: absent, wantAsViewer: none},
		"keys are not read":  {stored: secret("", "other"), input: web, last: "secrets, without --secrets$"},
		"keys are read": {stored: secret("", "other"), input: web, args: []string{"--secrets"}, want: []string{`has no key "k"`},
			wantAsViewer: none, last: "1 warning|secrets, which you may not read"},
		"a key that a user outside needs": {stored: secret("", "k") + web, input: secret("", "other"),
			want: []string{`secret/login: \[still-used\] stringData: this breaks deployment/web`}},
		"a key that another has added": {stored: secret("", "k") + otherUser + web, input: secret("", "other") + web},
		"an Ingress with an issuer": {input: web + fixture.Object("networking.k8s.io/v1", "Ingress",
			"i, annotations: {cert-manager.io/issuer: ca}",
			"spec: {tls: [{secretName: login}], rules: [{host: example.com}]}")},
		"a maker in the input":   {input: web + maker},
		"a maker in the cluster": {stored: maker, input: web},
		"a Pod that may make it": {input: web + creator, last: "secret/login, which a Pod of the change may create|without --secrets"},
		"a hook before its ConfigMap": {
			input: fixture.ConfigMap("app", "k") + strings.Replace(strings.Replace(early, "secretKeyRef", "configMapKeyRef", 1), "login", "app", 1),
			want:  []string{`job/web: .*configmap/app does not exist when this hook runs, since Helm applies it only afterwards`}},
		"a hook before its Secret":   {input: secret("", "k") + early, want: absent},
		"a hook after a lighter one": {input: secret(", "+hook("pre-install", "-1"), "k") + early},
		"a hook of an upgrade":       {stored: secret("", "k") + web, input: secret("", "k") + web + early},
		"a hook at the end":          {input: secret("", "k") + uses("Job", hook("post-install", "0"), "login")},
		"a test":                     {input: deploy{}.String() + uses("Pod", hook("test", "0"), "login"), last: "1 hook of other events"},
	}, "client-side")
}
