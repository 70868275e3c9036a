// Package report prints the result of a check as text, JSON or SARIF.
package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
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

	// Object names the object in the form of a reference, such as deployment/web.
	Object string `json:"-"`
	// Subject tells the finding from others of the same object and rule. Unlike Field, it stays the same when a list is reordered.
	Subject string `json:"-"`
}

func (f *Finding) describe() string {
	return text.Line(f.Object + ": [" + f.Rule + "] " + f.Field + ": " + f.Message)
}

// Report is the result of a check.
type Report struct {
	Findings []Finding
	// Checked counts the objects that were judged, and Denied those with an Error.
	// Ignored counts those in namespaces that Sluice ignores.
	Checked, Denied, Ignored int
	// Errors has one entry for each file, document or kind that could not be read.
	Errors []error
}

// Formats has the writer for each value of --output.
var Formats = map[string]func(io.Writer, *Report) error{"text": writeText, "json": writeJSON, "sarif": writeSARIF}

func writeText(to io.Writer, r *Report) error {
	w := bufio.NewWriter(to)
	counts := map[Level]int{}
	for _, f := range r.Findings {
		counts[f.Level]++
		location := f.Namespace
		if f.File != "" {
			location = f.File + ":" + strconv.Itoa(f.Line)
		}
		fmt.Fprintf(w, "%s: %s: %s\n", text.Line(location), f.Level, f.describe())
	}
	fmt.Fprintf(w, "%s checked, %d denied: %s, %s", text.Count(r.Checked, "object"), r.Denied,
		text.Count(counts[Error], "error"), text.Count(counts[Warning], "warning"))
	if r.Ignored > 0 {
		fmt.Fprintf(w, "; %d more in namespaces that Sluice ignores", r.Ignored)
	}
	if len(r.Errors) > 0 {
		fmt.Fprint(w, "; some input could not be read")
	}
	fmt.Fprintln(w)
	return w.Flush()
}

func writeJSON(to io.Writer, r *Report) error {
	return encode(to, map[string][]Finding{"findings": append([]Finding{}, r.Findings...)})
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
