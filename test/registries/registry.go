package registries

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Registry is go-containerregistry's own, behind TLS.
type Registry struct {
	// Host is its name in images, and Address where it listens.
	Host, Address string
	// CAFile has the certificate that all these registries share.
	CAFile string

	t       testing.TB
	storage http.Handler

	mu        sync.Mutex
	requests  []string
	intercept Interceptor
}

// Interceptor answers a request itself, or hands it on to the registry.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

var started atomic.Int32

// Start runs a registry until the test ends.
func Start(t testing.TB) *Registry {
	t.Helper()
	r := &Registry{
		Host: fmt.Sprintf("registry-%d.example.com", started.Add(1)), CAFile: filepath.Join(t.TempDir(), "ca.crt"),
		t: t, storage: registry.New(registry.Logger(log.New(io.Discard, "", 0))),
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(r.serve))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	r.Address = server.Listener.Addr().String()
	routes.Store(r.Host+":443", r.Address)
	r.must(os.WriteFile(r.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return r
}

func (r *Registry) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request.Method+" "+request.URL.Path)
	intercept := r.intercept
	r.mu.Unlock()
	if intercept == nil {
		r.storage.ServeHTTP(w, request)
	} else {
		intercept(w, request, r.storage)
	}
}

// Intercept puts an Interceptor before the registry, in place of the last. Pushes bypass it.
func (r *Registry) Intercept(i Interceptor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = i
}

// Hang is an Interceptor that never answers.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// Login returns an Interceptor that asks for a user and a password.
func Login(user, password string) Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if u, p, _ := r.BasicAuth(); u != user || p != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// Requests returns those that contain a text, each as "METHOD /path".
func (r *Registry) Requests(containing string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), func(request string) bool { return !strings.Contains(request, containing) })
}

// Image describes one to push. Its zero value runs a shell as root on linux/amd64.
type Image struct {
	Platform, User string
	NoCommand      bool
	// Attestation is true for an entry of an index that describes the others.
	Attestation bool
}

// Push stores an image under a name such as shop/web:1.0, or an index if there are several. It returns the full name.
func (r *Registry) Push(repositoryAndTag string, images ...Image) string {
	r.t.Helper()
	var index v1.ImageIndex = empty.Index
	var pushed remote.Taggable
	for _, each := range images {
		platform, err := v1.ParsePlatform(cmp.Or(each.Platform, "linux/amd64"))
		r.must(err)
		config := &v1.ConfigFile{OS: platform.OS, Architecture: platform.Architecture, Config: v1.Config{User: each.User}}
		if !each.NoCommand {
			config.Config.Cmd = []string{"/bin/sh"}
		}
		image, err := mutate.ConfigFile(empty.Image, config)
		r.must(err)
		entry := mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}}
		if each.Attestation {
			entry.Annotations = map[string]string{"vnd.docker.reference.type": "attestation-manifest"}
		}
		pushed, index = image, mutate.AppendManifests(index, entry)
	}
	if len(images) > 1 {
		pushed = index
	}
	tag, err := name.NewTag(r.Host + "/" + repositoryAndTag)
	r.must(err)
	r.must(remote.Push(tag, pushed, remote.WithTransport(direct{r.storage})))
	return tag.Name()
}

// direct is a transport that calls a handler.
type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	if r = r.Clone(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	d.ServeHTTP(recorder, r)
	response := recorder.Result()
	response.Request = r
	return response, nil
}
