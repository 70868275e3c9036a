package cli_test

import (
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/test/harness"
)

func TestAFailedWriteShowsUntilTheNextOneEnds(t *testing.T) {
	t.Parallel()
	ns := suite.Namespace(t)
	suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"hold", "dataset"}})
	ns.MustApply(dataset("raw", ""))
	startWriter := func(name string) string {
		ns.MustApply(job(name, "sluice.dev/writes: raw"))
		pod := ns.JobPod(name).Name
		harness.Eventually(t, ns.Released(pod))
		return pod
	}
	const failure = "the last write, by job/load, failed at T\n"

	ns.FailPod(startWriter("load"))
	ns.FailJob("load")
	ns.MustKubectl("wait", "dset/raw", "--for=jsonpath={.status.lastWrite.result}=Failed")
	if table := ns.MustKubectl("get", "dset"); !strings.Contains(table, "LAST WRITE") || !strings.Contains(table, "Failed") {
		t.Errorf("kubectl get shows no failure:\n%s", table)
	}
	expect(t, sluice(t, ns, "why", "dataset/raw"), result{Stdout: "dataset/raw has no holder\n└── " + failure + "\nRoot cause: " + failure +
		"Way out:    the data may be incomplete; see kubectl logs job/load, and run a writer again\n"})

	again := startWriter("again")
	expect(t, sluice(t, ns, "why", "dataset/raw"), result{Stdout: "dataset/raw is being written by job/again since T\n└── " + failure})
	ns.SucceedPod(again)
	ns.CompleteJob("again")
	ns.MustKubectl("wait", "dset/raw", "--for=jsonpath={.status.lastWrite.result}=Succeeded")
	expect(t, sluice(t, ns, "why", "dataset/raw"), result{Stdout: "dataset/raw has no holder\n"})
}
