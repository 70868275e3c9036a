package audit

import (
	"cmp"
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

// mostAnswers is how many answers a Snapshot keeps from one object to the next.
const mostAnswers = 1000

func (a *Auditor) judgeKind(ctx context.Context, k *kinds.Kind, s *outcome) error {
	var options metav1.ListOptions
	if k.Role == workload.SinglePod {
		options.FieldSelector = "status.phase=" + string(corev1.PodPending) // Any other Pod has started.
	}
	// A Snapshot keeps what it has read, so each serves only one namespace.
	var snap *lookup.Snapshot
	reviewer, namespace := a.Reviewer, ""
	return a.eachStored(ctx, k, s.namespace, options, func(o object, stored metav1.Object, raw []byte) {
		if a.Ignored.Has(o.namespace) || !review.Stands(stored) {
			return
		}
		if pod, ok := stored.(*corev1.Pod); ok {
			a.podChanged(pod, true) // A Pod that was stuck before this replica began to lead may never change again.
		}
		if snap == nil || o.namespace != namespace {
			namespace = o.namespace
			snap, reviewer.TemplateIndex = a.Cluster.Audit(ctx, namespace, 0), &validate.TemplateIndex{}
		}
		if snap.NextWorkload(mostAnswers); k.Role != workload.NoPods {
			snap.Adopt(k.ID, stored)
		}
		var verdict validate.Verdict
		// The namespace's wrong settings are left out, since the webhook warns of them.
		err := withView(o, raw, func(w *workload.View) {
			verdict = reviewer.Review(ctx, review.Request{New: w, Origin: validate.Stored}, snap).Verdict
		})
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
		tooEarly := func(f validate.Finding) bool {
			due := f.SlowSince.Add(a.Patience)
			early := !f.SlowSince.IsZero() && a.Clock.Now().Before(due)
			if early {
				a.suspects.lookBy(o.ref(), due)
			}
			return early
		}
		verdict.Denied, verdict.Warned = slices.DeleteFunc(verdict.Denied, tooEarly), slices.DeleteFunc(verdict.Warned, tooEarly)
		s.found.add(o, verdict)
	})
}

// eachStored calls do with each object of a kind that the options select, both trimmed and as its JSON. It goes on past one that
// cannot be decoded.
func (a *Auditor) eachStored(
	ctx context.Context, k *kinds.Kind, namespace string, options metav1.ListOptions, do func(o object, stored metav1.Object, raw []byte),
) error {
	mapping, err := a.Pages.Mapper.RESTMapping(k.GVK.GroupKind(), k.GVK.Version)
	if err != nil {
		return err
	}
	gvk := mapping.GroupVersionKind
	var undecoded error
	err = a.Pages.In(namespace).Each(ctx, gvk, options, func(raw []byte) {
		stored, err := kinds.DecodeTrimmed(k.ID, raw)
		if err != nil {
			undecoded = fmt.Errorf("decode an object: %w", err)
			return
		}
		o := object{ref.KindOf(gvk.GroupKind()), gvk.GroupVersion().String(), stored.GetNamespace(), stored.GetName(), stored.GetUID()}
		do(o, stored, raw)
	})
	return cmp.Or(err, undecoded)
}

// withView calls judge with the view of an object, if Sluice judges it.
func withView(o object, raw []byte, judge func(*workload.View)) (err error) {
	// The object stays in the cluster, so a panic would end each leader in turn, and the webhooks with it.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a rule has panicked: %v", cause)
		}
	}()
	w, err := kinds.DecodeView(o.kind, o.namespace, raw)
	if err == nil && w != nil {
		judge(w)
	}
	return err
}
