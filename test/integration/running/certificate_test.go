package running

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"testing"

	"github.com/sluice-gate/sluice/test/harness"
)

func TestRenewedCertificateIsServedWithNoFailedRequest(t *testing.T) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(suite.Sandbox.CABundle())
	stream := suite.Namespace(t).AnnotatedCreates()
	stream.Await(5)

	// Twice, since a watch on the old file ends with that file.
	for range 2 {
		renewed, err := suite.Sandbox.RenewCertificate()
		harness.Must(t, err)
		harness.Eventually(t, func() error {
			conn, err := tls.Dial("tcp", suite.Sandbox.WebhookAddress, &tls.Config{RootCAs: roots})
			harness.Must(t, err) // neither certificate may fail a handshake
			defer conn.Close()
			if served := conn.ConnectionState().PeerCertificates[0]; !served.Equal(renewed) {
				return fmt.Errorf("a new connection gets certificate %v, want %v", served.SerialNumber, renewed.SerialNumber)
			}
			return nil
		})
		stream.Await(10)
	}
}
