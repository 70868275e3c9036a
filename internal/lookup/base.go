package lookup

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

// Base is a cluster as a user sees it. It remembers what it reads, for all the Overlays that are laid over it.
// It is not safe for concurrent use.
type Base struct {
	API API
	// Writer makes the dry runs that show whether a Secret exists.
	Writer client.Writer
	// Listed has all the objects of the kinds and namespaces for which Complete is true.
	Listed   *Static
	Complete func(kind ref.Kind, namespace string) bool
	// Absent are namespaces that do not exist.
	Absent sets.Set[string]
	// Secrets is true if those may be read.
	Secrets bool

	gets   map[ref.Ref]result[metav1.Object]
	lists  map[query]result[[]metav1.Object]
	probes map[ref.Ref]result[bool]
	nodes  map[string]result[occupancy]
	prober *secretProber
}

type result[T any] struct {
	value T
	err   error
}

// once returns the remembered result for a key, or else reads and remembers it.
func once[K comparable, T any](results *map[K]result[T], key K, read func() (T, error)) (T, error) {
	r, known := (*results)[key]
	if !known {
		if r.value, r.err = read(); *results == nil {
			*results = map[K]result[T]{}
		}
		(*results)[key] = r
	}
	return r.value, r.err
}

func (b *Base) has(kind ref.Kind, namespace string) bool {
	return b.Absent.Has(namespace) || b.Complete(kind, namespace)
}

func (b *Base) mayRead(secret ref.Ref) bool { return b.Secrets || b.Absent.Has(secret.Namespace) }

func (b *Base) get(ctx context.Context, r ref.Ref) (metav1.Object, error) {
	if b.has(r.Kind, r.Namespace) {
		return b.Listed.get(ctx, r)
	}
	return once(&b.gets, r, func() (metav1.Object, error) { return b.API.get(ctx, r) })
}

func (b *Base) list(ctx context.Context, q query) ([]metav1.Object, error) {
	if b.has(q.kind, q.namespace) {
		return b.Listed.list(ctx, q)
	}
	return once(&b.lists, q, func() ([]metav1.Object, error) { return b.API.list(ctx, q) })
}

// probe reports whether a Secret is sure to be absent. A refusal of the dry run is no error.
func (b *Base) probe(ctx context.Context, r ref.Ref) (absent bool, _ error) {
	if b.prober == nil {
		b.prober = newSecretProber(b.Writer)
	}
	absent, err := once(&b.probes, r, func() (bool, error) { return b.prober.absent(ctx, r) })
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered && !Unreachable(err) {
		return false, nil
	}
	return absent, err
}

// occupants lists the Pods of the first few nodes one by one, which is mostly enough to find room, and only then those of all.
func (b *Base) occupants(ctx context.Context, node string) ([]*snapshot.Occupant, error) {
	const oneByOne, all = 16, ""
	key, selector := node, fields.AndSelectors(fields.OneTermEqualSelector("spec.nodeName", node), unfinished)
	if _, known := b.nodes[node]; !known && len(b.nodes) >= oneByOne {
		key, selector = all, placed
	}
	listed, err := once(&b.nodes, key, func() (occupancy, error) {
		listed, err := b.API.listOccupants(ctx, selector)
		return listed, err
	})
	return listed[node].occupants, err
}
