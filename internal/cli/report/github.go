package report

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/internal/text"
)

// These keep a user's text from being interpreted. The runner also takes "##[" anywhere in a line for the start of a command,
// but only in a line that is not a command already. Line breaks have been escaped by text.Line.
var (
	commandData     = strings.NewReplacer("%", "%25")
	commandProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// writeGitHub prints workflow commands, which GitHub Actions shows as annotations on a pull request's diff.
func writeGitHub(to io.Writer, r *Report) error {
	w := bufio.NewWriter(to)
	annotate := func(level Level, file string, line int, title, message string) {
		properties := "title=" + commandProperty.Replace(title)
		if file != "" && file != manifest.Stdin {
			path := commandProperty.Replace(text.Line(filepath.ToSlash(filepath.Clean(file))))
			properties = fmt.Sprintf("file=%s,line=%d,%s", path, max(line, 1), properties)
		}
		fmt.Fprintf(w, "::%s %s::%s\n", level, properties, commandData.Replace(text.Line(message)))
	}
	for f := range r.reported() {
		file, line := f.File, f.Line
		if file == manifest.Stdin && f.Template != "" {
			file, line = f.Template, 1
		}
		annotate(f.Level, file, line, "sluice "+f.Rule, f.Object+": "+f.Field+": "+f.Message)
	}
	for _, err := range r.Errors {
		inFile := &manifest.Error{}
		errors.As(err, &inFile)
		annotate(Error, inFile.File, inFile.Line, "sluice", err.Error())
	}
	fmt.Fprintln(w, r.summary())
	return w.Flush()
}
