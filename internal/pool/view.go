// Package pool turns a pool into its StatefulSet and Services.
package pool

import (
	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// View returns the view of a PoolSet.
func View(set *v1alpha1.PoolSet) *workload.Workload {
	w := workload.New(ref.PoolSet, set)
	w.Object = set
	return w
}
