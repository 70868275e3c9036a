// Package stored compares what this build writes with what the release 4578c91 wrote.
//
// Clusters keep those names, hashes and annotations. A build that computed one of them differently would rerun an
// Operation, roll Pods or drop a hold as soon as it was deployed. So the files in testdata/stored are never regenerated:
// when a comparison fails, correct the code.
package stored

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// Read returns a file from the testdata/stored folder of the package under test.
func Read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "stored", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Equal fails the test unless got, written as JSON, has the same content as the named YAML file.
func Equal(t testing.TB, name string, got any) {
	t.Helper()
	gotJSON, err := json.Marshal(got)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(normalize(t, []byte(Read(t, name))), normalize(t, gotJSON)); diff != "" {
		t.Errorf("%s differs from what clusters have stored; correct the code, not the file (-stored +got):\n%s", name, diff)
	}
}

// normalize rewrites YAML or JSON as YAML with sorted keys and no comments.
func normalize(t testing.TB, text []byte) string {
	t.Helper()
	text, err := yaml.YAMLToJSON(text)
	if err == nil {
		text, err = yaml.JSONToYAML(text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
