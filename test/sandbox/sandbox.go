// Package sandbox runs a throwaway etcd and API server with Sluice's shipped CRDs, RBAC and webhook
// configurations. It has no controller manager and no node, and it leaves running Sluice to the caller.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

// SluiceUser is the name under which the API server knows Sluice's service account.
const SluiceUser = "system:serviceaccount:sluice-system:sluice"

// Scheme has the built-in kinds, CRDs and Sluice's kinds.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(
		clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	return scheme
}()

// Options says what to install beside config/crd and config/default.
type Options struct {
	// Components are names from config/components.
	Components []string
	// CRDPaths are files or folders with more CRDs.
	CRDPaths []string
	// Gate installs config/gate in place of those two.
	Gate bool
}

// A User is one way to reach the API server.
type User struct {
	Config     *rest.Config
	Kubeconfig string // a path
}

// A Sandbox is a running control plane.
type Sandbox struct {
	Admin  User
	Sluice User // has the shipped RBAC and nothing more
	Client client.Client

	// Dir is a scratch folder that Stop removes.
	Dir string
	// Kubectl is the path of a kubectl that matches the API server.
	Kubectl string
	// WebhookAddress is where the API server calls Sluice, and CertDir has a certificate that it trusts.
	WebhookAddress, CertDir string

	env         *envtest.Environment
	ca          *authority
	aggregating sync.Mutex
}

// Start starts a sandbox. The caller must Stop it.
func Start(ctx context.Context, o Options) (*Sandbox, error) {
	assets, err := findAssets(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "sluice-sandbox-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Dir: dir, Kubectl: filepath.Join(assets, "kubectl"), CertDir: filepath.Join(dir, "certs")}
	if err := s.start(ctx, assets, o); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, assets string, o Options) error {
	crds, err := renderCRDs()
	if err != nil {
		return err
	}
	if o.Gate {
		crds = nil
	}
	s.env = &envtest.Environment{
		UseExistingCluster:       new(false), // whatever the environment says
		BinaryAssetsDirectory:    assets,
		CRDs:                     crds,
		CRDDirectoryPaths:        o.CRDPaths,
		ErrorIfCRDPathMissing:    true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: 2 * time.Minute},
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	s.env.ControlPlane.GetAPIServer().Configure().
		Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("service-cluster-ip-range", "10.0.0.0/16").
		Set("shutdown-watch-termination-grace-period", "1s")
	config, err := s.env.Start()
	if err != nil {
		return fmt.Errorf("start the control plane: %w", err)
	}
	if s.Client, err = client.New(config, client.Options{Scheme: Scheme}); err != nil {
		return err
	}
	if s.Admin, err = s.addUser("admin", "system:masters"); err != nil {
		return err
	}
	if s.Sluice, err = s.addUser(SluiceUser, "system:serviceaccounts", "system:serviceaccounts:sluice-system"); err != nil {
		return err
	}

	reserved := s.env.WebhookInstallOptions
	s.WebhookAddress = net.JoinHostPort(reserved.LocalServingHost, strconv.Itoa(reserved.LocalServingPort))
	if s.ca, err = newAuthority(); err != nil {
		return err
	}
	if _, err := s.RenewCertificate(); err != nil {
		return err
	}
	return s.install(ctx, o)
}

func (s *Sandbox) addUser(name string, groups ...string) (User, error) {
	user, err := s.env.AddUser(envtest.User{Name: name, Groups: groups}, &rest.Config{QPS: -1})
	if err != nil {
		return User{}, fmt.Errorf("add user %s: %w", name, err)
	}
	kubeconfig, err := user.KubeConfig()
	if err != nil {
		return User{}, err
	}
	path := filepath.Join(s.Dir, strings.ReplaceAll(name, ":", "-")+".kubeconfig")
	return User{Config: user.Config(), Kubeconfig: path}, os.WriteFile(path, kubeconfig, 0o600)
}

// Stop ends the control plane and removes its files.
func (s *Sandbox) Stop() error {
	var err error
	if s.env != nil {
		err = s.env.Stop()
	}
	return errors.Join(err, os.RemoveAll(s.Dir))
}

// Answers returns nil once the API server gets answers from both of Sluice's webhooks.
func Answers(ctx context.Context, c client.Client) error {
	// Calls for a Dataset fail closed.
	probe := &v1alpha1.Dataset{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "probe-"}}
	return c.Create(ctx, probe, client.DryRunAll)
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Path returns the absolute path of a file of the checkout that holds the working directory.
func Path(elem ...string) string {
	dir, err := os.Getwd()
	utilruntime.Must(err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, filepath.Join(elem...))
		}
	}
	panic("the working directory is not in a checkout of Sluice")
}

func findAssets(ctx context.Context) (string, error) {
	script := exec.CommandContext(ctx, Path("hack", "assets.sh"))
	script.Stderr = os.Stderr
	out, err := script.Output()
	if err != nil {
		return "", fmt.Errorf("find etcd, kube-apiserver and kubectl: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}
