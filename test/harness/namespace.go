package harness

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/test/sandbox"
)

// A Namespace is one test's own namespace, as one user sees it: an administrator, unless it came from As or User.
type Namespace struct {
	Name string
	// Client puts objects that name no namespace in this one, and lists only here.
	Client client.Client

	t       testing.TB
	cluster *Cluster
	user    string
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Namespace makes a namespace for a test. Without a mode it has no mode label.
func (c *Cluster) Namespace(t testing.TB, mode ...string) *Namespace {
	t.Helper()
	prefix := notInName.ReplaceAllString(strings.ToLower(t.Name()), "-")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: fmt.Sprintf("%.30s-", prefix)}}
	for _, mode := range mode {
		namespace.Labels = map[string]string{v1alpha1.LabelMode: mode}
	}
	Must(t, c.Client.Create(t.Context(), namespace))
	ns := &Namespace{Name: namespace.Name, Client: client.NewNamespacedClient(c.Client, namespace.Name), t: t, cluster: c}
	if !c.real {
		return ns
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("namespace %s:\n%s", ns.Name, ns.Kubectl("get", "all,sluice,events").Stdout)
		}
		Must(t, client.IgnoreNotFound(c.Client.Delete(context.Background(), namespace)))
	})
	// Pods are refused until the controller manager has made the account.
	Eventually(t, ns.Exists("default", &corev1.ServiceAccount{}))
	return ns
}

// SetMode sets the namespace's mode label. Sluice sees it a moment later.
func (ns *Namespace) SetMode(mode string) {
	ns.t.Helper()
	ns.Patch(ns.Name, &corev1.Namespace{}, fmt.Sprintf("metadata: {labels: {%s: %q}}", v1alpha1.LabelMode, mode))
}

// As returns the namespace as the named user sees it, with whatever rights that user has.
func (ns *Namespace) As(user string) *Namespace {
	ns.t.Helper()
	config := rest.CopyConfig(ns.cluster.Config)
	config.Impersonate.UserName = user
	c, err := client.New(config, client.Options{Scheme: sandbox.Scheme, Mapper: ns.cluster.Client.RESTMapper()})
	Must(ns.t, err)
	other := *ns
	other.user, other.Client = user, client.NewNamespacedClient(c, ns.Name)
	return &other
}

// User returns the namespace as a new, ordinary user sees it. The user has the given rights here and none
// elsewhere; with no rules, those of the built-in role edit.
func (ns *Namespace) User(rules ...rbacv1.PolicyRule) *Namespace {
	ns.t.Helper()
	ctx, admin := ns.t.Context(), ns.cluster.Client
	if len(rules) == 0 {
		var edit rbacv1.ClusterRole
		Must(ns.t, admin.Get(ctx, client.ObjectKey{Name: "edit"}, &edit))
		rules = edit.Rules
	}
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, GenerateName: "user-"}, Rules: rules}
	Must(ns.t, admin.Create(ctx, role))
	Must(ns.t, admin.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role.Name}},
	}))

	// The authorizer learns of the binding through a watch.
	first := rules[0]
	right := &authorizationv1.ResourceAttributes{
		Namespace: ns.Name, Group: first.APIGroups[0], Resource: first.Resources[0], Verb: first.Verbs[0],
	}
	if len(first.ResourceNames) > 0 {
		right.Name = first.ResourceNames[0]
	}
	Eventually(ns.t, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: role.Name, ResourceAttributes: right}}
		if err := admin.Create(ctx, review); err != nil || review.Status.Allowed {
			return err
		}
		return fmt.Errorf("%s may not %s %s", role.Name, right.Verb, right.Resource)
	})
	return ns.As(role.Name)
}

// Kubectl runs kubectl in the namespace, with no input.
func (ns *Namespace) Kubectl(args ...string) Output { return ns.KubectlWithInput("", args...) }

// KubectlWithInput runs kubectl in the namespace.
func (ns *Namespace) KubectlWithInput(stdin string, args ...string) Output {
	return ns.cluster.KubectlWithInput(stdin, slices.Concat([]string{"--namespace=" + ns.Name, "--as=" + ns.user}, args)...)
}

// MustKubectl runs kubectl in the namespace and returns its standard output.
func (ns *Namespace) MustKubectl(args ...string) string {
	ns.t.Helper()
	out := ns.Kubectl(args...)
	Must(ns.t, out.Err)
	return out.Stdout
}

// Read fetches the named object into obj.
func (ns *Namespace) Read(name string, obj client.Object) error {
	return ns.Client.Get(ns.t.Context(), client.ObjectKey{Name: name}, obj)
}

// Get returns an object that must exist: Get[corev1.Pod](ns, "web").
func Get[T any, P interface {
	*T
	client.Object
}](ns *Namespace, name string) P {
	ns.t.Helper()
	obj := P(new(T))
	Must(ns.t, ns.Read(name, obj))
	return obj
}

// Update reads the named object into obj, calls change and writes obj back, again after each conflict.
func (ns *Namespace) Update(name string, obj client.Object, change func()) Result {
	return ns.record(func(ctx context.Context) error {
		return ns.edit(name, obj, change, func() error { return ns.Client.Update(ctx, obj) })
	})
}

// UpdateStatus is Update for the status, and must succeed.
func (ns *Namespace) UpdateStatus(name string, obj client.Object, change func()) {
	ns.t.Helper()
	Must(ns.t, ns.edit(name, obj, change, func() error { return ns.Client.Status().Update(ns.t.Context(), obj) }))
}

func (ns *Namespace) edit(name string, obj client.Object, change func(), write func() error) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	return retry.RetryOnConflict(backoff, func() error {
		if err := ns.Read(name, obj); err != nil {
			return err
		}
		change()
		return write()
	})
}

// Delete asks for the deletion of the named object of obj's kind, and does not wait for it.
func (ns *Namespace) Delete(name string, obj client.Object, options ...client.DeleteOption) {
	ns.t.Helper()
	obj.SetName(name)
	// Left to itself, the API server orphans a Job's Pods, and so keeps the Job for the garbage collector.
	background := client.PropagationPolicy(metav1.DeletePropagationBackground)
	Must(ns.t, ns.Client.Delete(ns.t.Context(), obj, append([]client.DeleteOption{background}, options...)...))
}

// Exists is a check that the named object is there. It reads it into obj.
func (ns *Namespace) Exists(name string, obj client.Object) func() error {
	return func() error { return ns.Read(name, obj) }
}

// Gone is a check that the named object of obj's kind is not there.
func (ns *Namespace) Gone(name string, obj client.Object) func() error {
	return func() error {
		switch err := ns.Read(name, obj); {
		case apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return err
		}
		return fmt.Errorf("%T %s exists, with finalizers %v", obj, name, obj.GetFinalizers())
	}
}

// Held is a check that a Pod has Sluice's gate, and that its sluice.dev/waiting-for contains each of the causes.
func (ns *Namespace) Held(name string, causes ...string) func() error {
	return func() error {
		var pod corev1.Pod
		if err := ns.Read(name, &pod); err != nil {
			return err
		}
		if !Gated(&pod) {
			return fmt.Errorf("pod %s is not held", name)
		}
		for _, cause := range causes {
			if got := pod.Annotations[v1alpha1.AnnotationWaitingFor]; !strings.Contains(got, cause) {
				return fmt.Errorf("pod %s waits for %q, want that to contain %q", name, got, cause)
			}
		}
		return nil
	}
}

// Released is a check that a Pod is past Sluice's gate.
func (ns *Namespace) Released(name string) func() error {
	return func() error {
		var pod corev1.Pod
		if err := ns.Read(name, &pod); err != nil || !Gated(&pod) {
			return err
		}
		return fmt.Errorf("pod %s is held, waiting for %q", name, pod.Annotations[v1alpha1.AnnotationWaitingFor])
	}
}

// Gated reports whether a Pod has Sluice's gate.
func Gated(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: v1alpha1.Gate})
}
