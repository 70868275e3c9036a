package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/internal/workload"
)

// judgeAll judges every stored object of the judged kinds, page by page. It returns what it has found, even with an error.
func (a *Auditor) judgeAll(ctx context.Context, namespace string) (s outcome, failures error) {
	s = outcome{namespace: namespace, found: findings{}, failedKinds: sets.New[ref.Kind](), failedObjects: sets.New[types.UID]()}
	for _, k := range kinds.Known() {
		if !k.Judged() || !a.Cluster.Installed(k.ID) || a.notServed.Has(k.ID) ||
			namespace != a.Pages.Namespace && a.Cluster.HasNone(k.ID, namespace) {
			continue
		}
		switch err := a.judgeKind(ctx, k, &s); {
		case err == nil:
		case lookup.NotServed(err), apierrors.IsForbidden(err) && k.Role == workload.Foreign: // Those kinds need their component.
			a.notServed.Insert(k.ID)
		default:
			s.failedKinds.Insert(k.ID)
			failures = errors.Join(failures, fmt.Errorf("list %s: %w", k.ID, err))
		}
	}
	return s, errors.Join(failures, s.firstFailure)
}

func (a *Auditor) judgeKind(ctx context.Context, k *kinds.Kind, s *outcome) error {
	mapping, err := a.Pages.Mapper.RESTMapping(k.GVK.GroupKind(), k.GVK.Version)
	if err != nil {
		return err
	}
	var options metav1.ListOptions
	if k.Role == workload.SinglePod {
		options.FieldSelector = "status.phase=" + string(corev1.PodPending) // Any other Pod has started.
	}
	// A Snapshot keeps what it has read, so each serves only one namespace, and forgets its answers now and then.
	const mostAnswers = 1000
	var snap *lookup.Snapshot
	namespace := ""
	return a.Pages.In(s.namespace).Each(ctx, mapping.GroupVersionKind, options, func(raw []byte) {
		stored, err := kinds.DecodeTrimmed(k.ID, raw)
		if err != nil {
			s.failedKinds.Insert(k.ID)
			s.fail(fmt.Errorf("decode a %s: %w", k.ID, err))
			return
		}
		if a.Ignored.Has(stored.GetNamespace()) || !review.Stands(stored) {
			return
		}
		if snap == nil || stored.GetNamespace() != namespace {
			namespace = stored.GetNamespace()
			snap = a.Cluster.Audit(ctx, namespace)
		}
		if snap.NextWorkload(mostAnswers); k.Role != workload.NoPods {
			snap.Adopt(k.ID, stored)
		}
		o := object{ref.KindOf(mapping.GroupVersionKind.GroupKind()), mapping.GroupVersionKind.GroupVersion().String(), namespace,
			stored.GetName(), stored.GetUID()}
		verdict, err := a.judge(ctx, snap, o, raw)
		if err != nil || len(snap.Failures()) > 0 {
			s.failedObjects.Insert(o.uid)
			if err = errors.Join(err, snap.Err()); err != nil {
				s.fail(fmt.Errorf("judge %s %s in namespace %s: %w", k.ID, o.name, namespace, err))
			}
		}
		// An API server that is unwell must not get an Event for each workload on top.
		if s.failedObjects.Len() > mostUnchecked {
			verdict.Warned = slices.DeleteFunc(verdict.Warned, func(f validate.Finding) bool { return f.Rule == validate.Unchecked })
		}
		s.found.add(o, verdict)
	})
}

func (a *Auditor) judge(ctx context.Context, s *lookup.Snapshot, o object, raw []byte) (v validate.Verdict, err error) {
	// The object stays in the cluster, so a panic would end each leader in turn, and the webhooks with it.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a rule has panicked: %v", cause)
		}
	}()
	w, err := kinds.DecodeView(o.kind, o.namespace, raw)
	if err != nil || w == nil {
		return v, err
	}
	// The namespace's wrong settings are left out, since the webhook warns of them.
	return a.Reviewer.Review(ctx, review.Request{New: w, Origin: validate.Stored}, s).Verdict, nil
}
