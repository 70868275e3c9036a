//go:build bench

// Package bench measures the real binary against a real API server. Run it with `make bench`.
package bench

import (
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

	"github.com/sluice-gate/sluice/test/harness"
	"github.com/sluice-gate/sluice/test/sandbox"
)

var suite harness.Suite

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// A process is a program that is built as the image's is, and runs until stop or the end of the benchmark.
type process struct {
	*exec.Cmd
	stop func()
}

func run(b *testing.B, pkg string, env []string, args ...string) process {
	b.Helper()
	program := filepath.Join(suite.Sandbox.Dir, filepath.Base(pkg))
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

// startSluice starts one where the API server calls it, and waits until it is ready.
func startSluice(b *testing.B, env ...string) sluice {
	b.Helper()
	box, probes, metrics := suite.Sandbox, freeAddress(b), freeAddress(b)
	p := run(b, "cmd/webhook", env, "--kubeconfig="+box.Sluice.Kubeconfig, "--cert-dir="+box.CertDir,
		"--webhook-bind-address="+box.WebhookAddress, "--health-probe-bind-address="+probes, "--metrics-bind-address="+metrics)
	harness.Eventually(b, func() error {
		_, err := get("http://" + probes + "/readyz")
		return err
	})
	return sluice{p, metrics}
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

var requestCount = regexp.MustCompile(`(?m)^rest_client_requests_total\S* (\S+)$`)

func (s sluice) apiCalls(b *testing.B) (calls float64) {
	b.Helper()
	text, err := get("http://" + s.metrics + "/metrics")
	harness.Must(b, err)
	for _, match := range requestCount.FindAllStringSubmatch(text, -1) {
		n, err := strconv.ParseFloat(match[1], 64)
		harness.Must(b, err)
		calls += n
	}
	if calls == 0 {
		b.Fatal("the metrics count no request at all")
	}
	return calls
}

// reportPeak reports the most memory that the process has had resident since it started. Only Linux tells.
func (p process) reportPeak(b *testing.B) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok && err == nil {
		kib, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		b.ReportMetric(kib/1024, "peak-MiB")
	}
}

func inParallel(b *testing.B, from, to int, do func(i int) error) {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for i := from; i < to; i++ {
		group.Go(func() error { return do(i) })
	}
	harness.Must(b, group.Wait())
}

func quantile[T float64 | time.Duration](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
