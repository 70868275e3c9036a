package manager

import (
	"cmp"
	"strings"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/audit"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/reconcile"
	"github.com/sluice-gate/sluice/internal/validate"
)

// leaderTasks returns, by name, what only the replica that leads does.
func leaderTasks(o Options) (map[string]setup, error) {
	tasks, err := selectControllers(o.Controllers)
	if err != nil {
		return nil, err
	}
	if o.Profile == validate.Gate {
		clear(tasks)
	}
	if tasks["hold"] != nil && len(o.Ignored) > 0 {
		tasks["ignored-namespaces"] = func(mgr ctrl.Manager, env reconcile.Env) error { return releaseIgnored(mgr, env, o.Ignored) }
	}
	if o.AuditInterval > 0 {
		tasks["audit"] = func(mgr ctrl.Manager, env reconcile.Env) error { return addAudit(mgr, env, o) }
	}
	return tasks, nil
}

// namespaceOf returns the namespace of a service account, given as a user's name. For any other user, it is that of the manifests.
func namespaceOf(user string) string {
	if account, ok := strings.CutPrefix(user, "system:serviceaccount:"); ok {
		namespace, _, _ := strings.Cut(account, ":")
		return namespace
	}
	return "sluice-system"
}

func uncachedClient(mgr ctrl.Manager) (client.Client, error) {
	return client.New(mgr.GetConfig(), client.Options{Scheme: Scheme, Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
}

func addAudit(mgr ctrl.Manager, env reconcile.Env, o Options) error {
	const pageSize = 200
	c, err := uncachedClient(mgr)
	if err != nil {
		return err
	}
	return mgr.Add(&audit.Auditor{
		Cluster: env.Lookup, Client: c, Reviewer: o.reviewer(c, env.Lookup.API, ""), Clock: env.Clock,
		Logger:   mgr.GetLogger().WithName("audit"),
		Pages:    lookup.Pages{REST: env.Lookup.REST, Mapper: mgr.GetRESTMapper(), Namespace: o.Namespace, Size: pageSize},
		Interval: o.AuditInterval, Patience: cmp.Or(o.Patience, DefaultPatience), Ignored: o.Ignored, ReportOwner: o.ReportOwner,
	})
}
