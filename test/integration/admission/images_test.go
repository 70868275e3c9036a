package admission

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/registries"
)

func job(image, podSpec string) string {
	return manifest{Kind: "Job", Name: "w", Image: image, PodSpec: podSpec}.String()
}

// startRegistry restarts Sluice with a registry's CA, and gives the cluster a node that has pulled from it.
func startRegistry(t *testing.T, reviewTime time.Duration) (*registries.Registry, *harness.Namespace) {
	t.Helper()
	r, o, ns := registries.Start(t), suite.Options, suite.Namespace(t, "strict")
	harness.Must(t, o.Registries.AddCA(r.CAFile))
	o.ReviewTime = reviewTime
	suite.StartAdmissionWith(t, o)
	r.Push("web:1.0", registries.Image{})
	admitted(t, ns.DryRun(job(r.Host+"/web:0.9", "")))
	if got := r.Requests(""); len(got) > 0 {
		t.Fatalf("before a node has pulled from it, the registry got %q", got)
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "has-pulled"}, Status: corev1.NodeStatus{
		Images: []corev1.ContainerImage{{Names: []string{r.Host + "/other:1"}}}, NodeInfo: corev1.NodeSystemInfo{OperatingSystem: "linux",
			Architecture: "amd64"},
	}}
	harness.Must(t, suite.Client.Create(t.Context(), node))
	t.Cleanup(func() { harness.Must(t, suite.Kubectl("delete", "node", node.Name).Err) })
	ns.UpdateStatus(node.Name, node, func() { node.Spec.Taints = nil })
	harness.Eventually(t, func() error {
		if got := ns.DryRun(job(r.Host+"/web:0.9", "")); !strings.Contains(fmt.Sprint(got.Warnings), "[image-unusable]") {
			return errors.Join(got.Err, fmt.Errorf("got the warnings %q", got.Warnings))
		}
		return nil
	})
	return r, ns
}

func TestImagesAreJudgedByTheirRegistryAndNeverDenied(t *testing.T) {
	r, ns := startRegistry(t, 0)
	admitted(t, ns.DryRun(job(r.Host+"/web:1.0", "")))
	admitted(t, ns.Create(job(r.Host+"/web:1.1", "")),
		`has no tag "1.1", so the image cannot be pulled; push that tag, or correct it (the nearest tag is 1.0)`)
	arm := r.Push("arm:1", registries.Image{Platform: "linux/arm64"})
	admitted(t, ns.DryRun(strings.ReplaceAll(job(arm, "nodeName: has-pulled"), "name: w", "name: arm")), "run linux/amd64")
	admitted(t, ns.User().DryRun(strings.ReplaceAll(job(arm, "nodeName: has-pulled"), "name: w", "name: arm")), "run another platform")

	pod := "template: {spec: {restartPolicy: %s, containers: [{name: c, image: " + r.Host + "/web:2}]}}"
	admitted(t, ns.DryRun(fixture.Object("sluice.dev/v1alpha1", "Operation", "o", "spec: {jobTemplate: {spec: {"+fmt.Sprintf(pod,
		"Never")+"}}}")),
		"[image-unusable] spec.jobTemplate.spec.template.spec.containers[0].image")
	admitted(t, ns.DryRun(fixture.Object("sluice.dev/v1alpha1", "PoolSet", "p", "spec: {pools: [{name: a, "+fmt.Sprintf(pod, "Always")+"}]}")),
		"[image-unusable] spec.pools[0].template.spec.containers[0].image")

	asked := len(r.Requests(""))
	ns.Patch(ns.Name, &corev1.Namespace{}, "metadata: {annotations: {sluice.dev/rules: image-unusable=off}}")
	harness.Eventually(t, func() error {
		if got := ns.DryRun(manifest{Kind: "Pod", Name: "p", Image: r.Host + "/web:2"}.String()); len(got.Warnings) > 0 {
			return fmt.Errorf("got the warnings %q", got.Warnings)
		}
		asked = len(r.Requests(""))
		return nil
	})
	admitted(t, ns.DryRun(manifest{Kind: "Pod", Name: "p", Image: r.Host + "/web:3"}.String()))
	if got := r.Requests("")[asked:]; len(got) > 0 {
		t.Errorf("with the rule off, the registry got %q", got)
	}
}

func TestAPullSecretIsUsedOnlyForWhoMayReadIt(t *testing.T) {
	r, ns := startRegistry(t, 0)
	r.Intercept(registries.Login("u", "right"))
	for _, password := range []string{"right", "wrong"} {
		ns.MustKubectl("create", "secret", "docker-registry", password, "--docker-server="+r.Host, "--docker-username=u",
			"--docker-password="+password)
	}
	with := func(secret, tag string) string {
		return job(r.Host+"/web:"+tag, "imagePullSecrets: [{name: "+secret+"}]")
	}
	admitted(t, ns.DryRun(with("right", "1.0")))
	admitted(t, ns.DryRun(with("right", "2.0")), "the nearest tag is 1.0")
	admitted(t, ns.DryRun(with("wrong", "1.0")), "the registry refuses the login in secret/wrong")
	deployer := ns.User(rbacv1.PolicyRule{APIGroups: []string{"batch"}, Resources: []string{"jobs"}, Verbs: []string{"create", "patch"}})
	admitted(t, deployer.DryRun(with("right", "2.0")))
}

func TestAReviewEndsThoughTheRegistryHangs(t *testing.T) {
	r, ns := startRegistry(t, 4*time.Second)
	r.Intercept(registries.Hang)
	for _, tag := range []string{"2", "3"} {
		// The other finding shows that Sluice has answered, and not the failurePolicy.
		admitted(t, ns.DryRun(job(r.Host+"/web:"+tag, "nodeSelector: {a: b}")), "[unschedulable]")
	}
}

func TestNoNamespaceTurnsTheRequestsBackOn(t *testing.T) {
	r, o, ns := registries.Start(t), suite.Options, suite.Namespace(t)
	harness.Must(t, errors.Join(o.Registries.AddCA(r.CAFile), o.Registries.AddHost(r.Host)))
	o.Rules = validate.Levels{validate.ImageUnusable: validate.RuleOff}
	ns.Patch(ns.Name, &corev1.Namespace{}, "metadata: {annotations: {sluice.dev/rules: image-unusable=warn}}")
	suite.StartAdmissionWith(t, o)
	admitted(t, ns.DryRun(job(r.Host+"/web:1", "")))
	if got := r.Requests(""); len(got) > 0 {
		t.Errorf("the registry got %q", got)
	}
}
