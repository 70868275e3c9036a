//go:build e2e && shared

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// samplePatience is the patience with which the sample is run, and toldWithin how soon the user must then have been told.
const (
	samplePatience = "45s"
	toldWithin     = 90 * time.Second
)

// applyTheSample really applies each case, and then each sound twin.
func applyTheSample(t *testing.T, files []string) {
	cases := map[string][]byte{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		harness.Must(t, err)
		cases[filepath.Base(file)] = content
	}
	var good atomic.Int32
	awaitSampleGone(t)
	t.Run("faulty", func(t *testing.T) {
		together(t, cases, func(t *testing.T, content []byte) {
			if isToldAndExplained(t, content) {
				good.Add(1)
			}
		})
	})
	if t.Logf("%d of %d cases are told in time and explained", good.Load(), len(cases)); int(good.Load())*10 < len(cases)*9 {
		t.Error("that is less than 9 in 10")
	}
	awaitSampleGone(t)
	t.Run("sound", func(t *testing.T) { together(t, cases, twinIsLeftAlone) })
	awaitSampleGone(t)
	t.Run("registry", func(t *testing.T) {
		pulls := func(image, secret string) string {
			return fixture.Workload{Kind: "Deployment", Name: "app", Image: image, PodSpec: secret}.String()
		}
		together(t, map[string][2]string{
			"an absent tag":          {pulls("registry.test/shop/web:7.7", ""), "push that image, or correct its name or tag"},
			"no pull Secret":         {pulls("private.test/shop/web:1.0", ""), "give the Pod a pull Secret"},
			"a misspelt pull Secret": {pulls("private.test/shop/web:1.0", "imagePullSecrets: [{name: lgoin}]"), "create secret/lgoin"},
		}, func(t *testing.T, c [2]string) {
			ns := cluster.Namespace(t)
			ns.MustApply(c[0])
			if out, code := runPlugin(t, ns, "", "wait", "deploy/app"); code != 1 || !strings.Contains(out, c[1]) {
				t.Errorf("wait has exited with %d:\n%s", code, out)
			}
		})
	})
	t.Run("drain", drainIsNoFailure)
}

// awaitSampleGone waits until the cases have given back their volumes, and the room on the nodes.
func awaitSampleGone(t *testing.T) {
	t.Helper()
	harness.EventuallyWithin(t, 3*time.Minute, func() error {
		left := cluster.Kubectl("get", "persistentvolumes", "--output=name").Stdout +
			cluster.Kubectl("get", "pods", "--all-namespaces", "--selector=app in (app, neighbour)", "--output=name").Stdout
		if strings.Contains(left, "/smp-") || strings.Contains(left, "pod/") {
			return fmt.Errorf("these are left:\n%s", left)
		}
		return nil
	})
}

func prepareSampled(t *testing.T, content []byte, forSound bool) (*harness.Namespace, sampled) {
	ns := cluster.Namespace(t)
	// A hostPath volume keeps its data, so each run gets folders of its own.
	content = bytes.ReplaceAll(content, []byte("/var/lib/cases/"), []byte("/var/lib/cases/$NAMESPACE-"))
	var s sampled
	harness.Must(t, yaml.Unmarshal(bytes.ReplaceAll(content, []byte("$NAMESPACE"), []byte(ns.Name)), &s))
	if forSound && s.GivenForSound != nil {
		s.Given = s.GivenForSound
	}
	s.prepare(t, ns)
	return ns, s
}

func applyRaw(ns *harness.Namespace, manifest json.RawMessage) harness.Output {
	return ns.KubectlWithInput(string(manifest), "apply", "--filename=-")
}

func isToldAndExplained(t *testing.T, content []byte) bool {
	ns, s := prepareSampled(t, content, false)
	applied, out := time.Now(), applyRaw(ns, s.Apply)
	told := strings.Contains(out.Stderr, "[")
	if out.Err != nil {
		ns.SetMode("warn")
		harness.Eventually(t, func() error { return applyRaw(ns, s.Apply).Err })
	}
	for ; !told && time.Since(applied) < toldWithin; time.Sleep(time.Second) {
		if err := wantNoEvent(t, ns)(); err != nil {
			told = true
			t.Logf("after %v: %v", time.Since(applied).Round(time.Second), err)
		}
	}
	// The answer must rest on what Pods and Events show too, so the controllers get time to act.
	time.Sleep(15*time.Second - time.Since(applied))
	explained := rootCause(t, ns, s.Names)
	err := explained()
	for ; err != nil && time.Since(applied) < toldWithin; err = explained() {
		time.Sleep(3 * time.Second)
	}
	if !told || err != nil {
		t.Logf("told: %v; explained: %v", told, err)
	}
	return told && err == nil
}

func twinIsLeftAlone(t *testing.T, content []byte) {
	if !bytes.Contains(content, []byte("\nsound:")) {
		return
	}
	ns, s := prepareSampled(t, content, true)
	applied := time.Now()
	harness.Must(t, applyRaw(ns, s.Sound).Err)
	if out, code := runPlugin(t, ns, string(s.Sound), "wait", "-f", "-"); code != 0 {
		t.Errorf("wait has exited with %d:\n%s", code, out)
	}
	for ; time.Since(applied) < time.Minute; time.Sleep(2 * time.Second) {
		harness.Must(t, wantNoEvent(t, ns)())
	}
}

// drainIsNoFailure moves one workload to another node, and leaves one that cannot move waiting for a while.
func drainIsNoFailure(t *testing.T) {
	ns := cluster.Namespace(t)
	const node = "node-2"
	ns.MustApply(script("Deployment", "pinned", "sleep 999", "", "nodeSelector: {kubernetes.io/hostname: "+node+"}") +
		strings.Replace(script("Deployment", "spread", "sleep 999", "", ""), "spec: {", "spec: {replicas: 4, ", 1))
	ready := func() {
		t.Helper()
		if out, code := runPlugin(t, ns, "", "wait", "deploy", "pinned", "spread"); code != 0 {
			t.Errorf("wait has exited with %d:\n%s", code, out)
		}
	}
	ready()
	uncordon := func() { cluster.Kubectl("uncordon", node) }
	t.Cleanup(uncordon)
	harness.Must(t, cluster.Kubectl("drain", node, "--pod-selector=app in (pinned, spread)").Err)
	harness.Eventually(t, rootCause(t, ns, "(?s)cordoned.*uncordon "+node, "deploy/pinned"))
	time.AfterFunc(25*time.Second, uncordon)
	time.AfterFunc(24*time.Second, func() {
		if err := wantNoEvent(t, ns)(); err != nil {
			t.Error(err)
		}
	})
	ready()
	harness.Must(t, wantNoEvent(t, ns)())
}
