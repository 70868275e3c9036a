package cli_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/cli"
	"github.com/sluice-gate/sluice/internal/validate"
)

func printed(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if code := cli.Run(t.Context(), append([]string{"kubectl-sluice"}, args...), nil, &out, &out); code != 0 {
		t.Fatalf("exit code %d: %s", code, &out)
	}
	return out.String()
}

func TestRulesListsEachRuleWithItsLevel(t *testing.T) {
	got := printed(t, "rules", "--rule=unschedulable=off")
	for _, row := range []string{`invalid +error +A reference`, `reference-missing +absent`, `still-used +warning`, `unschedulable +off`} {
		if !regexp.MustCompile(`(?m)^` + row).MatchString(got) {
			t.Errorf("no row %s in:\n%s", row, got)
		}
	}
	if rows := strings.Count(got, "\n") - 1; rows != len(validate.Rules) {
		t.Errorf("got %d rows for %d rules", rows, len(validate.Rules))
	}
}

func TestVersionNamesTheBuild(t *testing.T) {
	if got := printed(t, "version"); !regexp.MustCompile(`^kubectl-sluice \S+ go1\S+ \w+/\w+\n$`).MatchString(got) {
		t.Errorf("got %q", got)
	}
}
