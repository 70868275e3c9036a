package lookup

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/stopwatch"
	"github.com/sluice-gate/sluice/internal/validate"
)

// Users implements validate.Users for one review, from the UserIndex. It records its failures in its Snapshot.
type Users struct {
	snap *Snapshot
	// confirmed has what the API server has said of a workload, which may be nil.
	confirmed map[ref.Ref]*validate.User
	lacks     map[ref.Ref]bool
	// unconfirmed is true once a read has failed. The next would fare no better.
	unconfirmed bool
}

// Users is for the Snapshot of an admission review.
func (s *Snapshot) Users() *Users {
	return &Users{snap: s, confirmed: map[ref.Ref]*validate.User{}, lacks: map[ref.Ref]bool{}}
}

// Of implements validate.Users.
func (u *Users) Of(needed ref.Ref) iter.Seq[*validate.User] {
	if err := u.awaitIndex(); err != nil {
		u.snap.Fail(fmt.Errorf("the workloads that may need %s could not be listed: %w", needed, err))
	}
	return func(yield func(*validate.User) bool) {
		for _, k := range kinds.Known() {
			if !validate.MayBeUser(k) {
				continue
			}
			items, _ := u.snap.cluster.users.storeOf(k.ID).users.ByIndex(indexName, neededKey(needed)) // The index exists.
			for _, item := range items {
				user := item.(*validate.User)
				if now, ok := u.confirmed[user.Ref]; ok {
					user = now
				}
				if user != nil && !yield(user) {
					return
				}
			}
		}
	}
}

func (u *Users) awaitIndex() error {
	s := u.snap
	if !s.cluster.Synced() {
		return errors.New("this replica is still starting")
	}
	defer s.Stopwatch.Enter(s.Stopwatch.Enter(stopwatch.LookUp))
	ctx, cancel := context.WithDeadline(s.ctx, s.deadline)
	defer cancel()
	return s.cluster.customUsers.await(ctx)
}

// Get implements validate.Users.
func (u *Users) Get(r ref.Ref) *validate.User {
	if user, ok := u.confirmed[r]; ok {
		return user
	}
	return u.snap.cluster.users.storeOf(r.Kind).get(r)
}

// Lacks implements validate.Users. It trusts the caches, and knows nothing of Secrets unless the requester may list them.
func (u *Users) Lacks(r ref.Ref) bool {
	s := u.snap
	lacks, known := u.lacks[r]
	if !known {
		object, err := s.cached.get(s.ctx, r)
		if lacks = object == nil && err == nil; lacks {
			lacks, _ = s.allow(s.ctx, ref.To(r.Kind, r.Namespace, ""))
		}
		u.lacks[r] = lacks
	}
	return lacks
}

// Confirm reads some workloads from the API server, each once. It reports whether one has changed, or could not be read.
func (u *Users) Confirm(users []*validate.User) (changed bool) {
	for _, before := range users {
		r := before.Ref
		if _, confirmed := u.confirmed[r]; confirmed || u.unconfirmed {
			continue
		}
		whole, err := request(u.snap, func(ctx context.Context) (metav1.Object, error) { return u.snap.cluster.getWhole(ctx, r) })
		if cause := absence(""); err != nil && !errors.As(err, &cause) {
			// The error has the workload's name, which the requester may have no right to learn.
			u.snap.Fail(errors.New("the API server did not confirm that the workloads which needed this still do"))
			u.unconfirmed = true
			return true
		}
		var now *validate.User
		if whole != nil {
			now, _ = userOf(r.Kind, whole, before) // The index logs one that cannot be read.
		}
		u.confirmed[r], changed = now, changed || !reflect.DeepEqual(now, before)
	}
	return changed
}
