// Package layers holds the imports to the order of the packages in docs/architecture.md.
package layers

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestImportsPointUpTheTableOfPackages(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	var layers []string
	for _, row := range regexp.MustCompile("(?m)^\\| `((?:api|internal)/\\w+)` \\|").FindAllSubmatch(page, -1) {
		layers = append(layers, string(row[1]))
	}
	const module = "github.com/sluice-gate/sluice/"
	layerOf := func(pkg string) int {
		return slices.IndexFunc(layers, func(layer string) bool { return strings.HasPrefix(pkg+"/", module+layer+"/") })
	}
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"api/...", module+"internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listed)) {
		packages := strings.Fields(line)
		if layerOf(packages[0]) < 0 {
			t.Errorf("the table lacks %s", packages[0])
			continue
		}
		for _, imported := range packages[1:] {
			if layerOf(imported) > layerOf(packages[0]) {
				t.Errorf("%s imports %s, which is below it in the table", packages[0], imported)
			}
		}
	}
}
