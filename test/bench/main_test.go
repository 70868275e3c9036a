//go:build bench

// Package bench measures the real binary against a real API server. Run it with `make bench`.
package bench

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/internal/manager"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

var (
	// suite is the control plane of the benchmark that is running.
	suite *harness.Suite
	// programs is the folder of the binaries.
	programs string
)

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "sluice-bench"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs)
	m.Run()
}

// startCluster gives a benchmark a control plane of its own, with no Sluice yet.
func startCluster(b *testing.B) {
	b.Helper()
	startClusterOf(b, validate.Full)
}

func startClusterOf(b *testing.B, profile validate.Profile) {
	b.Helper()
	suite = &harness.Suite{Options: manager.Options{Profile: profile}}
	suite.Start(b)
	suite.Admission.Stop()
}

func removeWebhooks(b *testing.B) (restore func()) {
	b.Helper()
	configurations := []client.Object{
		&admissionregistrationv1.MutatingWebhookConfiguration{}, &admissionregistrationv1.ValidatingWebhookConfiguration{},
	}
	for _, c := range configurations {
		harness.Must(b, suite.Client.Get(b.Context(), client.ObjectKey{Name: "sluice"}, c))
		harness.Must(b, suite.Client.Delete(b.Context(), c))
	}
	time.Sleep(time.Second) // for the API server to see that
	return func() {
		for _, c := range configurations {
			c.SetResourceVersion("")
			harness.Must(b, suite.Client.Create(b.Context(), c))
		}
	}
}

// A process is a program that is built as the image's is, and runs until stop or the end of the benchmark.
type process struct {
	*exec.Cmd
	stop func()
}

func run(b *testing.B, pkg string, env []string, args ...string) process {
	b.Helper()
	program := filepath.Join(programs, filepath.Base(pkg))
	if _, err := os.Stat(program); err != nil {
		harness.Must(b, suite.Exec("", "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", program, "./"+pkg).Err)
	}
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), env...)
	harness.Must(b, cmd.Start())
	p := process{cmd, sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})}
	b.Cleanup(p.stop)
	return p
}

func freeAddress(b *testing.B) string {
	b.Helper()
	address, err := sandbox.FreeAddress()
	harness.Must(b, err)
	return address
}

// sluice is the real binary, with all its rules and reconcilers.
type sluice struct {
	process
	metrics string
}

const noDryRun = "--rule=pod-refused=off"

// startSluice starts one where the API server calls it, and waits until it is ready and has audited the cluster.
func startSluice(b *testing.B, env []string, args ...string) sluice {
	b.Helper()
	s := startReady(b, env, args...)
	s.awaitAudits(b, 1)
	return s
}

// startReady returns as soon as the new Sluice is ready.
func startReady(b *testing.B, env []string, args ...string) sluice {
	b.Helper()
	box, probes, metrics := suite.Sandbox, freeAddress(b), freeAddress(b)
	const asDeployed = "GOGC=50"
	p := run(b, "cmd/webhook", append(env, asDeployed), append(args, "--kubeconfig="+box.Sluice.Kubeconfig, "--cert-dir="+box.CertDir,
		"--webhook-bind-address="+box.WebhookAddress, "--health-probe-bind-address="+probes, "--metrics-bind-address="+metrics)...)
	harness.EventuallyWithin(b, 5*time.Minute, func() error {
		_, err := get("http://" + probes + "/readyz")
		return err
	})
	return sluice{p, metrics}
}

func (s sluice) awaitAudits(b *testing.B, count float64) {
	b.Helper()
	harness.EventuallyWithin(b, 5*time.Minute, func() error {
		if audits, _ := s.sum(b, `sluice_audits_total\{outcome="complete"\}`); audits >= count {
			return nil
		}
		time.Sleep(200 * time.Millisecond) // Each scrape makes garbage that would count as Sluice's.
		return errors.New("the audit has not ended")
	})
}

func get(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answers %s", url, response.Status)
	}
	return string(body), err
}

// metric returns the sum of a metric's series, of which there must be one.
func (s sluice) metric(b *testing.B, pattern string) float64 {
	b.Helper()
	sum, found := s.sum(b, pattern)
	if !found {
		b.Fatalf("there is no metric %s", pattern)
	}
	return sum
}

func (s sluice) sum(b *testing.B, pattern string) (sum float64, found bool) {
	b.Helper()
	text, err := get("http://" + s.metrics + "/metrics")
	harness.Must(b, err)
	series := regexp.MustCompile(`(?m)^`+pattern+`(?:\{.*\})? (\S+)$`).FindAllStringSubmatch(text, -1)
	for _, match := range series {
		n, err := strconv.ParseFloat(match[1], 64)
		harness.Must(b, err)
		sum += n
	}
	return sum, len(series) > 0
}

func (s sluice) apiCalls(b *testing.B) float64 { return s.metric(b, "rest_client_requests_total") }

// peak returns the most MiB that the process has had resident since it started. Only Linux tells.
func (p process) peak(b *testing.B) float64 {
	b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	harness.Must(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	harness.Must(b, err)
	return kib / 1024
}

// report also logs a figure, since a benchmark that fails prints its log and not its metrics.
func report(b *testing.B, value float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
	b.Cleanup(func() {
		if b.Failed() {
			b.Logf("%.2f %s", value, unit)
		}
	})
}

func atMost(b *testing.B, value, target float64, unit string) {
	b.Helper()
	if report(b, value, unit); value > target {
		b.Errorf("%.2f %s misses the target of at most %.2f", value, unit, target)
	}
}

func atLeast(b *testing.B, value, target float64, unit string) {
	b.Helper()
	if report(b, value, unit); value < target {
		b.Errorf("%.2f %s misses the target of at least %.2f", value, unit, target)
	}
}

func inParallel(b *testing.B, from, to int, do func(i int) error) {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(clients)
	for i := from; i < to; i++ {
		group.Go(func() error { return do(i) })
	}
	harness.Must(b, group.Wait())
}

func quantile[T float64 | time.Duration](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
