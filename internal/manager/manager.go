// Package manager wires the caches, the webhooks and the reconcilers into one process.
package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/registry"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/webhook"
)

// Scheme has the kinds that Sluice reads or writes as Go types.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(kinds.AddToScheme(scheme), authorizationv1.AddToScheme(scheme), authenticationv1.AddToScheme(scheme)))
	return scheme
}()

// DefaultReviewTime leaves a third of the webhooks' timeout for the rest of a call.
const DefaultReviewTime = 2 * time.Second

// DefaultPatience is as long as Helm waits for a release.
const DefaultPatience = 5 * time.Minute

// Options configures Run.
type Options struct {
	// WebhookAddress is where /validate and /mutate are served; "" serves neither.
	WebhookAddress string
	// Drain is how long Run goes on after its context has ended, while callers hang up.
	Drain time.Duration
	// ReviewTime is how long a review may wait for the API server. If it is 0, that is DefaultReviewTime.
	ReviewTime time.Duration
	// CertDir has tls.crt and tls.key.
	CertDir string
	// MetricsAddress and ProbeAddress are off for "" and "0". Metrics that name namespaces are served at WebhookAddress.
	MetricsAddress, ProbeAddress string
	// PprofAddress serves Go's profiles. It is off for "" and "0".
	PprofAddress string
	LeaderElect  bool
	// Controllers names the reconcilers to run; "*" stands for all.
	Controllers []string
	// Profile is full if it is empty. The gate profile runs no reconciler.
	Profile validate.Profile
	// AuditInterval is 0 for no audit.
	AuditInterval time.Duration
	// Patience is how long something may be slow before the audit reports it. If it is 0, that is DefaultPatience.
	Patience time.Duration
	// ReportOwner names the ClusterRole that owns the audit's PolicyReports, or is empty for none.
	ReportOwner string
	// Spread says whether new workloads get the default anti-affinity. If it is nil, they do in the full profile alone.
	Spread *bool
	// DefaultMode is enforce if it is empty.
	DefaultMode validate.Mode
	// Rules are the levels of rules in a namespace that sets none.
	Rules           validate.Levels
	WatchSecrets    bool
	CheckAllowHosts []string
	// Registries say which are asked about images, beside those from which a node has pulled.
	Registries registry.Options
	// Namespace limits the caches, and so the reconcilers, to one namespace.
	Namespace string
	// KindRetryInterval is that of lookup.Scope.
	KindRetryInterval time.Duration
	Ignored           kinds.Ignored
	// Clock is the real one if it is nil.
	Clock  clock.WithTicker
	Logger logr.Logger

	// images serves the webhook and the audit, so that an answer which comes too late for one is there for the other.
	images *review.Registries
}

func (o Options) defaultMode() validate.Mode { return cmp.Or(o.DefaultMode, validate.Enforce) }

// reviewer makes its dry runs with clients that the API server knows as the given user.
func (o Options) reviewer(c client.Client, api lookup.API, user string) review.Reviewer {
	return review.Reviewer{
		Defaults: validate.Policy{Mode: o.defaultMode(), Rules: o.Rules}, Profile: o.Profile, CheckHosts: &o.CheckAllowHosts,
		DryRuns: review.NewDryRunner(c, api, user), Registries: o.images, Clock: o.Clock,
	}
}

// Run runs Sluice until ctx ends.
func Run(ctx context.Context, config *rest.Config, o Options) error {
	if o.Clock == nil {
		o.Clock = clock.RealClock{}
	}
	if o.Rules[validate.ImageUnusable] != validate.RuleOff { // If it is off, no namespace can turn the requests back on.
		o.images = &review.Registries{}
	}
	setups, err := leaderTasks(o)
	if err != nil {
		return err
	}
	stopping := ctx.Done()
	ctx, cancel := outlive(ctx, o.Drain)
	defer cancel()
	o.MetricsAddress = cmp.Or(o.MetricsAddress, "0")
	config = rest.CopyConfig(config)
	config.UserAgent = "sluice"                          // it names the field manager
	config.WarningHandlerWithContext = rest.NoWarnings{} // they are about users' templates
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return lookup.Paced{Next: next} })
	scope := lookup.Scope{
		Namespace: o.Namespace, Ignored: o.Ignored, Secrets: o.WatchSecrets, GateOnly: o.Profile == validate.Gate,
		RetryInterval: o.KindRetryInterval,
	}
	consumers := lookup.NewConsumerIndex()
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                 Scheme,
		Logger:                 o.Logger,
		Cache:                  lookup.CacheOptions(scope, consumers),
		Metrics:                metricsserver.Options{BindAddress: "0"}, // It would serve every label.
		HealthProbeBindAddress: o.ProbeAddress,
		PprofBindAddress:       o.PprofAddress,
	})
	if err != nil {
		return fmt.Errorf("create manager: %w", err)
	}
	cluster, err := lookup.NewCluster(ctx, mgr, scope, consumers)
	if err != nil {
		return err
	}
	o.Registries.PulledFrom, o.Registries.Clock = cluster.PulledFrom, o.Clock
	if o.images != nil {
		o.images.Client = registry.NewClient(o.Registries)
	}
	var user string
	if o.WebhookAddress != "" || o.LeaderElect {
		self := &authenticationv1.SelfSubjectReview{}
		if err := mgr.GetClient().Create(ctx, self); err != nil {
			return fmt.Errorf("ask the API server for Sluice's own user: %w", err)
		}
		user = self.Status.UserInfo.Username
	}
	synced := func(*http.Request) error {
		if !cluster.Synced() {
			return errors.New("the caches have not synced")
		}
		return nil
	}
	err = errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", synced))
	if o.WebhookAddress != "" {
		err = errors.Join(err, addWebhooks(ctx, mgr, cluster, o, user, stopping))
	}
	if o.MetricsAddress != "0" {
		err = errors.Join(err, mgr.Add(plainMetrics(o.MetricsAddress)))
	}
	if o.MetricsAddress != "0" && o.Profile != validate.Gate {
		state := stateMetrics{Cluster: cluster, Clock: o.Clock}
		err = errors.Join(err, ctrlmetrics.Registry.Register(state))
		defer ctrlmetrics.Registry.Unregister(state)
	}
	if len(setups) > 0 {
		err = errors.Join(err, mgr.Add(&reconcilers{
			parent: mgr, cache: &sharedCache{Cache: mgr.GetCache()}, cluster: cluster, setups: setups, options: o,
			leaseNamespace: namespaceOf(user),
		}))
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func addWebhooks(ctx context.Context, mgr ctrl.Manager, cluster *lookup.Cluster, o Options, user string, stopping <-chan struct{}) error {
	host, portText, splitErr := net.SplitHostPort(o.WebhookAddress)
	port, err := strconv.Atoi(portText)
	if splitErr != nil || err != nil || port < 1 {
		return fmt.Errorf("the webhook address %q is not host:port", o.WebhookAddress)
	}
	mux := http.NewServeMux()
	if o.MetricsAddress != "0" {
		mux.Handle(metricsPath, authorized(mgr.GetClient(), metricsOf(ctrlmetrics.Registry)))
	}
	server := ctrlwebhook.NewServer(ctrlwebhook.Options{
		Host: host, Port: port, CertDir: o.CertDir, TLSOpts: webhook.TLSOptions, WebhookMux: mux,
	})
	webhook.Register(drainingServer{server, stopping}, cluster, mgr.GetClient(), webhook.Options{
		Reviewer: o.reviewer(mgr.GetClient(), cluster.API, user), Ignored: o.Ignored, User: user,
		ReviewTime: cmp.Or(o.ReviewTime, DefaultReviewTime),
		NoSpread:   !ptr.Deref(o.Spread, o.Profile != validate.Gate), KarpenterAbsent: karpenterAbsent(cluster.REST, o.Clock),
	})
	return errors.Join(mgr.Add(server), mgr.AddReadyzCheck("webhook", server.StartedChecker()))
}
