// Webhook is Sluice's server: the admission webhooks and the reconcilers.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // schedules name time zones, and the image has no zone files

	"github.com/go-logr/zapr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/internal/registry"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/version"
)

func main() {
	o := manager.Options{Drain: 3 * time.Second}
	flag.StringVar(&o.WebhookAddress, "webhook-bind-address", ":9443", "The address that serves /validate and /mutate.")
	flag.StringVar(&o.CertDir, "cert-dir", "/certs", "The directory that has tls.crt and tls.key. They are reloaded when they change.")
	flag.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8080",
		"The address that serves /metrics without the names of namespaces, or 0 for no metrics.")
	flag.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "The address that serves /healthz and /readyz, or 0 for none.")
	flag.StringVar(&o.PprofAddress, "pprof-bind-address", "0", "The address that serves Go's profiles at /debug/pprof, or 0 for none.")
	flag.BoolVar(&o.LeaderElect, "leader-elect", false, "Run the reconcilers in one replica at a time.")
	flag.BoolVar(&o.WatchSecrets, "watch-secrets", false,
		"Read Secrets, to check their keys and to log in to registries. This needs the RBAC of config/components/secrets.")
	controllers := flag.String("controllers", "*",
		"The reconcilers to run: *, a list of "+strings.Join(manager.ControllerNames(), ", ")+", or empty for admission only.")
	hosts := flag.String("check-allow-hosts", "", "The hosts that a StatusCheck's http.url may name, separated by commas.")
	flag.Func("default-mode", "The `mode` of a namespace without the label sluice.dev/mode: disabled, warn, enforce (the default) or strict.",
		func(text string) (err error) {
			o.DefaultMode, err = validate.ParseMode(text)
			return err
		})
	flag.Var(&o.Rules, "rule", validate.LevelsUsage)
	flag.Func("registry", registry.HostUsage, o.Registries.AddHost)
	flag.Func("registry-ca", registry.CAUsage, o.Registries.AddCA)
	flag.Func("workload-kind", kinds.WorkloadKindUsage, kinds.AddWorkloadKind)
	flag.Func("ignore-namespace", kinds.IgnoredUsage, o.Ignored.Add)
	flag.Func("profile", "The `profile`: gate for the webhooks and the audit alone, or full (the default).", func(text string) (err error) {
		o.Profile, err = validate.ParseProfile(text)
		return err
	})
	flag.DurationVar(&o.AuditInterval, "audit-interval", 5*time.Minute, "How often the leader judges what is in the cluster, or 0 for never.")
	flag.DurationVar(&o.Patience, "patience", manager.DefaultPatience,
		"How long a Pod may be unready, or a claim or an address pending, before the leader reports it.")
	flag.StringVar(&o.ReportOwner, "report-owner", "",
		"The ClusterRole that owns the audit's PolicyReports, so that they are removed with it.")
	flag.BoolFunc("default-spread", "Give new Deployments and StatefulSets a preferred anti-affinity (default true in the full profile).",
		func(text string) error {
			spread, err := strconv.ParseBool(text)
			o.Spread = &spread
			return err
		})
	var hook helmHook
	hook.bindFlags()
	printVersion := flag.Bool("version", false, "Print which build this is, and exit.")
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		usageError("unexpected argument %q", flag.Arg(0))
	case o.AuditInterval != 0 && o.AuditInterval < time.Second:
		usageError("--audit-interval must be 0, or at least 1s")
	case o.Patience < time.Second:
		usageError("--patience must be at least 1s; to have no such findings, set --rule failing=off")
	case *printVersion:
		fmt.Println("sluice", version.String())
		return
	}
	o.Controllers, o.CheckAllowHosts = split(*controllers), split(*hosts)
	o.Logger = zapr.NewLogger(zap.NewRaw(zap.UseFlagOptions(&logging)))
	ctrl.SetLogger(o.Logger)
	klog.SetLogger(o.Logger)

	config, err := ctrl.GetConfig()
	err = errors.Join(err, manager.LimitMemory(os.Getenv))
	if err == nil && hook.step != nil {
		os.Exit(hook.run(ctrl.SetupSignalHandler(), config))
	}
	if err == nil {
		o.Logger.Info("Sluice is starting", "version", version.String())
		err = manager.Run(ctrl.SetupSignalHandler(), config, o)
	}
	if err != nil {
		o.Logger.Error(err, "Sluice has stopped")
		os.Exit(1)
	}
}

func usageError(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"; see --help\n", args...)
	os.Exit(2)
}

func split(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}
