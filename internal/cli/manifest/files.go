package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the file name of what is read from standard input.
const Stdin = "<stdin>"

var (
	errTooLarge = fmt.Errorf("the file is larger than %d MiB; split it", MaxFileBytes>>20)
	// A renderer such as helm template prints nothing when it fails, and that must not look like a clean result.
	errNoInput = errors.New("there is no input; see whether the command that should have written it failed")
)

// Read reads files, folders and "-", each file once. Whatever cannot be read is an Error of the Set.
func Read(paths []string, recursive bool, stdin io.Reader) *Set {
	r := reader{paths: paths, recursive: recursive, stdin: stdin, seen: map[string]bool{}}
	for _, path := range paths {
		r.path(path)
	}
	return &r.Set
}

type reader struct {
	Set
	paths     []string
	recursive bool
	stdin     io.Reader
	seen      map[string]bool
}

func (r *reader) fail(file string, err error) {
	if onPath := (*fs.PathError)(nil); errors.As(err, &onPath) {
		err = onPath.Err
	}
	r.Errors = append(r.Errors, &Error{File: file, Message: err.Error()})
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
	r.seen[path] = true
	return !seen
}

func (r *reader) path(path string) {
	if path == "-" {
		r.standardInput()
		return
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		r.folder(path)
	case err == nil:
		r.file(path, info, true)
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
	data, err := readAll(r.stdin)
	if err == nil && len(data) == 0 {
		err = errNoInput
	}
	if err != nil {
		r.fail(Stdin, err)
		return
	}
	r.Parse(Stdin, data)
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
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		child := filepath.Join(path, entry.Name())
		extension := strings.ToLower(filepath.Ext(child))
		wanted := extension == ".yaml" || extension == ".yml" || extension == ".json"
		switch info, err := os.Stat(child); {
		case entry.IsDir() && r.recursive: // a link to a folder could lead anywhere
			r.folder(child)
		case wanted && err != nil:
			r.fail(child, err)
		case wanted && info.Mode().IsRegular():
			r.file(child, info, extension != ".json")
		}
	}
}

// file reads one file. If mustParse is false, the file is skipped unless it contains "apiVersion". That is for the .json files
// in a folder: many tools keep their settings in JSON with comments, which would be reported as broken.
func (r *reader) file(path string, info fs.FileInfo, mustParse bool) {
	if !r.firstVisit(path) {
		return
	}
	data, err := readFile(path, info.Size())
	// An empty file among others is harmless. It is an error if it is the only path, or a pipe as in -f <(helm template).
	if err == nil && len(data) == 0 && (slices.Equal(r.paths, []string{path}) || !info.Mode().IsRegular()) {
		err = errNoInput
	}
	if err != nil {
		r.fail(path, err)
		return
	}
	// Zero bytes are left out of the search, so that a manifest in UTF-16 or UTF-32 is read or reported, and never skipped.
	if mustParse || bytes.Contains(bytes.ReplaceAll(data, []byte{0}, nil), []byte("apiVersion")) {
		r.Parse(path, data)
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
