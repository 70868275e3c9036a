package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var shop = job("name: load, annotations: {sluice.dev/after: job/migrate@2, sluice.dev/writes: raw}") +
	after("migrate", "svc/db") + job("name: alone") + "{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: raw}}"

func TestGraphOfFiles(t *testing.T) {
	for format, want := range map[string]string{
		"tree": `job/load
├── after @2: job/migrate
│   └── after: service/db is not in the files
└── writes: dataset/raw
`,
		"mermaid": `flowchart LR
  n0[("dataset/raw")]
  n1["job/load"]
  n2["job/migrate"]
  n3["service/db<br>is not in the files"]:::absent
  n1 -->|"after #64;2"| n2
  n1 -->|"writes"| n0
  n2 -->|"after"| n3
  classDef ready fill:#c8e6c9,color:#000
  classDef waiting fill:#fff3c4,color:#000
  classDef failed fill:#ffcdd2,color:#000
  classDef absent fill:#e0e0e0,color:#000
`,
		"dot": `digraph sluice {
  rankdir=LR;
  node [shape=box];
  n0 [label="dataset/raw", shape=cylinder];
  n1 [label="job/load"];
  n2 [label="job/migrate"];
  n3 [label="service/db\nis not in the files", style=filled, fillcolor="#e0e0e0"];
  n1 -> n2 [label="after @2"];
  n1 -> n0 [label="writes"];
  n2 -> n3 [label="after"];
}
`,
	} {
		if diff := cmp.Diff(result{Stdout: want}, sluice(t, shop, "graph", "-f", "-", "-o", format)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format, diff)
		}
	}
}

func TestTreeHasEveryEdgeOfACycleAndOfALongChain(t *testing.T) {
	want := "job/a\n└── after: job/b\n    └── after: job/a (drawn elsewhere)\n"
	if got := sluice(t, after("a", "job/b")+after("b", "job/a"), "graph", "-f", "-"); got.Stdout != want {
		t.Errorf("a cycle: got\n%s", got.Stdout)
	}
	const links = 500
	var chain strings.Builder
	for i := range links {
		chain.WriteString(after(fmt.Sprint("j", i), fmt.Sprint("job/j", i+1)))
	}
	got := sluice(t, chain.String(), "graph", "-f", "-").Stdout
	if edges := strings.Count(got, "after: "); edges != links || len(got) > 100*links {
		t.Errorf("a chain of %d: got %d edges in %d bytes", links, edges, len(got))
	}
}

func TestNamesCannotBreakOutOfAGraph(t *testing.T) {
	manifests := after(`"a\"]; <b>%%{x}%% &lt; `+"`"+`\n\e\\"`, "job/b")
	for format, want := range map[string]string{
		"tree":    "job/a\"]; <b>%%{x}%% &lt; `\\n\\x1b\\\n",
		"mermaid": `  n0["job/a#34;#93;#59; #60;b#62;#37;#37;#123;x#125;#37;#37; #38;lt#59; #96;#92;n#92;x1b#92;"]` + "\n",
		"dot":     `  n0 [label="job/a\"]; <b>%%{x}%% &amp;lt; ` + "`" + `\\n\\x1b\\"];` + "\n",
	} {
		if got := sluice(t, manifests, "graph", "-f", "-", "-o", format).Stdout; !strings.Contains(got, want) {
			t.Errorf("%s: want the line %q in\n%s", format, want, got)
		}
	}
}

func TestGraphOfBrokenInputDoesNotCallItEmpty(t *testing.T) {
	want := result{Code: 2, Stderr: "error: <stdin>:1: not valid YAML: mapping values are not allowed in this context\n"}
	if got := sluice(t, "kind: a: b", "graph", "-f", "-"); got != want {
		t.Errorf("got %+v", got)
	}
}
