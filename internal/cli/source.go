package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/cli/manifest"
)

const defaultChunkSize = 500

// source has the flags that say where objects come from.
type source struct {
	files         []string
	kustomization string
	recursive     bool
	allowEmpty    bool
	allNamespaces bool
	chunkSize     int64
}

func (s *source) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&s.files, "filename", "f", nil, "A file, a folder, or - for standard input. More `path`s may follow.")
	flags.FuncP("kustomize", "k", "A `folder` to render with Kustomize.", func(folder string) error {
		if s.kustomization != "" {
			return errors.New("only one kustomization can be read; give each a call of its own")
		}
		s.kustomization = folder
		return nil
	})
	flags.BoolVar(&s.allowEmpty, "allow-empty", false, "Only warn of a path that has no Kubernetes object.")
	flags.BoolVarP(&s.recursive, "recursive", "R", true, "Read the folders within a folder too.")
	flags.BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Read every namespace of the cluster.")
	flags.Int64Var(&s.chunkSize, "chunk-size", defaultChunkSize, "How many objects to ask the cluster for at once, or 0 for all.")
	manifests := cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
	completeFlag(cmd, "filename", manifests)
	completeFlag(cmd, "kustomize", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	cmd.ValidArgsFunction = manifests
}

// hasFiles reports whether -f or -k is given.
func (s *source) hasFiles() bool { return len(s.files) > 0 || s.kustomization != "" }

// addArguments takes the positional arguments as more files, since a shell expands -f *.yaml to -f a.yaml b.yaml.
func (s *source) addArguments(args []string) error {
	switch {
	case len(args) > 0 && len(s.files) == 0:
		return errors.New("a path needs -f before it")
	case s.hasFiles() && s.allNamespaces:
		return errors.New("--all-namespaces is for a cluster; every namespace of the files is read")
	case s.chunkSize < 0:
		return errors.New("--chunk-size cannot be negative")
	}
	s.files = slices.Concat(s.files, args)
	return nil
}

// readFiles reads no kubeconfig, so that the result is the same on every machine.
func (a *app) readFiles(s *source) *inventory.Inventory {
	return inventory.FromFiles(a.readManifests(s), cmp.Or(*a.flags.Namespace, metav1.NamespaceDefault))
}

func (a *app) readManifests(s *source) *manifest.Set {
	set := manifest.Read(manifest.Input{
		Paths: s.files, Stdin: a.in, Kustomization: s.kustomization, Recursive: s.recursive, AllowEmpty: s.allowEmpty,
	})
	set.LocateTemplates(os.DirFS("."))
	for _, warning := range set.Warnings {
		a.note("Warning: %v", warning)
	}
	return set
}

// limitMemory has the garbage collector keep the process under 1 GiB, which the limits on files make possible. It would otherwise
// let the heap grow to twice what is in use. A lower GOMEMLIMIT stands. The function that it returns undoes this.
func limitMemory() (undo func()) {
	const limit = 700 << 20
	before := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(before, limit))
	return func() { debug.SetMemoryLimit(before) }
}

// read lists the cluster's objects. The caller says in from which kinds it needs; the flags give the rest.
func (c *cluster) read(ctx context.Context, s *source, from inventory.Cluster, status *progress) (*inventory.Inventory, error) {
	from.API, from.PageSize = c.api, s.chunkSize
	from.Progress = status.listing
	if !s.allNamespaces {
		from.Namespace = c.namespace
		if err := c.namespaceExists(ctx); err != nil {
			return nil, err
		}
	}
	defer status.clear()
	return inventory.FromCluster(ctx, from)
}
