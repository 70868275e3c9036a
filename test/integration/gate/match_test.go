package gate

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// reviewsIn returns how many reviews of this process have been in a stage. A test that calls it must not be parallel.
func reviewsIn(t *testing.T, stage string) (count int) {
	t.Helper()
	families, err := metrics.Registry.Gather()
	harness.Must(t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == "sluice_review_stage_seconds" && series.GetLabel()[0].GetValue() == stage {
				count += int(series.GetHistogram().GetSampleCount()) //nolint:gosec // It is small.
			}
		}
	}
	return count
}

func TestEachStageOfAReviewIsTimed(t *testing.T) {
	ns := suite.Namespace(t)
	stages := []string{"decode", "dry-run", "look-up", "rules", "defaults"}
	counts := func() (all []int) {
		for _, stage := range stages {
			all = append(all, reviewsIn(t, stage))
		}
		return all
	}
	want := counts()
	for i := range 4 { // The gate sets no default.
		want[i]++
	}
	ns.MustApply(uses("Deployment", "web", "absent"))
	if got := counts(); !slices.Equal(got, want) {
		t.Errorf("the stages %v have the counts %v, want %v", stages, got, want)
	}
}

func TestWhichCreatesReachTheGate(t *testing.T) {
	const owned = "ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: o, uid: o, controller: true}]"
	ns := suite.Namespace(t)
	for _, kind := range []string{"Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"} {
		for _, annotations := range []string{"", "after: job/a"} {
			for _, metadata := range []string{"", owned} {
				want, before := 1, reviewsIn(t, "decode")
				if metadata == owned && (kind == "Pod" || kind == "ReplicaSet") {
					want = 0
				}
				harness.Must(t, ns.DryRun(fixture.Workload{Kind: kind, Name: "x", Annotations: annotations, Metadata: metadata}.String()).Err)
				if got := reviewsIn(t, "decode") - before; got != want {
					t.Errorf("a %s with %q and %q has led to %d reviews, want %d", kind, annotations, metadata, got, want)
				}
			}
		}
	}
}

func TestWhichUpdatesReachTheGate(t *testing.T) {
	const (
		label    = "metadata: {labels: {a: b}}"
		annotate = "metadata: {annotations: {sluice.dev/after: job/b}}"
		newImage = "spec: {template: {spec: {containers: [{name: c, image: j}]}}}"
	)
	for _, c := range []struct {
		kind, patch string
		reviews     int
	}{
		{"Deployment", newImage, 1},
		{"Deployment", "spec: {replicas: 5}", 1},
		{"Deployment", "spec: {strategy: {type: Recreate, rollingUpdate: null}}", 1},
		{"Deployment", "spec: {replicas: 0}", 0},
		{"Deployment", label, 0},
		{"Deployment", annotate, 0},
		{"StatefulSet", "spec: {updateStrategy: {type: OnDelete, rollingUpdate: null}}", 1},
		{"DaemonSet", newImage, 1},
		{"DaemonSet", label, 0},
		{"ReplicaSet", newImage, 1},
		{"CronJob", "spec: {jobTemplate: {spec: {backoffLimit: 1}}}", 1},
		{"CronJob", "spec: {suspend: true}", 0},
		{"Job", "spec: {suspend: true}", 0},
		{"Pod", label, 0},
		{"Pod", annotate, 0},
	} {
		ns := suite.Namespace(t)
		object, before := ns.MustApply(fixture.Of(c.kind, "x", "after: job/a")).Objects[0], reviewsIn(t, "decode")
		patch, err := yaml.YAMLToJSON([]byte(c.patch))
		harness.Must(t, err)
		harness.Must(t, ns.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, patch)))
		if got := reviewsIn(t, "decode") - before; got != c.reviews {
			t.Errorf("%s on a %s has led to %d reviews, want %d", c.patch, strings.ToLower(c.kind), got, c.reviews)
		}
	}
}
