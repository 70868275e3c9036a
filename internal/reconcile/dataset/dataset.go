// Package dataset reconciles Datasets.
package dataset

import (
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/sluice-gate/sluice/internal/reconcile"
)

// Setup registers the controller.
func Setup(ctrl.Manager, reconcile.Env) error { return nil }
