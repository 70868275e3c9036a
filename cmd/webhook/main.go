// Webhook is Sluice's server: the admission webhooks and the reconcilers.
package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"time"
	_ "time/tzdata" // schedules name time zones, and the image has no zone files

	"github.com/go-logr/zapr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/internal/validate"
)

func main() {
	o := manager.Options{Drain: 3 * time.Second}
	flag.StringVar(&o.WebhookAddress, "webhook-bind-address", ":9443", "The address that serves /validate and /mutate.")
	flag.StringVar(&o.CertDir, "cert-dir", "/certs", "The directory that has tls.crt and tls.key. They are reloaded when they change.")
	flag.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8080", "The address that serves /metrics, or 0 for none.")
	flag.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "The address that serves /healthz and /readyz, or 0 for none.")
	flag.BoolVar(&o.LeaderElect, "leader-elect", false, "Run the reconcilers in one replica at a time.")
	flag.BoolVar(&o.WatchSecrets, "watch-secrets", false, "Check references to Secrets. This needs the RBAC of config/components/secrets.")
	controllers := flag.String("controllers", "*",
		"The reconcilers to run: *, a list of "+strings.Join(manager.ControllerNames(), ", ")+", or empty for admission only.")
	hosts := flag.String("check-allow-hosts", "", "The hosts that a StatusCheck's http.url may name, separated by commas.")
	flag.Func("default-mode", "The `mode` of a namespace without the label sluice.dev/mode: disabled, warn, enforce (the default) or strict.",
		func(text string) (err error) {
			o.DefaultMode, err = validate.ParseMode(text)
			return err
		})
	flag.Var(&o.Rules, "rule", validate.SettingsUsage)
	flag.Func("workload-kind", kinds.WorkloadKindUsage, kinds.AddWorkloadKind)
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "unexpected argument %q; see --help\n", flag.Arg(0))
		os.Exit(2)
	}
	o.Controllers, o.CheckAllowHosts = split(*controllers), split(*hosts)
	o.Logger = zapr.NewLogger(zap.NewRaw(zap.UseFlagOptions(&logging)))
	ctrl.SetLogger(o.Logger)
	klog.SetLogger(o.Logger)

	config, err := ctrl.GetConfig()
	if err == nil {
		err = manager.Run(ctrl.SetupSignalHandler(), config, o)
	}
	if err != nil {
		o.Logger.Error(err, "Sluice has stopped")
		os.Exit(1)
	}
}

func split(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}
