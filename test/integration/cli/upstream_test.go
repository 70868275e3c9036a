//go:build shared

package cli_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-gate/sluice/test/harness"
)

func TestAnotherOperatorsKindsAreCheckedExplainedAndDrawn(t *testing.T) {
	t.Parallel()
	crds := harness.Shared(t, "upstream", "fluid", "crds")
	harness.Must(t, suite.Kubectl("create", "--filename", crds).Err)
	// kubectl fails on a CRD that has no conditions yet.
	harness.Eventually(t, func() error { return suite.Kubectl("wait", "--for=condition=Established", "--filename", crds).Err })
	ns := suite.Namespace(t)
	load := func(name, before string) string {
		return fmt.Sprintf("---\n{apiVersion: data.fluid.io/v1alpha1, kind: DataLoad, metadata: {name: %s}, "+
			"spec: {dataset: {name: raw, namespace: %s}, runAfter: {kind: DataLoad, name: %s}}}\n", name, ns.Name, before)
	}
	harness.Eventually(t, func() error {
		return ns.Apply(load("a", "b") + load("b", "a") + job("train", "sluice.dev/after: dataloads.data.fluid.io/a")).Err
	})
	ns.JobPod("train")

	want := []string{
		"error dependency-cycle DataLoad/a", "warning dataset-missing DataLoad/a", "error dependency-cycle DataLoad/b",
		"warning dataset-missing DataLoad/b",
	}
	if diff := cmp.Diff(want, brief(t, sluice(t, ns, "check", "--live", "-o", "json"))); diff != "" {
		t.Errorf("check (-want +got):\n%s", diff)
	}
	for _, c := range []struct {
		args []string
		want string
	}{
		{
			[]string{"why", "job/train"},
			`(?s)Root cause: dataload\S+/a -> dataload\S+/b -> dataload\S+/a is a cycle.*Root cause: dataset\S+/raw does not exist`,
		},
		{[]string{"graph"}, `^job/train has 1 held Pod\n└── after \(waiting\): dataload\.data\.fluid\.io/a .*\n.* after: dataload\S+/b `},
	} {
		if got := sluice(t, ns, c.args...); !regexp.MustCompile(c.want).MatchString(got.Stdout) {
			t.Errorf("%s: got %+v", c.args, got)
		}
	}
}
