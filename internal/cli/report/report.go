// Package report prints the result of a check as text, JSON, SARIF or the workflow commands of GitHub Actions.
package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/sluice-gate/sluice/internal/text"
)

// Level is a finding's severity.
type Level string

// The webhook would deny an object that has an Error, and admit one that has only a Warning.
const (
	Error   Level = "error"
	Warning Level = "warning"
)

// Finding is a finding together with its object and location. File and Line are zero for an object from a cluster.
type Finding struct {
	Rule      string `json:"rule"`
	Level     Level  `json:"level"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Field     string `json:"field"`
	Message   string `json:"message"`
	File      string `json:"file"`
	Line      int    `json:"line"`
	// Fingerprint tells the finding from others of the same rule. It stays the same when lines move or a list is reordered.
	Fingerprint string `json:"fingerprint"`

	// Object names the object in the form of a reference, such as deployment/web.
	Object string `json:"-"`
	// Template is the chart's file that Helm has rendered the object from, or "".
	Template string `json:"-"`
	// MissingKey is true if the finding is about a key of a ConfigMap or Secret that was itself found.
	MissingKey bool `json:"-"`
	// Known is true if the baseline has the finding.
	Known bool `json:"-"`
}

func (f *Finding) describe() string {
	return text.Line(f.Object + ": [" + f.Rule + "] " + f.Field + ": " + f.Message)
}

// Report is the result of a check.
type Report struct {
	Findings []Finding
	// Checked counts the objects that were judged, and Denied those with an Error that is not Known.
	// Ignored counts those in namespaces that Sluice ignores.
	Checked, Denied, Ignored int
	// Waived counts the findings that the objects' own annotations have waived.
	Waived int
	// PassedOver counts the files in folders that have no Kubernetes object.
	PassedOver int
	// Change is nil unless files have been compared with a cluster.
	Change *Change
	// NotChecked says what the rules have asked about in vain, or is "".
	NotChecked string
	// Forecast is true if a dry run could have changed a finding.
	Forecast bool
	// HasBaseline is true if the findings were compared with a baseline.
	HasBaseline bool
	FailOn      Threshold
	// Errors has one entry for each file, document or kind that could not be read.
	Errors []error
}

// reported yields the findings that the baseline does not have.
func (r *Report) reported() iter.Seq[*Finding] {
	return func(yield func(*Finding) bool) {
		for i := range r.Findings {
			if f := &r.Findings[i]; !f.Known && !yield(f) {
				return
			}
		}
	}
}

// Formats has the writer for each value of --output.
var Formats = map[string]func(io.Writer, *Report) error{"text": writeText, "json": writeJSON, "sarif": writeSARIF, "github": writeGitHub}

func writeText(to io.Writer, r *Report) error {
	w := bufio.NewWriter(to)
	for f := range r.reported() {
		location := cmp.Or(f.Namespace, "cluster")
		if f.File != "" {
			location = f.File + ":" + strconv.Itoa(f.Line)
		}
		fmt.Fprintf(w, "%s: %s: %s\n", text.Line(location), f.Level, f.describe())
	}
	fmt.Fprintln(w, r.summary())
	return w.Flush()
}

func (r *Report) summary() string {
	counts := map[Level]int{}
	for f := range r.reported() {
		counts[f.Level]++
	}
	summary := fmt.Sprintf("%s checked, %d denied: %s, %s", text.Count(r.Checked, "object"), r.Denied,
		text.Count(counts[Error], "error"), text.Count(counts[Warning], "warning"))
	if r.Change != nil {
		summary += r.Change.summary()
	}
	if failing := r.Failing(Warning); failing > 0 {
		summary += fmt.Sprintf("; --fail-on %s fails on %s", r.FailOn, text.Count(failing, "warning"))
	}
	if r.Waived > 0 {
		summary += "; " + text.Count(r.Waived, "finding") + " waived"
	}
	if known := len(r.Findings) - counts[Error] - counts[Warning]; known > 0 {
		summary += "; " + text.Count(known, "finding") + " in the baseline"
	}
	if r.Ignored > 0 {
		summary += fmt.Sprintf("; %d more in namespaces that Sluice ignores", r.Ignored)
	}
	if r.PassedOver > 0 {
		summary += "; " + text.Count(r.PassedOver, "file") + " with no Kubernetes object passed over"
	}
	if len(r.Errors) > 0 {
		summary += "; some input could not be read"
	}
	if r.NotChecked != "" {
		summary += "; not checked: " + r.NotChecked
	}
	return summary
}

func writeJSON(to io.Writer, r *Report) error {
	findings := slices.AppendSeq([]*Finding{}, r.reported())
	var errs []string
	for _, err := range r.Errors {
		errs = append(errs, err.Error())
	}
	return encode(to, struct {
		Findings   []*Finding `json:"findings"`
		Waived     int        `json:"waived,omitempty"`
		InBaseline int        `json:"inBaseline,omitempty"`
		Errors     []string   `json:"errors,omitempty"`
		NotChecked string     `json:"notChecked,omitempty"`
		Change     *Change    `json:"change,omitempty"`
	}{findings, r.Waived, len(r.Findings) - len(findings), errs, r.NotChecked, r.Change})
}

func encode(to io.Writer, value any) error {
	encoder := json.NewEncoder(printable{to})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printable escapes the characters that JSON allows in a string but that a terminal would interpret.
// Each Write must be given a whole JSON text.
type printable struct{ io.Writer }

func (p printable) Write(data []byte) (int, error) {
	w := bufio.NewWriter(p.Writer)
	for _, r := range string(data) {
		if r == '\n' || strconv.IsPrint(r) {
			_, _ = w.WriteRune(r) // Flush reports an error
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(w, `\u%04x`, unit)
		}
	}
	return len(data), w.Flush()
}
