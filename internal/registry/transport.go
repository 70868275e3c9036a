package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// A requester chooses the image, and the registry chooses its token service and its redirects. So each request passes this guard.

const (
	// mostBytes bounds each body, and mostRequests the requests of one look-up with all their redirects.
	mostBytes    = 2 << 20
	mostRequests = 32
)

var errBlocked = errors.New("Sluice does not send this request") //nolint:staticcheck // It starts with a name.

var (
	// forbidden are the addresses of clouds' metadata services that are not link-local, and IPv6 ranges that wrap an IPv4 address.
	forbidden = prefixes("0.0.0.0/8", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128",
		"fd00:c1::a9fe:a9fe/128", "::/96", "2002::/16", "64:ff9b:1::/48")
	// internal are the ranges that clusters use as they do the private ones.
	internal = prefixes("100.64.0.0/10", "198.18.0.0/15", "240.0.0.0/4", "fec0::/10")
	nat64    = netip.MustParsePrefix("64:ff9b::/96")
)

func prefixes(ranges ...string) (all []netip.Prefix) {
	for _, each := range ranges {
		all = append(all, netip.MustParsePrefix(each))
	}
	return all
}

// mayDial is never true for loopback, link-local and metadata addresses, and for a private one only if the host is known.
func mayDial(address netip.Addr, known bool) bool {
	if address = address.Unmap().WithZone(""); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	within := func(ranges []netip.Prefix) bool {
		return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
	}
	return address.IsGlobalUnicast() && !within(forbidden) && (known || !address.IsPrivate() && !within(internal))
}

// guard has the connections. Those to hosts that are not known are kept apart, so that none can borrow a private address.
type guard struct {
	toKnown, toOthers, byProxy *http.Transport
	proxyFor                   func(*url.URL) (*url.URL, error)
}

type systemNetwork struct {
	*net.Resolver
	*net.Dialer
}

func newGuard(o Options) *guard {
	network := o.Network
	if network == nil {
		network = systemNetwork{net.DefaultResolver, &net.Dialer{Timeout: 5 * time.Second}}
	}
	transport := func(dial func(context.Context, string, string) (net.Conn, error)) *http.Transport {
		return &http.Transport{
			DialContext: dial, TLSClientConfig: &tls.Config{RootCAs: o.Roots, MinVersion: tls.VersionTLS12}, TLSHandshakeTimeout: lookUpTime,
			MaxConnsPerHost: 8, MaxIdleConnsPerHost: 8, MaxIdleConns: 32, IdleConnTimeout: 90 * time.Second, MaxResponseHeaderBytes: 64 << 10,
		}
	}
	g := &guard{
		toKnown: transport(checkedDial(network, true)), toOthers: transport(checkedDial(network, false)),
		byProxy: transport(network.DialContext), proxyFor: httpproxy.FromEnvironment().ProxyFunc(),
	}
	g.byProxy.Proxy = func(r *http.Request) (*url.URL, error) { return g.proxyFor(r.URL) }
	return g
}

// checkedDial dials the very address that it has checked, so that a name cannot change its address in between.
func checkedDial(network Network, known bool) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, protocol, target string) (connection net.Conn, err error) {
		host, port, _ := net.SplitHostPort(target)
		addresses, err := network.LookupNetIP(ctx, "ip", host)
		if err != nil {
			return nil, err
		}
		err = fmt.Errorf("%w: %s has no address that may be dialled", errBlocked, host)
		for _, address := range addresses {
			if !mayDial(address, known) {
				continue
			}
			if connection, err = network.DialContext(ctx, protocol, net.JoinHostPort(address.Unmap().String(), port)); err == nil {
				break
			}
		}
		return connection, err
	}
}

// send is RoundTrip, for a host that is known or not.
func (g *guard) send(r *http.Request, known bool) (*http.Response, error) {
	host := strings.TrimSuffix(strings.ToLower(r.URL.Hostname()), ".")
	address, notLiteral := netip.ParseAddr(host)
	proxy, err := g.proxyFor(r.URL)
	switch {
	case err != nil:
		return nil, err
	case r.URL.Scheme != "https":
		return nil, fmt.Errorf("%w: it is not HTTPS", errBlocked)
	case notLiteral == nil && !mayDial(address, known) || host == "localhost" || strings.HasSuffix(host, ".localhost"):
		return nil, fmt.Errorf("%w: %s may not be dialled", errBlocked, host)
	case proxy != nil:
		return g.byProxy.RoundTrip(r) // The proxy resolves the name, and so answers for its address.
	case known:
		return g.toKnown.RoundTrip(r)
	}
	return g.toOthers.RoundTrip(r)
}

// session is the transport of one look-up.
type session struct {
	*guard
	known    func(host string) bool
	requests atomic.Int32
	// quotaLow is true once the registry has said that less than half of its pull quota is left. The rest is for the nodes.
	quotaLow atomic.Bool
}

// RoundTrip implements http.RoundTripper.
func (s *session) RoundTrip(r *http.Request) (*http.Response, error) {
	redirected := r.Response != nil
	if s.requests.Add(1) > mostRequests || redirected && r.Method != http.MethodGet && r.Method != http.MethodHead {
		return nil, fmt.Errorf("%w: the registry redirects too often, or redirects a login", errBlocked)
	}
	if redirected {
		r = r.Clone(r.Context())
		r.Header.Del("Authorization")
		r.Header.Del("Referer")
	}
	response, err := s.send(r, s.known(r.URL.Host))
	if err != nil {
		return nil, err
	}
	if redirected && response.StatusCode == http.StatusUnauthorized {
		return nil, errors.Join(fmt.Errorf("%w: no credential follows a redirect", errBlocked), response.Body.Close())
	}
	if remaining, limited := count(response.Header.Get("Ratelimit-Remaining")); limited {
		const fewest = 20
		limit, _ := count(response.Header.Get("Ratelimit-Limit"))
		s.quotaLow.Store(remaining < max(limit/2, fewest))
	}
	response.Body = http.MaxBytesReader(nil, response.Body, mostBytes)
	return response, nil
}

// count reads the number in a header such as "76;w=21600".
func count(header string) (int, bool) {
	number, _, _ := strings.Cut(header, ";")
	n, err := strconv.Atoi(strings.TrimSpace(number))
	return n, err == nil
}
