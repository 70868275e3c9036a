package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// An authority stands in for cert-manager's CA issuer.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "sluice-ca"}, key)
	return &authority{certificate, key}, err
}

// issue signs a serving certificate for a new key.
func (a *authority) issue(address net.IP) (der, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return nil, nil, err
	}
	der, err = x509.CreateCertificate(rand.Reader, &x509.Certificate{
		NotBefore:   time.Now().Add(-time.Minute),
		NotAfter:    a.certificate.NotAfter,
		IPAddresses: []net.IP{address},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, a.certificate, key.Public(), a.key)
	return der, keyPEM, err
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}

// CABundle returns the CA of the serving certificates, as PEM.
func (s *Sandbox) CABundle() []byte { return certificatePEM(s.ca.certificate.Raw) }

// RenewCertificate puts a new serving certificate in CertDir and returns it.
func (s *Sandbox) RenewCertificate() (*x509.Certificate, error) {
	der, key, err := s.ca.issue(net.ParseIP(s.env.WebhookInstallOptions.LocalServingHost))
	if err != nil {
		return nil, err
	}
	if err := project(s.CertDir, map[string][]byte{"tls.crt": certificatePEM(der), "tls.key": key}); err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// project updates dir as the kubelet updates a mounted Secret: each file is a link through ..data,
// which is swapped for a link to a new folder, and the old folder is then removed.
func project(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	version, err := os.MkdirTemp(dir, "..version-")
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(version, name), content, 0o600); err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	data := filepath.Join(dir, "..data")
	previous, _ := filepath.EvalSymlinks(data) // empty the first time, and then nothing is removed
	if err := os.Symlink(filepath.Base(version), data+"_tmp"); err != nil {
		return err
	}
	if err := os.Rename(data+"_tmp", data); err != nil {
		return err
	}
	return os.RemoveAll(previous)
}
