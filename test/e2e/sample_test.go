//go:build e2e && shared

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// sampled is a file of cases/sample: a public report that was found by its symptom. Its Names is a regular expression.
type sampled struct {
	failure
	Foreseeable   bool
	GivenForSound []json.RawMessage
}

// pushSampleImages fills the test cluster's registry, and has a node pull from it.
func pushSampleImages(t *testing.T) {
	t.Helper()
	for image, flags := range map[string][]string{
		"web:1.0": nil, "web:1.1": nil, "nonroot:1.0": {"--user", "1000"}, "arm:1.0": {"--arch", "arm64"},
		"server:1.0": {"--cmd", "httpd -f -p 8080", "--port", "8080"},
	} {
		harness.Must(t, cluster.Exec("", harness.Shared(t, "bin", "cluster"), append([]string{"push", "registry.test/shop/" + image},
			flags...)...).Err)
	}
	harness.Must(t, cluster.Exec("", harness.Shared(t, "bin", "cluster"), "push", "private.test/shop/web:1.0").Err)
	cluster.Namespace(t).MustApply(fixture.Workload{Kind: "Job", Name: "pull", Image: "registry.test/shop/web:1.0"}.String())
}

func TestTheDefaultInstallNamesMostOfTheSample(t *testing.T) {
	files, err := filepath.Glob(harness.Shared(t, "cases", "sample", "*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no case: %v", err)
	}
	pushSampleImages(t)
	r, probe := newRelease(t, "helm", "sluice", system), cluster.Namespace(t)
	ca := cluster.Kubectl("get", "configmap/registry-ca", "--namespace=kube-public", `--output=jsonpath={.data.ca\.crt}`)
	caFile := filepath.Join(t.TempDir(), "ca.crt")
	harness.Must(t, errors.Join(ca.Err, os.WriteFile(caFile, []byte(ca.Stdout), 0o600)))
	r.helm(r.upgradeTo(thisBuild(), "--set-file=registryCA="+caFile, "--set=patience="+samplePatience)...)
	// The kubelet reports its images about twice a minute.
	harness.EventuallyWithin(t, 3*time.Minute, func() error {
		for range 10 {
			if len(probe.DryRun(fixture.Workload{Kind: "Job", Name: "j", Image: "registry.test/shop/web:0"}.String()).Warnings) == 0 {
				return errors.New("not every replica asks the registry yet")
			}
		}
		return nil
	})

	t.Run("at apply", func(t *testing.T) { dryRunTheSample(t, files) })
	t.Run("after the apply", func(t *testing.T) { applyTheSample(t, files) })
}

func dryRunTheSample(t *testing.T, files []string) {
	var foreseeable, named atomic.Int32
	var storage sync.Mutex
	t.Run("cases", func(t *testing.T) {
		for _, file := range files {
			content, err := os.ReadFile(file)
			harness.Must(t, err)
			t.Run(filepath.Base(file), func(t *testing.T) {
				t.Parallel()
				if bytes.Contains(bytes.ToLower(content), []byte("volumeclaim")) {
					storage.Lock()
					t.Cleanup(storage.Unlock)
				}
				if counts, found := runSampled(t, content); counts {
					if foreseeable.Add(1); found {
						named.Add(1)
					}
				}
			})
		}
	})
	t.Logf("%d of %d foreseeable cases are named at apply", named.Load(), foreseeable.Load())
	if named.Load()*10 < foreseeable.Load()*7 {
		t.Error("that is less than 7 in 10")
	}
}

// runSampled fails the test for a word on a sound twin, or on a case that nothing can foresee.
func runSampled(t *testing.T, content []byte) (foreseeable, named bool) {
	findings := func(ns *harness.Namespace, manifest json.RawMessage) []string {
		out := ns.KubectlWithInput(string(manifest), "apply", "--filename=-", "--dry-run=server")
		found := regexp.MustCompile(`\[[a-z-]+\] \S+: .*`).FindAllString(out.Stderr, -1)
		if len(found) == 0 {
			harness.Must(t, out.Err)
		}
		return found
	}
	ns, s := prepareSampled(t, content, false)
	found := findings(ns, s.Apply)
	t.Log(strings.Join(found, "\n"))
	if s.GivenForSound != nil {
		ns, _ = prepareSampled(t, content, true)
	}
	if !s.Foreseeable {
		s.Sound = s.Apply
	}
	if s.Sound != nil {
		if got := findings(ns, s.Sound); len(got) > 0 {
			t.Errorf("the sound twin got %q", got)
		}
	}
	return s.Foreseeable, regexp.MustCompile(s.Names).MatchString(harness.Unnamed(strings.Join(found, "\n")))
}
