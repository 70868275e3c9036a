package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
)

// PullSecret is one of a Pod's imagePullSecrets. It is read only if the cache has no answer.
type PullSecret struct {
	// Version differs between Secrets, and between the contents of one.
	Version string
	// Read returns nil for a Secret that is absent or may not be read.
	Read func(context.Context) (*corev1.Secret, error)
}

// credentialsIn returns the entries of a pull Secret that the kubelet would try for a repository, the most specific first.
func credentialsIn(secret *corev1.Secret, repository name.Repository) (matching []authn.Authenticator) {
	var config struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	// Like the kubelet, pass over a Secret that cannot be parsed.
	switch {
	case secret == nil:
	case secret.Type == corev1.SecretTypeDockerConfigJson:
		_ = json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config)
	case secret.Type == corev1.SecretTypeDockercfg:
		_ = json.Unmarshal(secret.Data[corev1.DockerConfigKey], &config.Auths)
	}
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(config.Auths))) {
		if entry := config.Auths[key]; covers(key, repository) {
			matching = append(matching, &authn.Basic{Username: entry.Username, Password: entry.Password})
		}
	}
	return matching
}

// covers reports whether the key of an entry, such as https://*.example.com/team, is one for a repository.
func covers(key string, repository name.Repository) bool {
	host, prefix, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
	if version := hostOf(prefix); version == "v1" || version == "v2" {
		prefix = strings.TrimPrefix(prefix[len(version):], "/")
	}
	// A star stands for one label of the host, as it does for one element of a path.
	asPath := func(host string) string { return strings.ReplaceAll(canonical(host), ".", "/") }
	matches, _ := path.Match(asPath(host), asPath(repository.RegistryStr()))
	return matches && strings.HasPrefix(repository.RepositoryStr(), prefix)
}

// credentials returns those to try in turn. OfPod is true if they are all of the Pod's, so that their refusal means something.
func (c *Client) credentials(ctx context.Context, q Query, repository name.Repository) (all []authn.Authenticator, ofPod bool) {
	const most = 4
	ofPod = !q.MoreSecrets
	for _, pullSecret := range q.PullSecrets {
		secret, err := pullSecret.Read(ctx)
		all, ofPod = append(all, credentialsIn(secret, repository)...), ofPod && err == nil
	}
	if len(all) > 0 {
		return all[:min(len(all), most)], ofPod && len(all) <= most
	}
	var own authn.Authenticator
	if c.Keychain != nil {
		own, _ = authn.Resolve(ctx, c.Keychain, repository) // Without a login, a public image can still be read.
	}
	return []authn.Authenticator{cmp.Or(own, authn.Anonymous)}, false
}
