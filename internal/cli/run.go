package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/text"
)

func (a *app) run() *cobra.Command {
	var wait bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "run OPERATION",
		Short: "Start a run of an Operation",
		Long: `Start one run of an Operation, whatever its runPolicy. It follows a run that is under way.

With --wait, the exit code is 0 if the run succeeds, 1 if it fails, and 2 if its end was not seen.`,
		Example: `  kubectl sluice run backup
  kubectl sluice run migrate --wait --timeout 10m`,
		Args:              oneArgument("the name of an Operation"),
		ValidArgsFunction: a.completeNames(ref.Operation),
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "Wait until the run has ended.")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "How long to wait, or 0 for no limit. The run itself goes on.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := parseOperation(args[0])
		if err != nil {
			return err
		}
		if timeout != 0 && !wait {
			return errors.New("--timeout is for --wait")
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		op, err := requestRun(ctx, c, r.Name)
		if err != nil {
			return c.describe(r, err)
		}
		a.say("%s: run requested", r)
		if op.Spec.Suspend {
			a.note("Warning: %s is suspended, so the run starts only when spec.suspend is cleared", r)
		}
		if !wait {
			return nil
		}
		if timeout != 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the run has not ended after %v; see kubectl sluice why %s", timeout, r))
			defer cancel()
		}
		return a.awaitRun(ctx, c, op)
	}
	return cmd
}

func parseOperation(name string) (ref.Ref, error) {
	if !strings.Contains(name, "/") {
		name = "operation/" + name
	}
	r, err := ref.Parse("", name)
	if err == nil && r.Kind != ref.Operation {
		err = fmt.Errorf("%s is not an Operation; write name or operation/name", text.Quote(name))
	}
	return r.Object(), err
}

func requestRun(ctx context.Context, c *cluster, name string) (*v1alpha1.Operation, error) {
	op := &v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: name}}
	patch := fmt.Appendf(nil,
		`{"metadata": {"annotations": {%q: %q}}}`, v1alpha1.AnnotationRunRequest, time.Now().UTC().Format(time.RFC3339Nano))
	if err := c.Patch(ctx, op, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return nil, err
	}
	if op.DeletionTimestamp != nil {
		return nil, errRunDeleted
	}
	return op, nil
}

var (
	errRunDeleted   = errors.New("it is being deleted or has gone, and runs no more")
	errRunWithdrawn = errors.New("its annotation " + v1alpha1.AnnotationRunRequest + " was removed before the run started")
)

// awaitedRun follows one request through the states of an Operation.
type awaitedRun struct {
	uid     types.UID
	request string
	// ended is the Operation as the run left it.
	ended *v1alpha1.Operation
	// err is why the run will not be seen to end.
	err error
}

func (r *awaitedRun) over() bool { return r.ended != nil || r.err != nil }

func (r *awaitedRun) see(op *v1alpha1.Operation) {
	status := &op.Status
	if status.LastHandledRunRequest != r.request {
		// Requests that come before a run starts are served by that one run.
		r.request = op.Annotations[v1alpha1.AnnotationRunRequest]
	}
	final := status.Phase == v1alpha1.OperationComplete || status.Phase == v1alpha1.OperationFailed
	switch {
	case op.UID != r.uid:
		r.err = errRunDeleted
	case r.request == "":
		r.err = errRunWithdrawn
	case status.LastHandledRunRequest == r.request && final && !status.Active():
		r.ended = op
	case op.DeletionTimestamp != nil:
		r.err = errRunDeleted
	}
}

func (a *app) awaitRun(ctx context.Context, c *cluster, op *v1alpha1.Operation) error {
	r := ref.To(ref.Operation, "", op.Name)
	run := &awaitedRun{uid: op.UID, request: op.Annotations[v1alpha1.AnnotationRunRequest]}
	for said := ""; ; {
		// A run can outlast a connection, and an API server too.
		err := run.watch(ctx, c, client.ObjectKeyFromObject(op))
		switch {
		case run.err != nil:
			return c.describe(r, run.err)
		case run.ended != nil:
			return a.reportRun(r, run.ended)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
			return c.describe(r, err)
		case err != nil && err.Error() != said:
			said = err.Error()
			a.note("Warning: still waiting, after this: %s", said)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// watch sees every state, where polling could miss the end of a run that a TTL or the next run follows.
func (r *awaitedRun) watch(ctx context.Context, c *cluster, key client.ObjectKey) error {
	events, err := c.Watch(ctx, &v1alpha1.OperationList{}, client.InNamespace(key.Namespace), client.MatchingFields{"metadata.name": key.Name})
	if err != nil {
		return err
	}
	defer events.Stop()
	// A watch says nothing of an object that went before it began.
	if err := c.Get(ctx, key, &v1alpha1.Operation{}); err != nil {
		return err
	}
	for event := range events.ResultChan() {
		op, ok := event.Object.(*v1alpha1.Operation)
		if !ok {
			return apierrors.FromObject(event.Object)
		}
		if r.see(op); !r.over() && event.Type == watch.Deleted {
			r.err = errRunDeleted
		}
		if r.over() {
			break
		}
	}
	return nil
}

func (a *app) reportRun(r ref.Ref, op *v1alpha1.Operation) error {
	if op.Status.Phase == v1alpha1.OperationComplete {
		a.say("%s: run succeeded", r)
		return nil
	}
	cause := ""
	if failed := meta.FindStatusCondition(op.Status.Conditions, v1alpha1.ConditionFailed); failed != nil {
		cause = " (" + failed.Reason + ": " + failed.Message + ")"
	}
	a.say("%s: run failed%s", r, cause)
	return exitCode(exitNo)
}
