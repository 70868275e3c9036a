// Package registry asks container registries about images, without letting a requester aim it at anything else.
package registry

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"k8s.io/utils/clock"

	"github.com/sluice-gate/sluice/internal/text"
)

// Options say which registries a Client asks, and how it reaches them.
type Options struct {
	// Listed are the hosts of the flag --registry, each with its mirror or "".
	Listed map[string]string
	// PulledFrom reports whether a node has pulled from a host. It may be nil.
	PulledFrom func(host string) bool
	// AnyHost is true if the host of every image is asked, since the images are the user's own.
	AnyHost bool
	// Roots are the CAs to trust. If it is nil, they are the system's.
	Roots *x509.CertPool
	// Keychain has the credentials to use where no pull Secret has any. It may be nil.
	Keychain authn.Keychain
	// Network and Clock are the real ones if they are nil.
	Network Network
	Clock   clock.PassiveClock
}

// Network resolves names and opens connections.
type Network interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// The descriptions of the flags --registry and --registry-ca.
const (
	HostUsage = "Also ask this registry about images, or ask its mirror in its place: `HOST[=MIRROR]`. The flag can be repeated."
	CAUsage   = "A `file` with the CA certificates of registries, in PEM, to trust beside the system's. The flag can be repeated."
)

// AddHost reads a value of the flag --registry. A mirror may have a path, which is put before each repository.
func (o *Options) AddHost(flag string) error {
	host, mirror, mapped := strings.Cut(flag, "=")
	host, mirror = strings.TrimSpace(host), strings.TrimSuffix(strings.TrimSpace(mirror), "/")
	if !isHost(host) {
		return fmt.Errorf("%s is not the host of a registry; write it as images do, as in registry.example.com:5000", text.Quote(host))
	}
	if _, err := name.NewRepository(mirror + "/image"); mapped && (err != nil || !isHost(hostOf(mirror)) || strings.Contains(mirror, "//")) {
		return fmt.Errorf("%s is not a mirror; write its host and any path with no scheme, as in mirror.example.com/hub", text.Quote(mirror))
	}
	if o.Listed == nil {
		o.Listed = map[string]string{}
	}
	o.Listed[canonical(host)] = mirror
	return nil
}

func isHost(host string) bool {
	_, err := name.NewRegistry(host, name.StrictValidation)
	return err == nil && strings.ContainsAny(host, ".:")
}

// hostOf returns what precedes the first slash.
func hostOf(repository string) string {
	host, _, _ := strings.Cut(repository, "/")
	return host
}

// canonical spells a host as the kubelet reports it.
func canonical(host string) string {
	if host = strings.ToLower(host); host == name.DefaultRegistry || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}

// AddCA reads a value of the flag --registry-ca.
func (o *Options) AddCA(file string) error {
	certificates, err := os.ReadFile(file)
	if err == nil && o.Roots == nil {
		o.Roots, err = x509.SystemCertPool()
	}
	if err == nil && !o.Roots.AppendCertsFromPEM(certificates) {
		return errors.New("the file has no certificate in PEM, which starts with -----BEGIN CERTIFICATE-----")
	}
	return err
}

// known reports whether a node has pulled from a host, or an administrator has named it. Only such a host may have a private address.
func (o *Options) known(host string) bool {
	host = canonical(host)
	for listed, mirror := range o.Listed {
		if host == listed || host == canonical(hostOf(mirror)) {
			return true
		}
	}
	return o.PulledFrom != nil && o.PulledFrom(host)
}
