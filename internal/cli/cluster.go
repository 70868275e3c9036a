package cli

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
)

// fieldManager owns the fields that the plugin writes. Its name must not start with "kubectl": Flux takes over the fields of
// every such manager, and then removes those that are not in Git.
const fieldManager = "sluice-plugin"

// cluster is the API server that kubectl's flags name.
type cluster struct {
	client.WithWatch
	api   lookup.API
	core  corev1client.CoreV1Interface
	clock *serverClock
	// namespace is that of --namespace, or else of the context.
	namespace string
}

func (a *app) connect() (*cluster, error) { return a.connectWith(false) }

// connectWith is connect, with a choice. A client for dry runs shows no warnings, since each is about one object without the rest.
// It also learns all kinds at once, since it is asked for many that the cluster does not have.
func (a *app) connectWith(forDryRuns bool) (*cluster, error) {
	config, err := a.flags.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	namespace, _, err := a.flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.QPS = -1 // no client-side rate limit: the plugin sends a few requests at a time
	if config.WarningHandler = (warnings{a}); forDryRuns {
		config.WarningHandler = rest.NoWarnings{}
	}
	clock := &serverClock{}
	config.Wrap(clock.wrap)
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	root, rootErr := discovery.NewDiscoveryClientForConfig(config)
	core, coreErr := corev1client.NewForConfig(config)
	if err := errors.Join(rootErr, coreErr); err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	options := client.Options{Scheme: scheme, FieldOwner: fieldManager}
	if forDryRuns {
		served, err := restmapper.GetAPIGroupResources(root)
		if err != nil {
			return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
		}
		options.Mapper, options.DryRun = restmapper.NewDiscoveryRESTMapper(served), new(true)
	}
	c, err := client.NewWithWatch(config, options)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	api := lookup.API{Reader: c, Mapper: c.RESTMapper(), Scheme: scheme, REST: root.RESTClient()}
	return &cluster{WithWatch: c, api: api, core: core, clock: clock, namespace: namespace}, nil
}

func (c *cluster) snapshot(ctx context.Context) *lookup.Snapshot {
	return c.api.SnapshotFor(ctx, false)
}

// warnings shows the API server's warnings as kubectl does.
type warnings struct{ *app }

func (w warnings) HandleWarningHeader(_ int, _, message string) { w.note("Warning: %s", message) }

// namespaceExists returns an error for an absent namespace, which would otherwise look like one with nothing to report.
// A user who may not read Namespaces gets no error.
func (c *cluster) namespaceExists(ctx context.Context) error {
	if err := c.Get(ctx, client.ObjectKey{Name: c.namespace}, &corev1.Namespace{}); err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("read namespace %s: %w", c.namespace, err)
	}
	return nil
}

// describe adds the object's name to an API error, and rewords the common ones: a missing CRD and a missing object.
func (c *cluster) describe(r ref.Ref, err error) error {
	r.Namespace = c.namespace
	switch {
	case err == nil:
		return nil
	case meta.IsNoMatchError(err):
		return fmt.Errorf("this cluster has no CRD for %s; install Sluice first", r.Kind.Name)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%s does not exist", r.From(""))
	}
	return fmt.Errorf("%s: %w", r, err)
}
