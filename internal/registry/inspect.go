package registry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/sluice-gate/sluice/internal/snapshot"
)

// inspect asks the registry with each credential in turn, as the kubelet does, until one is not refused.
func (c *Client) inspect(ctx context.Context, q Query, image name.Reference) (found snapshot.Image, err error) {
	s := &session{guard: c.guard, known: func(host string) bool { return host == image.Context().RegistryStr() || c.known(host) }}
	credentials, ofPod := c.credentials(ctx, q, image.Context())
	for _, credential := range credentials {
		if found, err = c.inspectAs(ctx, s, credential, image); statusOf(err) != http.StatusUnauthorized {
			return found, err
		}
	}
	if ofPod {
		return snapshot.Image{State: snapshot.ImageRefused}, nil
	}
	return found, err
}

// statusOf returns the HTTP status with which a registry has refused a request, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	return 0
}

// unreachable reports whether a request got no answer at all.
func unreachable(err error) bool {
	_, failed := errors.AsType[*url.Error](err)
	return failed || errors.Is(err, context.DeadlineExceeded)
}

// inspectAs starts with a HEAD, which no registry counts as a pull.
func (c *Client) inspectAs(ctx context.Context, s *session, as authn.Authenticator, image name.Reference) (none snapshot.Image, _ error) {
	// The library adds no retries to a transport that has logged in.
	loggedIn, err := transport.NewWithContext(ctx, image.Context().Registry, as, transport.NewUserAgent(s, "sluice"),
		[]string{image.Scope(transport.PullScope)})
	if err != nil {
		return none, err
	}
	puller, err := remote.NewPuller(remote.WithTransport(loggedIn))
	if err != nil {
		return none, err
	}
	head, err := puller.Head(ctx, image)
	switch status := statusOf(err); {
	case err == nil:
		if known, ok := c.digests.Get(image.Context().Digest(head.Digest.String()).Name()); ok {
			return known.(snapshot.Image), nil
		} else if s.quotaLow.Load() {
			return snapshot.Image{State: snapshot.ImageFound}, nil
		}
	case status == http.StatusNotFound: // Only the answer to a GET says what is not found, and that GET pulls nothing.
	case unreachable(err), s.quotaLow.Load(), status != 0 && status != http.StatusMethodNotAllowed:
		return none, err
	}
	manifest, err := puller.Get(ctx, image)
	if refusal, ok := errors.AsType[*transport.Error](err); ok && refusal.StatusCode == http.StatusNotFound &&
		slices.ContainsFunc(refusal.Errors, func(d transport.Diagnostic) bool { return d.Code == transport.ManifestUnknownErrorCode }) {
		return absence(ctx, puller, image)
	} else if err != nil {
		return none, err
	}
	found := describe(ctx, puller, image.Context(), manifest)
	// What could not be read of a digest is not asked for again, since each try is a pull.
	c.digests.Add(image.Context().Digest(manifest.Digest.String()).Name(), found)
	return found, nil
}

var wellFormedTag = regexp.MustCompile("^" + reference.TagRegexp.String() + "$")

// absence confirms that an image is absent. Some registries answer alike for a repository that is hidden, whose tags they do not list.
func absence(ctx context.Context, puller *remote.Puller, image name.Reference) (none snapshot.Image, _ error) {
	const mostPages = 3
	lister, err := puller.Lister(ctx, image.Context())
	if err != nil {
		return none, fmt.Errorf("list the tags: %v", err) //nolint:errorlint // A refusal here says nothing about pulls.
	}
	var tags []string
	for range mostPages {
		if page, err := lister.Next(ctx); err == nil {
			tags = append(tags, page.Tags...)
		}
		if !lister.HasNext() {
			break
		}
	}
	absent := snapshot.Image{State: snapshot.ImageAbsent}
	if tag, ok := image.(name.Tag); ok {
		if slices.Contains(tags, tag.TagStr()) {
			return none, errors.New("the tag is listed, but is not served")
		}
		absent.NearestTag = nearestTag(tag.TagStr(), tags)
	}
	return absent, nil
}

// nearestTag returns the tag that takes the fewest edits, and of several the last in order, which is likely the newest.
func nearestTag(absent string, tags []string) (nearest string) {
	fewest := 0
	for _, tag := range tags {
		// Signatures and attestations are stored under tags such as sha256-HEX.sig.
		if !wellFormedTag.MatchString(tag) || strings.HasPrefix(tag, "sha256-") {
			continue
		}
		if edits := levenshtein.ComputeDistance(absent, tag); nearest == "" || edits < fewest || edits == fewest && tag > nearest {
			nearest, fewest = strings.Clone(tag), edits
		}
	}
	return nearest
}

// describe reads an image's platforms and configuration, as far as it can. Of an index, it reads one Linux image's configuration.
func describe(ctx context.Context, puller *remote.Puller, repository name.Repository, manifest *remote.Descriptor) snapshot.Image {
	found := snapshot.Image{State: snapshot.ImageFound}
	isIndex := manifest.MediaType.IsIndex()
	if isIndex {
		var linux *v1.Descriptor
		if found.Platforms, linux = readIndex(manifest.Manifest); linux == nil {
			return found
		}
		var err error
		if manifest, err = puller.Get(ctx, repository.Digest(linux.Digest.String())); err != nil {
			return found
		}
	}
	config := readConfig(manifest)
	if config == nil {
		return found
	}
	if platform, ok := platformOf(config.Platform()); ok && !isIndex {
		found.Platforms = []snapshot.Platform{platform}
	}
	if config.OS == "linux" {
		run := config.Config
		found.Config = &snapshot.ImageConfig{User: userOf(run.User), HasCommand: len(run.Entrypoint)+len(run.Cmd) > 0}
	}
	return found
}

// readIndex returns the platforms of an index, and its image for Linux, which is that for amd64 if there is one.
func readIndex(raw []byte) (platforms []snapshot.Platform, linux *v1.Descriptor) {
	const mostPlatforms = 32
	index, err := v1.ParseIndexManifest(bytes.NewReader(raw))
	if err != nil {
		return nil, nil
	}
	for _, entry := range index.Manifests {
		if entry.Annotations["vnd.docker.reference.type"] != "" || entry.Platform != nil && entry.Platform.Architecture == "unknown" {
			continue // It is an attestation.
		}
		platform, ok := platformOf(entry.Platform)
		if !ok || len(platforms) == mostPlatforms {
			return nil, nil // A runtime may take this entry on any node.
		}
		if !slices.Contains(platforms, platform) {
			platforms = append(platforms, platform)
		}
		if platform.OS == "linux" && (linux == nil || platform.Architecture == "amd64") {
			linux = &entry
		}
	}
	return platforms, linux
}

// readConfig returns nil for what is no container image, and for a configuration that cannot be read.
func readConfig(manifest *remote.Descriptor) *v1.ConfigFile {
	if !manifest.MediaType.IsImage() {
		return nil
	}
	image, err := manifest.Image()
	if err != nil {
		return nil
	}
	if parsed, err := image.Manifest(); err != nil || !parsed.Config.MediaType.IsConfig() {
		return nil
	}
	config, _ := image.ConfigFile()
	return config
}

// The platforms that containerd knows, with the other names that it takes for them. No other word of a reply reaches a message.
var (
	systems       = []string{"linux", "windows", "darwin", "freebsd"}
	architectures = []string{"amd64", "arm64", "arm", "386", "ppc64le", "s390x", "riscv64", "mips64le", "loong64"}
	otherNames    = map[string]string{"x86_64": "amd64", "x86-64": "amd64", "aarch64": "arm64", "armhf": "arm", "armel": "arm", "i386": "386"}
)

func platformOf(p *v1.Platform) (platform snapshot.Platform, known bool) {
	if p == nil {
		return platform, false
	}
	written := strings.ToLower(p.Architecture)
	platform = snapshot.Platform{OS: strings.ToLower(p.OS), Architecture: cmp.Or(otherNames[written], written)}
	return platform, slices.Contains(systems, platform.OS) && slices.Contains(architectures, platform.Architecture)
}

// userOf reads an image's USER, which may have a group after a colon.
func userOf(written string) snapshot.ImageUser {
	user, _, _ := strings.Cut(written, ":")
	switch id, err := strconv.ParseInt(user, 10, 64); {
	case user == "" || user == "root" || err == nil && id == 0:
		return snapshot.RootUser
	case err != nil:
		return snapshot.NamedUser
	}
	return snapshot.NonRootUser
}
