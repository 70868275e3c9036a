// Noop is the yardstick of the admission benchmark: a controller-runtime webhook that admits everything unread.
package main

import (
	"context"
	"flag"
	"log"

	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func main() {
	options := webhook.Options{Host: "127.0.0.1"}
	flag.IntVar(&options.Port, "port", 0, "The port to serve on.")
	flag.StringVar(&options.CertDir, "cert-dir", "", "The directory that has tls.crt and tls.key.")
	flag.Parse()
	ctrllog.SetLogger(zap.New())
	server := webhook.NewServer(options)
	for _, path := range []string{"/validate", "/mutate"} {
		server.Register(path, &admission.Webhook{
			Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response { return admission.Allowed("") }),
		})
	}
	if err := server.Start(signals.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
