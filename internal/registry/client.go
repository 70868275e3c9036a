package registry

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/distribution/reference"
	"github.com/go-logr/logr"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sourcegraph/conc/panics"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sluice-gate/sluice/internal/snapshot"
)

const (
	// lookUpTime is how long a look-up may take. It goes on when those who wait for it have given up.
	lookUpTime = 10 * time.Second
	// pauseTime is how long a registry is left alone after it gave no answer, or said that it is overloaded.
	pauseTime = time.Minute
	// inconclusiveAge is how long an answer that proves nothing, such as a 403, stands.
	inconclusiveAge = 5 * time.Minute
	// mostInFlight bounds the look-ups of one registry, and cacheSize the answers that are kept.
	mostInFlight = 64
	cacheSize    = 8192
)

var lookUpsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "sluice_image_lookups_total",
	Help: "Look-ups of images in registries, by outcome: found, absent or refused, or else with no answer: inconclusive or unreachable.",
}, []string{"outcome"})

// Query asks about one image.
type Query struct {
	// Image is a container's image, as it is written.
	Image       string
	PullSecrets []PullSecret
	// MoreSecrets is true if the Pod has pull Secrets beside those, which cannot be read.
	MoreSecrets bool
	// MaxAge is how old an answer from the cache may be.
	MaxAge time.Duration
	// Hurried is true for a caller that would rather have no answer than wait for a registry which has let another caller down.
	Hurried bool
}

// Client asks registries, once for all who want the same image with the same pull Secrets. It is safe for concurrent use.
type Client struct {
	Options
	guard *guard
	// digests has what each digest has been found to be, which cannot change.
	digests *lru.Cache

	mu sync.Mutex
	// answers has the latest Answer for each image and its pull Secrets.
	answers *lru.Cache
	hosts   map[string]*host
}

// host is the health of one registry.
type host struct {
	inFlight int
	// slow is true from when a look-up has failed or a caller has given up on one, until the registry next answers.
	slow        bool
	pausedUntil time.Time
}

// Answer is that to one Query. It may still be on its way.
type Answer struct {
	// Asked is false if the image's registry is none that the Client asks.
	Asked bool

	client *Client
	host   *host
	// done is closed once image and at are set. It is nil if there will be no answer.
	done  chan struct{}
	image snapshot.Image
	at    time.Time
}

// NewClient returns a Client that takes its proxy from the environment.
func NewClient(o Options) *Client {
	if o.Clock == nil {
		o.Clock = clock.RealClock{}
	}
	return &Client{Options: o, guard: newGuard(o), digests: lru.New(cacheSize), answers: lru.New(cacheSize), hosts: map[string]*host{}}
}

// Ask starts a look-up unless the cache has its answer, and does not wait. The look-up outlives ctx.
func (c *Client) Ask(ctx context.Context, q Query) *Answer {
	where, mirror := c.locate(q.Image)
	if where == "" {
		return &Answer{}
	}
	key := where
	for _, secret := range q.PullSecrets {
		key += " " + secret.Version
	}
	if q.MoreSecrets && len(q.PullSecrets) > 0 {
		key += " and more"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now, h := c.Clock.Now(), cmp.Or(c.hosts[hostOf(where)], &host{})
	c.hosts[hostOf(where)] = h
	cached, _ := c.answers.Get(key)
	a, _ := cached.(*Answer)
	switch {
	case a != nil && !a.at.IsZero() && a.fresh(now, q.MaxAge):
		return a
	case a != nil && a.at.IsZero():
	case now.Before(h.pausedUntil) || h.inFlight == mostInFlight:
		return &Answer{Asked: true}
	default:
		a = &Answer{Asked: true, client: c, host: h, done: make(chan struct{})}
		c.answers.Add(key, a)
		h.inFlight++
		go c.lookUp(context.WithoutCancel(ctx), q, key, where, mirror, a)
	}
	if q.Hurried && h.slow {
		return &Answer{Asked: true}
	}
	return a
}

func (a *Answer) fresh(now time.Time, maxAge time.Duration) bool {
	if a.image.State == snapshot.ImageUnknown {
		maxAge = max(maxAge, inconclusiveAge)
	}
	return now.Sub(a.at) <= maxAge
}

// locate returns the full name under which to ask for an image, or "" if it is not to be asked for. Mirror is the host of that name,
// if it is not the image's own.
func (c *Client) locate(image string) (where, mirror string) {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return "", ""
	}
	domain := reference.Domain(named)
	hostName, _, _ := strings.Cut(strings.ToLower(domain), ":")
	to, listed := c.Listed[canonical(domain)]
	// Tools such as kind and ko load images with these hosts straight into the nodes.
	local := hostName == "localhost" || strings.HasSuffix(hostName, ".local")
	switch {
	case to != "":
		return to + strings.TrimPrefix(named.String(), domain), hostOf(to)
	case listed || !local && (c.AnyHost || c.known(domain)):
		return canonical(domain) + strings.TrimPrefix(named.String(), domain), ""
	}
	return "", ""
}

func (c *Client) lookUp(ctx context.Context, q Query, key, where, mirror string, a *Answer) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTime)
	defer cancel()
	var found snapshot.Image
	image, err := name.ParseReference(where)
	if err == nil {
		// A registry's reply must not be able to end the process.
		if recovered := panics.Try(func() { found, err = c.inspect(ctx, q, image) }); recovered != nil {
			err = recovered.AsError()
		}
	}
	found.Mirror = mirror
	outcome := [...]string{
		snapshot.ImageUnknown: "inconclusive", snapshot.ImageFound: "found", snapshot.ImageAbsent: "absent", snapshot.ImageRefused: "refused",
	}[found.State]
	status := statusOf(err)
	down := unreachable(err) || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	if down {
		outcome = "unreachable"
	}
	if lookUpsTotal.WithLabelValues(outcome).Inc(); err != nil {
		logr.FromContextOrDiscard(ctx).V(1).Info("The registry has proved nothing", "image", where, "cause", err.Error())
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	a.image, a.at = found, c.Clock.Now()
	a.host.inFlight--
	if a.host.slow = down || ctx.Err() != nil; down {
		a.host.pausedUntil = a.at.Add(pauseTime)
		c.answers.Remove(key)
	}
	close(a.done)
}

// Wait returns the answer, or an image of which nothing is known if ctx ends first.
func (a *Answer) Wait(ctx context.Context) snapshot.Image {
	if a.done == nil {
		return snapshot.Image{}
	}
	select {
	case <-a.done:
		return a.image
	case <-ctx.Done():
	}
	a.client.mu.Lock()
	defer a.client.mu.Unlock()
	a.host.slow = a.host.slow || a.at.IsZero()
	return a.image
}
