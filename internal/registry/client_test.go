package registry_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/sluice-gate/sluice/internal/registry"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/test/registries"
)

type image = registries.Image

// client asks the given registries, as if nodes had pulled from them.
type client struct {
	*registry.Client
	t     *testing.T
	clock *clocktesting.FakeClock
}

func newClient(t *testing.T, r *registries.Registry, tune ...func(*registry.Options)) client {
	t.Helper()
	clock := clocktesting.NewFakeClock(time.Now())
	o := registry.Options{Clock: clock, PulledFrom: func(host string) bool { return host == r.Host }}
	if err := o.AddCA(r.CAFile); err != nil {
		t.Fatal(err)
	}
	for _, each := range tune {
		each(&o)
	}
	return client{registry.NewClient(o), t, clock}
}

func (c client) ask(image string, secrets ...registry.PullSecret) snapshot.Image {
	return c.Ask(c.t.Context(), registry.Query{Image: image, PullSecrets: secrets, MaxAge: 10 * time.Second}).Wait(c.t.Context())
}

func (c client) want(image string, state snapshot.ImageState, secrets ...registry.PullSecret) {
	c.t.Helper()
	if got := c.ask(image, secrets...); got.State != state {
		c.t.Errorf("%s is %+v, want the state %d", image, got, state)
	}
}

func wantRequests(t *testing.T, r *registries.Registry, containing string, want int) {
	t.Helper()
	if got := r.Requests(containing); len(got) != want {
		t.Errorf("got the requests %q, want %d with %q", got, want, containing)
	}
}

func pullSecret(key, password string) registry.PullSecret {
	return registry.PullSecret{Version: key + password, Read: func(context.Context) (*corev1.Secret, error) {
		return &corev1.Secret{Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{
			corev1.DockerConfigJsonKey: fmt.Appendf(nil, `{"auths": {%q: {"username": "u", "password": %q}}}`, key, password),
		}}, nil
	}}
}

func TestWhatARegistrySaysOfAnImage(t *testing.T) {
	r := registries.Start(t)
	c := newClient(t, r)
	found := func(user snapshot.ImageUser, hasCommand bool, architectures ...string) snapshot.Image {
		want := snapshot.Image{State: snapshot.ImageFound, Config: &snapshot.ImageConfig{User: user, HasCommand: hasCommand}}
		for _, each := range architectures {
			want.Platforms = append(want.Platforms, snapshot.Platform{OS: "linux", Architecture: each})
		}
		return want
	}
	index := r.Push("index:1", image{Platform: "linux/arm64/v8"}, image{User: "65532:65532"},
		image{Platform: "unknown/unknown", Attestation: true}, image{Platform: "linux/s390x", Attestation: true})
	r.Push("web:1.1", image{})
	r.Push("web:sha256-1.0", image{})
	for name, want := range map[string]snapshot.Image{
		r.Push("web:1.0", image{}):                              found(snapshot.RootUser, true, "amd64"),
		r.Push("arm:1", image{Platform: "linux/aarch64"}):       found(snapshot.RootUser, true, "arm64"),
		r.Push("named:1", image{User: "app", NoCommand: true}):  found(snapshot.NamedUser, false, "amd64"),
		r.Push("zero:1", image{User: "0:1000"}):                 found(snapshot.RootUser, true, "amd64"),
		r.Push("odd:1", image{Platform: "linux/see-evil.test"}): found(snapshot.RootUser, true),
		index:                found(snapshot.NonRootUser, true, "arm64", "amd64"),
		r.Host + "/web:1.2":  {State: snapshot.ImageAbsent, NearestTag: "1.1"},
		r.Host + "/web:v1.0": {State: snapshot.ImageAbsent, NearestTag: "1.0"},
		r.Host + "/web@sha256:" + strings.Repeat("0", 64): {State: snapshot.ImageAbsent},
		r.Host + "/no-such-repository:1":                  {},
	} {
		if diff := cmp.Diff(want, c.ask(name)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAnswersThatProveNothing(t *testing.T) {
	answers := func(path string, status int, body string) registries.Interceptor {
		return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !strings.Contains(r.URL.Path, path) {
				next.ServeHTTP(w, r)
				return
			}
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	for name, intercept := range map[string]registries.Interceptor{
		"401":              registries.Login("u", "p"),
		"403":              answers("/manifests/", http.StatusForbidden, ""),
		"429":              answers("/manifests/", http.StatusTooManyRequests, ""),
		"503":              answers("/v2/", http.StatusServiceUnavailable, ""),
		"a bare 404":       answers("/manifests/", http.StatusNotFound, ""),
		"hidden tags":      answers("/tags/", http.StatusUnauthorized, ""),
		"a tag it lists":   answers("/tags/", http.StatusOK, `{"tags": ["absent"]}`),
		"a list of no end": answers("/tags/", http.StatusOK, `{"tags": ["`+strings.Repeat("a", 3<<20)+`"]}`),
		"a loop of redirects": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.URL.Path == "/v2/" {
				next.ServeHTTP(w, r)
			} else {
				http.Redirect(w, r, r.URL.Path, http.StatusFound)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := registries.Start(t)
			r.Push("web:1", image{})
			r.Intercept(intercept)
			c := newClient(t, r)
			c.want(r.Host+"/web:absent", snapshot.ImageUnknown)
			asked := len(r.Requests(""))
			c.clock.Step(30 * time.Second)
			c.want(r.Host+"/web:absent", snapshot.ImageUnknown)
			wantRequests(t, r, "", asked)
		})
	}
}

func TestOnlyKnownHostsAreAsked(t *testing.T) {
	known, other := registries.Start(t), registries.Start(t)
	web := other.Push("hub/library/web:1", image{})
	newClient(t, known).want(web, snapshot.ImageUnknown)
	wantRequests(t, other, "", 0)

	with := func(flag string) client {
		return newClient(t, known, func(o *registry.Options) {
			if err := o.AddHost(flag); err != nil {
				t.Fatal(err)
			}
		})
	}
	with(other.Host).want(web, snapshot.ImageFound)
	if got := with("docker.io=" + other.Host + "/hub").ask("web:2"); got.State != snapshot.ImageAbsent || got.Mirror != other.Host {
		t.Errorf("the mirror says %+v", got)
	}
	anyHost := newClient(t, known, func(o *registry.Options) { o.AnyHost = true })
	for _, local := range []string{"localhost/web", "localhost:5000/web", "kind.local/web", "Not An Image"} {
		if anyHost.Ask(t.Context(), registry.Query{Image: local}).Asked {
			t.Errorf("%s is asked for", local)
		}
	}
	for _, wrong := range []string{"", "https://a.example", "a.example/team", "registry", "a.example=", "a.example=https://b.example",
		"a.example=b.example/UP"} {
		if (&registry.Options{}).AddHost(wrong) == nil {
			t.Errorf("--registry=%s is taken", wrong)
		}
	}
}

func TestOneLookUpServesAllAndADigestIsPulledOnce(t *testing.T) {
	r := registries.Start(t)
	web, c := r.Push("web:1", image{}), newClient(t, r)
	var all sync.WaitGroup
	for range 100 {
		all.Go(func() { c.want(web, snapshot.ImageFound) })
	}
	all.Wait()
	wantRequests(t, r, "HEAD", 1)

	c.clock.Step(time.Minute)
	c.want(web, snapshot.ImageFound)
	c.want(r.Push("web:same", image{}), snapshot.ImageFound)
	wantRequests(t, r, "HEAD", 3)
	wantRequests(t, r, "GET /v2/web/manifests/", 1)

	c.want(r.Host+"/web:2", snapshot.ImageAbsent)
	c.want(r.Push("web:2", image{}), snapshot.ImageAbsent)
	c.clock.Step(11 * time.Second)
	c.want(r.Host+"/web:2", snapshot.ImageFound)
}

func TestThePullQuotaIsLeftToTheNodes(t *testing.T) {
	for remaining, pulls := range map[string]int{"90": 1, "40": 0} {
		r := registries.Start(t)
		r.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			w.Header().Set("ratelimit-limit", "100;w=21600")
			w.Header().Set("ratelimit-remaining", remaining+";w=21600")
			next.ServeHTTP(w, r)
		})
		newClient(t, r).want(r.Push("web:1", image{}), snapshot.ImageFound)
		wantRequests(t, r, "GET /v2/web/manifests/", pulls)
	}
}

func TestARegistryThatTakesNoHEAD(t *testing.T) {
	r := registries.Start(t)
	r.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	newClient(t, r).want(r.Push("web:1", image{}), snapshot.ImageFound)
}

func TestEachPullSecretIsTried(t *testing.T) {
	r := registries.Start(t)
	r.Intercept(registries.Login("u", "right"))
	web, c := r.Push("team/web:1", image{}), newClient(t, r)
	right, wrong := pullSecret("https://"+r.Host+"/v1/", "right"), pullSecret(r.Host, "wrong")
	c.want(web, snapshot.ImageFound, right)
	c.want(web, snapshot.ImageUnknown) // An answer is only for those who have the same Secrets.
	c.want(web, snapshot.ImageRefused, wrong)
	c.want(web, snapshot.ImageFound, wrong, right)
	c.want(web, snapshot.ImageFound, pullSecret("*.example.com/team", "right"))
	c.want(web, snapshot.ImageUnknown, pullSecret("*.com", "right"), pullSecret(r.Host+"/other", "right"))
	unread := registry.Query{Image: web, PullSecrets: []registry.PullSecret{wrong}, MoreSecrets: true}
	if got := c.Ask(t.Context(), unread).Wait(t.Context()); got.State != snapshot.ImageUnknown {
		t.Errorf("beside a Secret that cannot be read, the image is %+v", got)
	}
}

func TestATokenServiceAndARedirectThatGetsNoCredential(t *testing.T) {
	r, tokens, storage := registries.Start(t), registries.Start(t), registries.Start(t)
	web := r.Push("web:1", image{User: "1"})
	storage.Push("web:1", image{User: "1"})
	tokens.Intercept(func(w http.ResponseWriter, request *http.Request, _ http.Handler) {
		registries.Login("u", "right")(w, request, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fmt.Fprint(w, `{"token": "t"}`) }))
	})
	storage.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if got := request.Header.Get("Authorization"); got != "" {
			t.Errorf("the redirect has taken %q along", got)
		}
		next.ServeHTTP(w, request)
	})
	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		switch {
		case request.Header.Get("Authorization") != "Bearer t":
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+tokens.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(request.URL.Path, "/blobs/"):
			http.Redirect(w, request, "https://"+storage.Host+request.URL.Path, http.StatusTemporaryRedirect)
		default:
			next.ServeHTTP(w, request)
		}
	})
	c := newClient(t, r)
	if got := c.ask(web, pullSecret(r.Host, "right")); got.Config == nil || got.Config.User != snapshot.NonRootUser {
		t.Errorf("got %+v", got)
	}
	wantRequests(t, storage, "/blobs/", 1)
	c.want(web, snapshot.ImageRefused, pullSecret(r.Host, "wrong"))
}

func TestOnlyTheFirstCallerWaitsForARegistryThatHangs(t *testing.T) {
	r := registries.Start(t)
	web, c := r.Push("web:1", image{}), newClient(t, r)
	release := make(chan struct{})
	r.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		<-release
		next.ServeHTTP(w, r)
	})
	hurried := func(ctx context.Context, image string) snapshot.ImageState {
		return c.Ask(ctx, registry.Query{Image: image, MaxAge: time.Minute, Hurried: true}).Wait(ctx).State
	}
	over, cancel := context.WithCancel(t.Context())
	cancel()
	// With no deadline, the last two would never return if they waited.
	if hurried(over, web)+hurried(t.Context(), web)+hurried(t.Context(), r.Host+"/web:2") != snapshot.ImageUnknown {
		t.Error("there is an answer")
	}
	close(release)
	c.want(web, snapshot.ImageFound)
	if hurried(t.Context(), web) != snapshot.ImageFound {
		t.Error("the answer that came late is not in the cache")
	}
	wantRequests(t, r, "HEAD /v2/web/manifests/1", 1)
}
