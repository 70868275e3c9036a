//go:build bench && linux

package cli_test

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/cli"
	"github.com/sluice-gate/sluice/internal/cli/manifest"
)

// upTo joins parts, numbered from 0, for as long as they fit in a size.
func upTo(size int, part func(i int) string) string {
	var all strings.Builder
	for i := 0; ; i++ {
		next := part(i)
		if all.Len()+len(next) > size {
			return all.String()
		}
		all.WriteString(next)
	}
}

// fullFile is a file of the greatest size. Each document has its number in place of a #.
func fullFile(document string) string {
	return upTo(manifest.MaxFileBytes, func(i int) string { return strings.Replace(document, "#", strconv.Itoa(i), 1) + "\n---\n" })
}

// denseYAML is an object with a list that has nearly the most punctuation that a document may have. Marks is that of one entry.
func denseYAML(entry string, marks int) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: dense, annotations: {sluice.dev/after: job/a}}\nx: [" +
		strings.Repeat(entry, (manifest.MaxPunctuation-100)/marks) + "]\n"
}

func denseKeys() string { return strings.NewReplacer("[", "{", "]", "}").Replace(denseYAML("a,", 1)) }

// invalidUTF8 is three times as large once it is decoded.
func invalidUTF8() string { return "kind: Pod\r\n#" + strings.Repeat("\xff", manifest.MaxFileBytes-20) }

// keptText is files that use up some MiB of MaxMemory with their text, all of which a check must keep.
func keptText(mib int) []string {
	const files = 8
	return slices.Repeat([]string{job("name: a") + strings.Repeat("#", mib<<20/files)}, files)
}

// denseList has a finding, for whose line the whole List is parsed again once all the input has been read.
func denseList() string {
	return "kind: List\nitems: [" + strings.TrimSuffix(after("a", "job/a"), "\n---\n") + "]\nx: [" +
		strings.Repeat("{a},", manifest.MaxPunctuation/2-100) + "]"
}

func jsonObject(version, kind, spec string) string {
	return fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":"o#"},"spec":%s}`, version, kind, spec)
}

// entries is a JSON list of mappings. Each has its number in place of a $.
func entries(count int, entry string) string {
	list := make([]string, count)
	for i := range list {
		list[i] = strings.ReplaceAll(entry, "$", strconv.Itoa(i))
	}
	return "[" + strings.Join(list, ",") + "]"
}

// costlyInputs are the files that take the most memory for their size, one for each stage of a check.
func costlyInputs() map[string]func() []string {
	const most, own = manifest.MaxEntries - 10, "sluice.dev/v1alpha1"
	one := func(text func() string) func() []string { return func() []string { return []string{text()} } }
	full := func(version, kind, spec string) func() []string {
		return one(func() string { return fullFile(jsonObject(version, kind, spec)) })
	}
	afterText := func(mib int, last func() string) func() []string {
		return func() []string { return append(keptText(mib), last()) }
	}
	containers := func(count int) string { return `{"containers":` + entries(count, "{}") + "}" }
	pool := `{"name":"p$","configMaps":` + entries(32, `{"name":"c$","mountPath":"/c$"}`) + `,"template":{"spec":{"containers":` +
		entries(300, "{}") + "}}}"
	return map[string]func() []string{
		"30 MB of scalars":  one(func() string { return "kind: Pod\nx: [" + strings.Repeat("a,", 15_000_000) + "]" }),
		"dense JSON":        full("v1", "Pod", `{"nodeName":5,"x":[`+strings.Repeat("0,", manifest.MaxObjectBytes/2-100)+"0]}"),
		"line breaks":       one(func() string { return "kind: Pod" + strings.Repeat("\r", manifest.MaxDocumentBytes-20) + "\t:" }),
		"small objects":     full("v1", "Pod", "{}"),
		"containers":        full("v1", "Pod", containers(most)),
		"mounts":            full("v1", "Pod", `{"containers":[{"volumeMounts":`+entries(100_000, `{"mountPath":"/$/a/b"}`)+"}]}"),
		"findings":          full("v1", "Pod", `{"containers":[{"envFrom":`+entries(100_000, `{"configMapRef":{"name":"c$"}}`)+"}]}"),
		"Operations":        full(own, "Operation", `{"jobTemplate":{"spec":{"template":{"spec":`+containers(most/2)+"}}}}"),
		"PoolSets":          full(own, "PoolSet", `{"pools":`+entries(32, pool)+"}"),
		"claim templates":   full("apps/v1", "StatefulSet", `{"volumeClaimTemplates":`+entries(most, "{}")+"}"),
		"realistic objects": one(func() string { return workloads(20_000) }),
		// Each of these follows the most text after which it is still read.
		"aliases of escapes": afterText(56, func() string {
			return "kind: Pod\na: &a " + strings.Repeat("<", manifest.MaxDocumentBytes-100) + "\nb: *a\n"
		}),
		"many aliases of escapes": afterText(300, func() string {
			return "kind: Pod\na: &a " + strings.Repeat("<", 1<<20-100) + "\nb: [" + strings.Repeat("*a,", 16) + "]"
		}),
		"dense scalars":           afterText(70, func() string { return denseYAML("a,", 1) }),
		"dense keys":              afterText(70, denseKeys),
		"dense mappings":          afterText(70, func() string { return denseYAML("{a},", 2) }),
		"dense escapes":           afterText(56, func() string { return denseYAML("{a"+strings.Repeat("<", 16)+"},", 2) }),
		"invalid UTF-8":           afterText(312, invalidUTF8),
		"a dense List, then text": func() []string { return append([]string{denseList()}, keptText(312)...) },
	}
}

// peakMiB runs a function, and returns the most memory that the process has had resident meanwhile.
func peakMiB(b *testing.B, run func()) float64 {
	b.Helper()
	debug.FreeOSMemory()
	const resetPeak = "5"
	if err := os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0); err != nil {
		b.Fatal(err)
	}
	run()
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		b.Fatal(err)
	}
	var kib float64
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(peak, &kib); err != nil {
		b.Fatal(err)
	}
	return kib / 1024
}

// BenchmarkCheckMemory fails if a check of any costly input takes 1 GiB. SARIF is the output that takes the most.
func BenchmarkCheckMemory(b *testing.B) {
	inputs := costlyInputs()
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		b.Run(name, func(b *testing.B) {
			args := []string{"kubectl-sluice", "check", "-o", "sarif", "-f"}
			for _, content := range inputs[name]() {
				file := filepath.Join(b.TempDir(), "input.yaml")
				if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
					b.Fatal(err)
				}
				args = append(args, file)
			}
			var peak float64
			var stderr strings.Builder
			for b.Loop() {
				peak = max(peak, peakMiB(b, func() { cli.Run(b.Context(), args, nil, io.Discard, &stderr) }))
			}
			b.ReportMetric(peak, "peak-MiB")
			if stderr.Len() > 0 {
				last := strings.Split(strings.TrimSpace(stderr.String()), "\n")
				b.Logf("%s", last[len(last)-1])
			}
			if peak >= 1024 {
				b.Errorf("the check took %.0f MiB, and the target is less than 1,024", peak)
			}
		})
	}
}
