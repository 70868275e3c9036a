package cli_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/harness"
)

func TestLockRefusesWritersUntilUnlock(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	queue(t, ns)
	expect(t, sluice(t, ns, "lock", "raw"), result{Code: 2, Stderr: "error: a lock needs a --reason, for those whom it stops\n"})
	expect(t, sluice(t, ns, "lock", "dataset/raw", "--reason", "audit", "--except", "job/restore"), result{
		Stdout: "dataset/raw locked\n", Stderr: "Warning: dataset/raw is being written by job/first since T, and that goes on\n",
	})
	expect(t, sluice(t, ns, "lock", "raw", "--reason", "mine"), result{
		Code: 2, Stderr: "error: dataset/raw: it is locked by hand (\"audit\"); add --overwrite to replace that lock\n",
	})
	expect(t, sluice(t, ns, "lock", "raw", "--reason", "audit", "--except", "job/other"), result{
		Code: 2, Stderr: "error: dataset/raw: its lock lets job/restore write; repeat that with --except, or add --overwrite to drop it\n",
	})
	if got := sluice(t, ns, "lock", "raw", "--reason", "audit", "--except", "job/restore,job/other"); got.Code != 0 {
		t.Errorf("one more exception: %+v", got)
	}
	late := job("late", "sluice.dev/writes: raw")
	harness.Eventually(t, func() error {
		if ns.DryRun(late).Err == nil {
			return errors.New("a new writer is admitted")
		}
		return ns.DryRun(job("restore", "sluice.dev/writes: raw")).Err
	})
	if got := sluice(t, ns, "why", "job/second"); !strings.HasSuffix(got.Stdout, "run kubectl sluice unlock raw\n") {
		t.Errorf("why: %+v", got)
	}
	sluice(t, ns, "lock", "raw", "--reason", "mine", "--overwrite")
	if diff := cmp.Diff(&v1alpha1.ManualLock{Reason: "mine"}, harness.Get[v1alpha1.Dataset](ns, "raw").Spec.ManualLock); diff != "" {
		t.Errorf("after --overwrite (-want +got):\n%s", diff)
	}

	expect(t, sluice(t, ns, "unlock", "raw"), result{Stdout: "dataset/raw unlocked (the reason was \"mine\")\n"})
	ns.MustApply(late)
	expect(t, sluice(t, ns, "unlock", "raw"), result{Stdout: "dataset/raw has no manual lock\n"})
	expect(t, sluice(t, ns, "unlock", "rwa"), result{Code: 2, Stderr: "error: dataset/rwa in namespace " + ns.Name + " does not exist\n"})
}

func TestUnholdLiftsOnlySluicesGateWithSluiceStopped(t *testing.T) {
	ns := suite.Namespace(t)
	second, third := queue(t, ns)
	ns.MustApply(pod("gated", "sluice.dev/after: job/never", "schedulingGates: [{name: example.com/quota}], "+plainPod))
	want := harness.Get[corev1.Pod](ns, "gated").Spec
	want.SchedulingGates = want.SchedulingGates[:1]
	suite.StopAdmission(t)

	const bypass = "\n  bypasses the write lock on dataset/raw, which is being written by job/first since T\n"
	for _, flag := range []string{"--dry-run", "--dry-run=client", "--dry-run=server"} {
		expect(t, sluice(t, ns, "unhold", "job/second", flag), result{Stdout: "pod/" + second.Name + " would be released" + bypass})
	}
	expect(t, sluice(t, ns, "unhold", "job/second", "--dry-run=yes"), result{
		Code: 2, Stderr: `error: invalid argument "yes" for "--dry-run" flag: use client, server or none, ` +
			`or give no value; see kubectl sluice unhold --help` + "\n",
	})
	if got := sluice(t, ns, "unhold", "--all", "-A", "-n", "default", "--dry-run"); !strings.Contains(got.Stdout,
		"pod/gated in namespace "+ns.Name+" would be released") {
		t.Errorf("with -A: %+v", got)
	}
	harness.Must(t, ns.Held(second.Name)())
	expect(t, sluice(t, ns, "unhold", "job/second"), result{Stdout: "pod/" + second.Name + " released" + bypass})
	harness.Must(t, errors.Join(ns.Released(second.Name)(), ns.Held(third.Name)(), ns.Held("gated")()))

	expect(t, sluice(t, ns, "unhold", "--all"), result{Stdout: "pod/" + third.Name + " released" + bypass +
		"pod/gated released\n  no longer waits, although job/never does not exist\n  still has the gate example.com/quota\n"})
	if diff := cmp.Diff(want, harness.Get[corev1.Pod](ns, "gated").Spec); diff != "" {
		t.Errorf("the Pod's spec (-want +got):\n%s", diff)
	}
	expect(t, sluice(t, ns, "unhold", "--all"), result{Stdout: "No Pod is held.\n"})
	expect(t, sluice(t, ns, "unhold", "--all", "-n", "typo"), result{
		Code: 2, Stderr: "error: read namespace typo: namespaces \"typo\" not found\n",
	})
	expect(t, sluice(t, ns, "unhold", "job/typo"), result{Code: 2, Stderr: "error: job/typo in namespace " + ns.Name + " does not exist\n"})
}
