// Undeploy removes Sluice, but for its CRDs, from the cluster of the current kubeconfig. It leaves nothing
// stuck and stops no running workload. It is safe to run again after a failure.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const namespace = "sluice-system"

// shipped selects the cluster-wide objects of config/default and of its components.
var shipped = client.MatchingLabels{"app.kubernetes.io/name": "sluice"}

func main() {
	dryRun := flag.Bool("dry-run", false, "only list the queued writers")
	timeout := flag.Duration("timeout", 10*time.Minute, "give up after this long")
	flag.Parse()
	log.SetLogger(logr.Discard())
	if err := run(*dryRun, *timeout); err != nil {
		fmt.Fprintln(os.Stderr, "undeploy:", err)
		os.Exit(1)
	}
}

func run(dryRun bool, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS = -1 // one request at a time is gentle enough
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	if err := listQueuedWriters(ctx, c); err != nil || dryRun {
		return err
	}

	// With the webhooks gone no write can be refused, and with the manager gone nothing is put back.
	for _, step := range []struct {
		what string
		do   func(context.Context, client.Client) error
	}{
		{"Removing the webhooks", removeWebhooks},
		{"Stopping the manager", stopManager},
		{"Lifting the holds", liftHolds},
		{"Orphaning the pools", orphanPools},
		{"Removing the finalizers", removeFinalizers},
		{"Removing the namespace, roles and priority class", removeRest},
	} {
		fmt.Println(step.what)
		if err := step.do(ctx, c); err != nil {
			return err
		}
	}
	fmt.Println("Sluice is gone. Its CRDs and their objects stay until `make uninstall`.")
	return nil
}

func removeWebhooks(ctx context.Context, c client.Client) error {
	return errors.Join(
		c.DeleteAllOf(ctx, &admissionv1.MutatingWebhookConfiguration{}, shipped),
		c.DeleteAllOf(ctx, &admissionv1.ValidatingWebhookConfiguration{}, shipped))
}

func stopManager(ctx context.Context, c client.Client) error {
	// In the foreground, the Deployment outlasts its Pods.
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "sluice"}}
	return deleteAndWait(ctx, c, deployment, client.PropagationPolicy(metav1.DeletePropagationForeground))
}

func removeRest(ctx context.Context, c client.Client) error {
	return errors.Join(
		c.DeleteAllOf(ctx, &rbacv1.ClusterRoleBinding{}, shipped),
		c.DeleteAllOf(ctx, &rbacv1.ClusterRole{}, shipped),
		c.DeleteAllOf(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{}, shipped),
		c.DeleteAllOf(ctx, &admissionv1.ValidatingAdmissionPolicy{}, shipped),
		c.DeleteAllOf(ctx, &schedulingv1.PriorityClass{}, shipped),
		deleteAndWait(ctx, c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
}

func deleteAndWait(ctx context.Context, c client.Client, obj client.Object, options ...client.DeleteOption) error {
	if err := c.Delete(ctx, obj, options...); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", obj.GetName(), err)
	}
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj)
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
	if err != nil {
		return fmt.Errorf("wait for %s to go: %w", obj.GetName(), err)
	}
	return nil
}
