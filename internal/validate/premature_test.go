package validate_test

import (
	"testing"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
)

const ofHelm = "labels: {app.kubernetes.io/managed-by: Helm}"

func TestWhatTheRestOfTheApplyWillBring(t *testing.T) {
	const missing = "[reference-missing]"
	accounts := fixture.Object("v1", "ServiceAccount", "default", "")
	as := func(account, metadata string) string {
		return manifest{Kind: "Deployment", Name: "cart", Metadata: metadata, PodSpec: "serviceAccountName: " + account}.String()
	}
	uses := func(name, metadata string) string {
		return manifest{Kind: "Deployment", Name: "w", Metadata: metadata, Container: "envFrom: [{configMapRef: {name: " + name + "}}]"}.String()
	}
	after := func(target, metadata string) string {
		return manifest{Kind: "Deployment", Name: "w", Metadata: metadata, Annotations: "after: " + target}.String()
	}
	expect(t, map[string]example{
		"an account of its own name": {object: as("cart", ""), around: accounts, admission: true},
		"of another name":            {object: as("carts", ""), around: accounts, admission: true, want: say(missing)},
		"which Helm would have sent": {object: as("cart", ofHelm), around: accounts, admission: true, want: say(missing)},
		"which strict still wants": {object: as("cart", ""), around: accounts, admission: true, mode: validate.Strict,
			want: say("!" + missing)},
		"which never came": {object: as("cart", asStored), around: accounts, want: say(missing)},

		"a generated ConfigMap, in a dry run": {object: uses("conf-7g2h9k4tbm", ""), admission: true, dryRun: true},
		"in the apply itself":                 {object: uses("conf-7g2h9k4tbm", ""), admission: true, want: say(missing)},
		"a plain one, in a dry run":           {object: uses("conf", ""), admission: true, dryRun: true, want: say(missing)},
		"in a dry run of Flux": {object: uses("conf", "labels: {kustomize.toolkit.fluxcd.io/name: a}"), admission: true,
			dryRun: true},

		"a Job of a chart":       {object: after("job/migrate-2", ofHelm), admission: true},
		"a ConfigMap of a chart": {object: after("configmap/c", ofHelm), admission: true, want: say("[dependency-missing]")},
		"a Job of no chart":      {object: after("job/migrate-2", ""), admission: true, want: say("[dependency-missing]")},
	})
}

func TestAnOptionalFileThatAScriptTestsFor(t *testing.T) {
	runs := func(script string, want ...string) example {
		return example{around: fixture.ConfigMap("conf", "other"), want: want, object: manifest{
			Kind: "Job", Name: "w", PodSpec: "volumes: [{name: v, configMap: {name: conf, optional: true}}]",
			Container: "volumeMounts: [{name: v, mountPath: /etc/local.py, subPath: local.py}], args: ['" + script + "']",
		}.String()}
	}
	expect(t, map[string]example{
		"brackets":         runs(`if [[ -f "/etc/local.py" ]]; then cp /etc/local.py /tmp; fi`),
		"test":             runs(`test -f /etc/local.py && . /etc/local.py`),
		"a program's flag": runs(`server -f /etc/local.py`, "[reference-missing]"),
		"another file":     runs(`[ -f /etc/local.pyc ]`, "[reference-missing]"),
	})
}

func TestWhatElseAPodCannotStartWithout(t *testing.T) {
	const field = "[reference-missing] spec.template.spec."
	with := func(podSpec, container, around string, want ...string) example {
		return example{object: manifest{Kind: "Job", Name: "w", PodSpec: podSpec, Container: container}.String(), around: around,
			admission: true, want: want}
	}
	const inline, mounted = "volumes: [{name: v, csi: {driver: store}}]", "volumeMounts: [{name: v, mountPath: /v}]"
	driver := func(name, mode string) string {
		return fixture.Object("storage.k8s.io/v1", "CSIDriver", name, "spec: {volumeLifecycleModes: ["+mode+"]}")
	}
	sets := func(name string) string { return "securityContext: {sysctls: [{name: " + name + ", value: '1'}]}" }
	const refused, unsafe = "[container-broken] spec.template.spec.securityContext.sysctls[0].name: ", "net.core.somaxconn"
	one := node("a", "tuned: 'yes'", "")
	expect(t, map[string]example{
		"a claim that is being deleted": with(mounts, "",
			fixture.Object("v1", "PersistentVolumeClaim", "data, deletionTimestamp: 2026-01-01T00:00:00Z", "status: {phase: Bound}"),
			field+"volumes[0].persistentVolumeClaim.claimName: persistentvolumeclaim/data is being deleted"),
		"a ResourceClaim": with("resourceClaims: [{name: g, resourceClaimName: gpu}]", "", "", field+"resourceClaims[0].resourceClaimName"),
		"its template": with("resourceClaims: [{name: g, resourceClaimTemplateName: gpu}]", "", "",
			field+"resourceClaims[0].resourceClaimTemplateName: resourceclaimtemplate.resource.k8s.io/gpu does not exist"),
		"which exists": with("resourceClaims: [{name: g, resourceClaimTemplateName: gpu}]", "",
			fixture.Object("resource.k8s.io/v1", "ResourceClaimTemplate", "gpu", "")),
		"an inline volume's driver": with(inline, mounted, driver("disk", "Persistent"),
			field+"volumes[0].csi.driver: csidriver/store does not exist"),
		"one for claims alone": with(inline, mounted, driver("store", "Persistent"),
			field+"volumes[0].csi.driver: csidriver/store serves no"),
		"one of its chart": {around: driver("disk", "Persistent"), admission: true, mode: validate.Strict,
			object: manifest{Kind: "Job", Name: "w", Metadata: ofHelm, PodSpec: inline, Container: mounted}.String()},
		"one for inline volumes": with(inline, mounted, driver("store", "Ephemeral")),

		"a safe sysctl":     with(sets("net.ipv4.ip_local_port_range"), "", one),
		"one of the node's": with(sets("vm.max_map_count"), "", "", refused+"every kubelet refuses"),
		"an unsafe one":     with(sets(unsafe), "", one, refused+"the sysctl net.core.somaxconn is unsafe"),
		"on chosen nodes":   with(sets(unsafe)+", nodeSelector: {tuned: 'yes'}", "", one),
		"that a Pod runs with": with(sets(unsafe), "", one+fixture.Object("v1", "Pod", "p",
			"spec: {nodeName: a, "+sets(unsafe)+"}\nstatus: {phase: Running}")),
	})
}

func TestAPreInstallHookThatNeedsItsOwnChart(t *testing.T) {
	hook := func(event string) string {
		return manifest{Kind: "Job", Name: "migrate", Metadata: "annotations: {helm.sh/hook: " + event + "}",
			Container: "envFrom: [{secretRef: {name: db}}]"}.String()
	}
	secret := func(annotations string) string {
		return fixture.Object("v1", "Secret", "db, annotations: {"+annotations+"}", "")
	}
	const late = "[helm-risk] spec.template.spec.containers[0].envFrom[0].secretRef.name: Helm creates secret/db only after this " +
		"pre-install hook"
	expect(t, map[string]example{
		"an ordinary Secret": {object: hook("pre-install"), around: secret(""), want: say(late)},
		"an earlier hook":    {object: hook("pre-install"), around: secret("helm.sh/hook: pre-install, helm.sh/hook-weight: '-5'")},
		"a later hook": {object: hook("pre-install"), around: secret("helm.sh/hook: pre-install, helm.sh/hook-weight: '5'"),
			want: say(late)},
		"one of the cluster's": {object: hook("pre-install")},
		"a post-install hook":  {object: hook("post-install"), around: secret("")},
	})
}
