package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/sourcegraph/conc/pool"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// lists bounds the reviews that are reading a namespace's workloads at once. Others wait their turn until their deadline.
var lists = semaphore.NewWeighted(4)

// Removal judges the deletion of an object that Pods may need, or of some of its keys.
func (r *Reviewer) Removal(
	ctx context.Context, removal validate.Removal, reader validate.Reader, cluster *lookup.Cluster, s *lookup.Snapshot,
) (v Verdict) {
	namespace := removal.Ref.Namespace
	policy, _ := r.Policy(s, namespace, validate.Admission)
	if terminating(s, namespace) || !policy.Runs(validate.StillUsed) {
		return v
	}
	var users []validate.User
	if removal.Ref.Kind != ref.Namespace {
		var err error
		if users, err = workloads(ctx, cluster, s, namespace); err != nil {
			s.Fail(fmt.Errorf("the workloads that may need %s could not be listed: %w", removal.Ref, err))
		}
		s.BypassCache() // It may still have what the request before this one has deleted.
	}
	return Verdict{Verdict: validate.JudgeRemoval(removal, users, policy, s, reader), Mode: policy.Mode}
}

// workloads reads the workloads of a namespace from the API server, since the caches keep no pod spec. It returns those that
// it could read, even with an error.
func workloads(ctx context.Context, cluster *lookup.Cluster, snap snapshot.Snapshot, namespace string) ([]validate.User, error) {
	if err := lists.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer lists.Release(1)
	known := slices.DeleteFunc(kinds.Known(), func(k *kinds.Kind) bool { return !cluster.Installed(k.ID) })
	found := make([][]lookup.Viewed, len(known))
	group := pool.New().WithErrors().WithFirstError()
	for i, k := range known {
		// Pods are the largest list by far, and only those that stand for themselves add anything.
		if k.Role == workload.NoPods || k.Role == workload.Foreign || k.Role == workload.SinglePod && !hasBarePod(snap, namespace) {
			continue
		}
		selector := labels.Everything()
		if k.Role == workload.SinglePod {
			selector = kinds.MaybeBare
		}
		group.Go(func() (err error) {
			found[i], err = cluster.Views(ctx, k, namespace, selector)
			return err
		})
	}
	err := group.Wait()
	var users []validate.User
	for _, viewed := range slices.Concat(found...) {
		if viewed.Role != workload.SinglePod || viewed.Controller == nil {
			users = append(users, validate.User(viewed))
		}
	}
	return users, err
}

func hasBarePod(snap snapshot.Snapshot, namespace string) bool {
	pods, _ := snap.Pods(snapshot.PodSelection{Namespace: namespace, Labels: kinds.MaybeBare})
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return metav1.GetControllerOfNoCopy(pod) == nil })
}
