package lookup

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
)

// reviewReads is how many reads one review may send to the API server.
const reviewReads = 128

// mostDeleted is how many deletions a replica remembers.
const mostDeleted = 1024

// FewObjects is how many objects of a namespace are cheaper to read one by one than with lists of all that it has.
const FewObjects = 4

// Cluster is the trimmed caches of a cluster, with the API server behind them.
type Cluster struct {
	API
	informers       map[ref.Kind]toolscache.SharedIndexInformer
	synced          atomic.Bool
	custom          customKinds
	scope           Scope
	writer          client.Writer
	secrets         *secretProber
	occupants       *watchedOccupants
	consumers       *ConsumerIndex
	customConsumers customConsumers
	// deleted has the UIDs of the objects whose deletion this replica has just admitted.
	deleted *cache.LRUExpireCache

	mu       sync.RWMutex
	trackers map[*Tracker]struct{}
}

// Scope says what a Cluster watches.
type Scope struct {
	// Namespace is the only one to watch, or "" for all.
	Namespace string
	Ignored   kinds.Ignored
	Secrets   bool
	// GateOnly leaves out what only holds need. Pods and EndpointSlices are then read when they are asked for, and Sluice's own
	// kinds count as not installed.
	GateOnly bool
	// RetryInterval is how often a kind without a CRD or a right is tried again, while something waits for it. For 0, it is 3 s.
	RetryInterval time.Duration
}

func (s Scope) watches(k *kinds.Kind) bool {
	forHolds := k.ID.Group == v1alpha1.Group || k.ID == ref.Pod || k.ID == ref.EndpointSlice
	return k.Cached() && (s.Secrets || !k.Confidential) && (!s.GateOnly || !forHolds)
}

// Installed is false for a kind that the profile does not have.
func (c *Cluster) Installed(kind ref.Kind) bool {
	return !c.scope.GateOnly || kind.Group != v1alpha1.Group
}

// NewCluster registers the informers with a cache that has CacheOptions and is not started yet.
// The watches of custom kinds and of the Pods on the nodes end with ctx.
func NewCluster(ctx context.Context, from cluster.Cluster, scope Scope, consumers *ConsumerIndex) (*Cluster, error) {
	untypedClient, untypedErr := dynamic.NewForConfigAndClient(from.GetConfig(), from.GetHTTPClient())
	core, coreErr := corev1client.NewForConfigAndClient(from.GetConfig(), from.GetHTTPClient())
	root, rootErr := discovery.NewDiscoveryClientForConfigAndClient(from.GetConfig(), from.GetHTTPClient())
	if err := errors.Join(untypedErr, coreErr, rootErr); err != nil {
		return nil, fmt.Errorf("create clients: %w", err)
	}
	c := &Cluster{
		API:       API{Reader: from.GetAPIReader(), Mapper: from.GetRESTMapper(), Scheme: from.GetScheme(), REST: root.RESTClient()},
		writer:    from.GetClient(),
		secrets:   newSecretProber(from.GetClient()),
		informers: map[ref.Kind]toolscache.SharedIndexInformer{},
		trackers:  map[*Tracker]struct{}{},
		scope:     scope,
		deleted:   cache.NewLRUExpireCache(mostDeleted),
		consumers: consumers,
	}
	c.custom = customKinds{ctx: ctx, cluster: c, client: untypedClient, watches: map[ref.Kind]*customWatch{}}
	for _, k := range kinds.All {
		kind := k.ID
		if !scope.watches(k) {
			continue
		}
		untyped, err := from.GetCache().GetInformer(ctx, k.New())
		if err != nil {
			return nil, fmt.Errorf("watch %s (are the CRDs installed?): %w", kind.Name, err)
		}
		informer, ok := untyped.(toolscache.SharedIndexInformer)
		if !ok {
			return nil, fmt.Errorf("watch %s: the informer is a %T, which has no store", kind.Name, untyped)
		}
		if err := informer.AddIndexers(toolscache.Indexers{indexName: index}); err != nil {
			return nil, fmt.Errorf("index %s: %w", kind.Name, err)
		}
		if _, err := informer.AddEventHandler(c.handler(kind)); err != nil {
			return nil, fmt.Errorf("watch %s: %w", kind.Name, err)
		}
		if sparse, ok := informer.(sparseInformer); ok {
			handler := c.handler(kind)
			sparse.dropped = func(item any) { handler.OnAdd(item, false) }
		}
		c.informers[kind] = informer
	}
	c.customConsumers = customConsumers{customKinds: &c.custom, feeds: map[ref.Kind]*feed{}}
	c.customConsumers.start()
	c.occupants = &watchedOccupants{namespace: scope.Namespace, consumers: consumers.storeOf(ref.Pod)}
	go c.occupants.run(ctx, c.API, core.Pods(scope.Namespace))
	return c, c.informers[ref.Node].AddIndexers(toolscache.Indexers{registryIndex: registriesOf})
}

// Synced reports whether every cache has its first list.
func (c *Cluster) Synced() bool {
	if c.synced.Load() {
		return true
	}
	for _, informer := range c.informers {
		if !informer.HasSynced() {
			return false
		}
	}
	if _, synced := c.occupants.on(""); !synced {
		return false
	}
	c.synced.Store(true)
	return true
}

// WatchesSecrets reports whether Secrets may be read at all.
func (c *Cluster) WatchesSecrets() bool { return c.informers[ref.Secret] != nil }

// Review returns the Snapshot for one admission review. A cache miss alone is no proof of absence, so a live read follows it.
func (c *Cluster) Review(ctx context.Context, deadline time.Time, allow Allow) *Snapshot {
	s := c.LiveReview(ctx, deadline, allow)
	s.cached, s.distrustMiss = caches{c}, true
	return s
}

// LiveReview is Review without the caches.
func (c *Cluster) LiveReview(ctx context.Context, deadline time.Time, allow Allow) *Snapshot {
	return &Snapshot{ctx: ctx, cluster: c, live: c.API, reads: reviewReads, deadline: deadline, allow: allow}
}

// Audit returns a Snapshot for judging existing objects. It trusts a cache miss, since the caches have had time to catch up.
// It reads no other namespace, because the findings become Events, which everyone who can read this namespace's Events sees.
// Objects is how many it will serve, or 0 for the whole namespace.
func (c *Cluster) Audit(ctx context.Context, namespace string, objects int) *Snapshot {
	allow := func(_ context.Context, r ref.Ref) (bool, error) {
		return r.Namespace == namespace || r.Namespace == "", nil
	}
	return &Snapshot{
		ctx: ctx, cluster: c, cached: caches{c}, live: c.API, reads: unlimited, allow: allow,
		wholeNamespaces: objects == 0 || objects > FewObjects,
	}
}

// caches is the store of a Cluster's informers.
type caches struct{ *Cluster }

func (c caches) storeOf(kind ref.Kind) (store, error) {
	if !c.Installed(kind) {
		return nil, errNoCRD
	}
	if informer := c.informers[kind]; informer == nil {
		return c.custom.storeOf(kind)
	} else if c.Synced() {
		return indexed{informer.GetIndexer()}, nil
	}
	return nil, errUncached
}

func (c caches) get(ctx context.Context, r ref.Ref) (metav1.Object, error) {
	s, err := c.storeOf(r.Kind)
	if err != nil {
		return nil, err
	}
	object, err := s.get(ctx, r)
	if object == nil && err == nil && kinds.Of(r.Kind).Sparse() {
		return nil, errUncached
	}
	return object, err
}

func (c caches) list(ctx context.Context, q query) ([]metav1.Object, error) {
	// The Pod and ReplicaSet caches are incomplete. They can answer only two lists: annotated Pods, and ReplicaSets with no controller.
	if k := kinds.Of(q.kind); k.Sparse() && !k.Intermediate && q.key == "" {
		return nil, errUncached
	}
	s, err := c.storeOf(q.kind)
	if err != nil {
		return nil, err
	}
	return s.list(ctx, q)
}

// handler tells the Trackers of each change to an object of one kind.
func (c *Cluster) handler(kind ref.Kind) toolscache.ResourceEventHandler {
	changed := func(item any, exists bool) {
		object, ok := lastStateOf(item).(metav1.Object)
		if !ok {
			return
		}
		r := ref.To(kind, object.GetNamespace(), object.GetName())
		if whole := kinds.Of(kind).PartOf; whole.Name != "" {
			r.Kind, r.Name = whole, kinds.IndexKey(object)
		}
		var witnessed *ready.Sighting
		if exists && kinds.Of(kind).SuccessOutlives {
			if sighting, ok := ready.Sight(kinds.Describe(kind, object, nil)); ok {
				witnessed = &sighting
			}
		}
		c.eachTracker(func(t *Tracker) { t.changed(r, witnessed) })
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { changed(item, true) },
		UpdateFunc: func(_, item any) { changed(item, true) },
		DeleteFunc: func(item any) { changed(item, false) },
	}
}

// All returns every cached object of a known kind. They are shared: never change them.
func All[T any](c *Cluster, kind ref.Kind) (objects []T) {
	for _, item := range c.informers[kind].GetStore().List() {
		if object, ok := item.(T); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

func (c *Cluster) eachTracker(do func(*Tracker)) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for t := range c.trackers {
		do(t)
	}
}
