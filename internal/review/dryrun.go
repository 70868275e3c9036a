package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sourcegraph/conc/pool"
	"golang.org/x/sync/semaphore"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/stopwatch"
	"github.com/sluice-gate/sluice/internal/workload"
)

const (
	// dryRunsInFlight bounds the dry runs of all reviews together. A further one waits for its turn.
	dryRunsInFlight = 32
	// dryRunsAtOnce is the size of a pool of one review.
	dryRunsAtOnce = 8
)

var dryRunsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "sluice_dry_runs_total",
	Help: "Dry runs of Pods, claims and Jobs, by outcome: admitted or refused, or else with no answer: busy, timeout or failed.",
}, []string{"outcome"})

// DryRunner asks the API server what it would say to the objects that a workload will lead to.
type DryRunner struct {
	client client.Writer
	api    lookup.API
	user   string
	turns  *semaphore.Weighted
	// denied has the verbs, kinds and namespaces for which RBAC has refused. It is nil in a server, whose rights may change.
	denied *sync.Map
}

// NewDryRunner returns a DryRunner for clients that the API server knows as the given user. The user may be "" if it is not known.
func NewDryRunner(c client.Writer, api lookup.API, user string) *DryRunner {
	return &DryRunner{client: c, api: api, user: user, turns: semaphore.NewWeighted(dryRunsInFlight)}
}

// NewUsersDryRunner returns a DryRunner for one command of a user, who may have no right to make dry runs.
func NewUsersDryRunner(ctx context.Context, c client.Writer, api lookup.API) *DryRunner {
	self := &authenticationv1.SelfSubjectReview{}
	_ = c.Create(ctx, self, client.DryRunAll) // Without the name, a policy against this user counts as one against all.
	name := self.Status.UserInfo.Username
	if name != "" && !strings.ContainsAny(name, ":@") {
		name = strconv.Quote(name) // A name such as "admin" may be in a message by chance.
	}
	d := NewDryRunner(c, api, name)
	d.denied = &sync.Map{}
	return d
}

// send makes one dry run, unless RBAC has refused one like it. The refusal is empty unless the error is the API server's.
func (d *DryRunner) send(verb string, object *unstructured.Unstructured, request func() error) (refusal workload.Refusal, err error) {
	like := [3]string{verb, object.GroupVersionKind().GroupKind().String(), object.GetNamespace()}
	if d.denied != nil {
		earlier, _ := d.denied.Load(like)
		err, _ = earlier.(error)
	}
	if err == nil {
		err = request()
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		refusal.Status, refusal.NamesRequester = status.ErrStatus, d.user != "" && strings.Contains(status.ErrStatus.Message, d.user)
	}
	if d.denied != nil && unauthorized(refusal) {
		d.denied.Store(like, err)
	}
	return refusal, err
}

// answer is the API server's word on one draft. Both fields are nil if it admits an object other than a Pod, and if there is nothing
// to learn: the namespace is terminating, or Sluice has no right to make dry runs.
type answer struct {
	pod     *corev1.Pod
	refusal *workload.Refusal
}

// create sends one draft, and lets the API server drop the fields that it does not know. An error means that there is no answer.
// Edit may change the metadata of the copy that is sent.
func (d *DryRunner) create(ctx context.Context, draft rawjson.Object, edit func(*unstructured.Unstructured)) (answer, error) {
	return d.createWith(ctx, metav1.FieldValidationIgnore, draft, edit)
}

func (d *DryRunner) createWith(
	ctx context.Context, fieldValidation string, draft rawjson.Object, edit func(*unstructured.Unstructured),
) (a answer, _ error) {
	outcome := "busy"
	defer func() { dryRunsTotal.WithLabelValues(outcome).Inc() }()
	noAnswer := fmt.Sprintf("the dry run of a %s got no answer", draft["kind"])
	if d.turns.Acquire(ctx, 1) != nil {
		return a, errors.New(noAnswer + " in time, behind those of other requests")
	}
	defer d.turns.Release(1)

	object := &unstructured.Unstructured{Object: maps.Clone(draft)}
	object.Object["metadata"] = runtime.DeepCopyJSONValue(draft["metadata"])
	rawjson.Object(object.Object).Child("metadata", "labels")[v1alpha1.LabelDraft] = "true"
	if edit != nil {
		edit(object)
	}
	var pod *corev1.Pod
	refusal, err := d.send("create", object, func() error {
		result, err := d.api.DryRunCreate(ctx, object, fieldValidation)
		if err != nil || draft["kind"] != ref.Pod.Name {
			return err
		}
		pod = &corev1.Pod{}
		return result.Into(pod)
	})
	refusal.Draft = draft
	switch outcome = "failed"; {
	case err == nil:
		if outcome, a.pod = "admitted", pod; pod != nil {
			delete(pod.Labels, v1alpha1.LabelDraft)
		}
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), unauthorized(refusal):
	case isVerdict(refusal):
		outcome, a.refusal = "refused", &refusal
	case refusal.QuotaUncounted():
		return a, errors.New(noAnswer + ", since " + refusal.PublicReason())
	case ctx.Err() != nil:
		outcome = "timeout"
		return a, errors.New(noAnswer + " in time, as the API server or one of its webhooks is slow")
	default:
		return a, fmt.Errorf("%s: %w", noAnswer, err)
	}
	return a, nil
}

var refusedByRBAC = regexp.MustCompile(`" cannot (create|patch) resource`)

// unauthorized reports whether RBAC has refused the request, before any admission plugin saw the draft.
func unauthorized(r workload.Refusal) bool {
	return r.Code == http.StatusForbidden && r.Policy() == "" && refusedByRBAC.MatchString(r.Message)
}

// isVerdict reports whether the API server would say the same to the controller.
func isVerdict(r workload.Refusal) bool {
	refuses := r.Code == http.StatusBadRequest || r.Code == http.StatusForbidden || r.Code == http.StatusUnprocessableEntity
	return refuses && !r.QuotaUncounted() || r.Policy() != "" || r.FailedWebhook() != ""
}

// inParallel returns a pool for the dry runs of one review. A panic in it reaches the goroutine that waits for it.
func inParallel() *pool.ErrorPool {
	return pool.New().WithMaxGoroutines(dryRunsAtOnce).WithErrors().WithFirstError()
}

// runAll runs some dry runs at once, and records the first failure. The last runs in the caller's goroutine, as most reviews have only one.
func runAll(s *lookup.Snapshot, tasks []func() error) {
	if len(tasks) == 0 {
		return
	}
	defer s.Stopwatch.Enter(s.Stopwatch.Enter(stopwatch.DryRun))
	others := inParallel()
	for _, task := range tasks[:len(tasks)-1] {
		others.Go(task)
	}
	err := tasks[len(tasks)-1]()
	s.Fail(cmp.Or(others.Wait(), err))
}
