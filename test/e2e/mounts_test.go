//go:build e2e && shared

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

// mountLayouts is cases/mounts.yaml.
type mountLayouts struct {
	Objects []json.RawMessage
	Volumes map[string]corev1.VolumeSource
	Cases   []mountLayout
}

type mountLayout struct {
	Name, Node, Expect string
	Mounts             []corev1.VolumeMount
	Init               *struct {
		Command []string
		Mounts  []corev1.VolumeMount
	}
}

func (l mountLayout) pod(name string, volumes map[string]corev1.VolumeSource) *corev1.Pod {
	container := func(name string, command []string, mounts []corev1.VolumeMount) []corev1.Container {
		return []corev1.Container{
			{Name: name, Image: "busybox", ImagePullPolicy: corev1.PullIfNotPresent, Command: command, VolumeMounts: mounts},
		}
	}
	spec := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: container("main", []string{"true"}, l.Mounts)}
	mounts := l.Mounts
	if l.Init != nil {
		spec.InitContainers = container("init", l.Init.Command, l.Init.Mounts)
		mounts = slices.Concat(mounts, l.Init.Mounts)
	}
	for _, mount := range mounts {
		if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
			spec.Volumes = append(spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: volumes[mount.Name]})
		}
	}
	return &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
}

var ruleOfFinding = regexp.MustCompile(`\[([a-z-]+)\] (?:spec|metadata)\.`)

func TestEveryMountLayoutGetsItsVerdict(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(harness.Shared(t, "cases", "mounts.yaml"))
	harness.Must(t, err)
	var layouts mountLayouts
	harness.Must(t, yaml.UnmarshalStrict(text, &layouts))
	if len(layouts.Cases) == 0 {
		t.Fatal("mounts.yaml has no cases")
	}
	ns := cluster.Namespace(t)
	for _, object := range layouts.Objects {
		ns.MustApply(string(object))
	}

	for i, layout := range layouts.Cases {
		t.Run(layout.Name, func(t *testing.T) {
			manifest, err := yaml.Marshal(layout.pod(fmt.Sprint("case-", i), layouts.Volumes))
			harness.Must(t, err)
			out := ns.KubectlWithInput(string(manifest), "apply", "--filename=-")

			var rules []string
			for _, match := range ruleOfFinding.FindAllStringSubmatch(out.Stderr, -1) {
				rules = append(rules, match[1])
			}
			if diff := cmp.Diff(layout.Expect, strings.Join(slices.Compact(rules), ", ")); diff != "" {
				t.Errorf("rules (-want +got):\n%s\nkubectl said: %s", diff, out.Stderr)
			}
			if want := layout.Expect == "mount-repeated" || layout.Expect == "mount-broken"; (out.Err != nil) != want {
				t.Errorf("want denied = %t; kubectl said: %s%s", want, out.Stdout, out.Stderr)
			}
			if layout.Expect == "" && out.Stderr != "" {
				t.Errorf("want no word; kubectl said: %s", out.Stderr)
			}
		})
	}
}

func TestOrdinaryManifestsPassWithoutAWord(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(sandbox.Path("test", "e2e", "testdata", "ordinary", "*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no manifests: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			ns := cluster.Namespace(t, "strict") // the mode that has the most to say
			reserveVolumes(t, ns, "shared", "data-db-0")
			if out := ns.Kubectl("apply", "--filename", file); out.Err != nil || out.Stderr != "" {
				t.Fatalf("kubectl apply said: %s", out.Stderr)
			}
			// The defaults that the first apply brought must not show as drift.
			if out := ns.Kubectl("diff", "--filename", file); out.Err != nil || out.Stderr != "" {
				t.Errorf("kubectl diff said: %s%s", out.Stdout, out.Stderr)
			}
		})
	}
}
