package validate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Images starts to ask a registry about one of a Pod's images, unless it has an answer of at most the given age. The function that
// it returns waits for the answer, for as long as the review may.
type Images func(pod *corev1.Pod, image string, maxAge time.Duration) (wait func() snapshot.Image)

// How old a registry's answer may be. A push can mend an image at any moment, so a finding needs a fresh one.
const (
	ageForFinding = 10 * time.Second
	ageForSilence = 4 * time.Minute
	// ageIfRunning spares the registries most of the audit's questions about Pods that have pulled their images.
	ageIfRunning = time.Hour
)

// AskForImages starts the look-ups that the rule image-unusable will wait for, so that they run beside the dry run.
func AskForImages(w, old *workload.View, c Conditions, s snapshot.Snapshot) {
	in := &input{View: w, Conditions: c, old: old, snap: s}
	if c.Policy.Runs(ImageUnusable) && !w.Deleting && !waivedRules(w)[ImageUnusable] {
		in.each(w.Templates, func(in *input, t *workload.Template) []Finding {
			in.askForImages(t)
			return nil
		})
	}
}

// askedImage is a container whose image is being looked up.
type askedImage struct {
	*corev1.Container
	wait func() snapshot.Image
}

// askForImages asks for those of a template's images that matter: at admission the new ones, and of a workload that runs, those
// that its next Pod will pull again.
func (in *input) askForImages(t *workload.Template) (asked []askedImage) {
	if in.Images == nil || in.Role == workload.SinglePod && in.old != nil {
		return nil
	}
	pod, old := t.Pod(), in.old.Counterpart(t)
	if t.SameAs(old) {
		return nil
	}
	running, maxAge := in.Origin == Stored && t.Role == workload.LongRunning && in.isReady(), ageForSilence
	if running {
		maxAge = ageIfRunning
	}
	for c := range workload.Containers(&pod.Spec) {
		switch policy := pullPolicy(c); {
		case policy == corev1.PullNever, running && policy != corev1.PullAlways, c.Image == workload.StandInImage:
		case old != nil && old.Written() != nil && usesImageAlike(t.Written(), old.Written(), c.Name):
		case isShortName(c.Image) && in.hasCRIO(): // It has a list of its own by which it completes such a name.
		default:
			asked = append(asked, askedImage{c, in.Images(pod, c.Image, maxAge)})
		}
	}
	return asked
}

// pullPolicy applies the API server's default, which a file lacks.
func pullPolicy(c *corev1.Container) corev1.PullPolicy {
	name, _, pinned := strings.Cut(c.Image[strings.LastIndex(c.Image, "/")+1:], "@")
	if _, tag, tagged := strings.Cut(name, ":"); tag == "latest" || !tagged && !pinned {
		return cmp.Or(c.ImagePullPolicy, corev1.PullAlways)
	}
	return cmp.Or(c.ImagePullPolicy, corev1.PullIfNotPresent)
}

func isShortName(image string) bool {
	host, _, hasPath := strings.Cut(image, "/")
	return !hasPath || !strings.ContainsAny(host, ".:")
}

// usesImageAlike reports whether two Pods ask the same of a container's image. It is true if a webhook adds that container to both.
func usesImageAlike(a, b *corev1.Pod, container string) bool {
	x, y := containerNamed(a, container), containerNamed(b, container)
	if x == nil || y == nil {
		return x == y
	}
	return x.Image == y.Image && needsNonRootImage(a, x) == needsNonRootImage(b, y) && hasCommand(x) == hasCommand(y) &&
		slices.Equal(a.Spec.ImagePullSecrets, b.Spec.ImagePullSecrets)
}

func hasCommand(c *corev1.Container) bool { return len(c.Command)+len(c.Args) > 0 }

func needsNonRootImage(pod *corev1.Pod, c *corev1.Container) bool {
	user, nonRoot := userOf(pod, c)
	return nonRoot && user == nil
}

// userOf returns the runAsUser and the runAsNonRoot that apply to a container.
func userOf(pod *corev1.Pod, c *corev1.Container) (user *int64, nonRoot bool) {
	own, shared := ptr.Deref(c.SecurityContext, corev1.SecurityContext{}), ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{})
	return cmp.Or(own.RunAsUser, shared.RunAsUser), ptr.Deref(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), false)
}

// imageUnusable finds an image that cannot be pulled, or from which a container cannot start.
func imageUnusable(in *input, t *workload.Template) (out []Finding) {
	if waivedRules(in.View)[ImageUnusable] && in.Origin == Admission {
		return nil
	}
	for _, c := range in.askForImages(t) {
		f := in.judgeImage(t, c.Container, c.wait())
		if f.Cause != "" {
			f = in.judgeImage(t, c.Container, in.Images(t.Pod(), c.Image, ageForFinding)())
		}
		if f.Cause == "" {
			continue
		}
		image := c.Image
		written := containerNamed(t.Written(), c.Name)
		if written != nil {
			image = written.Image
		}
		f.Subject, f.Forecast = t.Scope+f.Subject+" "+image, t.Admitted() == nil && in.Role != workload.SinglePod && in.Origin == Stored
		for place := range t.AllContainers() {
			if place.Name == c.Name {
				f.Field = place.Path() + f.Field
			}
		}
		if written == nil {
			f = added(t, f)
		}
		out = append(out, f)
	}
	return out
}

// judgeImage returns a finding whose Field is below the container, or one with no Cause.
func (in *input) judgeImage(t *workload.Template, c *corev1.Container, image snapshot.Image) Finding {
	name, starts := text.Safe(c.Image), ranks{Starting: 1, Running: 1, NoSymptom: 3}
	switch config := image.Config; {
	case image.State == snapshot.ImageUnknown:
		return Finding{}
	case image.State != snapshot.ImageFound:
		return in.pullFails(t, c, image)
	case config != nil && config.User != snapshot.NonRootUser && needsNonRootImage(t.Pod(), c):
		cause := "the image " + name + " runs as root, which runAsNonRoot forbids"
		if config.User == snapshot.NamedUser {
			cause = "the image " + name + " gives its user by name, and runAsNonRoot needs a number to rule out root"
		}
		return Finding{
			Field: ".securityContext.runAsUser", Subject: "user", explains: starts,
			Cause: fmt.Sprintf("%s, so container %s cannot start", cause, text.Quote(c.Name)), WayOut: "set runAsUser to a number other than 0",
		}
	case config != nil && !config.HasCommand && !hasCommand(c):
		return Finding{
			Field: ".command", Subject: "command", explains: starts,
			Cause:  fmt.Sprintf("neither container %s nor its image %s has a command, so there is nothing to run", text.Quote(c.Name), name),
			WayOut: "set command",
		}
	}
	f := in.wrongPlatform(t, name, image.Platforms)
	f.Field, f.Subject, f.explains = ".image", "platform", ranks{Pulling: 1, Starting: 1, Running: 1, NoSymptom: 3}
	return f
}

// pullFails words an image that the registry lacks or refuses, unless a node that the Pods may use needs no pull.
func (in *input) pullFails(t *workload.Template, c *corev1.Container, image snapshot.Image) Finding {
	named, err := reference.ParseDockerRef(c.Image)
	if err != nil || pullPolicy(c) == corev1.PullIfNotPresent && len(in.fittingAmong(t, 1, func(node *corev1.Node) bool {
		return slices.ContainsFunc(node.Status.Images, func(i corev1.ContainerImage) bool { return slices.Contains(i.Names, named.String()) })
	})) > 0 {
		return Finding{}
	}
	f := Finding{Field: ".image", Subject: "pull", explains: ranks{Pulling: 1, NoSymptom: 2}}
	repository := reference.FamiliarName(named)
	if image.Mirror != "" {
		repository += " (as its mirror " + image.Mirror + " has it)"
	}
	switch tagged, hasTag := named.(reference.Tagged); {
	case image.State == snapshot.ImageRefused:
		var secrets []string
		for _, secret := range t.Pod().Spec.ImagePullSecrets {
			secrets = append(secrets, text.Safe(ref.To(ref.Secret, "", secret.Name).String()))
		}
		f.Cause = fmt.Sprintf("the registry refuses the login in %s for %s, so the image cannot be pulled", text.List(secrets, 4), repository)
		f.WayOut = "correct the login, or the repository's name"
	case !hasTag:
		f.Cause, f.WayOut = repository+" has no image with this digest, so it cannot be pulled", "push that image, or correct the digest"
	default:
		f.Cause = fmt.Sprintf("%s has no tag %s, so the image cannot be pulled", repository, text.Quote(tagged.Tag()))
		// The readers of an Event may have no login for a private repository.
		private := in.Reader == nil && len(t.Pod().Spec.ImagePullSecrets) > 0
		if f.WayOut = "push that tag, or correct it"; image.NearestTag != "" && !private {
			f.WayOut += " (the nearest tag is " + image.NearestTag + ")"
		}
	}
	return f
}

// fittingAmong returns up to the given number of nodes that are chosen, and that a template's Pods may use.
func (in *input) fittingAmong(t *workload.Template, most int, chosen func(*corev1.Node) bool) []*corev1.Node {
	all, _ := in.snap.All(ref.Node, "")
	var nodes []metav1.Object
	for _, object := range all {
		if node, ok := object.(*corev1.Node); ok && chosen(node) {
			nodes = append(nodes, node)
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	placer, _ := in.placer(t)
	fitting, _ := placer.Fitting(nodes, min(most, len(nodes)))
	return fitting
}

func platformOf(node *corev1.Node) snapshot.Platform {
	return snapshot.Platform{OS: node.Status.NodeInfo.OperatingSystem, Architecture: node.Status.NodeInfo.Architecture}
}

// wrongPlatform finds nodes that the Pods may use, and for which an image is not built.
func (in *input) wrongPlatform(t *workload.Template, image string, built []snapshot.Platform) Finding {
	runs := func(node *corev1.Node) bool { return slices.ContainsFunc(built, platformOf(node).Runs) }
	if len(built) == 0 {
		return Finding{}
	}
	wrong := in.fittingAmong(t, math.MaxInt, func(node *corev1.Node) bool {
		return platformOf(node).OS != "" && platformOf(node).Architecture != "" && !runs(node)
	})
	if len(wrong) == 0 {
		return Finding{}
	}
	// The platforms of the nodes are theirs to tell.
	has, needs := sets.New[string](), sets.New[string]()
	for _, platform := range built {
		has.Insert(platform.String())
	}
	for _, node := range wrong {
		needs.Insert(platformOf(node).String())
	}
	other := "another platform"
	if in.mayName(ref.To(ref.Node, "", "")) {
		other = text.List(sets.List(needs), 3)
	}
	cause := fmt.Sprintf("the image %s is built for %s, but ", image, text.List(sets.List(has), 6))
	right := in.fittingAmong(t, math.MaxInt, runs)
	if len(right) == 0 {
		return Finding{
			Cause: cause + "the nodes that the Pods may use run " + other, WayOut: "build it for their platform too, or use another tag",
		}
	}
	best := platformOf(slices.MinFunc(right, func(a, b *corev1.Node) int {
		return cmp.Compare(platformOf(a).String(), platformOf(b).String())
	}))
	var selector []string
	if slices.ContainsFunc(wrong, func(node *corev1.Node) bool { return platformOf(node).OS != best.OS }) {
		selector = append(selector, corev1.LabelOSStable+": "+best.OS)
	}
	if slices.ContainsFunc(wrong, func(node *corev1.Node) bool { return platformOf(node).OS == best.OS }) {
		selector = append(selector, corev1.LabelArchStable+": "+best.Architecture)
	}
	return Finding{
		Cause:  cause + "some of the nodes that the Pods may use run " + other,
		WayOut: "add the nodeSelector " + strings.Join(selector, " and ") + ", or build it for their platform too",
	}
}
