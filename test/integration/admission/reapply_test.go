package admission

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

var (
	clientSide = []string{"apply", "--filename=-"}
	serverSide = []string{"apply", "--filename=-", "--server-side"}
	replace    = []string{"replace", "--filename=-"}
)

// stored reads the object that a manifest names.
func stored(t *testing.T, ns *harness.Namespace, manifest string) *unstructured.Unstructured {
	t.Helper()
	_, raw := fixture.JSON(t, manifest)
	object := &unstructured.Unstructured{}
	harness.Must(t, object.UnmarshalJSON(raw))
	harness.Must(t, ns.Read(object.GetName(), object))
	return object
}

func TestAReleaseIsHeldAgainAfterARollback(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		for _, apply := range [][]string{clientSide, serverSide} {
			t.Run(kind, func(t *testing.T) {
				t.Parallel()
				ns := suite.Namespace(t)
				// The releases differ in nothing but their annotations, so no other change can bring the second one back.
				one, two := fixture.Of(kind, "db", "after: cm/one"), fixture.Of(kind, "db", "after: cm/two; reads: d")
				template := func() any { return stored(t, ns, one).Object["spec"].(map[string]any)["template"] }
				harness.Must(t, ns.KubectlWithInput(one, apply...).Err)
				first := template()
				harness.Must(t, ns.KubectlWithInput(two, apply...).Err)
				second := template()

				undo, err := json.Marshal([]any{map[string]any{"op": "replace", "path": "/spec/template", "value": first}})
				harness.Must(t, err)
				ns.MustKubectl("patch", kind, "db", "--type=json", "--patch="+string(undo))
				if diff := cmp.Diff(first, template()); diff != "" {
					t.Errorf("after the rollback (-want +got):\n%s", diff)
				}
				harness.Must(t, ns.KubectlWithInput(two, apply...).Err)
				if diff := cmp.Diff(second, template()); diff != "" {
					t.Errorf("after %q (-want +got):\n%s", apply, diff)
				}
			})
		}
	}
}

func TestAnUnchangedManifestChangesNothing(t *testing.T) {
	t.Parallel()
	const (
		prefers = "preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: %s, operator: Exists}]}}]"
		noToken = "automountServiceAccountToken: false, "
	)
	// The API server refuses to replace a Job whose selector it has generated.
	job := func(annotations string) string {
		w := manifest{Kind: "Job", Name: "w", Annotations: "after: cm/a", Spec: "manualSelector: true, selector: {matchLabels: {a: b}}"}
		return strings.Replace(w.String(), "template: {", "template: {metadata: {labels: {a: b}, annotations: "+annotations+"}, ", 1)
	}
	deployment := func(annotations string) string {
		w := manifest{Kind: "Deployment", Name: "w", Annotations: "after: cm/a", PodSpec: "affinity: null"}
		return strings.Replace(w.String(), "{labels:", "{annotations: "+annotations+", labels:", 1)
	}
	pod := func(spec string) string {
		return manifest{Kind: "Pod", Name: "w", Annotations: "reads: d", PodSpec: noToken + spec}.String()
	}
	dataset := func(disks ...string) string {
		return fixture.Dataset("d", "spec: {"+strings.TrimSuffix(either("disk", disks...), "}")+", "+fmt.Sprintf(prefers, "fast")+"}}")
	}
	exported := "{sluice.dev/after: cm/old, sluice.dev/copied: sluice.dev/after=" + text.Digest("cm/old") + "}"
	for name, c := range map[string]struct {
		manifest  string
		release   bool
		noReplace bool
	}{
		"Job with empty annotations":        {manifest: job("null")},
		"Job with an overruled annotation":  {manifest: job("{sluice.dev/after: cm/b}")},
		"Deployment with empty annotations": {manifest: deployment("null")},
		"exported Deployment":               {manifest: deployment(exported), noReplace: true},
		"held Pod with empty fields":        {manifest: pod("affinity: null, schedulingGates: null")},
		"held Pod with a preference":        {manifest: pod("affinity: {nodeAffinity: {" + fmt.Sprintf(prefers, "own") + "}}")},
		"held Pod with terms":               {manifest: pod("affinity: {" + either("zone", "a", "b") + "}")},
		"released Pod with terms":           {manifest: pod("affinity: {" + either("zone", "a", "b") + "}"), release: true},
	} {
		for way, again := range map[string][2][]string{
			"client-side": {clientSide, clientSide}, "server-side": {serverSide, serverSide}, "replace": {clientSide, replace},
		} {
			if way == "replace" && c.noReplace {
				continue
			}
			t.Run(name+" "+way, func(t *testing.T) {
				t.Parallel()
				ns := suite.Namespace(t)
				ns.MustApply(dataset("ssd", "nvme"))
				harness.Must(t, ns.KubectlWithInput(c.manifest, again[0]...).Err)
				if c.release {
					ns.Patch("w", &corev1.Pod{}, "spec: {schedulingGates: null}")
					harness.Must(t, ns.Released("w")())
				}
				ns.MustApply(dataset("tape"))
				state := func() []any {
					object := stored(t, ns, c.manifest)
					return []any{object.Object["spec"], object.GetAnnotations()[v1alpha1.AnnotationPlaced]}
				}
				before := state()
				harness.Must(t, ns.KubectlWithInput(c.manifest, again[1]...).Err)
				if diff := cmp.Diff(before, state()); diff != "" {
					t.Errorf("(-before +after):\n%s", diff)
				}
			})
		}
	}
}

func TestAnEditedAffinityIsStillRefused(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	pod := func(zone string) string {
		return manifest{Kind: "Pod", Name: "p", Annotations: "reads: d", PodSpec: "affinity: {" + either("zone", zone) + "}"}.String()
	}
	ns.MustApply(fixture.Dataset("d", "spec: {"+either("disk", "ssd")+"}") + pod("a"))
	if err := ns.Apply(pod("b")).Err; err == nil || !strings.Contains(err.Error(), "only additions are allowed") {
		t.Errorf("got %v, want the API server's refusal", err)
	}
}
