package lookup

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
)

// secretProber learns whether a Secret exists with no right to read one: a dry run of its creation fails if it does.
type secretProber struct {
	client client.Writer
	// settled has the Secrets that were last not seen to be absent. They are probed again only as often as repeats allows, so that
	// neither an audit nor a burst of applies floods the API server and the webhooks for Secrets.
	settled *cache.LRUExpireCache
	repeats *rate.Limiter
	// turns keeps a burst of applies from filling Sluice's queues in the API server.
	turns *semaphore.Weighted
}

func newSecretProber(c client.Writer) *secretProber {
	const remembered, perSecond, burst, inFlight = 16384, 5, 200, 32
	return &secretProber{
		client: c, settled: cache.NewLRUExpireCache(remembered), repeats: rate.NewLimiter(perSecond, burst),
		turns: semaphore.NewWeighted(inFlight),
	}
}

// absent is false for a Secret that exists, and where RBAC, a quota or a policy refuses the dry run, which proves nothing.
func (p *secretProber) absent(ctx context.Context, r ref.Ref) (bool, error) {
	const longest, settledFor = time.Second, time.Hour
	key := r.Namespace + "/" + r.Name
	if _, settled := p.settled.Get(key); settled && !p.repeats.Allow() {
		return false, nil
	}
	if err := p.turns.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer p.turns.Release(1)
	if deadline, hurried := ctx.Deadline(); hurried && time.Until(deadline) < 3*longest {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, longest) // The review has other look-ups to make.
		defer cancel()
	}
	draft := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name, Labels: map[string]string{v1alpha1.LabelDraft: "true"}},
	}
	err := p.client.Create(ctx, draft, client.DryRunAll)
	if err == nil {
		p.settled.Remove(key)
		return draft.Name == r.Name, nil // A webhook may have renamed it.
	}
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && refusal.ErrStatus.Code < http.StatusInternalServerError &&
		!Unreachable(err) {
		p.settled.Add(key, true, settledFor)
		return false, nil
	}
	return false, err
}

// probe looks a Secret up where none may be read. One that exists is Unknown, as its keys are.
func (s *Snapshot) probe(r ref.Ref) answer {
	if s.probeFailed {
		return answer{fresh: true}
	}
	absent, err := request(s, func(ctx context.Context) (bool, error) { return s.cluster.secrets.absent(ctx, r) })
	if absent {
		absent, err = s.allow(s.ctx, r)
	}
	if s.probeFailed = err != nil; s.probeFailed {
		// The error may have the address of a webhook.
		s.Fail(fmt.Errorf("the dry run that shows whether %s exists got no answer", text.Safe(r.String())))
	} else if absent {
		return answer{Answer: snapshot.Absent, fresh: true}
	}
	return answer{fresh: true}
}

// MayCreateSecrets implements snapshot.Snapshot.
func (s *Snapshot) MayCreateSecrets(account ref.Ref) bool {
	if s.cluster == nil {
		return false
	}
	if allowed, asked := s.makesSecrets[account]; asked {
		return allowed
	}
	access := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               serviceaccount.MakeUsername(account.Namespace, account.Name),
		Groups:             append(serviceaccount.MakeGroupNames(account.Namespace), user.AllAuthenticated),
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: account.Namespace, Verb: "create", Resource: "secrets"},
	}}
	allowed, _ := request(s, func(ctx context.Context) (bool, error) {
		err := s.cluster.writer.Create(ctx, access)
		return access.Status.Allowed, err
	})
	if s.makesSecrets == nil {
		s.makesSecrets = map[ref.Ref]bool{}
	}
	s.makesSecrets[account] = allowed
	return allowed
}

// PullSecret returns a function that reads a Secret whole, and may be called after the Snapshot's end. Version changes with that
// Secret. The function is nil if the Secret is absent, may not be read, or is about to change.
func (s *Snapshot) PullSecret(r ref.Ref) (version string, read func(context.Context) (*corev1.Secret, error)) {
	api, live := s.live.(API)
	if change, ok := s.cached.(*layers); !live || ok && (change.changes(r) || change.FilledLater.Has(r)) {
		return "", nil
	}
	// A user's own rights decide, and their command ends before a Secret changes.
	if version = r.Namespace + "/" + r.Name; !s.AsUser {
		if s.cluster == nil || !s.cluster.WatchesSecrets() {
			return "", nil
		}
		object, answer := s.Get(r)
		if answer != snapshot.Found {
			return "", nil
		}
		version += "@" + object.Raw.GetResourceVersion()
	}
	return version, func(ctx context.Context) (*corev1.Secret, error) {
		secret := &corev1.Secret{}
		return secret, api.Reader.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: r.Name}, secret)
	}
}
