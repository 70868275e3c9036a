package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/sluice-gate/sluice/internal/text"
)

// Stdin is the file name of what is read from standard input.
const Stdin = "<stdin>"

var (
	errTooLarge = fmt.Errorf("the file is larger than %d MiB; split it", MaxFileBytes>>20)
	// A renderer such as helm template prints nothing when it fails, and that must not look like a clean result.
	errNoInput = errors.New("there is no input; see whether the command that should have written it failed")
)

// Input says what to read.
type Input struct {
	// Paths are files, folders, and "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Kustomization is a folder to render with Kustomize, or "".
	Kustomization string
	// Recursive also reads the folders within a folder.
	Recursive bool
	// AllowEmpty makes it no error that a path has no object.
	AllowEmpty bool
}

// Read reads the input, each file once. Whatever cannot be read is an Error of the Set.
func Read(in Input) *Set {
	r := &reader{Set: &Set{}, Input: in, seen: map[string]bool{}}
	if in.Kustomization != "" {
		r.kustomization(in.Kustomization)
	}
	for _, path := range in.Paths {
		r.path(path)
	}
	return r.Set
}

type reader struct {
	*Set
	Input
	seen map[string]bool
	// repeats counts the files and folders that were met again.
	repeats int
}

func (r *reader) fail(file string, err error) {
	if onPath := (*fs.PathError)(nil); errors.As(err, &onPath) {
		err = onPath.Err
	}
	r.report(&Error{File: file, Message: err.Error()})
}

// nothingIn reports a path that has no object. It is a warning if that is harmless or allowed, and an error otherwise.
func (r *reader) nothingIn(path string, harmless bool, err error) {
	if harmless || r.AllowEmpty {
		r.Warnings = append(r.Warnings, &Error{File: path, Message: "there is no Kubernetes object to check"})
	} else {
		r.fail(path, err)
	}
}

// firstVisit reports whether a file or folder has not been read yet, by this path or through any link.
func (r *reader) firstVisit(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	seen := r.seen[path]
	if r.seen[path] = true; seen {
		r.repeats++
	}
	return !seen && r.spend(path, fileMemory+2*len(path))
}

func (r *reader) path(path string) {
	if r.full {
		return
	}
	if path == "-" {
		r.standardInput()
		return
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		r.namedFolder(path)
	case err == nil:
		r.namedFile(path, info)
	case strings.Contains(path, "://"):
		r.fail(path, errors.New("a URL is not fetched; download it, and pipe it to -f -"))
	case strings.Contains(path, ","): // as in kubectl
		for part := range strings.SplitSeq(path, ",") {
			r.path(part)
		}
	default:
		r.fail(path, err)
	}
}

func (r *reader) standardInput() {
	if r.seen[Stdin] {
		return
	}
	r.seen[Stdin] = true
	data, err := readAll(r.Stdin)
	r.named(Stdin, data, err, true)
}

func (r *reader) namedFile(path string, info fs.FileInfo) {
	if !r.firstVisit(path) {
		return
	}
	if err := needsRendering(filepath.Dir(path), filepath.Base(path)); err != nil && r.AllowEmpty {
		r.Warnings = append(r.Warnings, &Error{File: path, Message: err.Error()})
		return
	} else if err != nil {
		r.fail(path, err)
		return
	}
	data, err := readFile(path, info.Size())
	// An empty file among others is harmless. It is an error if it is the only path, or a pipe as in -f <(helm template).
	r.named(path, data, err, slices.Equal(r.Paths, []string{path}) || !info.Mode().IsRegular())
}

// named parses a file that the user named, or standard input. If rendered is true, the input is a tool's output and must not be empty.
func (r *reader) named(file string, data []byte, err error, rendered bool) {
	var content []byte
	if err == nil {
		content, err = decodeText(data)
	}
	if err != nil {
		r.fail(file, err)
		return
	}
	empty, objects, errs, emptyLists := len(data) == 0, len(r.Objects), len(r.Errors), r.emptyLists
	// The syntax errors of an HTML page would only hide that it is no manifest.
	if mentions(content, "kind") || mentions(content, "apiVersion") {
		r.parseText(file, content)
	}
	switch start := firstWords(content); {
	case len(r.Objects) > objects || len(r.Errors) > errs:
	case empty:
		r.nothingIn(file, !rendered, errNoInput)
	default:
		r.nothingIn(file, start == "" || r.emptyLists > emptyLists, fmt.Errorf("there is no Kubernetes object in this text, which starts "+
			"with %s; see whether the command that wrote it failed, or pass --allow-empty", text.Quote(start)))
	}
}

func (r *reader) namedFolder(path string) {
	objects, errs, repeats, passedOver := len(r.Objects), len(r.Errors), r.repeats, r.PassedOver
	if r.folder(path); len(r.Objects) == objects && len(r.Errors) == errs && r.repeats == repeats {
		r.nothingIn(path, r.PassedOver == passedOver,
			errors.New("none of the folder's YAML and JSON files has a Kubernetes object; name another folder, or pass --allow-empty"))
	}
}

// needsRendering returns an error if a file of the given name makes its folder the input of Kustomize or Helm.
// The files of such a folder are patches and templates, and not what will be applied.
func needsRendering(folder, name string) error {
	switch {
	case slices.Contains(konfig.RecognizedKustomizationFileNames(), name):
		return fmt.Errorf("this is a kustomization, which must be rendered; give it as -k %s", folder)
	case name == "Chart.yaml":
		return fmt.Errorf("this is a Helm chart, which must be rendered; run helm template %s | kubectl sluice check -f -", folder)
	}
	return nil
}

func (r *reader) folder(path string) {
	if !r.firstVisit(path) {
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		r.fail(path, err)
	}
	for _, entry := range entries {
		if err := needsRendering(path, entry.Name()); err != nil && !entry.IsDir() {
			r.fail(path, err)
			return
		}
	}
	for _, entry := range entries {
		if r.full || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		child := filepath.Join(path, entry.Name())
		extension := strings.ToLower(filepath.Ext(child))
		wanted := extension == ".yaml" || extension == ".yml" || extension == ".json"
		switch info, err := os.Stat(child); {
		case entry.IsDir() && r.Recursive: // a link to a folder could lead anywhere
			r.folder(child)
		case wanted && err != nil:
			r.fail(child, err)
		case wanted && info.Mode().IsRegular():
			r.fileInFolder(child, info, extension == ".json")
		}
	}
}

// fileInFolder passes over a file that does not look like a manifest. Many tools keep their settings in JSON with comments,
// or in YAML with placeholders, which would be reported as broken.
func (r *reader) fileInFolder(path string, info fs.FileInfo, isJSON bool) {
	if !r.firstVisit(path) {
		return
	}
	data, err := readFile(path, info.Size())
	if err == nil {
		data, err = decodeText(data)
	}
	if err != nil {
		r.fail(path, err)
		return
	}
	objects, errs, emptyLists := len(r.Objects), len(r.Errors), r.emptyLists
	if isJSON && mentions(data, "apiVersion") || !isJSON && looksLikeManifest(data) {
		r.parseText(path, data)
	}
	if len(r.Objects) == objects && len(r.Errors) == errs && r.emptyLists == emptyLists && firstWords(data) != "" {
		r.PassedOver++
	}
}

func readFile(path string, size int64) ([]byte, error) {
	if size > MaxFileBytes {
		return nil, errTooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(file)
}

func readAll(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, MaxFileBytes+1))
	if len(data) > MaxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}
