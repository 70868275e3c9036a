package review

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/registry"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/stopwatch"
	"github.com/sluice-gate/sluice/internal/validate"
)

// mostImages bounds the images that one object can have looked up.
const mostImages = 32

// Registries gives the rules what registries say of images.
type Registries struct {
	*registry.Client
	// Unanswered, if set, is told of each image of which nothing has been learnt, and whether its registry was asked at all.
	Unanswered func(image string, asked bool)
}

// forReview returns the Images of one review. At admission, they are waited for during the first half of its time.
func (r *Registries) forReview(ctx context.Context, req Request, s *lookup.Snapshot) validate.Images {
	hurried := req.Origin == validate.Admission
	deadline, _ := ctx.Deadline()
	deadline = deadline.Add(-time.Until(deadline) / 2)
	var asked []string
	return func(pod *corev1.Pod, image string, maxAge time.Duration) func() snapshot.Image {
		if !slices.Contains(asked, image) {
			if len(asked) == mostImages {
				return func() (unknown snapshot.Image) { return unknown }
			}
			asked = append(asked, image)
		}
		q := registry.Query{Image: image, MaxAge: maxAge, Hurried: hurried}
		for _, secret := range pod.Spec.ImagePullSecrets {
			if version, read := s.PullSecret(ref.To(ref.Secret, req.New.Ref.Namespace, secret.Name)); read != nil {
				q.PullSecrets = append(q.PullSecrets, registry.PullSecret{Version: version, Read: read})
			} else {
				q.MoreSecrets = true
			}
		}
		answer := r.Ask(ctx, q)
		return func() snapshot.Image {
			defer s.Stopwatch.Enter(s.Stopwatch.Enter(stopwatch.Registry))
			waiting := ctx
			if hurried {
				var cancel context.CancelFunc
				waiting, cancel = context.WithDeadline(ctx, deadline)
				defer cancel()
			}
			found := answer.Wait(waiting)
			if found.State == snapshot.ImageUnknown && r.Unanswered != nil {
				r.Unanswered(image, answer.Asked)
			}
			return found
		}
	}
}
