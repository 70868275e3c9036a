package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"sigs.k8s.io/yaml"
)

const pod = `apiVersion: v1
kind: Pod
metadata:
  name: web # café
  annotations:
    sluice.dev/after: job/migrate
    "odd\tkey]": x
spec:
  containers:
    - name: a
    - name: b
      volumeMounts:
        - name: conf
          mountPath: /c
`

const podJSON = `{"apiVersion":"v1","kind":"Pod",` +
	`"metadata":{"name":"web","annotations":{"sluice.dev/after":"job/migrate","odd\tkey]":"x"}},` +
	`"spec":{"containers":[{"name":"a"},{"name":"b","volumeMounts":[{"name":"conf","mountPath":"/c"}]}]}}`

const mountPath = "spec.containers[1].volumeMounts[0].mountPath"

const zeroBytes = "; the text has zero bytes, as in UTF-32 or in UTF-16 without a byte order mark; save the file as UTF-8"

func parse(text string) *Set {
	s := &Set{}
	s.Parse("f", []byte(text))
	return s
}

// summary has "name@line" for each object, then the errors.
func summary(s *Set) (all []string) {
	for _, o := range s.Objects {
		all = append(all, fmt.Sprintf("%s@%d", o.Name, o.Fields().Line("")))
	}
	for _, err := range s.Errors {
		all = append(all, err.Error())
	}
	return all
}

func decoded(t *testing.T, text []byte) (value any) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func TestFilesAsPeopleSaveThemGiveTheSameObject(t *testing.T) {
	crlf := strings.ReplaceAll(pod, "\n", "\r\n")
	encode := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	indented := strings.ReplaceAll(strings.ReplaceAll(podJSON, `,"`, ",\n\t\""), "/c", `\/c`)
	for name, c := range map[string]struct {
		text string
		line int
	}{
		"clean":                {pod, 14},
		"no final newline":     {strings.TrimSpace(pod), 14},
		"CRLF":                 {crlf, 14},
		"CR":                   {strings.ReplaceAll(pod, "\n", "\r"), 14},
		"byte order mark":      {byteOrderMark + pod, 14},
		"joined with cat":      {"# one\n---\n" + byteOrderMark + pod, 16},
		"UTF-16LE":             {encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)), 14},
		"UTF-16BE":             {encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)), 14},
		"two byte order marks": {byteOrderMark + byteOrderMark + "---\n" + pod, 15},
		"indented":             {"  " + strings.ReplaceAll(pod, "\n", "\n  "), 14},
		"List in a List":       {"kind: List\nitems:\n- 1\n- kind: List\n  items:\n  - " + strings.ReplaceAll(pod, "\n", "\n    "), 19},
		"List of an alias":     {"kind: List\nx: &x\n- " + strings.ReplaceAll(pod, "\n", "\n  ") + "\nitems: *x\n", 16},
		"JSON with CRLF":       {strings.ReplaceAll("\n"+indented, "\n", "\r\n"), 9},
		"Windows-1252":         {encode(charmap.Windows1252), 14},
		"empty documents":      {"---\n\n--- # none\nnull\n---\n# Source: x\n" + pod + "...\n---\n", 20},
		"directive":            {"%YAML 1.2\n---\n" + pod, 16},
		"other data":           {"a: 1\n---\n- b\n---\ntext\n---\n? [c]\n: !Ref d\n---\n" + pod, 23},
		"List":                 {"apiVersion: v1\nitems:\n- " + strings.ReplaceAll(pod, "\n", "\n  ") + "\nkind: List\n", 16},
		"JSON":                 {podJSON, 1},
		"JSON after a marker":  {"# x\n--- " + podJSON + " # y\n", 2},
		"indented JSON":        {"\n" + indented, 9},
		"JSON stream":          {"{}\n{\"a\": 1}" + podJSON + "\n", 2},
		"JSON array":           {"[1,\n" + podJSON + "]", 2},
		"JSON List":            {"{\"kind\": \"List\", \"items\": [\n\n" + indented + "]}", 10},
		"flow style":           {strings.Replace(podJSON, `"apiVersion":`, "apiVersion: ", 1), 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := parse(c.text)
			if len(s.Objects) != 1 || len(s.Errors) != 0 {
				t.Fatalf("got %q", summary(s))
			}
			if diff := cmp.Diff(decoded(t, []byte(podJSON)), decoded(t, s.Objects[0].JSON)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if got := s.Objects[0].Fields().Line(mountPath); got != c.line {
				t.Errorf("mountPath is on line %d, want %d", got, c.line)
			}
		})
	}
}

func TestAnEncodingThatKubectlCannotReadIsNamed(t *testing.T) {
	for name, e := range map[string]encoding.Encoding{
		"UTF-16LE unmarked": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE unmarked": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-32LE":          utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE":          utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		"UTF-32LE unmarked": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
	} {
		t.Chdir(t.TempDir())
		for file, text := range map[string]string{"a.json": podJSON, "b.yaml": "# one\n---\n" + pod + "---\n" + pod} {
			data, err := e.NewEncoder().Bytes([]byte(text))
			if err := errors.Join(err, os.WriteFile(file, data, 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		got := Read(Input{Paths: []string{"."}})
		if len(got.Objects) != 0 || len(got.Errors) != 2 {
			t.Errorf("%s: got %q, want one error for each file", name, summary(got))
		}
		for _, err := range got.Errors {
			if !strings.HasSuffix(err.Message, zeroBytes) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestLinesOfJSONThatIsNotYAML(t *testing.T) {
	text := `{"apiVersion": "v1", "kind": "Pod", "a": "\ud83d\ude00 ` + "\u2028\x7f" + `", "<<": {"b": 1},` + "\n" + `"b"` + "\n" + `: 2}`
	if got := parse(text).Objects[0].Fields().Line("b"); got != 2 {
		t.Errorf("b is on line %d, want 2", got)
	}
}

func TestLinesFollowTheKeyThatKubectlUses(t *testing.T) {
	fields := parse(`apiVersion: v1
kind: X
a: &a {k: 1, l: 1}
b: &b {k: 2, m: 2, &name o: 2}
first:
  <<: [*a, *b]
  l: 3
last:
  k: 4
  <<: *a
keys:
  on: 1
  0x10: 2
  twice: 3
  twice: 4
  *name : 5
`).Objects[0].Fields()
	for field, want := range map[string]int{
		"first.k": 3, "first.m": 4, "first.l": 7, "last.k": 3, "keys.true": 12, "keys[16]": 13, "keys.twice": 15, "keys.o": 16,
	} {
		if got := fields.Line(field); got != want {
			t.Errorf("%q is on line %d, want %d", field, got, want)
		}
	}
}

func TestItemsOfATypedListHaveItsKind(t *testing.T) {
	s := parse(`{"apiVersion": "batch/v1", "kind": "JobList", "items": [{"metadata": {"name": "a"}}]}`)
	if len(s.Objects) != 1 || s.Objects[0].Kind.String() != "Job.batch" {
		t.Errorf("got %+v", s)
	}
}

func TestYAMLMeansWhatItDoesToKubectl(t *testing.T) {
	for _, data := range []string{
		`[yes, No, on, y, "yes", 'off', !!str true, ~, null, ""]`,
		`[0644, 0x1F, 1_000, 1e3, 1.0, -.5, 2001-01-01, 1:30, 1.2.3, !!binary aGk=, !own x, "<<"]`,
		`{on: a, 1: b, 1.5: c, "x": d, x: e}`,
		`{a: &a {k: 1, l: 1}, b: &b {k: 2, m: 2}, c: {<<: [*a, *b], l: 3}, d: {k: 4, <<: *a}, e: *b, f: {<<: {n: &s s}}, *s : 5}`,
		"\n  a: |\n    ---\n    x\n  b: >-\n    c\n    d\n  e: \"\\u2028\\0\"",
	} {
		text := "apiVersion: v1\nkind: X\ndata: " + data
		want, err := yaml.YAMLToJSON([]byte(text))
		s := parse(text)
		if err != nil || len(s.Objects) != 1 {
			t.Fatalf("%s: %v, %q", data, err, summary(s))
		}
		if diff := cmp.Diff(decoded(t, want), decoded(t, s.Objects[0].JSON)); diff != "" {
			t.Errorf("%s (-kubectl +got):\n%s", data, diff)
		}
	}
}

func TestLineOfAFieldOrOfItsNearestParent(t *testing.T) {
	fields := parse(pod + "  initContainers:\n    - &init\n      name: c\n    - <<: *init\n      image: i\n").Objects[0].Fields()
	for field, want := range map[string]int{
		"":                                       1,
		"status.phase":                           1,
		"metadata.annotations[sluice.dev/after]": 6,
		`metadata.annotations["odd\tkey]"]`:      7,
		"metadata.annotations[sluice.dev/reads]": 5,
		"spec.containers[1]":                     11,
		"spec.containers[7].name":                9,
		"spec.containers[0].name.more":           10,
		mountPath:                                14,
		"spec.initContainers[1].name":            17,
		"spec.initContainers[1].image":           19,
	} {
		if got := fields.Line(field); got != want {
			t.Errorf("%q is on line %d, want %d", field, got, want)
		}
	}
}

func named(name string) string {
	return `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "` + name + `"}}` + "\n"
}

func TestABrokenDocumentIsNamedByLineAndTheOthersAreRead(t *testing.T) {
	for broken, want := range map[string]string{
		"kind: Pod\nspec:\n  a: 1\n  b: 2\n c: 3\nd: 4\n": "f:7: not valid YAML: did not find expected key",
		"kind: Pod\na: 1\nb: \"open\nc: 2\n":              "f:5: not valid YAML: found unexpected end of stream",
		"kind: Pod\na: 1\nb: *nope\nc: 2\n":               "f:5: not valid YAML: unknown anchor 'nope' referenced",
		"kind: Pod\na: \x00\nb: 1\n":                      "f:4: not valid YAML: control characters are not allowed" + zeroBytes,
		"kind: Pod\na: .inf\n":                            "f:4: .inf and .nan have no JSON form; put the value in quotes",
		"kind: Pod\n~: 1\n":                               "f:4: a key is null or a very large number, but must be a string; put it in quotes",
		"  kind: Pod\n  a: 1\nb: 2\n":                     "f:5: not valid YAML: did not find expected <document start>",
		"{kind: Pod}\n{kind: Job}\n":                      "f:4: not valid YAML: did not find expected <document start>",
		"text # c\nkind: Pod\n":                           "f:4: not valid YAML: did not find expected <document start>",
		"kind: Pod\n<<: 1\n":                              "f:4: << merges only mappings",
		"kind: Pod\na: &a [*a]\n":                         "f:4: " + tooDeep,
		"kind: Pod\na: &a {<<: *a}\n":                     "f:4: " + tooDeep,
		"kind: Pod\nname: {{ .Name }}\n": "f:4: a key is a mapping or a list, but must be a string" +
			"; if this is a template, render it first, as with helm template",
		"kind: Pod\nmetadata: {}\n": `f:3: no cluster has the kind "Pod" with the apiVersion ""; write Pod and v1`,
		"apiVersion: v1\nkind: Job\nmetadata: {}\n": `f:3: no cluster has the kind "Job" with the apiVersion "v1"; ` +
			"write Job and batch/v1",
		"apiVersion: v1\nkind: ｐod.\nmetadata: {}\n":        `f:3: no cluster has the kind "ｐod." with the apiVersion "v1"; write Pod and v1`,
		"apiVersion: v1\nmetadata: {}\n":                    "f:3: the object has no kind; add one",
		"apiVersion: v1\nkind: Pod\nmetadata:\n  name: 7\n": "f:6: metadata.name is a number, but must be a string; put it in quotes",
		"{\"kind\": \"Pod\",\n\"a\": 1\n\"b\": 2}\n": "f:5: not valid JSON: " +
			`invalid character '"' after object value (expecting ',' or '}')`,
	} {
		last := fmt.Sprint("z@", 4+strings.Count(broken, "\n"))
		if diff := cmp.Diff([]string{"a@1", last, want}, summary(parse(named("a")+"---\n"+broken+"---\n"+named("z")))); diff != "" {
			t.Errorf("%q (-want +got):\n%s", broken, diff)
		}
	}
	if diff := cmp.Diff([]string{"a@1", "f:2: not valid JSON: unexpected EOF"}, summary(parse(named("a")+`{"kind": `))); diff != "" {
		t.Errorf("a stream that is cut short (-want +got):\n%s", diff)
	}
}

func TestAMisspeltKindOfAnotherOperatorIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"data.fluid.io/v1alpha1, kind: Dataload": `f:1: no cluster has the kind "Dataload" with the apiVersion "data.fluid.io/v1alpha1"; ` +
			"write DataLoad and data.fluid.io/v1alpha1",
		"data.fluid.io/v2, kind: DataLoad":             "a@1",
		"data.fluid.io/v1alpha1, kind: AlluxioRuntime": "a@1",
		"argoproj.io/v1alpha1, kind: Workflow":         "a@1",
	} {
		if diff := cmp.Diff([]string{want}, summary(parse("{apiVersion: "+text+", metadata: {name: a}}"))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestManyDocumentsKeepTheirOrderAndLines(t *testing.T) {
	var text strings.Builder
	var objects, faults []string
	for i := range 300 {
		name := fmt.Sprint("p", i)
		if i%7 == 0 {
			name, faults = "a: b", append(faults, fmt.Sprintf("f:%d: not valid YAML: mapping values are not allowed in this context", 5*i+4))
		} else {
			objects = append(objects, fmt.Sprint(name, "@", 5*i+1))
		}
		fmt.Fprintf(&text, "apiVersion: v1\nkind: Pod\nmetadata:\n  name: %s # %s\n---\n", name, strings.Repeat("x", 100<<10*(i%100/99)))
	}
	if diff := cmp.Diff(append(objects, faults...), summary(parse(text.String()))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func bomb(first, next string) string {
	text := "kind: X\na0: &a0 " + first + "\n"
	for i := 1; i < 20; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d "+next+"\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestInputPastALimitIsRefused(t *testing.T) {
	const podWithA = `{"apiVersion": "v1", "kind": "Pod", "a": `
	nested := strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1)
	spread := "kind: X\na: &a " + strings.Repeat("x", 1<<10) + "\nb: [" + strings.Repeat("*a,", 200) + "]\n---\n"
	long := "kind: X\na: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 20) + "]\n"
	half := func(inner string) string {
		return strings.Repeat("[", MaxDepth/2+1) + inner + strings.Repeat("]", MaxDepth/2+1)
	}
	lists := strings.Repeat(`{"kind": "List", "items": [`, 20) + strings.Repeat("]}", 20)
	many := "kind: X\na: &a [" + strings.Repeat("1,", 500) + "]\nb: [" + strings.Repeat("*a,", 500) + "]\n"
	for name, c := range map[string]struct{ text, want string }{
		"aliases":                {bomb("x", "[%[2]s]"), "aliases expand to more than 16 MiB"},
		"merges":                 {bomb("{}", "{<<: [%[2]s]}"), "aliases expand to more than 16 MiB"},
		"aliases, spread about":  {strings.Repeat(spread, 200), "aliases expand to more than 16 MiB"},
		"aliases of a long text": {long, "f:3: the file's aliases expand to more than 16 MiB"},
		"aliases, for kubectl":   {many, "too much of the document comes from aliases"},
		"nesting by an alias":    {"kind: X\na: &a " + half("") + "\nb: " + half("*a"), tooDeep},
		"YAML nesting":           {"kind: X\na: " + nested, tooDeep},
		"JSON nesting":           {`{"a": ` + nested + "}", tooDeep},
		"Lists":                  {lists, "lists are nested more than 8 deep"},
		"punctuation":            {"a: [" + strings.Repeat("a,", MaxPunctuation) + "]", "more than 1600000 keys and entries"},
		"object":                 {podWithA + `"` + strings.Repeat("x", MaxObjectBytes) + `"}`, "larger than 4 MiB"},
		"entries":                {podWithA + "[{}" + strings.Repeat(",{}", MaxEntries) + "]}", "more than 250000 mappings"},
		"document":               {"a: " + strings.Repeat("x", MaxDocumentBytes), "larger than 16 MiB"},
	} {
		if got := summary(parse(c.text)); len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%s: got %q, want one error with %q", name, got, c.want)
		}
	}
}

func TestLimitsOnAllTheInputAreNamed(t *testing.T) {
	for want, c := range map[string]struct {
		used int
		text string
	}{
		"the input takes more than 320 MiB once decoded": {MaxMemory - 1000, pod},
		"too large to be read after so much other input": {MaxMemory - 1<<20, pod + "x: " + strings.Repeat("x", 100<<10)},
		"there are more than 1000 errors":                {0, strings.Repeat("a: b: c\n---\n", 2*MaxErrors)},
	} {
		s := &Set{used: c.used}
		s.Parse("f", []byte(c.text))
		if got := summary(s); len(s.Objects) > 0 || len(got) == 0 || !strings.Contains(got[len(got)-1], want) {
			t.Errorf("got %.200q, want no object and at the end %q", got, want)
		}
	}
}

func TestTheLargestObjectThatTheAPIServerTakesIsRead(t *testing.T) {
	const requestBytes = 3 << 20
	variable := `{"name":"A","value":"b"},`
	object := `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"big"},"spec":{"containers":[{"env":[` +
		strings.Repeat(variable, requestBytes/len(variable)) + "{}]}]}}"
	if diff := cmp.Diff([]string{"big@1"}, summary(parse(object))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessOrEmptyInputIsRefused(t *testing.T) {
	for want, stdin := range map[string]io.Reader{
		"<stdin>: the file is larger than 64 MiB; split it": endless{},
		"<stdin>: " + errNoInput.Error():                    strings.NewReader(""),
	} {
		if diff := cmp.Diff([]string{want}, summary(Read(Input{Paths: []string{"-"}, Stdin: stdin}))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestAFolderGivesItsManifestsOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{
		"a.yaml": named("a"), "b.YML": named("b"), "sub/c.json": named("c"), "d.txt": named("d"), ".git/e.yaml": named("e"),
		"README.md": "# [", "values.yaml": "kind: big\n", "application.yml": "v: @project.version@\n",
		"tsconfig.json": "{\"a\": 1 // b\n\"c\"}", "empty.yaml": "",
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		paths     []string
		recursive bool
		want      []string
	}{
		{[]string{".", "sub", "./a.yaml"}, true, []string{"a@1", "b@1", "c@1"}},
		{[]string{"a.yaml", "empty.yaml"}, true, []string{"a@1"}},
		{[]string{"empty.yaml"}, true, []string{"empty.yaml: " + errNoInput.Error()}},
		{[]string{"a.yaml", os.DevNull}, true, []string{"a@1", os.DevNull + ": " + errNoInput.Error()}},
		{[]string{"."}, false, []string{"a@1", "b@1"}},
		{[]string{"gone.yaml", "d.txt,a.yaml"}, true, []string{"d@1", "a@1", "gone.yaml: no such file or directory"}},
	} {
		if diff := cmp.Diff(c.want, summary(Read(Input{Paths: c.paths, Recursive: c.recursive}))); diff != "" {
			t.Errorf("%q (-want +got):\n%s", c.paths, diff)
		}
	}
}

// FuzzParse checks that any input gives objects that are JSON, and lines that the file has.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		pod, podJSON + podJSON, "\xff\xfek\x00:\x00", "--- # c\n" + pod + "...\n", "kind: List\nitems: [" + podJSON + "]",
		"apiVersion: v1\nkind: X\na: &a {b: [1, 0x2, no, !!binary aGk=]}\nc: {<<: [*a]}\n",
	} {
		f.Add([]byte(seed), mountPath)
	}
	f.Fuzz(func(t *testing.T, data []byte, field string) {
		s := parse(string(data))
		// YAML knows three more line breaks than an editor does.
		last := 2
		text, _ := decodeText(data) // An error leaves no text, and so no lines.
		for _, r := range string(text) {
			if strings.ContainsRune("\r\n\u0085\u2028\u2029", r) {
				last++
			}
		}
		for _, o := range s.Objects {
			if line := o.Fields().Line(field); !json.Valid(o.JSON) || line < 1 || line > last {
				t.Errorf("line %d of %d, in %s", line, last, o.JSON)
			}
		}
		for _, err := range s.Errors {
			if err.Line < 1 || err.Line > last || err.Message == "" {
				t.Errorf("in %d lines: %v", last, err)
			}
		}
	})
}
