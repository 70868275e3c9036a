package cli

import (
	"cmp"
	"context"
	"errors"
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
	recursive     bool
	allNamespaces bool
	chunkSize     int64
}

func (s *source) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&s.files, "filename", "f", nil, "A file, a folder, or - for standard input. More `path`s may follow.")
	flags.BoolVarP(&s.recursive, "recursive", "R", true, "Read the folders within a folder too.")
	flags.BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Read every namespace of the cluster.")
	flags.Int64Var(&s.chunkSize, "chunk-size", defaultChunkSize, "How many objects to ask the cluster for at once, or 0 for all.")
	manifests := cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
	completeFlag(cmd, "filename", manifests)
	cmd.ValidArgsFunction = manifests
}

// addArguments takes the positional arguments as more files, since a shell expands -f *.yaml to -f a.yaml b.yaml.
func (s *source) addArguments(args []string) error {
	switch {
	case len(args) > 0 && len(s.files) == 0:
		return errors.New("a path needs -f before it")
	case len(s.files) > 0 && s.allNamespaces:
		return errors.New("--all-namespaces is for a cluster; every namespace of the files is read")
	case s.chunkSize < 0:
		return errors.New("--chunk-size cannot be negative")
	}
	s.files = slices.Concat(s.files, args)
	return nil
}

// readFiles reads no kubeconfig, so that the result is the same on every machine.
func (a *app) readFiles(s *source) *inventory.Inventory {
	return inventory.FromFiles(manifest.Read(s.files, s.recursive, a.in), cmp.Or(*a.flags.Namespace, metav1.NamespaceDefault))
}

// readCluster lists the cluster's objects. The caller says in from which kinds it needs; the flags give the rest.
func (a *app) readCluster(ctx context.Context, s *source, from inventory.Cluster, status *progress) (*inventory.Inventory, error) {
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	from.REST, from.API, from.PageSize = c.rest, c.api, s.chunkSize
	from.Progress = func(resource string, count int) { status.show("Listing %s: %d", resource, count) }
	if !s.allNamespaces {
		from.Namespace = c.namespace
		if err := c.namespaceExists(ctx); err != nil {
			return nil, err
		}
	}
	defer status.clear()
	return inventory.FromCluster(ctx, from)
}
