//go:build shared

package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func shared(t *testing.T, elem ...string) string {
	t.Helper()
	dir := os.Getenv("SLUICE_SHARED")
	if dir == "" {
		t.Fatal("SLUICE_SHARED is not set; point it at the folder that holds cases/ and upstream/")
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

func TestEveryMountLayoutGetsItsVerdictWithNoCluster(t *testing.T) {
	type object = map[string]any
	var layouts struct {
		Objects []any
		Volumes map[string]object
		Cases   []struct {
			Name, Expect string
			Mounts       []object
			Init         struct{ Mounts []object }
		}
	}
	text, err := os.ReadFile(shared(t, "cases", "mounts.yaml"))
	if err == nil {
		err = yaml.Unmarshal(text, &layouts)
	}
	if err != nil || len(layouts.Cases) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, c := range layouts.Cases {
		t.Run(c.Name, func(t *testing.T) {
			var volumes []object
			for name, volume := range layouts.Volumes {
				if slices.ContainsFunc(slices.Concat(c.Mounts, c.Init.Mounts), func(m object) bool { return m["name"] == name }) {
					volume["name"] = name
					volumes = append(volumes, volume)
				}
			}
			pod := object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "case"}, "spec": object{
				"initContainers": []object{{"name": "init", "volumeMounts": c.Init.Mounts}},
				"containers":     []object{{"name": "main", "volumeMounts": c.Mounts}},
				"volumes":        volumes,
			}}
			list, err := json.Marshal(object{"apiVersion": "v1", "kind": "List", "items": append(slices.Clip(layouts.Objects), pod)})
			if err != nil {
				t.Fatal(err)
			}
			findings, out := check(t, string(list))
			var rules []string
			for _, f := range findings {
				rules = append(rules, f.Rule)
			}
			code := 0
			if c.Expect == "mount-repeated" || c.Expect == "mount-broken" {
				code = 1
			}
			if got := strings.Join(slices.Compact(rules), ", "); got != c.Expect || out.Code != code {
				t.Errorf("want %q and exit code %d, got %+v", c.Expect, code, out)
			}
		})
	}
}

func TestOtherOperatorsSamplesAreAdmitted(t *testing.T) {
	files, err := filepath.Glob(shared(t, "upstream", "*", "samples", "*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no samples: %v", err)
	}
	for _, file := range files {
		if got := sluice(t, "", "check", "-f", file); got.Code != 0 {
			t.Errorf("%s: %+v", file, got)
		}
	}
}
