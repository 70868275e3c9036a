// Package harness is what the integration and end-to-end tests share.
//
// An integration package has one Suite, and so one API server:
//
//	var suite harness.Suite
//
//	func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }
//
//	func TestPodIsReleased(t *testing.T) {
//		t.Parallel()
//		ns := suite.Namespace(t)
//		suite.StartReconcilers(ns, harness.Reconcilers{Controllers: []string{"hold"}})
//		ns.MustApply(manifests)
//		pod := ns.DeploymentPod("web")
//		ns.CompleteJob("migrate")
//		harness.Eventually(t, ns.Released(pod.Name))
//	}
//
// The end-to-end tests get the same Namespace from a Cluster. A helper that returns no error fails the test itself.
package harness

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-gate/sluice/test/registries"
	"github.com/sluice-gate/sluice/test/sandbox"
)

// A Cluster is an API server that has Sluice installed, reached as an administrator.
type Cluster struct {
	Config *rest.Config
	Client client.WithWatch
	// Kubeconfig is the path of a kubeconfig for Config.
	Kubeconfig string

	kubectl string
	dir     string // scratch, for kubectl's cache and built programs
	real    bool   // it has controllers and nodes
	builds  sync.Map
}

// Run connects to the real cluster of $E2E_KUBECONFIG, runs the tests and returns their exit code.
func (c *Cluster) Run(m *testing.M) int {
	log.SetLogger(logr.Discard())
	kubeconfig := os.Getenv("E2E_KUBECONFIG")
	if kubeconfig == "" {
		return fail(errors.New("E2E_KUBECONFIG is not set; run these tests with `make e2e`"))
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return fail(err)
	}
	server, err := url.Parse(config.Host)
	if err != nil {
		return fail(err)
	}
	if err := os.Setenv("NO_PROXY", server.Hostname()); err != nil {
		return fail(err)
	}
	if c.dir, err = os.MkdirTemp("", "sluice-e2e-"); err != nil {
		return fail(err)
	}
	defer os.RemoveAll(c.dir)
	c.real, c.kubectl = true, "kubectl"
	if kubectl := os.Getenv("KUBECTL"); kubectl != "" {
		c.kubectl = kubectl
	}
	if err := c.connect(config, kubeconfig); err != nil {
		return fail(err)
	}
	if err := poll(patience, c.Answers); err != nil {
		return fail(fmt.Errorf("no answer from Sluice; deploy it with `make e2e`: %w", err))
	}
	return m.Run()
}

func fail(err error) int {
	fmt.Fprintln(os.Stderr, err)
	return 1
}

func (c *Cluster) connect(config *rest.Config, kubeconfig string) (err error) {
	c.Kubeconfig, c.Config = kubeconfig, rest.CopyConfig(config)
	c.Config.QPS = -1
	c.Config.WarningHandlerWithContext = warningRecorder{}
	c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: sandbox.Scheme})
	return err
}

// Answers returns nil if the API server gets answers from both of Sluice's webhooks.
func (c *Cluster) Answers() error { return sandbox.Answers(context.Background(), c.Client) }

// Output is what a program printed. Err includes Stderr, and wraps an *exec.ExitError if the program ran.
type Output struct {
	Stdout, Stderr string
	Err            error
}

// These limits end a program that hangs, so that its test fails with what it has printed before the whole suite times out.
const (
	execLimit    = 12 * time.Minute // It may have to compile.
	kubectlLimit = 6 * time.Minute
)

// Exec runs a program in the root of the checkout, with KUBECONFIG set for this cluster.
func (c *Cluster) Exec(stdin, program string, args ...string) Output {
	limit := execLimit
	if program == c.kubectl {
		limit = kubectlLimit
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Minute // Its children may keep the pipes open.
	cmd.Dir = sandbox.Path()
	if cmd.Env = os.Environ(); program == "go" || program == "make" {
		cmd.Env = slices.Clone(registries.Outside)
	}
	cmd.Env = append(cmd.Env, "KUBECONFIG="+c.Kubeconfig, "KUBECTL="+c.kubectl, "KUBECACHEDIR="+filepath.Join(c.dir, "cache"))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Err: err}
}

// Kubectl runs kubectl with no input.
func (c *Cluster) Kubectl(args ...string) Output { return c.KubectlWithInput("", args...) }

// KubectlWithInput runs kubectl.
func (c *Cluster) KubectlWithInput(stdin string, args ...string) Output {
	return c.Exec(stdin, c.kubectl, args...)
}

// Build compiles a main package such as "cmd/kubectl-sluice", once for all tests, and returns the program's path.
func (c *Cluster) Build(t testing.TB, pkg string) string {
	t.Helper()
	program := filepath.Join(c.dir, "bin", filepath.Base(pkg))
	build, _ := c.builds.LoadOrStore(pkg, sync.OnceValue(func() error {
		return c.Exec("", "go", "build", "-o", program, "./"+pkg).Err
	}))
	Must(t, build.(func() error)())
	return program
}

// Shared returns the path of a file under $SLUICE_SHARED.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	dir := os.Getenv("SLUICE_SHARED")
	if dir == "" {
		t.Fatal("SLUICE_SHARED is not set; point it at the folder that holds cases/ and upstream/")
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

// Tool returns the path of a tool that hack/tool.sh fetches, such as "helm".
func Tool(t testing.TB, name string) string {
	t.Helper()
	script := exec.Command(sandbox.Path("hack", "tool.sh"), name)
	script.Env, script.Stderr = registries.Outside, os.Stderr
	path, err := script.Output()
	Must(t, err)
	return strings.TrimSpace(string(path))
}
