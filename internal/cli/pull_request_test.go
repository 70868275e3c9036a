package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/test/fixture"
)

// keyUser is a Pod that reads one key of a ConfigMap.
func keyUser(name, configMap, key string) string {
	return fixture.Workload{
		Kind: "Pod", Name: name, Container: fmt.Sprintf("env: [{name: V, valueFrom: {configMapKeyRef: {name: %s, key: %s}}}]", configMap, key),
	}.String()
}

func summaryOf(r result) string {
	lines := strings.Split(strings.TrimSpace(r.Stdout), "\n")
	return lines[len(lines)-1]
}

func TestCheckAnnotatesAPullRequest(t *testing.T) {
	writeFiles(t, map[string]string{"deploy/a,b%0A.yaml": clash, "deploy/z.yaml": "\nkind: a: b"})
	want := "::error file=deploy/a%2Cb%250A.yaml,line=15,title=sluice mount-repeated::deployment/web: " + clashField + ": " + clashMessage +
		"\n::warning file=deploy/a%2Cb%250A.yaml,line=6,title=sluice dependency-missing::deployment/web: " +
		"metadata.annotations[sluice.dev/after]: job/migrate does not exist, and nothing starts until it is ready; create it, or remove the " +
		"reference\n" +
		"::error file=deploy/z.yaml,line=2,title=sluice::deploy/z.yaml:2: not valid YAML: mapping values are not allowed in this context\n" +
		"1 object checked, 1 denied: 1 error, 1 warning; some input could not be read\n"
	if diff := cmp.Diff(want, sluice(t, "", "check", "-f", "./deploy", "-o", "github").Stdout); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestUsersTextIsNoWorkflowCommand(t *testing.T) {
	manifest := after(`"a\n::stop-commands::x%0A\r##[error]y"`, "job/b")
	out := sluice(t, manifest, "check", "-f", "-", "-o", "github").Stdout
	if !strings.HasPrefix(out, "::warning title=sluice dependency-missing::job/a") || strings.Count(out, "\n") != 2 ||
		strings.Contains(out, "\r") || !strings.Contains(out, "x%250A") {
		t.Errorf("got %q", out)
	}
}

func TestAnAnnotationOfARenderedChartIsOnItsTemplate(t *testing.T) {
	out := sluice(t, "---\n# Source: shop/templates/web.yaml\n"+clash, "check", "-f", "-", "-o", "github").Stdout
	if want := "::error file=shop/templates/web.yaml,line=1,"; !strings.HasPrefix(out, want) {
		t.Errorf("got %q, want it to start with %q", out, want)
	}
}

func TestFailOn(t *testing.T) {
	conf := fixture.ConfigMap("conf", "level")
	subPath := fixture.Workload{
		Kind: "Pod", Name: "p", PodSpec: "volumes: [{name: c, configMap: {name: conf}}]",
		Container: "volumeMounts: [{name: c, mountPath: /c, subPath: lvl}]",
	}.String()
	for name, c := range map[string]struct {
		manifests string
		// codes are those of error, missing-key and warning.
		codes [3]int
	}{
		"no finding":                 {conf + keyUser("p", "conf", "level"), [3]int{0, 0, 0}},
		"a ConfigMap from elsewhere": {conf + keyUser("p", "other", "level"), [3]int{0, 0, 1}},
		"a wrong key":                {conf + keyUser("p", "conf", "lvl"), [3]int{0, 1, 1}},
		"a wrong subPath":            {conf + subPath, [3]int{0, 1, 1}},
		"a subPath from elsewhere":   {subPath, [3]int{0, 0, 1}},
		"an error":                   {after("a", "job/a"), [3]int{1, 1, 1}},
	} {
		for i, threshold := range []string{"error", "missing-key", "warning"} {
			if _, got := check(t, c.manifests, "--fail-on", threshold); got.Code != c.codes[i] {
				t.Errorf("%s, with --fail-on %s: want exit code %d, got %+v", name, threshold, c.codes[i], got)
			}
		}
	}
}

func TestOnlyFindingsThatTheBaselineLacksFail(t *testing.T) {
	old := after("a", "job/a") + after("b", "job/absent")
	for _, format := range []string{"json", "sarif"} {
		baseline := sluice(t, old, "check", "-f", "-", "-o", format).Stdout
		powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(baseline)
		if err != nil {
			t.Fatal(err)
		}
		writeFiles(t, map[string]string{"utf-8": baseline, "utf-16": powerShell})
		for name, c := range map[string]struct {
			manifests, mode string
			code            int
			summary         string
		}{
			"the same on other lines": {
				job("name: c") + after("b", "job/absent") + after("a", "job/a"), "", 0,
				"3 objects checked, 0 denied: 0 errors, 0 warnings; 2 findings in the baseline",
			},
			"a new warning": {
				old + after("c", "job/absent"), "", 1,
				"3 objects checked, 0 denied: 0 errors, 1 warning; --fail-on warning fails on 1 warning; 2 findings in the baseline",
			},
			"one more of the same": {
				old + after("a", "job/a"), "", 1, "3 objects checked, 1 denied: 1 error, 0 warnings; 2 findings in the baseline",
			},
			"a higher level": {old, "strict", 1, "2 objects checked, 1 denied: 1 error, 0 warnings; 1 finding in the baseline"},
		} {
			for _, file := range []string{"utf-8", "utf-16"} {
				got := sluice(t, c.manifests, "check", "-f", "-", "--fail-on", "warning", "--baseline", file, "--mode="+c.mode)
				if got.Code != c.code || summaryOf(got) != c.summary {
					t.Errorf("%s, %s in %s: want exit code %d and %q, got %+v", name, format, file, c.code, c.summary, got)
				}
			}
		}
	}
}

func TestABaselineThatIsNoneStopsTheCheck(t *testing.T) {
	writeFiles(t, map[string]string{"empty": "", "text": "0 objects checked", "other": "{}", "bare": `{"findings": [{"rule": "invalid"}]}`})
	for file, want := range map[string]string{
		"gone": "the baseline cannot be read", "empty": "this is not the output of a check", "text": "this is not the output of a check",
		"other": "this has no list of findings", "bare": "a finding has no fingerprint",
	} {
		if got := sluice(t, clash, "check", "-f", "-", "--baseline", file); got.Code != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: want exit code 2 and %q, got %+v", file, want, got)
		}
	}
}

func TestWaivedFindingsAreCounted(t *testing.T) {
	got := sluice(t, fixture.Of("Job", "a", "after: job/b job/c; ignore: dependency-missing"), "check", "-f", "-", "--fail-on", "warning")
	if diff := cmp.Diff(result{Stdout: "1 object checked, 0 denied: 0 errors, 0 warnings; 2 findings waived\n"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSARIFHasWhatCodeScanningRequires(t *testing.T) {
	writeFiles(t, map[string]string{"baseline": sluice(t, after("a", "job/a"), "check", "-f", "-", "-o", "json").Stdout})
	input := after("a", "job/a") + "# Source: shop/templates/b.yaml\n" + after("b", "job/b")
	var log struct {
		Runs [1]struct {
			Tool struct {
				Driver struct {
					Rules []struct {
						ID                    string
						FullDescription, Help struct{ Text string }
					}
				}
			}
			Results []struct {
				BaselineState string
				Locations     [1]struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI string }
						Region           struct{ StartLine int }
					}
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(sluice(t, input, "check", "-f", "-", "-o", "sarif", "--baseline", "baseline").Stdout), &log); err != nil {
		t.Fatal(err)
	}
	for _, rule := range log.Runs[0].Tool.Driver.Rules {
		if full := rule.FullDescription.Text; full == "" || len(full) > 1024 || rule.Help.Text == "" {
			t.Errorf("%+v lacks a description of at most 1,024 characters, or help", rule)
		}
	}
	var got []string
	for _, r := range log.Runs[0].Results {
		at := r.Locations[0].PhysicalLocation
		got = append(got, fmt.Sprintf("%s %s:%d", r.BaselineState, at.ArtifactLocation.URI, at.Region.StartLine))
	}
	if diff := cmp.Diff([]string{"unchanged stdin:1", "new shop/templates/b.yaml:1"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestThePreCommitHookChecksTheRepository(t *testing.T) {
	data, err := os.ReadFile("../../.pre-commit-hooks.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var hooks [1]struct {
		Entry string
		Args  []string
	}
	if err := yaml.Unmarshal(data, &hooks); err != nil {
		t.Fatal(err)
	}
	writeFiles(t, map[string]string{"deploy/web.yaml": clash, "deploy/job.yaml": job("name: migrate"), "app.yml": "v: @version@"})
	command := append(strings.Fields(hooks[0].Entry), hooks[0].Args...)
	got := sluice(t, "", command[1:]...)
	const want = "2 objects checked, 1 denied: 1 error, 0 warnings; 1 file with no Kubernetes object passed over"
	if command[0] != "kubectl-sluice" || got.Code != 1 || summaryOf(got) != want {
		t.Errorf("%q gives %+v", command, got)
	}
}
