package registry_test

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-gate/sluice/internal/registry"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/test/registries"
)

// fakeNetwork resolves names from a table, and connects whatever is dialled to one registry on loopback.
type fakeNetwork struct {
	addresses map[string]string
	to        *registries.Registry

	mu      sync.Mutex
	dialled []string
}

func (n *fakeNetwork) LookupNetIP(_ context.Context, _, host string) (all []netip.Addr, _ error) {
	for address := range strings.FieldsSeq(n.addresses[host]) {
		all = append(all, netip.MustParseAddr(address))
	}
	return all, nil
}

func (n *fakeNetwork) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Contains(n.dialled, host) {
		n.dialled = append(n.dialled, host)
	}
	return (&net.Dialer{}).DialContext(ctx, network, n.to.Address)
}

// dialled returns the addresses that the look-up of an image dials, with no proxy.
func dialled(t *testing.T, r *registries.Registry, addresses map[string]string) (snapshot.Image, []string) {
	t.Helper()
	t.Setenv("NO_PROXY", "*")
	network := &fakeNetwork{addresses: addresses, to: r}
	found := newClient(t, r, func(o *registry.Options) { o.Network = network }).ask(r.Host + "/web:1")
	return found, network.dialled
}

var never = []string{
	"127.0.0.1", "127.8.9.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::", "169.254.169.254", "::ffff:169.254.169.254", "fe80::1",
	"64:ff9b::a9fe:a9fe", "fd00:ec2::254", "100.100.100.200", "168.63.129.16", "224.0.0.1",
}

func TestAKnownHostMayBePrivateButNeverLocal(t *testing.T) {
	r := registries.Start(t)
	r.Push("web:1", image{})
	for _, address := range never {
		if _, got := dialled(t, r, map[string]string{r.Host: address}); len(got) > 0 {
			t.Errorf("%s was dialled", got)
		}
	}
	for _, address := range []string{"10.0.0.1", "fd12::1", "203.0.113.1"} {
		if found, got := dialled(t, r, map[string]string{r.Host: "127.0.0.1 " + address}); found.State != snapshot.ImageFound ||
			!slices.Equal(got, []string{address}) {
			t.Errorf("at %s, the image is %+v after dialling %q", address, found, got)
		}
	}
}

func TestARedirectOrARealmMayBeNeitherPrivateNorPlainHTTP(t *testing.T) {
	const own, public = "203.0.113.1", "203.0.113.2"
	r := registries.Start(t)
	for hop, sendTo := range map[string]func(w http.ResponseWriter, r *http.Request, url string){
		"a redirect": func(w http.ResponseWriter, r *http.Request, url string) { http.Redirect(w, r, url, http.StatusFound) },
		"a realm": func(w http.ResponseWriter, _ *http.Request, url string) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="`+url+`"`)
			w.WriteHeader(http.StatusUnauthorized)
		},
	} {
		follows := func(url, address string) bool {
			r.Intercept(func(w http.ResponseWriter, request *http.Request, _ http.Handler) {
				if request.Host == r.Host {
					sendTo(w, request, url)
				}
			})
			_, got := dialled(t, r, map[string]string{r.Host: own, "next.example.com": address, address: address})
			return len(got) > 1
		}
		for _, address := range append(never, "10.0.0.1", "192.168.1.1", "100.64.0.1", "fd12::1") {
			if follows("https://next.example.com/", address) || follows("https://"+net.JoinHostPort(address, "443")+"/", address) {
				t.Errorf("%s has led to %s", hop, address)
			}
		}
		if follows("http://next.example.com/", public) || !follows("https://next.example.com/", public) {
			t.Errorf("%s to a public address is followed over HTTP, or not over HTTPS", hop)
		}
	}
}

func TestTheTestsReachNoOtherRegistry(t *testing.T) {
	response, err := http.Get("https://registry.invalid/v2/")
	if err == nil {
		response.Body.Close()
	}
	if err == nil || !strings.Contains(err.Error(), http.StatusText(http.StatusForbidden)) {
		t.Errorf("got %v, want the proxy's refusal", err)
	}
}
