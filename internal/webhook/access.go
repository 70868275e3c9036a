package webhook

import (
	"context"
	"fmt"
	"reflect"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/stopwatch"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/validate"
)

// Whether a requester may read an object is cached briefly, so that a stream of applies costs few SubjectAccessReviews.
const (
	accessCacheSize = 1024
	accessCacheTTL  = 10 * time.Second
)

// reviewAccess refuses a requester who could not create what Sluice would create for them. Unlike a rule, it exempts
// no requester, applies to a terminating object too, and denies if the SubjectAccessReview fails.
func (h *handler) reviewAccess(ctx context.Context, r request) (refused []validate.Finding) {
	if len(r.now.Creates) == 0 || r.old != nil && sameSpec(r.Object.Raw, r.OldObject.Raw) {
		return nil
	}
	defer r.stopwatch.Enter(r.stopwatch.Enter(stopwatch.Access))
	for _, resource := range r.now.Creates {
		allowed, err := h.authorized(ctx, r, authorizationv1.ResourceAttributes{
			Namespace: r.Namespace, Verb: "create", Group: resource.Group, Resource: resource.Resource,
		})
		f := validate.Finding{Rule: validate.Invalid, Severity: validate.Error, Field: "spec", WayOut: "ask for that right"}
		f.Cause = fmt.Sprintf("%s may not create %s in this namespace, which this %s would do for them",
			text.Safe(r.UserInfo.Username), resource, r.Kind.Kind)
		if err != nil {
			f.Cause, f.WayOut = fmt.Sprintf("the right to create %s could not be checked (%v)", resource, err), "apply again"
		}
		if !allowed {
			refused = append(refused, f)
		}
	}
	return refused
}

// sameSpec compares the JSON, so that a field which this build does not know counts too.
func sameSpec(a, b []byte) bool {
	var x, y struct {
		Spec any `json:"spec"`
	}
	return rawjson.Unmarshal(a, &x) == nil && rawjson.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// allowRead reports whether the rules may look an object up for this requester. A finding must not reveal a Secret, or an
// object of another namespace, that the requester may not read. It is safe for concurrent use.
func (h *handler) allowRead(ctx context.Context, r request, target ref.Ref) (bool, error) {
	if !kinds.Of(target.Kind).Confidential && (target.Namespace == r.Namespace || target.Namespace == "") {
		return true, nil
	}
	return h.mayRead(ctx, r, target)
}

// reader says what the findings may tell the requester. If an access review fails, they tell nothing.
func (h *handler) reader(ctx context.Context, r request) validate.Reader {
	return func(target ref.Ref) bool {
		defer r.stopwatch.Enter(r.stopwatch.Enter(stopwatch.Access))
		allowed, _ := h.mayRead(ctx, r, target)
		return allowed
	}
}

// mayRead reports whether the requester may get an object or, if the reference has no name, list its kind.
func (h *handler) mayRead(ctx context.Context, r request, target ref.Ref) (bool, error) {
	key := fmt.Sprintf("%q %q", r.UserInfo.String(), target.From(""))
	if allowed, ok := h.rights.Get(key); ok {
		return allowed == true, nil
	}
	ctx, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	mapping, err := h.cluster.AnyMapping(ctx, target.Kind)
	if err != nil {
		return false, err
	}
	verb := "get"
	if target.Name == "" {
		verb = "list"
	}
	allowed, err := h.authorized(ctx, r, authorizationv1.ResourceAttributes{
		Namespace: target.Namespace, Verb: verb, Group: mapping.Resource.Group, Resource: mapping.Resource.Resource, Name: target.Name,
	})
	if err == nil {
		h.rights.Add(key, allowed, accessCacheTTL)
	}
	return allowed, err
}

// authorized asks the API server, in a SubjectAccessReview, whether the requester may do something.
func (h *handler) authorized(ctx context.Context, r request, attributes authorizationv1.ResourceAttributes) (bool, error) {
	ctx, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	user := r.UserInfo
	access := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{}, ResourceAttributes: &attributes,
	}}
	for key, values := range user.Extra {
		access.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := h.client.Create(ctx, access); err != nil {
		return false, fmt.Errorf("review access: %w", err)
	}
	return access.Status.Allowed, nil
}
